#include "model/capture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"

#define FOLDER "UMPROF_CAPTURE_FOLDER"
#define METRICS "UMPROF_CAPTURE_METRICS"
#define KERNELS "UMPROF_CAPTURE_KERNELS"
#define METRIC_LAUNCHES "UMPROF_CAPTURE_METRIC_LAUNCHES"
#define PAUSED "UMPROF_CAPTURE_PAUSED"
#define NO_UNIFIED "UMPROF_CAPTURE_NO_UNIFIED"
#define NO_API "UMPROF_CAPTURE_NO_API"
#define ALL_API "UMPROF_CAPTURE_ALL_API"
#define SITES "UMPROF_CAPTURE_SITES"
#define LINES "UMPROF_CAPTURE_LINES"
#define QUERY_METRICS "UMPROF_CAPTURE_QUERY_METRICS"

struct setting {
    const char *name;
    const char *value; /* NULL removes it */
};

static bool is_replaced(const char *entry, const struct setting *settings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(settings[i].name);
        if (strncmp(entry, settings[i].name, length) == 0 && entry[length] == '=')
            return true;
    }
    return false;
}

static const char *switched(bool on)
{
    return on ? "1" : NULL;
}

char **capture_environment(struct arena *arena, const struct capture *capture, const char *library,
                           char *const *base)
{
    const struct setting settings[] = {
        {"CUDA_INJECTION64_PATH", library},
        {"NVTX_INJECTION64_PATH", library},
        {FOLDER, capture->folder},
        {METRICS, capture->metrics},
        {KERNELS, capture->kernels},
        {METRIC_LAUNCHES, arena_printf(arena, "%" PRId64, capture->metric_launches)},
        {PAUSED, switched(capture->paused)},
        {NO_UNIFIED, switched(capture->no_unified)},
        {NO_API, switched(capture->no_api)},
        {ALL_API, switched(capture->all_api)},
        {SITES, switched(capture->sites)},
        {LINES, switched(capture->lines)},
        {QUERY_METRICS, switched(capture->query_metrics)},
    };
    size_t inherited = 0;
    while (base[inherited])
        inherited++;

    char **result = arena_alloc(arena, inherited + COUNT_OF(settings) + 1, sizeof *result);
    size_t count = 0;
    for (size_t i = 0; i < inherited; i++)
        if (!is_replaced(base[i], settings, COUNT_OF(settings)))
            result[count++] = base[i];
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].value)
            result[count++] = arena_printf(arena, "%s=%s", settings[i].name, settings[i].value);
    return result;
}

static const char *text_of(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool capture_read(struct capture *capture)
{
    const char *launches = text_of(METRIC_LAUNCHES);
    *capture = (struct capture){
        .folder = text_of(FOLDER),
        .metrics = text_of(METRICS),
        .kernels = text_of(KERNELS),
        .metric_launches = launches ? strtoll(launches, NULL, 10) : 0,
        .paused = text_of(PAUSED) != NULL,
        .no_unified = text_of(NO_UNIFIED) != NULL,
        .no_api = text_of(NO_API) != NULL,
        .all_api = text_of(ALL_API) != NULL,
        .sites = text_of(SITES) != NULL,
        .lines = text_of(LINES) != NULL,
        .query_metrics = text_of(QUERY_METRICS) != NULL,
    };
    return capture->folder != NULL;
}

const char *capture_library(struct arena *arena, struct error *err)
{
    const char *path = installed_path(arena, INJECTION_PATH);
    if (access(path, R_OK) == 0)
        return path;
    error_set(err, ERROR_NO_GPU,
              "cannot trace: %s is missing.\nBuild umprof with CUDA 12 or 13 and CUPTI, and keep "
              "its bin and lib folders side by side.",
              path);
    return NULL;
}
