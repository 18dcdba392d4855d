#include "study/study.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/name_list.h"
#include "base/random.h"
#include "base/secrets.h"
#include "base/system.h"
#include "db/ingest.h"
#include "gpu/machine.h"
#include "kernels/catalog/catalog.h"
#include "model/measures.h"
#include "study/run/collection.h"
#include "study/run/inherit.h"
#include "study/run/programs.h"
#include "study/run/record.h"
#include "study/run/tune.h"

/* The worker keeps the inputs of its last point, and making those of a larger problem takes longer
 * than measuring it. So such points are shuffled only among those of the same problem. */
#define LARGE_PROBLEM_BYTES (INT64_C(32) << 20)

#define IS_TUNED \
    "EXISTS (SELECT 1 FROM property WHERE run_id = run.id AND name = '" PROPERTY_TUNED_FROM "')"

struct comparisons {
    LIST_OF(struct tasks);
};

static void choose_tasks(struct supervisor *supervisor, const struct study_options *options)
{
    const struct plan *plan = supervisor->plan;
    struct arena *arena = &supervisor->arena;
    const int *shards = options->shard ? plan_split(plan, options->shard_count, arena) : NULL;
    bool *chosen = arena_alloc(arena, plan->points.count, sizeof *chosen);
    for (size_t i = 0; i < plan->points.count; i++)
        chosen[i] = !shards || shards[i] == options->shard;
    const int *gpus = plan_split_chosen(plan, chosen, (int)supervisor->gpus.count, arena);
    for (size_t i = 0; i < plan->points.count; i++) {
        if (!chosen[i])
            continue;
        struct task *task = arena_alloc(arena, 1, sizeof *task);
        *task = (struct task){.planned = &plan->points.items[i],
                              .key = plan_key(&plan->points.items[i], supervisor->replica, arena),
                              .gpu = (size_t)gpus[i] - 1,
                              .id = UNKNOWN,
                              .kernel_ns = UNKNOWN};
        *LIST_PUSH(arena, supervisor->tasks) = task;
    }
}

static bool same_problem(const struct point *a, const struct point *b)
{
    bool a_large = catalog_data_bytes(a) >= LARGE_PROBLEM_BYTES;
    bool b_large = catalog_data_bytes(b) >= LARGE_PROBLEM_BYTES;
    return a_large == b_large && (!a_large || (a->n == b->n && text_equal(a->type, b->type) &&
                                               text_equal(a->workload, b->workload)));
}

/* The tasks of each comparison, in the order of the plan. */
static struct comparisons comparisons_of(struct supervisor *supervisor)
{
    struct arena *arena = &supervisor->arena;
    struct comparisons all = {0};
    size_t *places =
        arena_alloc(arena, supervisor->plan->comparison_count, sizeof *places); /* from 1 */
    FOR_EACH (task, supervisor->tasks) {
        size_t *place = &places[(*task)->planned->comparison];
        struct tasks *comparison =
            *place && all.items ? &all.items[*place - 1] : LIST_PUSH(arena, all);
        *place = (size_t)(comparison - all.items) + 1;
        *LIST_PUSH(arena, *comparison) = *task;
    }
    return all;
}

/* A seeded order, so that a drift in time does not look like an effect of an axis. The modes of a
 * comparison stay together, so that a task that is cut off splits one comparison at most. */
static struct tasks interleave(struct supervisor *supervisor)
{
    struct random random = {(uint64_t)supervisor->plan->seed};
    struct comparisons all = comparisons_of(supervisor);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        const struct point *problem = &all.items[first].items[0]->planned->point;
        for (size_t i = first; i < all.count; i++) {
            struct tasks comparison = all.items[i];
            if (same_problem(problem, &comparison.items[0]->planned->point)) {
                all.items[i] = all.items[end];
                all.items[end++] = comparison;
            }
        }
        random_shuffle(&random, all.items + first, end - first, sizeof *all.items);
    }
    struct tasks order = {0};
    FOR_EACH (comparison, all) {
        random_shuffle(&random, comparison->items, comparison->count, sizeof(struct task *));
        FOR_EACH (task, *comparison)
            *LIST_PUSH(&supervisor->arena, order) = *task;
    }
    return order;
}

/* Counters are read by one worker for each list of metrics. */
static struct tasks by_metrics(struct supervisor *supervisor)
{
    struct name_list lists = {0};
    FOR_EACH (task, supervisor->tasks)
        if ((*task)->planned->effort->metrics)
            names_add_once(&supervisor->arena, &lists, (*task)->planned->effort->metrics);
    struct tasks order = {0};
    FOR_EACH (metrics, lists)
        FOR_EACH (task, supervisor->tasks)
            if (text_equal(*metrics, (*task)->planned->effort->metrics))
                *LIST_PUSH(&supervisor->arena, order) = *task;
    return order;
}

static void create_run(struct supervisor *supervisor, const struct study_options *options,
                       const char *uuid)
{
    const struct plan *plan = supervisor->plan;
    struct run run = run_blank();
    run.uuid = uuid;
    run.origin = ORIGIN_STUDY;
    run.status = RUN_RUNNING;
    run.title = plan->name;
    run.command = options->command;
    run.plan = plan->text;
    run.planned_points = options->tune ? UNKNOWN : (int64_t)plan->points.count;
    run.job = machine_job();
    run_create(supervisor->store, &run);
    supervisor->run_id = run.id;

    struct ingest *ingest = ingest_begin(supervisor->store, run.id);
    if (plan->title != plan->name)
        ingest_property(ingest, PROPERTY_TITLE, plan->title);
    if (plan->description && *plan->description)
        ingest_property(ingest, PROPERTY_DESCRIPTION, plan->description);
    if (options->tune)
        ingest_property(ingest, PROPERTY_TUNED_FROM,
                        arena_printf(&supervisor->arena, "%zu", plan->points.count));
    ingest_end(ingest);
}

/* The run that this process adds to, or UNKNOWN for a new one. */
static int64_t find_run(struct supervisor *supervisor, const struct study_options *options,
                        const char *uuid)
{
    if (uuid)
        return run_with_uuid(supervisor->store, uuid);
    if (!options->resume || known(options->resumed_run))
        return options->resumed_run;
    return store_run_text(supervisor->store,
                          "SELECT id FROM run WHERE plan = ?2 AND " IS_TUNED " = ?1"
                          " ORDER BY status = 'complete', id DESC LIMIT 1",
                          options->tune, mask_secrets(&supervisor->arena, supervisor->plan->text));
}

static size_t count_stored(const struct supervisor *supervisor)
{
    size_t count = 0;
    FOR_EACH (task, supervisor->tasks)
        count += known((*task)->id);
    return count;
}

bool study_is_shared(const struct study_options *options)
{
    return options->shard || options->batch || options->replica;
}

static bool begin_run(struct supervisor *supervisor, const struct study_options *options,
                      struct study_result *result, struct error *err)
{
    struct store *store = supervisor->store;
    struct label shared = plan_uuid(supervisor->plan, options->batch);
    const char *uuid = study_is_shared(options) ? shared.text : NULL;
    store_begin(store);
    supervisor->run_id = find_run(supervisor, options, uuid);
    bool is_new = !known(supervisor->run_id);
    if (is_new)
        create_run(supervisor, options, uuid);
    FOR_EACH (task, supervisor->tasks)
        record_recall(supervisor, *task);
    result->found = count_stored(supervisor);
    if (options->resume && !options->tune && (is_new || uuid) && result->found < result->wanted)
        inherit_points(supervisor, options, result);
    bool moved = false;
    FOR_EACH (task, supervisor->tasks) {
        if (result->inherited)
            record_recall(supervisor, *task);
        moved |= (*task)->other_model;
    }
    if (moved && options->tune) {
        store_rollback(store);
        return FAIL(err, ERROR_INPUT,
                    "run %" PRId64 " began its search on another GPU model, so its times cannot "
                    "guide a search on %s. Leave out --resume to start a new one",
                    supervisor->run_id, supervisor->gpus.items[0].name);
    }
    if (!options->resume && result->found) {
        store_rollback(store);
        return FAIL(err, ERROR_INPUT,
                    "run %" PRId64
                    " already has %zu of these %zu points. Add --resume to finish it, "
                    "or --batch NAME, with a new name, to measure them all again",
                    supervisor->run_id, result->found, supervisor->tasks.count);
    }
    if (options->label)
        store_run_text(store, "UPDATE run SET label = ?2 WHERE id = ?1", supervisor->run_id,
                       options->label);
    store_run(store, "UPDATE run SET status = 'running' WHERE id = ?1 AND status <> 'complete'",
              supervisor->run_id);
    return store_commit(store, err);
}

static bool end_run(struct supervisor *supervisor, bool finished, int64_t wall_ns,
                    struct error *err)
{
    struct store *store = supervisor->store;
    store_begin(store);
    struct run *run =
        store_select(store, &supervisor->arena, &run_type, "WHERE id = ?1", supervisor->run_id)
            .items;
    int64_t stored =
        store_run_text(store, "SELECT count(*) FROM point WHERE run_id = ?1 AND replica IS ?2",
                       supervisor->run_id, supervisor->replica);
    if (run) {
        bool whole =
            !known(run->planned_points) || stored >= (int64_t)supervisor->plan->points.count;
        run->status = !finished ? RUN_INTERRUPTED : whole ? RUN_COMPLETE : RUN_PARTIAL;
        run->wall_ns = add_known(run->wall_ns, wall_ns);
        store_update(store, &run_type, run);
    }
    return store_commit(store, err);
}

static bool run_pass(struct supervisor *supervisor, enum pass pass, struct tasks order, bool tuning,
                     struct error *err)
{
    static const char *const steps[] = {
        [PASS_TIMED] = "timing", [PASS_TRACED] = "tracing", [PASS_COUNTED] = "reading counters"};
    struct progress *progress = &supervisor->progress;
    progress->step = steps[pass];
    progress->done = progress->count = 0;
    FOR_EACH (task, order)
        progress->count += sweep_needs(*task, pass);
    struct sweep *sweep = sweep_begin(supervisor, pass);
    bool ok = tuning ? tune(supervisor, sweep, err) : sweep_run(sweep, order, err);
    sweep_end(sweep);
    return ok;
}

/* A point's later passes would mix another model's figures with its times. */
static bool leave_other_models(struct supervisor *supervisor, struct error *err)
{
    for (enum pass pass = PASS_TRACED; pass <= PASS_COUNTED; pass++) {
        struct tasks left = {0};
        FOR_EACH (task, supervisor->tasks)
            if ((*task)->other_model && sweep_needs(*task, pass))
                *LIST_PUSH(&supervisor->arena, left) = *task;
        const char *note = arena_printf(
            &supervisor->arena,
            "Some points were not %s, because the study was resumed on another GPU model.",
            pass_names[pass]);
        if (left.count && !collection_give_up(supervisor, pass, left, note, err))
            return false;
    }
    return true;
}

static bool run_passes(struct supervisor *supervisor, const struct study_options *options,
                       struct error *err)
{
    if (supervisor->plan->runs_programs)
        return programs_run(supervisor, err);
    if (!leave_other_models(supervisor, err))
        return false;
    supervisor->progress = progress_begin();
    FOR_EACH (task, supervisor->tasks)
        for (enum pass pass = PASS_TIMED; pass <= PASS_COUNTED; pass++)
            supervisor->progress.work_left += sweep_work(*task, pass);
    struct tasks order = interleave(supervisor);
    bool ok = run_pass(supervisor, PASS_TIMED, order, options->tune, err) &&
              run_pass(supervisor, PASS_TRACED, order, false, err) &&
              run_pass(supervisor, PASS_COUNTED, by_metrics(supervisor), false, err);
    progress_clear(&supervisor->progress);
    return ok;
}

bool study_measure(struct store *store, const struct plan *plan, struct gpus gpus,
                   const struct study_options *options, struct study_result *result,
                   struct error *err)
{
    struct supervisor supervisor = {.store = store,
                                    .plan = plan,
                                    .replica = options->replica,
                                    .managed_limit = options->managed_limit,
                                    .gpus = gpus};
    int64_t start = monotonic_ns();
    choose_tasks(&supervisor, options);
    *result = (struct study_result){
        .run_id = UNKNOWN, .wanted = supervisor.tasks.count, .earlier_run = UNKNOWN};
    bool ok = begin_run(&supervisor, options, result, err);
    if (ok) {
        result->run_id = supervisor.run_id;
        store_watch_run(store, supervisor.run_id);
        ok = run_passes(&supervisor, options, err);
        struct error later;
        ok = end_run(&supervisor, ok, monotonic_ns() - start, ok ? err : &later) && ok;
        store_watch_run(store, 0);
        result->stored = count_stored(&supervisor);
    }
    arena_free(&supervisor.arena);
    return ok;
}

int64_t study_last_unfinished(struct store *store)
{
    return store_run(
        store,
        "SELECT max(id) FROM run WHERE plan NOT NULL AND status IN ('running', 'interrupted')", 0);
}

bool study_block_too_large(const struct point *point)
{
    return point_threads(point) > MAX_BLOCK_THREADS;
}

static bool is_impossible(const struct profile *profile, const struct point *point)
{
    const struct device *device = profile_point_device(profile, point);
    return study_block_too_large(point) ||
           (point->status == POINT_SKIPPED && device && known(device->memory_bytes) &&
            catalog_data_bytes(point) > device->memory_bytes);
}

bool study_verdict(const struct profile *profile, struct error *err)
{
    const struct point *impossible = NULL, *broken = NULL;
    size_t good = 0, broken_count = 0;
    FOR_EACH (point, profile->points) {
        if (point->status == POINT_OK) {
            good++;
        } else if (is_impossible(profile, point)) {
            impossible = impossible ? impossible : point;
        } else if (point->status != POINT_SKIPPED) {
            broken = broken ? broken : point;
            broken_count++;
        }
    }
    if (broken)
        return FAIL(
            err, ERROR_FAILED, "%zu of %zu points failed, hung or were wrong; the first is %s: %s",
            broken_count, profile->points.count, broken->key, broken->reason ? broken->reason : "");
    if (impossible && !good && profile->run.status == RUN_COMPLETE)
        return FAIL(err, ERROR_INPUT, "no point could run: %s",
                    impossible->reason ? impossible->reason : "");
    return true;
}
