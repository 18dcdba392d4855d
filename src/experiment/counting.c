#include "experiment/counting.h"

#include <math.h>

#include "base/text.h"
#include "diagnose/cause.h"
#include "experiment/targets.h"
#include "gpu/metrics.h"
#include "gpu/metrics_filter.h"
#include "model/terms.h"

/* Counters are collected for the kernels that make up this share of all kernel time. */
#define COUNTED_SHARE 0.9
#define MOST_COUNTED 8
/* CUPTI schedules the counters of a diagnosis in 10 to 12 passes, from Turing to Blackwell. */
#define PASSES 12
/* A launch that is instrumented took 25 times as long on an H200. */
#define INSTRUMENTED_SLOWDOWN 30
/* Counters that instrument the code only refine the others, so they get this share of the time. */
#define INSTRUMENTED_SHARE 0.15

static struct activities main_launches(struct activities rows)
{
    double rest_ns = 0;
    FOR_EACH (row, rows)
        rest_ns += COUNTED_SHARE * or_zero(real_of(row->total_ns));
    size_t count = 0;
    while (count < rows.count && count < MOST_COUNTED && (!count || rest_ns > 0))
        rest_ns -= real_of(rows.items[count++].total_ns);
    rows.count = count;
    return rows;
}

/* One launch of each row; with `chosen`, the text of --kernels, only of those that it names. */
static double counted_ns(struct activities rows, const char *chosen)
{
    struct metric_filter filter = {0};
    struct error ignored; /* the command has checked it */
    double ns = 0;
    if (chosen)
        metric_filter_parse(&filter, chosen, &ignored);
    FOR_EACH (row, rows)
        ns += metric_filter_name(&filter, row->name) ? or_zero(real_of(activity_mean_ns(row))) : 0;
    metric_filter_free(&filter);
    return ns;
}

static const char *without_instrumented(const char *names, struct arena *arena)
{
    struct buffer kept = {0};
    struct words words = words_of(names, arena);
    FOR_EACH (name, words)
        if (!metric_instruments(*name))
            buffer_printf(&kept, "%s%s", kept.length ? "," : "", *name);
    return buffer_keep(&kept, arena);
}

/* One filter for the rows, which passes over the launches before a typical one of each. */
static const char *typical_launches(struct experiment *experiment, const struct profile *trace,
                                    const struct activity *rows, size_t count)
{
    int64_t passed_over[MOST_COUNTED];
    for (size_t i = 0; i < count; i++)
        passed_over[i] = launches_before_typical(trace, &rows[i], experiment->last_launch);
    return metric_filter_of(&experiment->arena, rows, passed_over, count);
}

bool counting_plan(struct experiment *experiment, const struct profile *trace,
                   struct counting *counting)
{
    struct arena *arena = &experiment->arena;
    struct activities all = profile_group(trace, arena, KIND(ACTIVITY_KERNEL), BY_NAME | BY_LAUNCH);
    struct activities rows = main_launches(all);
    struct error ignored;
    if (!rows.count)
        return false;
    const char *chosen = experiment->request.kernels, *names = cause_counters(arena);
    double ns = counted_ns(chosen ? all : rows, chosen);
    bool instruments = INSTRUMENTED_SLOWDOWN * ns <
                       INSTRUMENTED_SHARE * (double)(experiment->deadline_ns - monotonic_ns());
    *counting = (struct counting){
        {.kernels = chosen ? chosen : typical_launches(experiment, trace, rows.items, rows.count),
         .no_api = true,
         .metric_launches = 1},
        ns * (PASSES + (instruments ? INSTRUMENTED_SLOWDOWN : 0))};
    const char *quick = without_instrumented(names, arena);
    return metric_list_join(arena, METRICS_DIAGNOSE, NULL, instruments ? names : quick,
                            &counting->capture.metrics, &ignored) &&
           (!instruments || metric_list_join(arena, METRICS_DIAGNOSE, NULL, quick,
                                             &counting->quick_metrics, &ignored));
}

struct counting counting_traffic(struct experiment *experiment, const struct activity *launch)
{
    return (struct counting){{.kernels = typical_launches(experiment, experiment->trace, launch, 1),
                              .traffic = true,
                              .no_work = true,
                              .no_unified = true,
                              .no_api = true},
                             INSTRUMENTED_SLOWDOWN * or_zero(real_of(launch->max_ns))};
}
