#include "study/run/inherit.h"

#include <string.h>

#include "base/index.h"
#include "base/text.h"
#include "db/merge.h"
#include "model/invocation.h"
#include "model/measures.h"

/* The latest run of a study with this name, else the latest study that was interrupted. */
#define EARLIER_RUN                                                             \
    "SELECT id FROM run WHERE plan NOT NULL AND id <> ?1"                       \
    " AND (title = ?2 OR status = 'interrupted' OR status = 'running')"         \
    " AND NOT EXISTS (SELECT 1 FROM property WHERE run_id = run.id AND name = " \
    "'" PROPERTY_TUNED_FROM "') ORDER BY title = ?2 DESC, id DESC LIMIT 1"

/* Another batch or label means another measurement, even of the same points. */
static bool is_same_measurement(const struct run *run, const struct plan *plan,
                                const struct study_options *options)
{
    if (options->label && run->label && !text_equal(options->label, run->label))
        return false;
    return study_is_shared(options) ? text_equal(run->uuid, plan_uuid(plan, options->batch).text)
                                    : !plan_uuid_is_shared(run->uuid);
}

static bool still_applies(const struct point *point, const struct effort *then,
                          const struct effort *now)
{
    const struct stopping *a = &then->stopping, *b = &now->stopping;
    return then->trace == now->trace && then->cpu == now->cpu && then->clocks == now->clocks &&
           a->min_trials == b->min_trials && a->max_trials == b->max_trials &&
           a->precision == b->precision && a->max_time_ns == b->max_time_ns &&
           (text_equal(then->metrics, now->metrics) ||
            (!then->metrics && !point_is_invocation(point))) &&
           text_equal(then->kernels, now->kernels) && text_equal(then->grids, now->grids) &&
           text_equal(then->blocks, now->blocks) &&
           (point->status == POINT_OK || then->timeout_ns == now->timeout_ns);
}

/* Leaves in the profile only the points that a task lacks, as the new plan places them. */
static void keep_applying(const struct supervisor *supervisor, struct profile *earlier,
                          const struct plan *plan)
{
    struct index keys = {0};
    FOR_EACH (task, supervisor->tasks)
        if (!index_add(&keys, hash_text(0, (*task)->key), (size_t)(task - supervisor->tasks.items)))
            out_of_memory();
    size_t kept = 0;
    FOR_EACH (point, earlier->points) {
        const struct task *task = NULL;
        FOR_CANDIDATES (number, &keys, hash_text(0, point->key))
            if (text_equal(supervisor->tasks.items[number]->key, point->key))
                task = supervisor->tasks.items[number];
        if (!task || known(task->id) || plan->seed != supervisor->plan->seed ||
            point->position < 0 || point->position >= (int64_t)plan->points.count ||
            !still_applies(point, plan->points.items[point->position].effort,
                           task->planned->effort))
            continue;
        point->position = task->planned->point.position;
        point->section = task->planned->point.section;
        earlier->points.items[kept++] = *point;
    }
    earlier->points.count = kept;
    index_free(&keys);
}

void inherit_points(struct supervisor *supervisor, const struct study_options *options,
                    struct study_result *result)
{
    struct store *store = supervisor->store;
    struct error
        unused; /* the store keeps its own, and a plan that cannot be read offers nothing */
    int64_t id = store_run_text(store, EARLIER_RUN, supervisor->run_id, supervisor->plan->name);
    struct profile *earlier = known(id) ? profile_load(store, id, &unused) : NULL;
    struct plan *plan =
        earlier ? plan_parse("plan", earlier->run.plan, strlen(earlier->run.plan), NULL, &unused)
                : NULL;
    if (plan && is_same_measurement(&earlier->run, plan, options)) {
        size_t held = earlier->points.count;
        keep_applying(supervisor, earlier, plan);
        result->inherited = earlier->points.count;
        if (result->inherited || text_equal(earlier->run.title, supervisor->plan->name)) {
            result->earlier_run = id;
            result->earlier_interrupted =
                earlier->run.status == RUN_INTERRUPTED || earlier->run.status == RUN_RUNNING;
            result->earlier_points = held;
        }
    }
    if (earlier && result->inherited) {
        merge_points(store, earlier, supervisor->run_id);
        store_run_text(store, "UPDATE run SET label = coalesce(label, ?2) WHERE id = ?1",
                       supervisor->run_id, earlier->run.label);
    }
    plan_free(plan);
    profile_free(earlier);
}
