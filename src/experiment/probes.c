/* Launches that are no larger than the program's own tell the kinds of kernel apart:
 *
 *                          half the grid   half the block   the two halves agree
 *   a grid-stride loop     same result     same result
 *   a loop over tiles      same result     differs
 *   one block for a row    differs         same result
 *   one element a thread   differs         differs          yes
 *   a fixed shape          differs         differs          no
 *
 * This is evidence and no proof, so every shape is still checked. */
#include "experiment/sweeper.h"

#include "gpu/occupancy.h"
#include "model/grid_rule.h"

/* A launch that is shorter than this says nothing by its time. */
#define TELLING_NS 20000
#define SLOWER 1.4
#define MOST_FROM_CACHES 3.0
#define DESCENT 4
/* What a block that does nothing costs at most. */
#define EMPTY_BLOCK_NS 2
#define GUARD_PROBE_NS MILLISECONDS(300)
#define WIDEST_TILE 256

struct probe {
    struct sweeper *sweeper;
    const struct launch_limits *limits;
    struct freedom *free;
    int axis;
    int64_t grid, block; /* the smallest launch along the axis that is known to be right */
    int64_t own_ns;
};

static struct shape varied(const struct probe *probe, int64_t grid, int64_t block)
{
    return shape_varied(probe->limits, probe->axis, grid, block);
}

static const struct attempt *check(const struct probe *probe, int64_t grid, int64_t block)
{
    return sweeper_check(probe->sweeper, varied(probe, grid, block));
}

static bool is_right(const struct probe *probe, int64_t grid, int64_t block)
{
    return check(probe, grid, block)->status == POINT_OK;
}

static bool took_longer(const struct probe *probe, const struct attempt *attempt)
{
    return attempt->time_ns > 3 * probe->own_ns / 2;
}

/* Whether the time shows that the remaining threads take over the work of the others. */
static bool took_over(const struct probe *probe, const struct attempt *attempt)
{
    return attempt->time_ns > TELLING_NS && took_longer(probe, attempt);
}

static double threads_of(const struct attempt *attempt)
{
    return (double)shape_blocks(&attempt->wish.shape) * (double)shape_threads(&attempt->wish.shape);
}

/* Whether its threads do enough for a missing one to show. In a search, most have no effect. */
static bool is_busy(const struct probe *probe, const struct attempt *attempt)
{
    return took_longer(probe, attempt) ||
           2.0 * (double)attempt->changed_bytes >= threads_of(attempt);
}

/* A sum of like terms is the same in any order, but is rounded differently in other groups. */
static bool may_be_rounding(const struct probe *probe, const struct attempt *attempt)
{
    const struct attempt *own = probe->sweeper->attempts.items[0];
    return attempt->status == POINT_WRONG && mismatch_allowance(attempt->mismatch) > 0 &&
           (double)own->changed_bytes <= sizeof(float) * threads_of(own);
}

/* A grid that is only too large also survives halving, so this goes on until the time tells them
 * apart. False if neither the time nor the result does. */
static bool probe_grid(struct probe *probe)
{
    const struct attempt *right = NULL;
    struct mismatch rounding = {0};
    bool loops = false;
    for (int64_t last = probe->grid, grid = last / 2; grid >= 1 && !loops;
         last = grid, grid = last > DESCENT ? last / DESCENT : last > 1) {
        struct shape shape = varied(probe, grid, probe->block);
        if (last < probe->grid / 2 && !sweeper_affords(probe->sweeper, &shape)) {
            loops = !rounding.error;
            break;
        }
        const struct attempt *attempt = sweeper_check(probe->sweeper, shape);
        if (attempt->status != POINT_OK && !may_be_rounding(probe, attempt))
            break;
        if (attempt->status == POINT_OK && !rounding.error)
            right = attempt;
        else if (mismatch_excess(attempt->mismatch) > mismatch_excess(rounding))
            rounding = attempt->mismatch;
        loops = took_over(probe, attempt) ||
                (grid == 1 && attempt == right &&
                 (attempt->time_ns > TELLING_NS || is_busy(probe, attempt)));
    }
    if (loops && rounding.error)
        sweeper_tolerate(probe->sweeper, rounding);
    probe->free->any_grid = loops;
    if (loops || !right)
        return true;
    probe->free->guarded = true;
    probe->grid = right->wish.shape.grid[probe->axis];
    return is_busy(probe, right);
}

static void probe_smaller_block(struct probe *probe)
{
    struct freedom *free = probe->free;
    int64_t even = probe->grid & ~INT64_C(1), block = probe->block;
    if (block % 2)
        return;
    const struct attempt *half = check(probe, probe->grid, block / 2);
    if (may_be_rounding(probe, half) && took_over(probe, half))
        sweeper_tolerate(probe->sweeper, half->mismatch);
    free->any_block = half->status == POINT_OK;
    if (free->any_grid || half->status != POINT_WRONG)
        return;
    if (even)
        free->trades = sweeper_agree(probe->sweeper, varied(probe, even / 2, block),
                                     varied(probe, even, block / 2));
    else if (block % 4 == 0 && probe->own_ns > TELLING_NS)
        free->trades =
            sweeper_agree(probe->sweeper, varied(probe, 1, block / 2), varied(probe, 2, block / 4));
}

/* Half of some blocks is no whole number of warps. They are doubled instead, in half the grid. */
static void probe_larger_block(struct probe *probe)
{
    struct freedom *free = probe->free;
    int64_t even = probe->grid & ~INT64_C(1), block = probe->block;
    bool halved = block % 2 == 0 && shape_threads(&probe->limits->own) % (2 * WARP_SIZE) == 0;
    if (free->any_block || free->trades || halved)
        return;
    if (free->any_grid || (!even && block == 1))
        free->any_block = is_right(probe, even ? even / 2 : 1, 2 * block);
    else if (even)
        free->trades = sweeper_agree(probe->sweeper, varied(probe, even, block),
                                     varied(probe, even / 2, 2 * block));
}

/* One block cannot be halved. A second is tried if the kernel loops within the first. */
static void probe_second_block(struct probe *probe)
{
    struct freedom *free = probe->free;
    if (probe->limits->own.grid[probe->axis] > 1 || free->trades)
        return;
    bool loops = free->any_block || shape_threads(&probe->limits->own) == 1;
    if (!loops && probe->block % 2 == 0 && probe->own_ns > TELLING_NS) {
        const struct attempt *half = check(probe, 1, probe->block / 2);
        loops = (double)half->time_ns > SLOWER * (double)probe->own_ns;
    }
    free->any_grid = loops && is_right(probe, 2, probe->block);
}

/* If the last few threads can be left out, the kernel checks its bounds. Smaller blocks can leave
 * out fewer, but take longer. */
static void probe_guard(struct probe *probe)
{
    struct freedom *free = probe->free;
    int64_t across = shape_threads(&probe->limits->own) / probe->block;
    if (!free->trades || free->needed % (across > 1 ? WIDEST_TILE : MAX_BLOCK_THREADS) == 0)
        return;
    const int64_t steps[] = {across > 1 ? 2 : WARP_SIZE, 1};
    for (size_t i = 0; i < COUNT_OF(steps) && !free->guarded && steps[i] < free->needed; i++) {
        struct shape shape = varied(probe, (free->needed - 1) / steps[i], steps[i]);
        double idle_lanes = fmax(1, (double)WARP_SIZE / (double)(steps[i] * across));
        double likely_ns =
            (double)probe->own_ns * idle_lanes + EMPTY_BLOCK_NS * (double)shape_blocks(&shape);
        if (likely_ns < fmax(GUARD_PROBE_NS, 2.0 * (double)probe->own_ns)) {
            struct attempt *attempt = sweeper_check(probe->sweeper, shape);
            attempt->only_probe = true;
            free->guarded = attempt->status == POINT_OK;
        }
    }
}

bool probe_freedom(struct sweeper *sweeper)
{
    const struct shape *own = &sweeper->limits.own;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        struct probe probe = {
            sweeper,         &sweeper->limits, &sweeper->limits.axes[axis],        axis,
            own->grid[axis], own->block[axis], sweeper->attempts.items[0]->time_ns};
        if (probe.grid * probe.block == 1 &&
            (axis != AXIS_X || shape_blocks(own) * shape_threads(own) > 1))
            continue;
        if (!probe_grid(&probe))
            return false;
        probe.free->needed = probe.grid * probe.block;
        probe_smaller_block(&probe);
        probe_larger_block(&probe);
        probe_second_block(&probe);
        probe_guard(&probe);
    }
    return true;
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
    const struct attempt *own = sweeper->attempts.items[0];
    struct shape single = own->wish.shape;
    single.grid[AXIS_X] = single.grid[AXIS_Y] = single.grid[AXIS_Z] = 1;
    /* With a loop over the grid, one block takes long and shows nothing. */
    FOR_EACH (fewer, sweeper->attempts)
        if (shares_work(sweeper, *fewer, own) && !(*fewer)->prefetch &&
            shape_blocks(&(*fewer)->wish.shape) < shape_blocks(&own->wish.shape) &&
            shape_threads(&(*fewer)->wish.shape) == shape_threads(&single))
            return false;
    const struct freedom *axes = sweeper->limits.axes;
    bool may_loop = axes[AXIS_X].any_grid || axes[AXIS_Y].any_grid ||
                    (!sweeper->standard.allowance && own->time_ns > MILLISECONDS(10));
    if (own->time_ns < TELLING_NS || (may_loop && !sweeper_affords(sweeper, &single)))
        return false;
    const struct attempt *one = sweeper_check(sweeper, single);
    bool changes_all = (double)one->changed_bytes >= 0.99 * (double)own->changed_bytes &&
                       one->changed_bytes > 2 * (int64_t)sizeof(double) * shape_threads(&single);
    if (one->time_ns < TELLING_NS || (one->status != POINT_OK && !changes_all))
        return false;

    /* Blocks that do nothing would not make it faster either. These must cost time or do harm. */
    bool others_work = false;
    FOR_EACH (entry, sweeper->attempts) {
        const struct attempt *many = *entry;
        double blocks = (double)shape_blocks(&many->wish.shape), ns = (double)many->time_ns;
        if (!many->time_ns || many->prefetch || blocks == 1 ||
            memcmp(many->wish.shape.block, single.block, sizeof single.block) != 0)
            continue;
        if (shares_work(sweeper, one, many))
            return false;
        others_work |= ns > SLOWER * (double)one->time_ns + EMPTY_BLOCK_NS * blocks ||
                       (changes_all && many->status != one->status &&
                        (double)many->changed_bytes <= 1.01 * (double)one->changed_bytes);
    }
    return others_work;
}
