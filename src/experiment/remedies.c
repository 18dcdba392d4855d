#include "experiment/remedies.h"

#include <inttypes.h>

#include "base/index.h"
#include "base/text.h"
#include "experiment/shapes.h"
#include "experiment/targets.h"
#include "model/kernel_name.h"

/* A shape must beat the program's own by this much to be worth whole runs. */
#define WORTHWHILE_RATIO 1.03

static struct shape shape_of_point(const struct profile *sweep, const struct point *point)
{
    double shared = profile_measure(sweep, point->id, MEASURE_DYNAMIC_SHARED);
    return shape_of_kernel(&(struct activity){.grid_x = point->grid_x,
                                              .grid_y = point->grid_y,
                                              .grid_z = point->grid_z,
                                              .block_x = point->block_x,
                                              .block_y = point->block_y,
                                              .block_z = point->block_z,
                                              .dynamic_shared = integer_of(shared)});
}

/* If `own` is a program's own launch that another right shape beats, the fastest such shape. */
static const struct point *better_than(const struct profile *sweep, const struct point *own)
{
    const struct point *best = own;
    if (own->status != POINT_OK || !text_equal(own->grid_rule, GRID_RULE_OWN) ||
        text_equal(own->mode, "prefetch"))
        return NULL;
    FOR_EACH (point, sweep->points)
        if (point->status == POINT_OK && point->kernel_ns < best->kernel_ns &&
            text_equal(point->workload, own->workload) && text_equal(point->mode, own->mode))
            best = point;
    return (double)best->kernel_ns * WORTHWHILE_RATIO < (double)own->kernel_ns ? best : NULL;
}

double remedy_launch_saving_ns(const struct experiment *experiment)
{
    double saving_ns = 0;
    const struct profile *sweep = experiment->sweep;
    for (size_t i = 0; sweep && i < sweep->points.count; i++) {
        const struct point *own = &sweep->points.items[i], *best = better_than(sweep, own);
        FOR_EACH (kernel, experiment->trace->activities)
            if (best && kernel->kind == ACTIVITY_KERNEL && known(kernel->total_ns) &&
                text_equal(kernel->name, own->workload))
                saving_ns += (double)kernel->total_ns *
                             (1 - (double)best->kernel_ns / (double)own->kernel_ns);
    }
    return saving_ns;
}

static const char *plan_launch(struct experiment *experiment, const struct copy_logs *logs,
                               struct plan_of_fix *plan)
{
    struct arena *arena = &experiment->arena;
    struct alteration *alteration = &plan->alteration;
    const struct profile *sweep = experiment->sweep;
    struct buffer change = {0};
    (void)logs;
    alteration->action = ALTER_LAUNCH;
    for (size_t i = 0; sweep && i < sweep->points.count; i++) {
        const struct point *own = &sweep->points.items[i], *best = better_than(sweep, own);
        if (!best)
            continue;
        struct target *target = &alteration->targets[alteration->target_count++];
        *target = (struct target){.kernel = hash_text(0, own->workload),
                                  .own = shape_of_point(sweep, own),
                                  .better = shape_of_point(sweep, best)};
        plan->kernel = plan->kernel ? plan->kernel : own->workload;
        buffer_printf(&change, "%s%s was launched as %s instead of %s", change.length ? " " : "",
                      kernel_short_name(arena, own->workload), shape_label(&target->better, arena),
                      shape_label(&target->own, arena));
        if (target->better.dynamic_shared != target->own.dynamic_shared)
            buffer_printf(&change, ", with %" PRIu32 " bytes of dynamic shared memory",
                          target->better.dynamic_shared);
        buffer_add(&change, ".");
    }
    plan->change = buffer_keep(&change, arena);
    plan->saving_ns = remedy_launch_saving_ns(experiment);
    return alteration->target_count ? NULL
                                    : "The sweep found no launch that is right and faster than the "
                                      "program's own.";
}

static bool launch_took_effect(const struct run_times *before, const struct run_times *after)
{
    return after->better_launches > before->better_launches &&
           after->own_launches < before->own_launches;
}

static const char *plan_pin(struct experiment *experiment, const struct copy_logs *logs,
                            struct plan_of_fix *plan)
{
    static const char nothing[] = "The program copies no pageable buffer again and again, so there "
                                  "is nothing to page-lock.";
    plan->alteration.action = ALTER_PIN;
    if (!logs) {
        int64_t copies = 0;
        FOR_EACH (copy, experiment->trace->activities)
            if (copy->kind == ACTIVITY_COPY && copy->memory == MEMORY_PAGEABLE)
                copies += copy->calls;
        return copies > 1 ? NULL : nothing;
    }
    struct reuse reuse = copy_logs_reuse(logs, &plan->alteration);
    plan->change =
        arena_printf(&experiment->arena,
                     "%s host buffer%s (%s) that the program copies %s times %s page-locked.",
                     format_count(reuse.buffers).text, reuse.buffers == 1 ? "" : "s",
                     format_bytes(reuse.bytes).text, format_count(reuse.copies).text,
                     reuse.buffers == 1 ? "was" : "were");
    if (reuse.asynchronous)
        plan->remark = "Asynchronous copies of page-locked memory return at once: synchronize "
                       "before the CPU uses such a buffer.";
    return reuse.buffers ? NULL : nothing;
}

static bool pin_took_effect(const struct run_times *before, const struct run_times *after)
{
    return after->pinned_bytes > before->pinned_bytes;
}

static const char *plan_prefetch(struct experiment *experiment, const struct copy_logs *logs,
                                 struct plan_of_fix *plan)
{
    (void)logs;
    plan->alteration.action = ALTER_PREFETCH;
    plan->kernel = arrays_faulted_on(experiment->trace, &plan->alteration);
    plan->change = "The managed arrays that a launch faults on were prefetched just before it.";
    if (!plan->kernel)
        return "No kernel faulted on managed memory, so there is nothing to prefetch.";
    return UMPROF_NO_MANAGED
               ? "This umprof was built without managed memory, so it cannot prefetch."
               : NULL;
}

static bool prefetch_took_effect(const struct run_times *before, const struct run_times *after)
{
    (void)before;
    return after->prefetched_bytes > 0;
}

const struct outside_fix remedies[REMEDIES] = {
    {FIX_NAME_LAUNCH, TRY_LAUNCH, plan_launch, launch_took_effect},
    {FIX_NAME_PIN, TRY_PIN, plan_pin, pin_took_effect},
    {FIX_NAME_PREFETCH, TRY_PREFETCH, plan_prefetch, prefetch_took_effect},
};

bool fixes_parse(const char *list, unsigned *fixes, struct error *err)
{
    struct arena arena = {0};
    struct words words = words_of(list, &arena);
    const char *unknown = words.count ? NULL : "";
    FOR_EACH (word, words) {
        unsigned flag = 0;
        for (size_t i = 0; i < REMEDIES; i++)
            flag |= text_equal(*word, remedies[i].name) ? remedies[i].flag : 0;
        unknown = flag ? unknown : *word;
        *fixes |= flag;
    }
    if (unknown)
        error_set(err, ERROR_INPUT, "--fix takes launch, pin or prefetch, not '%.60s'", unknown);
    arena_free(&arena);
    return !unknown;
}
