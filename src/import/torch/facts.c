#include "import/torch/facts.h"

#include <inttypes.h>
#include <string.h>

#include "base/index.h"
#include "base/system.h"
#include "base/text.h"
#include "import/devices.h"
#include "import/text/number.h"

void torch_facts_begin(struct torch_facts *facts, struct sink *sink)
{
    *facts = (struct torch_facts){.sink = sink, .world_size = UNKNOWN, .first_step = UNKNOWN};
    for (size_t i = 0; i < MAX_DEVICES; i++)
        facts->devices[i] = device_blank();
}

static void take_device_fact(struct torch_facts *facts, struct device *device, const char *key,
                             const char *value)
{
    if (text_equal(key, "id"))
        device->ordinal = count_at(value);
    if (text_equal(key, "name") && !device->name)
        device->name =
            arena_strndup(sink_arena(facts->sink), value, strnlen(value, MAX_QUOTED_BYTES));
    for (int i = 0; i < DEVICE_ATTRIBUTES; i++)
        if (device_attributes[i].columns && is_any_of(key, device_attributes[i].columns))
            device_set(device, &device_attributes[i], real_of(count_at(value)));
}

void torch_facts_add(struct torch_facts *facts, const char *member, int64_t item, const char *key,
                     const char *value)
{
    struct run *run = sink_run(facts->sink);
    if (text_equal(member, "deviceProperties") && item >= 0 && item < MAX_DEVICES)
        take_device_fact(facts, &facts->devices[item], key, value);
    else if (text_equal(member, "distributedInfo") && text_equal(key, "rank") && !known(run->rank))
        run->rank = count_at(value);
    else if (text_equal(member, "distributedInfo") && text_equal(key, "world_size"))
        facts->world_size = count_at(value);
    else if (text_equal(member, "host_name") && !run->host)
        run->host = arena_strndup(sink_arena(facts->sink), value, strnlen(value, MAX_QUOTED_BYTES));
}

/* A trace names no job, but the ranks of one write into one folder and start at one step. */
static const char *job_of(const struct torch_facts *facts, const char *path)
{
    const char *file = absolute_path(sink_arena(facts->sink), path);
    uint64_t hash = hash_bytes(0, file, (size_t)(strrchr(file, '/') - file));
    hash = hash_word(hash_word(hash, (uint64_t)facts->world_size), (uint64_t)facts->first_step);
    return arena_printf(sink_arena(facts->sink), "torch-%08" PRIx32, (uint32_t)hash);
}

void torch_facts_store(struct torch_facts *facts, const char *path)
{
    struct sink *sink = facts->sink;
    struct run *run = sink_run(sink);
    run->format = "torch-trace";
    run->job = known(run->rank) && facts->world_size != 1 ? job_of(facts, path) : NULL;
    for (size_t i = 0; i < MAX_DEVICES; i++)
        if (known(facts->devices[i].ordinal))
            sink_device(sink, &facts->devices[i]);
    sink_property(sink, PROPERTY_LANGUAGE, LANGUAGE_PYTHON);
    sink_signals(sink, GPU_SIGNALS, STATE_COLLECTED, NULL);
    if (facts->untimed_events) {
        sink_signals(sink, SIGNAL(KERNELS), STATE_TRUNCATED, "some have no time in the trace");
        sink_note(sink, NOTE_WARNING,
                  "%s kernels and copies have no time in the trace, and were left out.",
                  format_count(facts->untimed_events).text);
    }
    if (facts->untimed_calls)
        sink_note(sink, NOTE_WARNING,
                  "Some calls or operators have no time in the trace (%s), and were left out.",
                  format_count(facts->untimed_calls).text);
    if (facts->has_functions)
        sink_note(sink, NOTE_INFO,
                  "PyTorch's profiler slows Python down, and gives the first line of each "
                  "function. `umprof trace` gives the line of each call.");
    if (facts->is_rocm)
        sink_note(sink, NOTE_WARNING,
                  "This trace is from an AMD GPU. Its times are right, but umprof's advice is for "
                  "NVIDIA's.");
}
