#include "worker/clocks.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"

#define MOST_REPEATS 15
/* The kernel has surely run after this many times its usual time, and this long besides. */
#define FINISH_FACTOR 2
#define FINISH_SLACK_NS 10000000
#define NS_PER_SECOND 1000000000

static bool compare_clocks(struct rig *rig, struct outcome *outcome, double *synced_ns,
                           struct error *err)
{
    double unsynced[MOST_REPEATS], synced[MOST_REPEATS], events[MOST_REPEATS];
    int64_t end = monotonic_ns() + outcome->request->stopping.max_time_ns;
    size_t count = 0;
    do {
        struct trial bare, plain;
        if (!trial_run(rig, TRIAL_BARE, &bare, err) || !trial_run(rig, TRIAL_PLAIN, &plain, err))
            return false;
        channel_alive(outcome->channel);
        unsynced[count] = (double)bare.launch_ns;
        synced[count] = (double)bare.synced_ns;
        events[count] = (double)plain.sample.kernel_ns;
    } while (++count < MOST_REPEATS && monotonic_ns() < end);

    *synced_ns = stats_median(synced, count).median;
    outcome_measure(outcome, MEASURE_HOST_UNSYNCED, stats_median(unsynced, count).median);
    outcome_measure(outcome, MEASURE_HOST_SYNCED, *synced_ns);
    outcome_measure(outcome, MEASURE_EVENTS_PLAIN, stats_median(events, count).median);
    return true;
}

static void measure_printed(struct outcome *outcome, const char *name)
{
    fflush(stdout);
    outcome_measure(outcome, name, (double)lseek(STDOUT_FILENO, 0, SEEK_END));
}

/* Sleeps rather than asks, since a CUDA call may itself deliver the output. */
static bool watch_launch(struct rig *rig, struct outcome *outcome, double kernel_ns,
                         struct error *err)
{
    int64_t wait_ns = integer_of(FINISH_FACTOR * kernel_ns) + FINISH_SLACK_NS;
    if (!rig_launch(rig, job_whole(&rig->job), NULL, err))
        return false;
    measure_printed(outcome, MEASURE_PRINTF_LAUNCHED);
    nanosleep(&(struct timespec){wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND}, NULL);
    measure_printed(outcome, MEASURE_PRINTF_FINISHED);
    if (!cuda_wait(err))
        return false;
    measure_printed(outcome, MEASURE_PRINTF_SYNCED);
    return true;
}

/* Standard output is an empty file meanwhile, whose length tells what has arrived. */
static bool watch_printf(struct rig *rig, struct outcome *outcome, double kernel_ns,
                         struct error *err)
{
    fflush(stdout);
    int usual = dup(STDOUT_FILENO), file = memfd_create("printf", MFD_CLOEXEC);
    bool ok = usual >= 0 && file >= 0 && dup2(file, STDOUT_FILENO) >= 0;
    if (!ok)
        error_set(err, ERROR_FAILED, "cannot catch the kernel's output: %s", strerror(errno));
    ok = ok && watch_launch(rig, outcome, kernel_ns, err);
    if (usual >= 0) {
        dup2(usual, STDOUT_FILENO);
        close(usual);
    }
    if (file >= 0)
        close(file);
    return ok;
}

bool clocks_measure(struct rig *rig, struct outcome *outcome, struct error *err)
{
    double synced_ns = 0;
    if (rig->mode->flags & MODE_CHUNKED)
        return true;
    outcome_measure(outcome, MEASURE_CONTEXT, (double)rig->gpu->context_ns);
    return compare_clocks(rig, outcome, &synced_ns, err) &&
           (!rig->job.entry->prints || watch_printf(rig, outcome, synced_ns, err));
}
