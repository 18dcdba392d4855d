#include "compare/launches.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "compare/same_time.h"
#include "model/experiment.h"
#include "model/kernel_name.h"
#include "timeline/scales.h"

#define TIE_RATIO 1.04
#define USUAL_THREADS 256
/* A launch of fewer threads that takes this much longer has done the work of the others. */
#define TAKES_OVER_RATIO 1.5
/* A launch is small if the GPU holds more than this many times its blocks. */
#define FAR_FROM_FULL 4
#define CODE_COLUMNS 90 /* on the screen of an answer */

enum {
    DIMENSIONS = 3
};

struct sizes {
    int64_t grid[DIMENSIONS], block[DIMENSIONS];
};

/* What the whole sweep of a kernel says about its other shapes. */
struct evidence {
    const struct profile *sweep;
    const struct point *own;
    bool loops;
    bool failed;     /* some shape crashed, or ran past an allocation */
    bool wrong_grid; /* some grid gave a wrong result with a block that is right */
};

static int64_t or_one(int64_t size)
{
    return size > 1 ? size : 1;
}

static struct sizes sizes_of(const struct point *point)
{
    return (struct sizes){{or_one(point->grid_x), or_one(point->grid_y), or_one(point->grid_z)},
                          {or_one(point->block_x), or_one(point->block_y), or_one(point->block_z)}};
}

static bool same_grid(const struct point *a, const struct point *b)
{
    return memcmp(sizes_of(a).grid, sizes_of(b).grid, sizeof(int64_t[DIMENSIONS])) == 0;
}

static bool same_block(const struct point *a, const struct point *b)
{
    return memcmp(sizes_of(a).block, sizes_of(b).block, sizeof(int64_t[DIMENSIONS])) == 0;
}

/* Whether it has the threads of `own` along the axis, rounded up to its own blocks. */
static bool regroups_along(struct sizes new, struct sizes own, int axis)
{
    return (double)new.grid[axis] ==
           ceil((double)own.grid[axis] * (double)own.block[axis] / (double)new.block[axis]);
}

static bool regroups(const struct point *point, const struct point *own)
{
    for (int axis = 0; axis < DIMENSIONS; axis++)
        if (!regroups_along(sizes_of(point), sizes_of(own), axis))
            return false;
    return true;
}

static bool has_fewer_threads(const struct point *point, const struct point *own)
{
    struct sizes new = sizes_of(point), old = sizes_of(own);
    for (int i = 0; i < DIMENSIONS; i++)
        if ((double)new.grid[i] * (double)new.block[i] < (double)old.grid[i] * (double)old.block[i])
            return true;
    return false;
}

static bool is_beside(const struct point *point, const struct point *own)
{
    return text_equal(point->workload, own->workload) && text_equal(point->mode, own->mode);
}

static bool is_timed_beside(const struct point *point, const struct point *own)
{
    return point->status == POINT_OK && point->kernel_ns > 0 && is_beside(point, own);
}

/* For a sweep that does not say whether the kernel loops. */
static bool times_show_loop(const struct profile *sweep, const struct point *own)
{
    FOR_EACH (few, sweep->points) {
        if (!is_timed_beside(few, own) || (double)few->kernel_ns < SHORT_KERNEL_NS ||
            point_all_threads(few) >= point_all_threads(own))
            continue;
        FOR_EACH (many, sweep->points)
            if (is_timed_beside(many, own) && point_blocks(few) <= point_blocks(many) &&
                point_threads(few) <= point_threads(many) &&
                (double)few->kernel_ns > TAKES_OVER_RATIO * (double)many->kernel_ns)
                return true;
    }
    return false;
}

static struct evidence evidence_of(const struct profile *sweep, const struct point *own)
{
    double loops = profile_measure(sweep, own->id, MEASURE_LOOPS);
    struct evidence seen = {sweep, own, isnan(loops) ? times_show_loop(sweep, own) : loops == 1};
    FOR_EACH (point, sweep->points) {
        if (!is_beside(point, own))
            continue;
        seen.failed |= point->status == POINT_FAILED;
        /* Few threads make long sums, whose rounding may be more than is accepted. */
        seen.wrong_grid |= point->status == POINT_WRONG && same_block(point, own) &&
                           !(point_all_threads(point) < point_all_threads(own) &&
                             profile_measure(sweep, point->id, MEASURE_ERROR) < 1);
    }
    return seen;
}

/* A shape that is right on this input may be so by luck: its size divides this one's, or the spare
 * threads find room. Luck shows when other shapes of its sort go wrong. */
static bool is_safe(const struct evidence *seen, const struct point *point)
{
    const struct point *own = seen->own;
    if (point == own || !is_timed_beside(point, own))
        return false;
    if (regroups(point, own))
        return !seen->failed || point_all_threads(point) == point_all_threads(own);
    return !seen->failed && (same_grid(point, own) || !seen->wrong_grid) &&
           (seen->loops || !has_fewer_threads(point, own));
}

/* For a sweep that does not say so: there are more threads than the arrays have bytes, and a grid
 * with a thread for each float of them is right. */
static void infer_busy_threads(const struct evidence *seen, struct launch_choice *choice)
{
    double bytes = profile_measure(seen->sweep, seen->own->id, MEASURE_ARGUMENTS);
    FOR_EACH (point, seen->sweep->points) {
        double threads = point_all_threads(point);
        if (point_all_threads(seen->own) >= 2 * bytes && is_timed_beside(point, seen->own) &&
            same_block(point, seen->own) && threads >= bytes / sizeof(float) &&
            threads <= point_all_threads(seen->own) / 2 && !(threads >= choice->busy_threads)) {
            choice->busy_threads = threads;
            choice->busy_ns = (double)point->kernel_ns;
        }
    }
}

/* 0 unless the grid is a whole multiple of the SM count. */
static int64_t blocks_per_sm(const struct profile *sweep, const struct point *point)
{
    const struct device *device = profile_point_device(sweep, point);
    return device && device->sm_count > 1 && point_blocks(point) % device->sm_count == 0
               ? point_blocks(point) / device->sm_count
               : 0;
}

/* The usual launch has 256 threads, and the blocks that fill the GPU once. */
static double oddness(const struct evidence *seen, const struct point *point)
{
    double threads = real_of(point_threads(point));
    double odd = fabs(log2(threads / USUAL_THREADS)) + (log2(threads) != floor(log2(threads)));
    double per_sm = (double)blocks_per_sm(seen->sweep, point);
    if (same_grid(point, seen->own) || (regroups(point, seen->own) && !seen->loops))
        return odd;
    return odd + (per_sm ? fmin(fabs(log2(per_sm / real_of(point->blocks_per_sm))), 8) / 4 : 4);
}

static bool is_worthwhile(const struct point *point, const struct point *own)
{
    return (double)point->kernel_ns * WORTHWHILE_RATIO <= (double)own->kernel_ns &&
           is_faster(timed_kernel(point), timed_kernel(own));
}

struct launch_choice launch_choose(const struct profile *sweep, const struct point *own)
{
    struct launch_choice choice = {own,
                                   own,
                                   0,
                                   0,
                                   profile_measure(sweep, own->id, MEASURE_BUSY_THREADS),
                                   profile_measure(sweep, own->id, MEASURE_BUSY_NS)};
    if (!is_timed_beside(own, own))
        return choice;
    struct evidence seen = evidence_of(sweep, own);
    /* A sweep that does not say whether the kernel loops has stored its probes too. */
    bool has_probes = isnan(profile_measure(sweep, own->id, MEASURE_LOOPS));
    if (!seen.loops && has_probes)
        infer_busy_threads(&seen, &choice);
    double least_ns = INFINITY;
    FOR_EACH (point, sweep->points) {
        choice.wrong += point->status == POINT_WRONG && is_beside(point, own) &&
                        !(has_probes && has_fewer_threads(point, own));
        if (is_safe(&seen, point)) {
            choice.tried++;
            least_ns = fmin(least_ns, (double)point->kernel_ns);
        }
    }
    /* Where most threads have no work, no other grouping of them is the fix. */
    FOR_EACH (point, sweep->points) {
        if (!isnan(choice.busy_threads) || !is_safe(&seen, point) || !is_worthwhile(point, own) ||
            (double)point->kernel_ns > TIE_RATIO * least_ns)
            continue;
        double odder =
            choice.best == own ? -1 : oddness(&seen, point) - oddness(&seen, choice.best);
        if (odder < 0 || (odder == 0 && point->kernel_ns < choice.best->kernel_ns))
            choice.best = point;
    }
    return choice;
}

const bool *launches_unsafe(const struct profile *run, struct arena *arena)
{
    bool *unsafe = arena_alloc(arena, run->points.count + 1, sizeof *unsafe);
    FOR_EACH (own, run->points) {
        if (!text_equal(own->grid_rule, GRID_RULE_OWN))
            continue;
        struct evidence seen = evidence_of(run, own);
        FOR_EACH (point, run->points)
            unsafe[point - run->points.items] |=
                point != own && is_timed_beside(point, own) && !is_safe(&seen, point);
    }
    return unsafe;
}

static int dimensions_of(struct sizes sizes)
{
    return sizes.grid[2] > 1 || sizes.block[2] > 1   ? 3
           : sizes.grid[1] > 1 || sizes.block[1] > 1 ? 2
                                                     : 1;
}

/* "256", or "dim3(16, 16)". */
static const char *as_dim3(const char *const terms[DIMENSIONS], int count, struct arena *arena)
{
    return count == 1   ? terms[0]
           : count == 2 ? arena_printf(arena, "dim3(%s, %s)", terms[0], terms[1])
                        : arena_printf(arena, "dim3(%s, %s, %s)", terms[0], terms[1], terms[2]);
}

/* One dimension of the best grid. */
struct grid_term {
    const char *code, *words;
    bool counts_sms, covers;
};

static struct grid_term grid_term(const struct profile *sweep, const struct launch_choice *choice,
                                  int axis, int dimensions, struct arena *arena)
{
    struct sizes best = sizes_of(choice->best), own = sizes_of(choice->own);
    int64_t per_sm = dimensions == 1 ? blocks_per_sm(sweep, choice->best) : 0;
    int64_t grid = best.grid[axis], block = best.block[axis];
    const char *name = dimensions == 1 ? "" : (const char *const[]){"x", "y", "z"}[axis];
    if (grid == own.grid[axis])
        return (struct grid_term){arena_printf(arena, "grid%s%s", *name ? "." : "", name),
                                  "the same number of blocks"};
    /* The program's own `n` would compile, and might be another number. */
    const char *all = arena_printf(arena, "allThreads%.*s", dimensions > 1, &"XYZ"[axis]);
    if (regroups_along(best, own, axis) && !(per_sm && evidence_of(sweep, choice->own).loops))
        return (struct grid_term){block == 1 ? all
                                             : arena_printf(arena, "(%s + %" PRId64 ") / %" PRId64,
                                                            all, block - 1, block),
                                  "as many threads in all as now", .covers = true};
    if (!per_sm)
        return (struct grid_term){
            arena_printf(arena, "%" PRId64, grid),
            arena_printf(arena, "%s block%s", format_count(grid).text, grid == 1 ? "" : "s")};
    return (struct grid_term){per_sm > 1 ? arena_printf(arena, "%" PRId64 " * sms", per_sm) : "sms",
                              arena_printf(arena,
                                           "%" PRId64 " block%s for each SM (%s on this GPU)",
                                           per_sm, per_sm == 1 ? "" : "s", format_count(grid).text),
                              .counts_sms = true};
}

/* The third value of the launch, which may depend on the size of the data. */
static const char *shared_term(const struct profile *sweep, const struct launch_choice *choice,
                               struct buffer *advice, struct arena *arena)
{
    double factor = ceil(profile_measure(sweep, choice->best->id, MEASURE_DYNAMIC_SHARED) /
                         profile_measure(sweep, choice->own->id, MEASURE_DYNAMIC_SHARED));
    if (isnan(factor))
        return "";
    if (factor <= 1) {
        buffer_add(advice, " Keep its dynamic shared memory as large as it is.");
        return ", shared_bytes";
    }
    buffer_printf(advice, " Give it %.0f times as much dynamic shared memory.", factor);
    return arena_printf(arena, ", %.0f * shared_bytes", factor);
}

struct launch_rule launch_rule(const struct profile *sweep, const struct launch_choice *choice,
                               const char *kernel, struct arena *arena)
{
    struct sizes best = sizes_of(choice->best), own = sizes_of(choice->own);
    int dimensions = dimensions_of(own);
    const char *grids[DIMENSIONS] = {0}, *blocks[DIMENSIONS] = {0};
    struct grid_term terms[DIMENSIONS] = {0};
    struct buffer advice = {0};
    bool covers = false, alike = true;
    buffer_add(&advice, "Launch it with blocks of ");
    for (int axis = 0; axis < dimensions; axis++) {
        terms[axis] = grid_term(sweep, choice, axis, dimensions, arena);
        grids[axis] = terms[axis].code;
        blocks[axis] = arena_printf(arena, "%" PRId64, best.block[axis]);
        buffer_printf(&advice, "%s%s", axis ? "x" : "", blocks[axis]);
        covers |= terms[axis].covers;
        alike &= axis == 0 || same_grid(choice->best, choice->own);
    }
    buffer_add(&advice, dimensions == 1 && best.block[0] == 1 ? " thread, and " : " threads, and ");
    if (dimensions > 1 && regroups(choice->best, choice->own))
        buffer_add(&advice, "as many threads in all as now along each axis");
    else
        for (int axis = 0; axis < (alike ? 1 : dimensions); axis++)
            buffer_printf(&advice, "%s%s%s%.*s", axis ? ", " : "", terms[axis].words,
                          alike ? "" : " along ", !alike, &"xyz"[axis]);
    if (dimensions > 1 && !covers && !alike && blocks_per_sm(sweep, choice->best))
        buffer_printf(&advice, ": %" PRId64 " for each SM", blocks_per_sm(sweep, choice->best));
    buffer_add(&advice, covers ? ". The kernel must leave out any threads beyond those." : ".");
    if (terms[0].counts_sms && point_all_threads(choice->best) < point_all_threads(choice->own) &&
        blocks_per_sm(sweep, choice->best) * FAR_FROM_FULL < choice->best->blocks_per_sm)
        buffer_add(
            &advice,
            " So few threads suit only data of this size: for more, add blocks in proportion.");
    const char *shared = shared_term(sweep, choice, &advice, arena);
    const char *name = kernel_name_in_code(kernel);
    const char *grid = as_dim3(grids, dimensions, arena),
               *rest =
                   arena_printf(arena, "%s%s>>>(...);", as_dim3(blocks, dimensions, arena), shared);
    bool fits = strlen("    <<<, ") + strlen(grid) + strlen(rest) <= CODE_COLUMNS;
    const char *launch = arena_printf(arena, "<<<%s,%s%s", grid, fits ? " " : "\n       ", rest);
    const char *legend = dimensions == 1 ? "// allThreads is blocks * threads, now\n"
                                         : "// allThreadsX is grid.x * block.x, now, and so on\n";
    return (struct launch_rule){
        buffer_keep(&advice, arena),
        arena_printf(arena, "%s%s%s%s%s", covers ? legend : "",
                     terms[0].counts_sms ? CODE_FOR_SM_COUNT "\n" : "", name,
                     strlen(name) + strlen(launch) > CODE_COLUMNS ? "\n    " : "", launch)};
}
