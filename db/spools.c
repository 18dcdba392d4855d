#include "db/spools.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "db/allocations.h"
#include "db/spool_sites.h"

#define MOST_ORDINALS 64

struct reading {
    struct ingest *ingest;
    struct spool_sites *sites;
    size_t named; /* managed arrays, so far */
    /* Each process numbers the GPUs that it sees from 0, so a run numbers them anew, by UUID. A GPU
     * keeps its ordinal unless another has it. */
    struct arena run_arena;
    LIST(struct device) gpus;

    /* Of the current spool: */
    int64_t shifts[MOST_ORDINALS]; /* from each ordinal to the run's number */
    struct allocations allocations;
    LIST(int64_t) handles; /* the ingest's for each of the spool's; -1 until it is needed */
};

static bool is_empty(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size == 0;
}

static const struct signal *signal_in(const struct spool_record *record)
{
    return record->kind == SPOOL_ROW && record->type == &signal_type ? record->row : NULL;
}

static void survey_one(struct arena *arena, const char *path, struct survey *survey)
{
    struct error ignored;
    struct spool_reader *reader = spool_open(path, &ignored);
    if (!reader)
        return;
    struct spool_record record;
    const struct signal *kernels = NULL;
    while (!kernels && spool_next(reader, &record, &ignored) == SPOOL_RECORD) {
        const struct signal *signal = signal_in(&record);
        if (signal && signal->kind == SIGNAL_KERNELS)
            kernels = signal;
    }
    if (kernels && (kernels->state == STATE_COLLECTED || kernels->state == STATE_OFF))
        *LIST_PUSH(arena, survey->traced) = path;
    else if (kernels)
        survey->refusal = arena_strdup(arena, kernels->detail);
    else if (spool_write_errno(reader) || is_empty(path))
        survey->unwritten = true;
    spool_reader_close(reader);
}

struct survey spools_survey(struct arena *arena, const char *folder)
{
    struct survey survey = {0};
    struct paths paths = folder_list(arena, folder, SPOOL_SUFFIX);
    FOR_EACH (path, paths)
        survey_one(arena, *path, &survey);
    return survey;
}

static void note_gpu(struct reading *reading, const struct device *device)
{
    if (!device->uuid || device->ordinal < 0 || device->ordinal >= MOST_ORDINALS)
        return;
    int64_t number = device->ordinal, highest = 0;
    bool taken = false;
    FOR_EACH (gpu, reading->gpus) {
        if (text_equal(gpu->uuid, device->uuid)) {
            reading->shifts[device->ordinal] = gpu->ordinal - device->ordinal;
            return;
        }
        taken |= gpu->ordinal == number;
        highest = gpu->ordinal > highest ? gpu->ordinal : highest;
    }
    number = taken ? highest + 1 : number;
    reading->shifts[device->ordinal] = number - device->ordinal;
    const char *uuid = arena_strdup(&reading->run_arena, device->uuid);
    *LIST_PUSH(&reading->run_arena, reading->gpus) =
        (struct device){.ordinal = number, .uuid = uuid};
}

static int64_t number_of(const struct reading *reading, int64_t ordinal)
{
    return ordinal >= 0 && ordinal < MOST_ORDINALS ? ordinal + reading->shifts[ordinal] : ordinal;
}

static void add_row(const struct reading *reading, const struct spool_record *record)
{
    union any_row row;
    memcpy(&row, record->row, record->type->size);
    if (record->type == &device_type) {
        int64_t number = number_of(reading, row.device.ordinal);
        /* Its peers are listed by the process's ordinals. */
        row.device.peers = number == row.device.ordinal ? row.device.peers : NULL;
        row.device.ordinal = number;
    } else if (record->type == &counter_type) {
        row.counter.device = number_of(reading, row.counter.device);
    }
    ingest_row(reading->ingest, record->type, &row);
}

/* `array` may be NULL. An event without a site of its own gets that of its array. */
static int64_t define(const struct reading *reading, const struct activity *what,
                      const struct managed_array *array)
{
    struct activity placed = *what;
    const struct site *site = spool_sites_store(reading->sites, what->site_id);
    if (array) {
        placed.array = array->name;
        site = site ? site : array->site;
    }
    placed.device = number_of(reading, what->device);
    placed.site_id = site ? site->id : UNKNOWN;
    return ingest_define(reading->ingest, &placed);
}

static int64_t handle_for(struct reading *reading, const struct spool_record *record)
{
    const struct managed_array *array =
        allocations_find(&reading->allocations, record->activity, &record->event);
    if (array)
        return define(reading, record->activity, array);
    while (reading->handles.count <= (size_t)record->handle)
        *LIST_PUSH(&reading->allocations.arena, reading->handles) = -1;
    int64_t *handle = &reading->handles.items[record->handle];
    if (*handle < 0)
        *handle = define(reading, record->activity, NULL);
    return *handle;
}

/* Records come out of order, so the allocations, their sites and the GPUs take a pass of their own.
 * Returns a bit for each signal that the process was collecting. */
static unsigned preview(struct reading *reading, struct spool_reader *reader)
{
    struct error ignored;
    unsigned collected = 0;
    struct spool_record record;
    while (spool_next(reader, &record, &ignored) == SPOOL_RECORD) {
        const struct signal *signal = signal_in(&record);
        if (record.kind == SPOOL_EVENT && is_managed_allocation(record.activity))
            allocations_note(&reading->allocations, &record.event,
                             spool_sites_store(reading->sites, record.activity->site_id));
        else if (record.kind == SPOOL_ROW && record.type == &site_type)
            spool_sites_add(reading->sites, record.row);
        else if (record.kind == SPOOL_ROW && record.type == &device_type)
            note_gpu(reading, record.row);
        else if (signal && signal->state == STATE_COLLECTED)
            collected |= 1U << signal->kind;
    }
    reading->named += allocations_name(&reading->allocations, reading->named);
    return collected;
}

/* Says whether the spool is whole. If not, the run gets a note that says why. */
static bool add_records(struct reading *reading, struct spool_reader *reader)
{
    struct ingest *ingest = reading->ingest;
    struct spool_record record;
    struct error damage;
    enum spool_status status;
    while ((status = spool_next(reader, &record, &damage)) == SPOOL_RECORD) {
        if (record.kind == SPOOL_ROW)
            add_row(reading, &record);
        else if (record.kind == SPOOL_EVENT)
            ingest_event(ingest, handle_for(reading, &record), &record.event);
    }

    int write_errno = spool_write_errno(reader);
    if (status == SPOOL_DAMAGED)
        ingest_note(ingest, NOTE_WARNING, "%s. The records before that were kept.", damage.text);
    else if (write_errno)
        ingest_note(ingest, NOTE_WARNING,
                    "Recording stopped early: %s. Set TMPDIR to a folder with more room.",
                    strerror(write_errno));
    else if (!spool_ended(reader))
        ingest_note(ingest, NOTE_WARNING,
                    "A process ended without finishing its recording (a crash, a kill or _exit), "
                    "so about its last second is missing.");
    else
        return true;
    return false;
}

/* In a spool that was cut short, no record of a kind does not mean that none happened. */
static void mark_truncated(struct ingest *ingest, unsigned signals)
{
    for (enum signal_kind kind = SIGNAL_KERNELS; kind <= SIGNAL_COUNTERS; kind++) {
        struct signal signal = signal_blank(kind, STATE_TRUNCATED);
        signal.detail = "The recording was cut short.";
        if (signals & (1U << kind))
            ingest_signal(ingest, &signal);
    }
}

bool spools_ingest(struct ingest *ingest, struct paths spools, bool *complete, struct error *err)
{
    struct reading reading = {ingest, spool_sites_new(ingest)};
    bool ok = true;
    *complete = true;
    for (size_t i = 0; ok && i < spools.count; i++) {
        struct spool_reader *first = spool_open(spools.items[i], err);
        struct spool_reader *second = first ? spool_open(spools.items[i], err) : NULL;
        ok = second != NULL;
        unsigned collected = ok ? preview(&reading, first) : 0;
        if (!ok || !add_records(&reading, second)) {
            mark_truncated(ingest, collected);
            *complete = false;
        }
        spool_reader_close(first);
        spool_reader_close(second);
        spool_sites_next_spool(reading.sites);
        arena_free(&reading.allocations.arena);
        reading =
            (struct reading){ingest, reading.sites, reading.named, reading.run_arena, reading.gpus};
    }
    spool_sites_free(reading.sites);
    arena_free(&reading.run_arena);
    return ok;
}
