/* Launches that are no larger than the program's own tell the kinds of kernel apart:
 *
 *                          smaller grids   smaller blocks   half of either gives the same
 *   a grid-stride loop     take over       take over
 *   a loop over tiles      take over       differ
 *   one block for a row    differ          take over
 *   one element a thread   differ          differ           yes
 *   a fixed shape          differ          differ           no
 *
 * The same result proves nothing, as the threads that were left out may have had no work on this
 * input. Smaller launches "take over" if they are right and also take longer and longer, which
 * those of a kernel without a loop never do. Where its code is at hand, that must allow it too. */
#include "experiment/sweeper.h"
#include "gpu/occupancy.h"
#include "timeline/scales.h"

#define DESCENT 4
#define SLOWER 1.4
#define STILL_SLOWER 1.25
/* After this much more time for each thread, there is no need to go on to one block. */
#define FAR_SLOWER 16
#define LEAST_GAP_NS 2000
/* A launch that is shorter than this is timed several times. */
#define STEADY_NS MILLISECONDS(20)
#define PROBE_TRIALS 3
/* A probe may take this long, or FAR_SLOWER times the program's own launch. */
#define PROBE_NS MILLISECONDS(300)
#define MOST_FROM_CACHES 3.0
#define CROWDED_WAVES 2
/* What a block that does nothing costs its SM at most, and each thread of it. */
#define EMPTY_BLOCK_NS 250
#define EMPTY_THREAD_NS 0.4
#define WIDEST_TILE 256
#define BISECTIONS 3
#define MOST_PROBED_BLOCKS (1 << 22)
/* Where most threads have no work: the share that has, and how much of their arrays they write. */
#define BUSY_SHARE 0.4
#define WRITTEN_SHARE 0.75

struct probe {
    struct sweeper *sweeper;
    const struct axis_use *use;
    struct freedom *free;
    int axis;
    int64_t grid, block; /* the program's own */
};

/* What came of making the grid or the block smaller and smaller. */
struct descent {
    int64_t right, wrong; /* the smallest size that is right, and the one that is not, or 0 */
    int64_t slowed;       /* the first that took longer, or 0 */
    bool takes_over;
    double excess; /* the largest error, as a multiple of the usual tolerance */
};

static struct shape varied(const struct probe *probe, int64_t grid, int64_t block)
{
    return shape_varied(&probe->sweeper->limits, probe->axis, grid, block);
}

/* Page faults would hide how the time depends on the launch. */
static bool prefetches(const struct sweeper *sweeper)
{
    return sweeper->first.managed && sweeper->first.can_prefetch;
}

static struct attempt *check(struct sweeper *sweeper, struct shape shape)
{
    return sweeper_check(sweeper, attempt_for(sweeper, shape, prefetches(sweeper)));
}

static const struct attempt *own_probe(struct sweeper *sweeper)
{
    return check(sweeper, sweeper->limits.own);
}

static bool is_right(const struct probe *probe, int64_t grid, int64_t block)
{
    return check(probe->sweeper, varied(probe, grid, block))->status == POINT_OK;
}

static double threads_of(const struct shape *shape)
{
    return (double)shape_blocks(shape) * (double)shape_threads(shape);
}

static bool affords(struct sweeper *sweeper, double ns)
{
    return ns <= fmax(PROBE_NS, FAR_SLOWER * (double)own_probe(sweeper)->time_ns) &&
           (double)monotonic_ns() + 2 * ns < (double)sweeper->deadline_ns;
}

/* Something else on the GPU can slow one launch, but hardly several. */
static struct attempt *timed(struct sweeper *sweeper, struct shape shape)
{
    struct attempt *attempt = check(sweeper, shape);
    if (attempt->samples.count == 1 && attempt->time_ns < STEADY_NS)
        sweeper_launch(sweeper, attempt, PROBE_TRIALS);
    return attempt;
}

static bool is_slower(double ns, double than_ns, double factor)
{
    return than_ns > 0 && ns > factor * than_ns && ns > than_ns + LEAST_GAP_NS;
}

/* Shrinks the grid, or else the block in a grid of `grid`, down to `least`. */
static struct descent descend(const struct probe *probe, int64_t grid, int64_t least)
{
    struct sweeper *sweeper = probe->sweeper;
    struct descent went = {.right = grid ? probe->block : probe->grid};
    double last_ns = (double)timed(sweeper, varied(probe, grid ? grid : probe->grid, probe->block))
                         ->time_ns,
           fastest_ns = last_ns;
    for (int64_t step = 2; went.right > least && last_ns < FAR_SLOWER * fastest_ns;
         step = DESCENT) {
        /* Blocks stay whole warps. */
        int64_t size = went.right / step > least ? went.right / step / least * least : least;
        struct shape shape = grid ? varied(probe, grid, size) : varied(probe, size, probe->block);
        if (step == DESCENT && !affords(sweeper, likely_ns(sweeper, &shape)))
            break;
        const struct attempt *attempt = timed(sweeper, shape);
        double ns = (double)attempt->time_ns;
        if (attempt->status != POINT_OK)
            return (struct descent){went.right, attempt->status == POINT_WRONG ? size : 0};
        went.takes_over = is_slower(ns, fastest_ns, SLOWER) && ns > STILL_SLOWER * last_ns;
        went.slowed = went.slowed || !went.takes_over ? went.slowed : size;
        went.right = size;
        if (attempt->agreement.kind == AGREE_ROUNDED)
            went.excess = fmax(went.excess, MOST_SLACK * attempt->agreement.error /
                                                attempt->agreement.tolerance);
        last_ns = ns;
        fastest_ns = fmin(fastest_ns, ns);
    }
    return went;
}

/* A full GPU hides how long a block takes, so this times one block alone. */
static bool one_block_slows(const struct probe *probe, int64_t block)
{
    struct shape shapes[] = {varied(probe, 1, probe->block), varied(probe, 1, block)};
    double ns[COUNT_OF(shapes)];
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        for (int axis = 0; axis < AXES; axis++)
            if (!probe->sweeper->limits.axes[axis].any_grid)
                shapes[i].grid[axis] = 1;
        ns[i] = (double)timed(probe->sweeper, shapes[i])->time_ns;
    }
    return is_slower(ns[1], ns[0], SLOWER);
}

/* Then the block's size says who gets whose values, which does not show if they are all equal. */
static bool exchanges_values(const struct sweeper *sweeper)
{
    const struct launch_limits *limits = &sweeper->limits;
    return sweeper->code.known ? sweeper->code.shares_on_chip || sweeper->code.shares_globally
                               : limits->static_shared > 0 || limits->own.dynamic_shared;
}

static struct descent probe_block(const struct probe *probe, const struct descent *grids)
{
    struct freedom *free = probe->free;
    int64_t across = shape_threads(&probe->sweeper->limits.own) / probe->block;
    int64_t warp = (WARP_SIZE + across - 1) / across;
    int64_t least = probe->block > warp ? warp : (probe->block + 1) / 2;
    if (probe->use->in_the_block || probe->use->by_thread || (grids->wrong && probe->block == 1) ||
        (probe->use->carries && probe->grid > 1) ||
        (free->any_grid && probe->sweeper->code.known && exchanges_values(probe->sweeper)))
        return (struct descent){0};
    struct descent went = descend(probe, free->any_grid ? grids->slowed : probe->grid, least);
    went.takes_over |= !free->any_grid && went.right == least && least < probe->block &&
                       one_block_slows(probe, least);
    free->larger_block = free->smaller_block = went.takes_over;
    /* Less than a warp may be too few for it. Then the block is doubled instead, in half the grid.
     */
    if (!went.takes_over && probe->block <= warp &&
        (free->any_grid || probe->grid * probe->block == 1))
        free->larger_block = is_right(probe, (probe->grid + 1) / 2, 2 * probe->block);
    return went;
}

/* A block that has grown too large along y gives up half its width, if the kernel allows that. */
static struct shape with_room(const struct probe *probe, struct shape shape)
{
    const struct sweeper *sweeper = probe->sweeper;
    if (probe->axis == AXIS_Y && sweeper->limits.axes[AXIS_X].trades &&
        shape.block[AXIS_X] % 2 == 0 &&
        shape_impossible(&sweeper->limits, &shape, sweeper->arena)) {
        shape.block[AXIS_X] /= 2;
        shape.grid[AXIS_X] *= 2;
    }
    return shape;
}

/* Two launches that both leave out work agree only if they number their threads alike. */
static void probe_trade(const struct probe *probe, const struct descent *grids)
{
    struct sweeper *sweeper = probe->sweeper;
    int64_t grid = grids->wrong, block = probe->block;
    bool halves_well = block % 2 == 0 && shape_threads(&sweeper->limits.own) % (2 * WARP_SIZE) == 0;
    if (probe->use->in_the_block || probe->use->in_any_block || exchanges_values(sweeper))
        return;
    if (probe->grid == 1 && block % 4 == 0 && !is_right(probe, 1, block / 2))
        probe->free->trades =
            sweeper_agree(sweeper, varied(probe, 1, block / 2), varied(probe, 2, block / 4));
    else if (grid && block % 2 == 0 && (halves_well || grid < 2))
        probe->free->trades =
            sweeper_agree(sweeper, varied(probe, grid, block), varied(probe, 2 * grid, block / 2));
    else if (grid >= 2)
        probe->free->trades = sweeper_agree(sweeper, varied(probe, grid / 2 * 2, block),
                                            with_room(probe, varied(probe, grid / 2, 2 * block)));
}

/* If the last few threads can be left out, the kernel seems to check its bounds. Smaller blocks can
 * leave out fewer, but take longer. */
static void probe_guard(const struct probe *probe)
{
    struct sweeper *sweeper = probe->sweeper;
    int64_t across = shape_threads(&sweeper->limits.own) / probe->block;
    int64_t threads = probe->grid * probe->block;
    const int64_t steps[] = {across > 1 ? 2 : WARP_SIZE, 1};
    if (threads % (across > 1 ? WIDEST_TILE : MAX_BLOCK_THREADS) == 0)
        return;
    for (size_t i = 0; i < COUNT_OF(steps) && !probe->free->guarded && steps[i] < threads; i++) {
        struct shape shape = varied(probe, (threads - 1) / steps[i], steps[i]);
        double idle_lanes = fmax(1, (double)WARP_SIZE / (double)(steps[i] * across));
        double ns =
            (double)own_probe(sweeper)->time_ns * idle_lanes +
            EMPTY_BLOCK_NS * (double)shape_blocks(&shape) / (double)sm_count(&sweeper->limits);
        probe->free->guarded = ns < PROBE_NS && check(sweeper, shape)->status == POINT_OK;
    }
}

/* One block cannot be halved. A second is tried if the kernel loops within the first. Returns
 * whether the two share the work. */
static bool probe_second_block(const struct probe *probe)
{
    struct sweeper *sweeper = probe->sweeper;
    double own_ns = (double)own_probe(sweeper)->time_ns;
    /* In a single block, a barrier and shared memory serve the whole grid. */
    if (probe->grid > 1 || probe->free->trades || probe->use->by_block || probe->use->carries ||
        sweeper->code.shares_globally || (!sweeper->code.known && exchanges_values(sweeper)))
        return false;
    struct shape half = varied(probe, 1, probe->block / 2);
    bool loops =
        probe->free->larger_block || shape_threads(&sweeper->limits.own) == 1 ||
        (probe->block % 2 == 0 && is_slower((double)timed(sweeper, half)->time_ns, own_ns, SLOWER));
    const struct attempt *two = loops ? timed(sweeper, varied(probe, 2, probe->block)) : NULL;
    probe->free->any_grid = two && two->status == POINT_OK;
    return probe->free->any_grid && is_slower(own_ns, (double)two->time_ns, SLOWER);
}

/* An array with a place for each thread may have room for some more on this input. It has none for
 * more threads than any array has elements. Returns why that launch went wrong, or NULL. */
static const char *probe_overrun(const struct probe *probe)
{
    struct sweeper *sweeper = probe->sweeper;
    struct shape one = varied(probe, 1, probe->block);
    double blocks = 2 + (double)sweeper->saved.largest_bytes / sizeof(float) / threads_of(&one);
    blocks = fmin(blocks, probe->axis == AXIS_X ? MOST_PROBED_BLOCKS : MAX_GRID_Y);
    struct attempt huge = {.wish.shape = varied(probe, integer_of(blocks), probe->block)};
    if (blocks <= (double)probe->grid || sweeper_fence(sweeper, &huge) ||
        huge.status == POINT_SKIPPED || !huge.status)
        return NULL;
    return arena_printf(sweeper->arena, "the kernel relies on its launch. With %s, %s",
                        shape_label(&huge.wish.shape, sweeper->arena), huge.reason);
}

static int64_t fewest_blocks(const struct probe *probe, struct descent grids)
{
    for (int i = 0; i < BISECTIONS && grids.wrong && grids.right < probe->grid; i++) {
        int64_t middle = (grids.right + grids.wrong + 1) / 2;
        *(is_right(probe, middle, probe->block) ? &grids.right : &grids.wrong) = middle;
    }
    return grids.right;
}

/* Whether the threads beyond `enough`, which had no effect, would have none on any input of this
 * size: the others write nearly all of their arrays, or there are no arrays for so many. */
static const struct attempt *busy_threads(struct sweeper *sweeper, struct shape enough)
{
    const struct attempt *own = own_probe(sweeper);
    const struct shape *all = &own->wish.shape;
    double changed = (double)own->changed_bytes, largest = (double)sweeper->saved.largest_bytes;
    bool fills = changed >= WRITTEN_SHARE * (double)sweeper->first.written_bytes &&
                 changed >= threads_of(&enough) && threads_of(all) >= 2 * changed / sizeof(float) &&
                 !sweeper->loops;
    if (!fills && threads_of(all) < 2 * largest)
        return NULL;
    for (int axis = 0; axis < AXES && !fills; axis++) {
        double more = fmax(1, largest / sizeof(float) / threads_of(&enough));
        enough.grid[axis] = (uint32_t)fmin(ceil(enough.grid[axis] * more), all->grid[axis]);
    }
    if (threads_of(&enough) > BUSY_SHARE * threads_of(all))
        return NULL;
    const struct attempt *busy = timed(sweeper, enough);
    double empty_ns = (double)shape_blocks(all) / (double)sm_count(&sweeper->limits) *
                      (EMPTY_BLOCK_NS + EMPTY_THREAD_NS * (double)shape_threads(all));
    /* Threads that search and find nothing take longer than those that have no work. */
    bool idle = fills || (double)(own->time_ns - busy->time_ns) <= empty_ns;
    return busy->status == POINT_OK && idle &&
                   is_slower((double)own->time_ns, (double)busy->time_ns, STILL_SLOWER)
               ? busy
               : NULL;
}

/* Returns why no other shape may be tried, or NULL. */
static const char *probe_axis(const struct probe *probe, uint32_t *enough, double *excess)
{
    struct freedom *free = probe->free;
    struct descent grids = descend(probe, 0, 1);
    if (grids.takes_over && probe->use->carries)
        return "it stores what it keeps from one element to the next, so its result depends on how "
               "the launch shares them out";
    free->any_grid = grids.takes_over && !probe->use->by_block;
    if (grids.takes_over && !free->any_grid)
        return "its code gives each thread or block a place of its own in memory, which no other "
               "takes over";
    *enough = (uint32_t)fewest_blocks(probe, grids);
    struct descent blocks = probe_block(probe, &grids);
    if (!free->any_grid && !free->larger_block)
        probe_trade(probe, &grids);
    free->guarded = free->trades && grids.right < probe->grid;
    if (free->trades && !free->guarded)
        probe_guard(probe);
    *excess = fmax(
        *excess, fmax(free->any_grid ? grids.excess : 0, free->smaller_block ? blocks.excess : 0));
    probe->sweeper->loops |= free->any_grid || free->smaller_block;
    return free->any_grid || probe_second_block(probe) ? probe_overrun(probe) : NULL;
}

const char *probe_freedom(struct sweeper *sweeper)
{
    const struct shape *own = &sweeper->limits.own;
    struct shape enough = *own;
    const char *fixed = NULL;
    double excess = 0;
    /* Fewer threads make longer sums, which show how far rounding can move the result. */
    sweeper->rounding =
        (struct rounding){sweeper->code.regrouped, MOST_SLACK, 0, sweeper->code.absent};
    for (int axis = AXIS_X; axis <= AXIS_Y && !fixed; axis++) {
        struct probe probe = {sweeper, &sweeper->code.axes[axis], &sweeper->limits.axes[axis],
                              axis,    own->grid[axis],           own->block[axis]};
        if (probe.grid * probe.block > 1 || (axis == AXIS_X && threads_of(own) == 1))
            fixed = probe_axis(&probe, &enough.grid[axis], &excess);
    }
    sweeper->rounding.slack = 2 * excess;
    if (!sweeper->loops && threads_of(own) > 1)
        sweeper->rounding.formats = 0;
    if (!fixed && !shape_equal(&enough, own))
        sweeper->busy = busy_threads(sweeper, enough);
    return sweeper->busy ? "most of its threads have no work, so the grid must be computed from "
                           "the size of the data"
                         : fixed;
}

/* Whether more blocks gain more than they would by filling the caches for each other. */
static bool shares_work(const struct sweeper *sweeper, const struct attempt *few,
                        const struct attempt *many)
{
    double resident = fmin((double)shape_blocks(&many->wish.shape),
                           (double)shape_wave(&sweeper->limits, &many->wish.shape));
    double cached = fmin(cbrt(resident / (double)shape_blocks(&few->wish.shape)), MOST_FROM_CACHES);
    return (double)few->time_ns > fmax(SLOWER, cached) * (double)many->time_ns;
}

bool probe_repeats_work(struct sweeper *sweeper)
{
    const struct attempt *own = own_probe(sweeper);
    struct shape single = own->wish.shape;
    for (int axis = 0; axis < AXES; axis++) {
        single.grid[axis] = 1;
        if (sweeper->code.axes[axis].block)
            return false;
    }
    /* With a loop over the grid, one block takes long and shows nothing. */
    FOR_EACH (fewer, sweeper->attempts)
        if (shares_work(sweeper, *fewer, own) && (*fewer)->prefetch == own->prefetch &&
            shape_blocks(&(*fewer)->wish.shape) < shape_blocks(&own->wish.shape) &&
            shape_threads(&(*fewer)->wish.shape) == shape_threads(&single))
            return false;
    if ((double)own->time_ns < SHORT_KERNEL_NS || sweeper->busy ||
        (sweeper->noise.kind > AGREE_ROUNDED && !sweeper->code.known &&
         !affords(sweeper, likely_ns(sweeper, &single))))
        return false;
    const struct attempt *one = check(sweeper, single);
    bool changes_all = (double)one->changed_bytes >= 0.99 * (double)own->changed_bytes &&
                       one->changed_bytes > 2 * (int64_t)sizeof(double) * shape_threads(&single);
    if ((double)one->time_ns < SHORT_KERNEL_NS || !changes_all)
        return false;

    /* Blocks that do nothing would not make it faster either. These must cost time or do harm. */
    struct shape crowd = single;
    crowd.grid[AXIS_X] = (uint32_t)(CROWDED_WAVES * shape_wave(&sweeper->limits, &single));
    if (one->status == POINT_OK && shape_blocks(&own->wish.shape) > 1 &&
        shape_blocks(&own->wish.shape) < shape_blocks(&crowd) &&
        affords(sweeper, FAR_SLOWER * (double)one->time_ns))
        check(sweeper, crowd);
    bool others_work = false;
    FOR_EACH (entry, sweeper->attempts) {
        const struct attempt *many = *entry;
        double blocks = (double)shape_blocks(&many->wish.shape), ns = (double)many->time_ns;
        if (!many->time_ns || many->prefetch != own->prefetch || blocks == 1 ||
            memcmp(many->wish.shape.block, single.block, sizeof single.block) != 0)
            continue;
        if (shares_work(sweeper, one, many))
            return false;
        others_work |= ns > SLOWER * (double)one->time_ns +
                                EMPTY_BLOCK_NS * blocks / (double)sm_count(&sweeper->limits) ||
                       (many->status != one->status &&
                        (double)many->changed_bytes <= 1.01 * (double)one->changed_bytes);
    }
    return others_work;
}
