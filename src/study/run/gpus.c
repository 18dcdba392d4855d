#include "study/run/gpus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/spawn.h"
#include "base/system.h"
#include "model/terms.h"
#include "study/run/worker.h"

#define PROBE_TIMEOUT_NS INT64_C(60000000000)
#define MOST_GPUS 1024
#define VISIBLE_VARIABLE "CUDA_VISIBLE_DEVICES"

static bool read_devices(struct worker *worker, struct arena *arena, struct gpus *gpus,
                         struct error *err)
{
    struct spool_record record;
    while (worker_record(worker, &record, err)) {
        if (record.kind != SPOOL_ROW || record.type != &device_type)
            continue;
        struct device *device = LIST_PUSH(arena, *gpus);
        *device = *(const struct device *)record.row;
        row_keep(&device_type, device, arena);
        device->host = host_name(arena);
    }
    gpus->visible = gpus->count;
    return !err->kind &&
           (gpus->count || FAIL(err, ERROR_NO_GPU, "CUDA sees no GPU; check CUDA_VISIBLE_DEVICES"));
}

bool gpus_find(struct arena *arena, struct gpus *gpus, struct error *err)
{
    *gpus = (struct gpus){0};
    struct worker *worker = worker_start(NULL, environ, err);
    if (!worker)
        return false;
    struct request request = request_blank(REQUEST_DEVICES);
    bool ok = worker_ask(worker, &request, PROBE_TIMEOUT_NS, err) &&
              read_devices(worker, arena, gpus, err);
    if (ok)
        worker_finish(worker);
    worker_free(worker);
    return ok;
}

bool gpus_choose(struct gpus *gpus, const char *choice, struct arena *arena, struct error *err)
{
    static const struct term_rules rules = {FORM(TERM_NUMBER), COMMAS_SEPARATE, 0, MOST_GPUS,
                                            "0, or 0,2, or all"};
    gpus->chosen = choice != NULL;
    if (choice && strcasecmp(choice, "all") == 0)
        return true;
    struct terms ordinals;
    if (!terms_parse(choice ? choice : "0", &rules, MOST_GPUS, arena, &ordinals, err))
        return FAIL(err, ERROR_INPUT, "--device: %s", err->text);
    struct gpus chosen = {.visible = gpus->visible, .chosen = gpus->chosen};
    bool *taken = arena_alloc(arena, gpus->count, sizeof *taken);
    FOR_EACH (ordinal, ordinals) {
        if (ordinal->first >= (int64_t)gpus->count)
            return FAIL(err, ERROR_NO_GPU,
                        "there is no GPU %" PRId64 ": CUDA sees %zu, numbered from 0. `umprof "
                        "devices` lists them",
                        ordinal->first, gpus->count);
        if (!taken[ordinal->first])
            *LIST_PUSH(arena, chosen) = gpus->items[ordinal->first];
        taken[ordinal->first] = true;
    }
    *gpus = chosen;
    return true;
}

/* The user's own entry is kept, as it may be a UUID or name a MIG instance. */
static const char *visible_entry(int64_t ordinal, struct arena *arena)
{
    char *rest = arena_strdup(arena, getenv(VISIBLE_VARIABLE)), *entry = NULL;
    for (int64_t i = 0; i <= ordinal; i++)
        entry = strsep(&rest, ",");
    return entry ? entry : arena_printf(arena, "%" PRId64, ordinal);
}

char **gpus_environment(struct gpus gpus, size_t index, struct arena *arena)
{
    if (gpus.visible <= 1)
        return environ;
    const char *entry = visible_entry(gpus.items[index].ordinal, arena);
    return environment_set(arena, environ, arena_printf(arena, VISIBLE_VARIABLE "=%s", entry));
}
