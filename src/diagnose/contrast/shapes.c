/* Several shapes of one kernel inside an ordinary trace. */
#include "base/text.h"
#include "diagnose/contrast/contrast.h"
#include "diagnose/judge.h"
#include "diagnose/wording.h"

/* On the same work, more threads are at most this much faster than their number allows. */
#define SUPERLINEAR_RATIO 2.0
/* Equal times of fewer grids may be chance. */
#define FEWEST_FLAT_GRIDS 3

/* A trace does not say how much work a launch had. Grids that follow the data get slower as they
 * grow; grids that share the same work get faster, or stay the same although they outgrow the GPU.
 */
static bool seems_same_work(const struct scaling *scaling, struct shapes shapes, double sms)
{
    struct time_taken first = timed_kernel(scaling->first);
    FOR_EACH (shape, shapes) {
        double speedup = first.ns / real_of(shape->point->kernel_ns);
        if (speedup > SUPERLINEAR_RATIO * fmax(1, point_all_threads(shape->point) /
                                                      point_all_threads(scaling->first)))
            return false;
    }
    if (scaling->first == scaling->last || is_faster(first, timed_kernel(scaling->last)))
        return false;
    return (is_faster(timed_kernel(scaling->best), first) &&
            point_blocks(scaling->best) > point_blocks(scaling->first)) ||
           (shapes.count >= FEWEST_FLAT_GRIDS && real_of(point_blocks(scaling->last)) > sms);
}

/* The levels of a tree, as in a merge or a sum, get ever fewer blocks for other work. */
static bool shrinks_by_levels(const struct run_facts *run, const char *name)
{
    FOR_EACH (one, run->kernels) {
        if (!text_equal(one->name, name))
            continue;
        FOR_EACH (other, run->kernels)
            if (one->blocks > other->blocks && text_equal(other->name, name) &&
                !(real_of(one->row.first_start_ns) < real_of(other->row.first_start_ns)))
                return false;
    }
    return true;
}

/* What limits one shape: its wait for pages, or else what the kernel's own tests find. */
static const struct finding *limit_of(const struct subject *on, const struct findings *of_run)
{
    FOR_EACH (found, *of_run) {
        if (found->cause->scope == SCOPE_RUN && found->kernel_gain.ratio > 1 &&
            (found->cause->fixed_by & VARY_MODE) &&
            on->kernel->paging.wait_ns >= on->kernel->total_ns * MAJOR_SHARE)
            return found;
    }
    struct finding *own = arena_alloc(on->arena, 1, sizeof *own);
    *own = judge_kernel(on);
    return own;
}

static void add_gain(const struct run_facts *run, const struct kernel_facts *top,
                     const struct point *best, struct finding *found, struct arena *arena)
{
    double now = 0, with_best = 0;
    FOR_EACH (kernel, run->kernels) {
        if (text_equal(kernel->name, top->name) && kernel->mean_ns > 0) {
            now += kernel->total_ns;
            with_best += or_else(kernel->calls, 1) * real_of(best->kernel_ns);
        }
    }
    double saved = fmax(0, now - with_best) * top->in_span / or_else(run->depth, 1);
    set_measured_gain(
        found, (struct trial){timed_once(now), timed_once(with_best)},
        (struct trial){timed_once(run->span_ns), timed_once(time_left(run->span_ns, saved))},
        arena_printf(arena, "with %s in the same run", word_launch(best, arena)));
    found->gain_remark = "That holds if all of these launches did the same work.";
}

static void read_kernel(const struct run_facts *run, const struct kernel_facts *top,
                        struct findings *findings, struct diagnosis *diagnosis, struct arena *arena)
{
    size_t count = 0;
    double ns = 0;
    FOR_EACH (kernel, run->kernels) {
        bool same = text_equal(kernel->name, top->name);
        count += same;
        ns += same ? or_zero(kernel->total_ns) : 0;
    }
    if (count < 2 || !(ns >= run->kernel_ns * NOTABLE_SHARE) || is_too_short(top) ||
        is_library_kernel(top) || (count >= FEWEST_FLAT_GRIDS && shrinks_by_levels(run, top->name)))
        return;
    struct arena scratch = {0};
    struct shapes shapes = {0};
    FOR_EACH (kernel, run->kernels) {
        if (text_equal(kernel->name, top->name) && kernel->blocks > 0 && kernel->mean_ns >= 1 &&
            kernel->row.device == top->row.device)
            *LIST_PUSH(&scratch, shapes) =
                (struct shape){point_of_launch(kernel->row.name, kernel->blocks, kernel->threads,
                                               kernel->mean_ns, arena),
                               limit_of(&(struct subject){run, kernel, &scratch}, findings)};
    }
    struct scaling scaling =
        shapes.count ? scaling_of(run->profile, shapes, arena) : (struct scaling){0};
    if (shapes.count && seems_same_work(&scaling, shapes, real_of(top->device.sm_count))) {
        *LIST_PUSH(arena, diagnosis->scalings) = scaling;
        struct finding *found = launch_finding(findings, top->name);
        if (found && !top->timed_by_counters &&
            top->paging.wait_ns < top->total_ns * NOTABLE_SHARE &&
            is_faster(timed_kernel(scaling.best), timed_once(top->mean_ns)))
            add_gain(run, top, scaling.best, found, arena);
        for (size_t i = 0; !found && i < findings->count; i++)
            found = text_equal(findings->items[i].kernel, top->name) ? &findings->items[i] : NULL;
        if (found) {
            *LIST_PUSH(arena, found->details) = arena_printf(
                arena, "The run has %zu launch shapes of it: %s.", shapes.count, scaling.sentence);
            add_figure(arena, found, "knee_blocks", real_of(point_blocks(scaling.knee)));
        }
    }
    arena_free(&scratch);
}

void contrast_shapes(const struct run_facts *run, struct findings *findings,
                     struct diagnosis *diagnosis, struct arena *arena)
{
    for (size_t i = 0; i < run->kernels.count && i < MOST_CONTRASTED; i++) {
        const struct kernel_facts *kernel = &run->kernels.items[i];
        if (kernel_in(run, kernel->name) == kernel)
            read_kernel(run, kernel, findings, diagnosis, arena);
    }
}
