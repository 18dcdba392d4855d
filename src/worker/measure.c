#include "worker/measure.h"

#include "base/system.h"
#include "kernels/launch.h"
#include "worker/clocks.h"
#include "worker/nvml.h"
#include "worker/outcome.h"

/* Once may be the scheduler taking the CPU away. This many in a row is not. */
#define GATE_EXPIRIES_ALLOWED 2

/* Sets up all of the rig that needs no memory, and fills in the facts of the launch. */
static bool plan(struct rig *rig, struct outcome *outcome, struct error *err)
{
    struct point *point = &outcome->point;
    const struct job *job = &rig->job;
    const struct device *device = &rig->gpu->device;
    struct job_resources resources;
    if (!rig->mode)
        return FAIL(err, ERROR_SKIP, "there is no mode '%s'", point->mode ? point->mode : "");
    if (!job_init(&rig->job, point, err))
        return false;
    int64_t start = monotonic_ns();
    if (!cuda_ok(job_resources(job, &resources), "loading the kernel", err))
        return false;
    if (outcome->request->clocks == 1 && outcome->request->pass == PASS_TIMED)
        outcome_measure(outcome, MEASURE_KERNEL_LOAD, (double)(monotonic_ns() - start));
    job_fit(&rig->job, device->sm_count, resources.blocks_per_sm);

    point->grid_x = job->grid_x;
    point->grid_y = job->grid_y;
    point->kernel_bytes = job->kernel_bytes;
    point->footprint_bytes = job->footprint_bytes;
    point->operations = job->operations;
    point->registers = resources.registers;
    point->shared_bytes = resources.shared_bytes;
    point->blocks_per_sm = resources.blocks_per_sm;
    if (known(device->l2_bytes))
        point->fits_l2 = job->footprint_bytes <= device->l2_bytes;
    return rig_admit(rig, err);
}

static bool check(const struct rig *rig, struct outcome *outcome, struct trial *trial,
                  struct error *err)
{
    trial->marks[PHASE_CHECK].start_ns = realtime_ns();
    bool right = job_check(&rig->job, rig->seed, rig->host, err);
    trial->marks[PHASE_CHECK].end_ns = realtime_ns();
    channel_alive(outcome->channel);
    if (!right)
        outcome->point.status = POINT_WRONG;
    return right;
}

/* Repeats a trial whose gate expired, and turns to plain events if that keeps happening. */
static bool run_valid_trial(struct rig *rig, struct outcome *outcome, enum trial_style *style,
                            struct trial *trial, struct error *err)
{
    for (int expiries = 1;; expiries++) {
        if (!trial_run(rig, *style, trial, err))
            return false;
        channel_alive(outcome->channel);
        if (!trial->gate_expired)
            return true;
        if (expiries < GATE_EXPIRIES_ALLOWED)
            continue;
        *style = TRIAL_PLAIN;
        struct note note = {UNKNOWN, NOTE_WARNING,
                            "Some kernel times include the launch's latency, a few microseconds, "
                            "because their launches were synchronous. CUDA_LAUNCH_BLOCKING, "
                            "debuggers and compute-sanitizer have that effect."};
        spool_put_row(outcome->channel->spool, &note_type, &note);
    }
}

/* Runs trials until both the kernel's time and the total have met the rule. Checks the last. */
static bool run_trials(struct rig *rig, struct outcome *outcome, enum trial_style style,
                       struct error *err)
{
    const struct stopping *rule = &outcome->request->stopping;
    LIST(double) kernels = {0}, totals = {0};
    int64_t start = monotonic_ns();
    for (bool enough = false; !enough;) {
        struct trial trial;
        if (!run_valid_trial(rig, outcome, &style, &trial, err))
            return false;
        outcome_sample(outcome, outcome->request->pass, &trial);
        *LIST_PUSH(&outcome->arena, kernels) = (double)trial.sample.kernel_ns;
        *LIST_PUSH(&outcome->arena, totals) = (double)trial.sample.total_ns;
        int64_t elapsed = monotonic_ns() - start;
        enough = kernels.count >= STOPPING_MOST_TRIALS ||
                 (stopping_check(rule, kernels.items, kernels.count, elapsed) &&
                  stopping_check(rule, totals.items, totals.count, elapsed));
        if (enough && style != TRIAL_TRACED)
            nvml_observe(&rig->gpu->device, &outcome->point);
        if (enough && !check(rig, outcome, &trial, err))
            return false;
        if (style == TRIAL_TRACED)
            outcome_marks(outcome, rig, &trial, (int64_t)kernels.count - 1);
    }
    return true;
}

static bool timed_pass(struct rig *rig, struct outcome *outcome, struct baselines *baselines,
                       struct error *err)
{
    struct trial first;
    if (!trial_run(rig, TRIAL_PLAIN, &first, err) || !check(rig, outcome, &first, err))
        return false;
    outcome_sample(outcome, PASS_FIRST, &first);
    if (!trial_warm_up(rig, err) || !run_trials(rig, outcome, TRIAL_GATED, err))
        return false;
    if (outcome->request->clocks == 1 && !clocks_measure(rig, outcome, err))
        return false;
    if (rig->mode->flags & MODE_CHUNKED)
        outcome_measure(outcome, MEASURE_CHUNKS, (double)rig->chunks);
    outcome->point.allocate_ns = rig->allocate_ns;
    outcome->point.cpu_ns = baseline_ns(baselines, rig);
    return true;
}

static bool traced_pass(struct rig *rig, struct outcome *outcome, struct error *err)
{
    if (!trial_warm_up(rig, err) || !cuda_profile(true, err))
        return false;
    bool ok = run_trials(rig, outcome, TRIAL_TRACED, err);
    struct error later;
    return cuda_profile(false, ok ? err : &later) && ok;
}

static bool counted_pass(struct rig *rig, struct outcome *outcome, struct error *err)
{
    struct trial trial;
    if (!trial_warm_up(rig, err) || !trial_run(rig, TRIAL_COUNTED, &trial, err) ||
        !check(rig, outcome, &trial, err))
        return false;
    outcome_marks(outcome, rig, &trial, 0);
    return true;
}

static bool run_pass(struct rig *rig, struct outcome *outcome, struct baselines *baselines,
                     struct error *err)
{
    channel_alive(outcome->channel);
    if (outcome->request->pass == PASS_TRACED)
        return traced_pass(rig, outcome, err);
    if (outcome->request->pass == PASS_COUNTED)
        return counted_pass(rig, outcome, err);
    return timed_pass(rig, outcome, baselines, err);
}

void measure_point(const struct request *request, struct gpu *gpu, struct baselines *baselines,
                   struct channel *channel)
{
    struct outcome outcome = {.request = request, .channel = channel, .point = request->point};
    struct rig rig = {.gpu = gpu,
                      .mode = mode_find(request->point.mode),
                      .seed = (uint64_t)request->seed,
                      .managed_limit = request->managed_limit};
    struct error err;
    outcome.point.status = 0;
    bool ok = plan(&rig, &outcome, &err);
    if (ok) {
        ok = rig_open(&rig, &err) && run_pass(&rig, &outcome, baselines, &err);
        rig_close(&rig);
    }
    outcome_finish(&outcome, ok ? NULL : &err);
}
