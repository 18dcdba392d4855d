/* Threads queue for the same bank of shared memory. */
#include "diagnose/causes/shared/limits.h"
#include "diagnose/causes/shared/tree_sum.h"
#include "diagnose/source_names.h"

/* nvprof's transactions a request for shared memory: 8-byte words take two without a conflict. */
#define CONFLICT_FREE_WAYS 2.0
/* Fewer conflicts in a launch cost less than a microsecond on any GPU. */
#define FEW_CONFLICTS 1e4
#define BANKS 32.0
#define TURING 75
/* A column conflicts in this many passes or more, on average with the rows. */
#define COLUMN_WAYS 8.0
/* Accesses that take no more passes than this on average have next to no conflicts. */
#define FEW_WAYS 1.10
/* Where a warp's rows collide, they do so in this share of its accesses or more. */
#define MOST_ACCESSES 0.75
/* In the declaration of an array whose rows may be padded. */
#define PADDING_MARKS "+|17|33|[Pp][Aa][Dd]|[Pp][Ii][Tt][Cc][Hh]|extern"

static const struct fix pad_tile = {
    .cuda = {"Threads {where} walk down a column of {data} in shared memory. Make each row one "
             "element longer, so that a column spans all 32 banks.",
             IN_KERNEL},
};

static const struct fix adjacent_words = {
    .cuda = {"Change the index into shared memory {where}, so that consecutive threads use "
             "consecutive words of {data}. Its other accesses must agree with that.",
             IN_KERNEL},
};

static const struct fix wider_block = {
    .cuda = {"A warp covers several rows of this narrow block, and their words of {data} {where} "
             "seem to share banks. Make the block 32 threads wide, with fewer rows. Size the array "
             "in shared memory, its indices and the grid to match.",
             IN_KERNEL},
};

/* Rows cannot collide in more passes than a warp has rows. A column does in many more. */
static bool rows_collide(const struct kernel_facts *kernel, double ways)
{
    double rows = WARP_SIZE / real_of(kernel->row.block_x);
    return kernel->row.block_y > 1 && rows > 1 && ways <= fmin(rows, COLUMN_WAYS / 2) &&
           ways >= rows * MOST_ACCESSES;
}

/* Columns collide in many passes if the rows are whole multiples of the banks. A tile of padded
 * rows has a size that 17 or 33 divides, but so may a sum of arrays that have none. */
static bool needs_padding(const struct kernel_facts *kernel, struct sites tiles, double ways)
{
    int64_t bytes = add_known(kernel->row.static_shared, kernel->row.dynamic_shared);
    bool padded = bytes > 0 && (bytes % (WARP_SIZE + 1) == 0 || bytes % (WARP_SIZE / 2 + 1) == 0);
    bool plain = tiles.count > 0;
    FOR_EACH (tile, tiles)
        plain &= line_lacks(tile->site, PADDING_MARKS);
    return (plain || !padded) && (kernel->row.block_y > 1 || ways >= COLUMN_WAYS);
}

/* Returns the share of the kernel's time that remains without conflicts, or NAN if that is not
 * known; 1 if they do not matter. */
static double weigh_conflicts(const struct subject *on, struct finding *found)
{
    const struct counter_facts *counters = &on->kernel->counters;
    double conflicts = sum_known(counters->load_conflicts, counters->store_conflicts);
    double replayed = share_of(conflicts, counters->shared_wavefronts);
    /* Each conflict holds an SM's shared memory for one more cycle, or two on Turing. */
    const struct device *device = &on->kernel->device;
    double cycles =
        conflicts * (real_of(device->cc_major) * 10 + real_of(device->cc_minor) == TURING ? 2 : 1);
    double busy = share_of(cycles, counters->active_cycles * real_of(device->sm_count));
    double ways = fmax(counters->shared_load_ways, counters->shared_store_ways);
    if (replayed < MAJOR_SHARE || busy < NOTABLE_SHARE || conflicts < FEW_CONFLICTS ||
        !(conflicts > 0 || ways > CONFLICT_FREE_WAYS) || (isnan(busy) && ways <= FEW_WAYS))
        return 1;
    found->confidence = busy > 0 ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    if (conflicts > 0)
        add_sentence(on->arena, &found->evidence, "A launch has %s bank conflicts.",
                     COUNT(conflicts));
    ways = fmin(BANKS, or_else(ways, share_of(1, 1 - replayed)));
    if (replayed > 0 || ways < BANKS || isnan(conflicts))
        add_sentence(on->arena, &found->evidence,
                     "An access to shared memory takes %s passes on average, instead of one.",
                     NUMBER(ways));
    if (busy > 0)
        add_sentence(on->arena, &found->evidence, "The extra passes fill %s of the SMs' cycles.",
                     SHARE(fmin(busy, 1)));
    else
        add_sentence(on->arena, &found->evidence, "These counters do not show what they cost.");
    set_fix(on, found, &adjacent_words);
    struct sites tiles = found->sites.count
                             ? shared_definitions(found->sites.items->site, on->arena)
                             : (struct sites){0};
    if (needs_padding(on->kernel, tiles, ways)) {
        set_fix(on, found, rows_collide(on->kernel, ways) ? &wider_block : &pad_tile);
        found->sites = sites_inserted(found->sites, 0, tiles, on->arena);
    } else {
        found->experiment = NULL;
    }
    add_figure(on->arena, found, "bank_conflicts", conflicts);
    if (!(busy > 0))
        return NAN;
    struct work_left left = {1, 1, fmax(0, 1 - busy / counters->busy[UNIT_L1]), 1};
    return fmax(fmax(1 - busy, 1 / ways), time_on_same_sms(on->kernel, left));
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    /* Wide loads take several passes without any conflict, and tuned kernels are full of them. */
    if (on->kernel->counters.busy[UNIT_L1] <
            BUSY_SHARE * or_else(on->kernel->counters.sm_active, 1) ||
        on->kernel->kind.tensor_cores != TENSOR_UNKNOWN)
        return false;

    double remaining = weigh_conflicts(on, found);
    if (remaining >= 1 || !is_judged(on->kernel))
        return false;
    add_sentence(on->arena, &found->headline,
                 "Threads of %s queue for the same bank of shared memory.", on->kernel->short_name);
    weigh_problem(on, found, remaining);
    /* Conflicts that are much of the busiest unit's work explain it, whatever limit comes next. */
    const struct counter_facts *counters = &on->kernel->counters;
    if (found->confidence == CONFIDENCE_LOW && limit_of(on->kernel).unit == UNIT_L1 &&
        remaining * WORTHWHILE_RATIO <= 1 &&
        sum_known(counters->load_conflicts, counters->store_conflicts) >
            counters->shared_wavefronts * MAJOR_SHARE) {
        found->confidence = CONFIDENCE_MEDIUM;
        found->extent_ns = integer_of(on->kernel->total_ns * on->kernel->in_span);
    }
    advise_on_tree_sum(on, found);
    if (isnan(remaining))
        found->gain_remark = "The extra passes may be little or most of the kernel's time.";
    return true;
}

const struct cause cause_bank_conflicts = {
    .name = "bank-conflicts",
    .clause = "its threads queue for the same bank of shared memory",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    EXPLAINS(&cause_tail_wave, &cause_cache_bound, &cause_latency_bound),
    COUNTERS("shared_ld_bank_conflict", "shared_st_bank_conflict",
             "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", "sm__cycles_active.avg"),
    .experiment = "pad",
    .otherwise = &adjacent_words,
    .fixed_by = VARY_PATTERN | VARY_LAUNCH,
    .costs = COST(COST_BANK_CONFLICTS),
    STALLS("short_scoreboard", "mio_throttle"),
    FIXES(&adjacent_words, &pad_tile, &wider_block),
};
