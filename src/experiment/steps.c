/* Which steps `try` and `why` take. */
#include "base/text.h"
#include "diagnose/cause.h"
#include "diagnose/diagnose.h"
#include "diagnose/line_costs.h"
#include "experiment/counting.h"
#include "experiment/fix.h"
#include "gpu/kernel_family.h"
#include "timeline/language.h"
#include "timeline/timeline.h"

#define TRY_ROUNDS 5
#define WHY_ROUNDS 3
#define MAIN_KERNELS 3
/* Of the time end to end: the kernels' share from which `try` sweeps them, and from which `why`
 * looks at them before any fix of the host; and the share that a fix must be able to save. */
#define SWEPT_SHARE 0.1
#define LEADING_SHARE 0.33
#define SAVING_SHARE 0.05
/* Of what the first finding could save. */
#define MINOR_FIX_SHARE 0.2
/* Without --max-time, `why` takes as long as this many runs, within these bounds. */
#define WHY_RUNS 16
#define WHY_SHORTEST_NS SECONDS(20)
#define WHY_QUICK_RUN_NS SECONDS(2)
#define WHY_LONGEST_NS SECONDS(1800)
/* In runs of the program: what a step takes at least; what the first fix takes, and each further
 * one. */
#define STEP_RUNS 2
#define FIRST_FIX_RUNS 7
#define FURTHER_FIX_RUNS 4
/* A sweep that is cut short has still tried the likely shapes, so it gets at most this share. */
#define SWEEP_TIME_SHARE 0.5
/* The samples of the host take one run, unless their signals make it hang. */
#define HOST_TIME_SHARE 0.25
/* For a second count, where the first was too slow. */
#define RECOUNT_TIME_SHARE 0.3
/* Before any other shape, it launches the program's own about so often. */
#define SWEEP_OWN_LAUNCHES 5

static struct activities kernels_by(struct experiment *experiment, const struct profile *trace,
                                    unsigned by)
{
    return profile_group(trace, &experiment->arena, KIND(ACTIVITY_KERNEL), by);
}

static bool kernels_take(const struct profile *trace, double share)
{
    struct end_to_end whole = end_to_end_of(trace);
    return whole.kernel_ns >= share * whole.ns;
}

/* A library chooses its own launches, and comes without source lines. */
static bool has_own_kernels(struct experiment *experiment)
{
    double all_ns = end_to_end_of(experiment->trace).kernel_ns, own_ns = 0;
    struct activities kernels = kernels_by(experiment, experiment->trace, BY_NAME);
    FOR_EACH (kernel, kernels)
        own_ns += kernel_kind_of(kernel->name).library ? 0 : or_zero(real_of(kernel->total_ns));
    return experiment->request.kernels || !(own_ns < SAVING_SHARE * all_ns);
}

static void store_question(struct experiment *experiment, const char *question)
{
    struct error ignored;
    store_begin(experiment->store);
    struct ingest *ingest = ingest_begin(experiment->store, experiment->trace->run.id);
    ingest_property(ingest, PROPERTY_QUESTION, question);
    ingest_end(ingest);
    store_commit(experiment->store, &ignored);
}

struct fix_order {
    enum fix_id items[FIX_COUNT];
    size_t count;
};

/* The fixes of the set that were asked for, or else those that the evidence suggests. The most
 * promising comes first. */
static struct fix_order order_fixes(const struct evidence *evidence, unsigned among, bool asked)
{
    struct fix_order order = {0};
    double promises[FIX_COUNT];
    FOR_FIXES (id, among) {
        promises[id] = fix_promise_ns(evidence, id);
        const struct run_facts *facts = evidence->facts;
        double whole_ns = fixes_have(FIX_BIT(id), FIX_CHANGES_KERNELS)
                              ? fmin(facts->span_ns, facts->work_ns)
                              : facts->span_ns;
        if (!asked && !(promises[id] > SAVING_SHARE * whole_ns))
            continue;
        size_t place = order.count++;
        for (; place && promises[order.items[place - 1]] < promises[id]; place--)
            order.items[place] = order.items[place - 1];
        order.items[place] = id;
    }
    return order;
}

/* The runs that so many fixes take, as far as there is time for them at all. */
static double runs_of_fixes(const struct experiment *experiment, size_t fixes)
{
    struct error ignored;
    double runs = 0;
    for (size_t i = 0;
         i < fixes &&
         lab_has_time(experiment, runs + (i ? FURTHER_FIX_RUNS + 2 * STEP_RUNS : FIRST_FIX_RUNS),
                      &ignored);
         i++)
        runs += i ? FURTHER_FIX_RUNS : FIRST_FIX_RUNS;
    return runs;
}

/* A step gets all the time that the later ones do not need, and at least its own runs. */
static int64_t deadline_leaving(const struct experiment *experiment, double runs, double share)
{
    if (experiment->deadline_ns == NO_DEADLINE)
        return NO_DEADLINE;
    int64_t now_ns = monotonic_ns();
    double left_ns = (double)(experiment->deadline_ns - now_ns),
           run_ns = (double)experiment->run_ns;
    return now_ns + integer_of(fmin(left_ns, fmax(STEP_RUNS * run_ns,
                                                  fmin(left_ns - runs * run_ns, left_ns * share))));
}

static bool sweep_for_fixes(struct experiment *experiment, const struct sweep_request *request,
                            size_t others, struct error *err)
{
    return lab_sweep(
        experiment, request, MAIN_KERNELS,
        deadline_leaving(experiment, runs_of_fixes(experiment, others + 1), SWEEP_TIME_SHARE), err);
}

bool experiment_try(struct experiment *experiment, unsigned fixes,
                    const struct sweep_request *request, struct error *err)
{
    bool chosen = request->kernels || request->grids || request->blocks;
    store_question(experiment, QUESTION_TRY);
    if (fixes ? fixes & FIX_BIT(FIX_LAUNCH)
              : chosen ||
                    (kernels_take(experiment->trace, SWEPT_SHARE) && has_own_kernels(experiment))) {
        bool swept = sweep_for_fixes(experiment, request,
                                     (size_t)__builtin_popcount(fixes & ~FIX_BIT(FIX_LAUNCH)), err);
        if (!swept && err->kind == ERROR_INPUT)
            return false;
    }
    struct evidence evidence = evidence_gather(experiment);
    struct fix_order order = order_fixes(&evidence, fixes ? fixes : ~0U, fixes);
    struct fix_trial *trial = fix_trial_open(experiment, TRY_ROUNDS);
    fix_trial_add(trial, &evidence, order.items, order.count);
    bool stored = fix_trial_close(trial, err);
    if (!order.count)
        lab_missing(experiment, ROLE_TRIED,
                    "None of those that umprof can apply from outside fits this program.");
    return stored;
}

/* A run with counters or lines, which must end by the deadline. Returns the refusal that the
 * library recorded, if there is one. */
static const char *examine(struct experiment *experiment, const char *role, const char *progress,
                           struct counting counting, int64_t deadline_ns)
{
    struct error err;
    double needed_ns = counting.replay_ns + (double)experiment->run_ns;
    bool traced = lab_has_time(experiment, STEP_RUNS, &err);
    if (traced && needed_ns > (double)(deadline_ns - monotonic_ns()))
        traced = FAIL(&err, ERROR_FAILED,
                      "The kernels are so long that this would take about %s. Raise --max-time.",
                      TIME(needed_ns));
    if (traced) {
        experiment->request.progress("%s", progress);
        traced = lab_trace(experiment, role, counting.capture, deadline_ns, &err);
        /* Code that does little but load can take hundreds of times as long once instrumented. */
        struct error ignored;
        if (!traced && counting.quick_metrics && monotonic_ns() >= deadline_ns &&
            lab_has_time(experiment, STEP_RUNS, &ignored)) {
            counting.capture.metrics = counting.quick_metrics;
            traced = lab_trace(experiment, role, counting.capture,
                               deadline_leaving(experiment, 0, RECOUNT_TIME_SHARE), &err);
        }
    }
    if (!traced) {
        lab_missing(experiment, role, "%s", err.text);
        return NULL;
    }
    FOR_EACH (signal, experiment->runs.items[experiment->runs.count - 1]->signals)
        if (signal->kind == SIGNAL_COUNTERS && signal->state >= STATE_UNSUPPORTED)
            return signal->detail ? signal->detail : "the driver refused them";
    return NULL;
}

/* The fixes of one `why`. */
struct inquiry {
    struct experiment *experiment;
    struct fix_trial *trial;
    unsigned untried;
    struct evidence evidence; /* as of the last look */
    struct fix_order in_sight;
};

/* For the untried ones that the runs so far suggest. */
static void look_for_fixes(struct inquiry *why)
{
    why->evidence = evidence_gather(why->experiment);
    why->in_sight = order_fixes(&why->evidence, why->untried, false);
}

/* A step gives way to no fix that promises far less than the first finding does. */
static void overlook_minor_fixes(struct inquiry *why)
{
    const struct findings *findings = &why->evidence.findings;
    struct fix_order *order = &why->in_sight;
    double stake_ns = findings->count ? real_of(findings->items->stake_ns) : NAN;
    while (order->count && fix_promise_ns(&why->evidence, order->items[order->count - 1]) <
                               MINOR_FIX_SHARE * stake_ns)
        order->count--;
}

static void try_in_sight(struct inquiry *why, unsigned among)
{
    struct fix_order now = {0}, later = {0};
    for (size_t i = 0; i < why->in_sight.count; i++) {
        enum fix_id id = why->in_sight.items[i];
        if (!(among & FIX_BIT(id))) {
            later.items[later.count++] = id;
        } else {
            now.items[now.count++] = id;
            why->untried &= ~FIX_BIT(id);
        }
    }
    fix_trial_add(why->trial, &why->evidence, now.items, now.count);
    why->in_sight = later;
}

static unsigned host_fixes(void)
{
    unsigned fixes = 0;
    FOR_FIXES (id, ~0U)
        fixes |= fixes_have(FIX_BIT(id), FIX_CHANGES_KERNELS) ? 0 : FIX_BIT(id);
    return fixes;
}

/* Where a step of so many runs would leave no time for a fix that is in sight, the fix goes first.
 */
static void make_way(struct inquiry *why, double runs)
{
    struct error ignored;
    if (why->in_sight.count && !lab_has_time(why->experiment, runs + FIRST_FIX_RUNS, &ignored))
        try_in_sight(why, ~0U);
}

/* Where only counters can show the cause, their replays may take the time of the later steps. */
static void count_kernels(struct inquiry *why, struct counting counting)
{
    struct experiment *experiment = why->experiment;
    const struct findings *findings = &why->evidence.findings;
    const struct finding *first = findings->count ? findings->items : NULL;
    bool are_needed =
        first && first->confidence <
                     (first->cause->scope == SCOPE_KERNEL ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM);
    double own = lab_runs_in(experiment, counting.replay_ns);
    make_way(why, STEP_RUNS + (are_needed ? 0 : own));
    double later = runs_of_fixes(experiment, why->in_sight.count + 1) + STEP_RUNS;
    const char *refusal =
        examine(experiment, ROLE_COUNTERS, "counting the main kernels", counting,
                deadline_leaving(experiment, are_needed ? fmax(0, later - own) : later, 1));
    if (refusal)
        lab_missing(experiment, ROLE_COUNTERS, "The reason: %s.", refusal);
}

static void sweep_kernels(struct inquiry *why)
{
    struct experiment *experiment = why->experiment;
    struct activities launches = kernels_by(experiment, experiment->trace, BY_NAME | BY_LAUNCH);
    double own = lab_runs_in(experiment, SWEEP_OWN_LAUNCHES *
                                             or_zero(real_of(activity_mean_ns(launches.items))));
    struct error err;
    /* The sweep serves one fix, so those that the first finding names instead promise more. */
    const struct findings *findings = &why->evidence.findings;
    unsigned named = findings->count ? fixes_named(findings->items->experiment) : 0;
    if (named && !(named & FIX_BIT(FIX_LAUNCH)))
        try_in_sight(why, named);
    make_way(why, 1 + own / SWEEP_TIME_SHARE);
    sweep_for_fixes(experiment, &(struct sweep_request){experiment->request.kernels},
                    why->in_sight.count, &err);
}

/* Each step leaves time for the fixes in sight, and for one that a later step may show. */
static void examine_kernels(struct inquiry *why, struct counting counting)
{
    struct experiment *experiment = why->experiment;
    struct counting lines = {
        {.kernels = experiment->request.kernels, .lines = true, .no_api = true}};
    bool are_own = has_own_kernels(experiment);
    overlook_minor_fixes(why);
    count_kernels(why, counting);
    /* Thrust's kernels hold the user's functors. */
    if (are_own || !is_python_run(experiment->trace)) {
        look_for_fixes(why);
        overlook_minor_fixes(why);
        make_way(why, STEP_RUNS);
        double later = runs_of_fixes(experiment, why->in_sight.count + 1) + STEP_RUNS;
        examine(experiment, ROLE_LINES, "finding their source lines", lines,
                deadline_leaving(experiment, later, 1));
    }
    if (are_own) {
        look_for_fixes(why);
        overlook_minor_fixes(why);
        sweep_kernels(why);
    }
}

/* The launch of the first finding whose line is that of wasted traffic, if the kernel has lines. */
static const struct activity *wasteful_launch(const struct evidence *evidence)
{
    struct experiment *experiment = evidence->experiment;
    struct activities launches = kernels_by(experiment, experiment->trace, BY_NAME | BY_LAUNCH);
    FOR_EACH (found, evidence->findings) {
        if (!(found->costs & TRAFFIC_COSTS) || !evidence->facts->profile->counters.count ||
            !known(kernel_cost(evidence->facts->profile, found->kernel, ~TRAFFIC_COSTS)))
            continue;
        FOR_EACH (launch, launches)
            if (text_equal(launch->name, found->kernel))
                return launch;
    }
    return NULL;
}

static void count_traffic(const struct evidence *evidence)
{
    struct experiment *experiment = evidence->experiment;
    const struct activity *launch = wasteful_launch(evidence);
    if (!launch)
        return;
    const char *refusal =
        examine(experiment, ROLE_TRAFFIC, "counting the wasted traffic on each line",
                counting_traffic(experiment, launch), deadline_leaving(experiment, 0, 1));
    if (refusal)
        lab_missing(experiment, ROLE_TRAFFIC, "The reason: %s.", refusal);
}

/* The trace of a Python program has such samples already. */
static void sample_host(const struct evidence *evidence)
{
    FOR_EACH (found, evidence->findings)
        if (found->cause->is_in_host_code && !found->is_setup && !evidence->facts->is_python &&
            real_of(found->stake_ns) >= LEADING_SHARE * evidence->facts->span_ns)
            examine(evidence->experiment, ROLE_HOST, "finding the lines of the host's work",
                    (struct counting){{.sites = true, .host_lines = true, .no_unified = true}},
                    deadline_leaving(evidence->experiment, 0, HOST_TIME_SHARE));
}

void experiment_explain(struct experiment *experiment)
{
    struct error err;
    store_question(experiment, QUESTION_WHY);
    if (!experiment->request.max_time_ns) {
        int64_t run_ns = experiment->run_ns, spent_ns = monotonic_ns() - experiment->start_ns;
        int64_t budget_ns = run_ns < WHY_QUICK_RUN_NS ? WHY_SHORTEST_NS : WHY_RUNS * spent_ns;
        lab_limit_time(experiment, budget_ns < WHY_LONGEST_NS ? budget_ns : WHY_LONGEST_NS);
    }
    struct counting counting;
    struct inquiry why = {experiment, fix_trial_open(experiment, WHY_ROUNDS), ~0U};
    look_for_fixes(&why);
    sample_host(&why.evidence);
    if (!kernels_take(experiment->trace, LEADING_SHARE))
        try_in_sight(&why, host_fixes());
    if (counting_plan(experiment, experiment->trace, &counting)) {
        examine_kernels(&why, counting);
        look_for_fixes(&why);
    }
    try_in_sight(&why, ~0U);
    count_traffic(&why.evidence);
    /* Further rounds only narrow the intervals, so they get the time that is left. */
    if (!fix_trial_close(why.trial, &err))
        lab_missing(experiment, ROLE_TRIED, "%s", err.text);
}
