#include "diagnose/wording.h"

#include "base/text.h"
#include "diagnose/cause.h"
#include "gpu/data_sheets.h"

/* umprof reads counters from Turing on; nvprof reads them up to Volta. */
#define FIRST_COUNTED_CC 75
#define NVPROF_METRICS                                                          \
    "achieved_occupancy,sm_efficiency,issue_slot_utilization,dram_utilization," \
    "gld_efficiency,gst_efficiency,gld_transactions_per_request,"               \
    "shared_load_transactions_per_request"

/* "kernel time goes from 5 ms to 1 ms (5x)", or NULL if the gain is not known. */
static const char *change_words(const char *what, const struct gain *gain, struct arena *arena)
{
    if (!(gain->ratio > 0))
        return NULL;
    if (!known(gain->now_ns) || !known(gain->best_ns))
        return arena_printf(arena, "%s improves %s", what, RATIO(gain->ratio));
    if (gain->now_ns == gain->best_ns)
        return arena_printf(arena, "%s stays at %s", what, format_time(gain->now_ns).text);
    const char *ratio = gain->ratio < 1 ? arena_printf(arena, "%s slower", RATIO(1 / gain->ratio))
                                        : arena_strdup(arena, RATIO(gain->ratio));
    if (gain->low > 0 && gain->ratio >= 1)
        ratio = arena_printf(arena, "%s; 95%% interval %s to %s", ratio, RATIO(gain->low),
                             RATIO(gain->high));
    return arena_printf(arena, "%s goes from %s to %s (%s)", what, format_time(gain->now_ns).text,
                        format_time(gain->best_ns).text, ratio);
}

static void word_gain(struct finding *found, struct arena *arena)
{
    static const char *const openings[] = {
        [GAIN_ESTIMATE] = "Estimated", [GAIN_BOUND] = "At most", [GAIN_MEASURED] = "Measured"};
    const char *kernel = change_words("kernel time", &found->kernel_gain, arena);
    const char *total = change_words("the time end to end", &found->total_gain, arena);
    found->outlook = NULL;
    if (found->gain_kind && (kernel || total))
        add_sentence(arena, &found->outlook, "%s%s%s: %s%s%s.", openings[found->gain_kind],
                     found->gain_source ? " " : "", found->gain_source ? found->gain_source : "",
                     kernel ? kernel : "", kernel && total ? ", and " : "", total ? total : "");
    if (found->gain_remark)
        add_sentence(arena, &found->outlook, "%s", found->gain_remark);
}

static void word_check(struct finding *found, struct arena *arena)
{
    if (found->confirm || !found->check)
        return;
    const struct profile *run = found->runs.items[found->runs.count - 1];
    struct device device = device_with_limits(profile_device(run, UNKNOWN));
    const char *program = program_of(run, arena);
    if (found->check == CHECK_SWEEP)
        found->confirm = arena_printf(arena, "umprof sweep %s", program);
    else if (found->check == CHECK_TRACE)
        found->confirm = arena_printf(arena, "umprof trace %s", program);
    else if (real_of(device.cc_major) * 10 + real_of(device.cc_minor) < FIRST_COUNTED_CC)
        found->confirm = arena_printf(arena,
                                      "nvprof --log-file metrics.txt --metrics " NVPROF_METRICS
                                      " %s && umprof diagnose metrics.txt",
                                      program);
    else
        found->confirm = arena_printf(arena, "umprof trace --metrics diagnose %s", program);
}

void word_finding(struct finding *found, struct arena *arena)
{
    word_gain(found, arena);
    word_check(found, arena);
}
