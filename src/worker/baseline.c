#include "worker/baseline.h"

#include "base/stats.h"
#include "base/system.h"

#define MOST_RUNS 9
#define MOST_TIME_NS 100000000

static bool is_same_work(const struct job *a, const struct job *b)
{
    return a->entry == b->entry && a->is_float == b->is_float && a->n == b->n &&
           a->width == b->width && a->stride == b->stride && a->shift == b->shift;
}

static int64_t time_on_cpu(const struct rig *rig)
{
    double times[MOST_RUNS];
    size_t count = 0;
    job_fill(&rig->job, rig->seed, rig->host); /* which also brings managed pages to the host */
    int64_t end = monotonic_ns() + MOST_TIME_NS;
    do {
        int64_t start = monotonic_ns();
        job_run_cpu(&rig->job, rig->host, job_whole(&rig->job));
        times[count++] = (double)(monotonic_ns() - start);
    } while (count < MOST_RUNS && monotonic_ns() < end);
    return integer_of(stats_median(times, count).median);
}

int64_t baseline_ns(struct baselines *baselines, const struct rig *rig)
{
    FOR_EACH (baseline, baselines->known)
        if (is_same_work(&baseline->job, &rig->job))
            return baseline->ns;
    struct baseline baseline = {rig->job, time_on_cpu(rig)};
    *LIST_PUSH(&baselines->arena, baselines->known) = baseline;
    return baseline.ns;
}
