/* Each block does all of the work instead of its share, or each launch repeats a set-up. */
#include "diagnose/causes/shared/shape.h"
#include "diagnose/places.h"
#include "diagnose/source_names.h"

/* Work is repeated when it grows by at least this share of the growth in blocks. */
#define REPEATED_WORK_SHARE 0.75
/* Few kernels write all of their memory this often in one launch. */
#define MANY_REWRITES 4.0
/* How closely what a block writes must match the size of an array. */
#define SIZE_TOLERANCE 0.02
/* Without counters, it takes this many times the blocks to be sure that they did not help. */
#define CLEARLY_MORE_BLOCKS 4.0
#define MORE_BLOCKS 2.0
/* A program may need a few sets of generators. */
#define MANY_SEEDINGS 10.0

static const struct fix share_work = {
    .cuda = {"Give each block of {kernel} its own share, if no round of its loop needs another's "
             "result: start at blockIdx.x * blockDim.x + threadIdx.x, and step by blockDim.x * "
             "gridDim.x. " FOR_DEPENDENT_ROUNDS,
             IN_KERNEL},
};

static const struct fix seed_once = {
    .cuda =
        {"Call curand_init once for each thread, before the loop, and keep the states in global "
         "memory: store each one back after its use. The random numbers will be others.",
         IN_KERNEL},
};

/* Whether an allocation has that size, as far as the totals show. */
static bool is_size_of_array(const struct profile *profile, double bytes)
{
    FOR_EACH (row, profile->activities) {
        double off =
            fmin(fabs(real_of(row->min_bytes) - bytes), fabs(real_of(row->max_bytes) - bytes));
        if (row->kind == ACTIVITY_ALLOCATE && off <= bytes * SIZE_TOLERANCE)
            return true;
    }
    return false;
}

static void state(const struct subject *on, struct finding *found, const char *does)
{
    add_sentence(on->arena, &found->headline,
                 "Each block of %s %s all of the work instead of its share.",
                 on->kernel->short_name, does);
    set_fix(on, found, &share_work);
    set_kernel_gain(on, found, GAIN_ESTIMATE, 1 / on->kernel->blocks);
}

static bool find_by_sweep(const struct subject *on, struct finding *found)
{
    /* Code for one thread does not pretend to share its work. */
    if (!on->kernel->others.one_block_suffices || on->kernel->blocks * on->kernel->threads == 1)
        return false;
    found->confidence = CONFIDENCE_HIGH;
    if (on->kernel->blocks == 1) {
        add_sentence(on->arena, &found->headline,
                     "%s runs as one block, and each further block would do all of the work again.",
                     on->kernel->short_name);
        found->evidence = "A block runs on one SM, and more blocks are no faster.";
        set_fix(on, found, &share_work);
        set_kernel_gain(
            on, found, GAIN_ESTIMATE,
            fmax(time_for_work(on->kernel, ALL_WORK), 1 / real_of(on->kernel->device.sm_count)));
    } else {
        found->evidence =
            "One block gives the same result as the whole grid, and more are no faster.";
        state(on, found, "does");
    }
    found->stake_ns = integer_of(on->kernel->total_ns * on->kernel->in_span);
    return true;
}

static bool find_seeding(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    if (!(kernel->calls >= MANY_SEEDINGS) || !is_judged(kernel))
        return false;
    struct sites hot = sites_in_kernel(on->run->profile, on->arena, kernel->name);
    if (!hot.count || hot.items->share < 1 - MAJOR_SHARE ||
        !line_calls(hot.items->site, "curand_init"))
        return false;
    found->confidence = CONFIDENCE_HIGH;
    found->clause = "each launch seeds its random generators again";
    found->brief = "seeding";
    found->experiment = NULL;
    add_sentence(on->arena, &found->headline,
                 "%s seeds its random generators again in each launch.", kernel->short_name);
    add_sentence(on->arena, &found->evidence,
                 "It is launched %s times, and curand_init takes %s of its time.",
                 COUNT(kernel->calls), SHARE(hot.items->share));
    found->sites = sites_inserted(hot, 0, launch_lines(on), on->arena);
    set_fix(on, found, &seed_once);
    set_kernel_gain(on, found, GAIN_ESTIMATE, 1 - hot.items->share);
    return true;
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    if (find_by_sweep(on, found) || find_seeding(on, found))
        return true;
    const struct kernel_facts *kernel = on->kernel;
    double allocated = sum_known(on->run->device_bytes, on->run->managed_bytes);
    double written = stored_bytes(kernel);
    double share = share_of(written / kernel->blocks, allocated);
    if (!(share >= NOTABLE_SHARE && share <= 1 && written >= allocated * MANY_REWRITES) ||
        !is_judged(kernel) || is_library_kernel(kernel))
        return false;
    bool whole = is_size_of_array(on->run->profile, written / kernel->blocks);
    if (!whole && kernel->others.any_tried) /* the sweep would have found it */
        return false;
    found->confidence = whole ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW;
    add_sentence(on->arena, &found->evidence,
                 "Each of its %s blocks writes %s, and the program has only %s on the GPU. %s",
                 COUNT(kernel->blocks), BYTES(written / kernel->blocks), BYTES(allocated),
                 whole ? "That is the size of a whole array for each block."
                       : "A kernel that keeps a running sum in global memory would look the same.");
    add_utilization(on, found);
    add_figure(on->arena, found, "written_bytes", written);
    state(on, found, whole ? "seems to do" : "may do");
    return true;
}

static double work_of(const struct kernel_facts *kernel)
{
    const struct counter_facts *counters = &kernel->counters;
    double requests = sum_known(counters->load_requests, counters->store_requests);
    return requests > 0 ? requests : counters->instructions;
}

/* 0 if the work is not repeated. */
static enum confidence repeats_work(const struct kernel_facts *few, const struct kernel_facts *many)
{
    double growth = many->blocks / few->blocks, work = share_of(work_of(many), work_of(few));
    /* More work is only repeated work if the number of launches stayed the same. */
    if (is_too_short(many) || is_library_kernel(many) || many->threads < few->threads ||
        many->calls * SAME_DATA_RATIO < few->calls)
        return 0;
    if (!isnan(work))
        return growth >= MORE_BLOCKS && work >= growth * REPEATED_WORK_SHARE ? CONFIDENCE_HIGH : 0;
    /* Blocks that found idle SMs and still gained nothing. */
    bool had_room = few->blocks * CLEARLY_MORE_BLOCKS <= real_of(few->device.sm_count);
    bool no_gain = many->mean_ns * SAME_TIME_RATIO >= few->mean_ns;
    return growth >= CLEARLY_MORE_BLOCKS && had_room && no_gain ? CONFIDENCE_MEDIUM : 0;
}

static bool test_grids(const struct subject *fewer, const struct subject *on, struct finding *found)
{
    const struct kernel_facts *few = fewer->kernel, *many = on->kernel;
    found->confidence = repeats_work(few, many);
    if (!found->confidence)
        return false;
    double growth = many->blocks / few->blocks, work = share_of(work_of(many), work_of(few));
    add_sentence(on->arena, &found->evidence,
                 "The grid grew from %s to %s blocks (%s) on the same data.", COUNT(few->blocks),
                 COUNT(many->blocks), RATIO(growth));
    if (!isnan(work))
        add_sentence(on->arena, &found->evidence,
                     "The kernel's %s grew %s with it, where shared work would stay the same.",
                     work_of(many) == many->counters.instructions ? "instructions"
                                                                  : "memory requests",
                     RATIO(work));
    if (!few->timed_by_counters && !many->timed_by_counters && many->mean_ns > 0)
        add_sentence(on->arena, &found->evidence, "A launch took %s and then %s.",
                     TIME(few->mean_ns), TIME(many->mean_ns));
    if (isnan(work))
        add_sentence(on->arena, &found->evidence,
                     "The new blocks had idle SMs to run on, and nothing waited for the host. "
                     "Atomics on one address would look the same.");
    add_figure(on->arena, found, "block_growth", growth);
    add_figure(on->arena, found, "work_growth", work);
    state(on, found, isnan(work) ? "seems to do" : "does");
    return true;
}

const struct cause cause_redundant_work = {
    .name = "redundant-work",
    .clause = "its work is not shared among blocks",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    .test_grids = test_grids,
    /* All else in such a kernel is about work that it should not be doing. */
    EXPLAINS(&cause_load_imbalance, &cause_too_few_threads, &cause_local_memory,
             &cause_bank_conflicts, &cause_uncoalesced, &cause_partial_warps, &cause_divergence,
             &cause_low_occupancy, &cause_tail_wave, &cause_double_precision,
             &cause_bandwidth_bound, &cause_cache_bound, &cause_compute_bound,
             &cause_latency_bound),
    COUNTERS("inst_executed", "gst_efficiency", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"),
    .needs_edit = true,
    .check = CHECK_SWEEP,
    .experiment = "grid-stride",
    .otherwise = &share_work,
    .fixed_by = VARY_PATTERN | VARY_LAUNCH,
    FIXES(&share_work, &seed_once),
};
