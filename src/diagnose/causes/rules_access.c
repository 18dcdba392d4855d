/* Rules on how a kernel uses memory. All but the last need counters. */
#include "diagnose/rules.h"

#define SECTOR_BYTES 32.0
/* nvprof's transactions a request for shared memory: 8-byte words take two without a conflict. */
#define CONFLICT_FREE_WAYS 2.0
/* Fewer conflicts in a launch cost less than a microsecond on any GPU. */
#define FEW_CONFLICTS 1e4
#define BANKS 32.0
#define FLOATS_IN_WIDEST_WORD 4.0
/* Major compute capabilities. */
#define MAXWELL 5
#define VOLTA 7
/* Few kernels write all of their memory this often in one launch. */
#define MANY_REWRITES 4.0

/* The loads or the stores of a kernel. */
struct accesses {
    const char *name;
    double efficiency, sectors, sectors_per_request;
    double coalesced; /* the transactions in which a warp gets 32 adjacent floats */
};

/* Up to Kepler a transaction is a 128-byte line. On Maxwell and Pascal nvprof counts the loads of a
 * quarter of a warp apart, so that their number says little. */
static struct accesses accesses_of(const struct kernel_facts *kernel, bool loads)
{
    const struct counter_facts *counters = &kernel->counters;
    struct accesses accesses =
        loads ? (struct accesses){"loads", counters->load_efficiency, counters->load_sectors,
                                  counters->sectors_per_load, COALESCED_SECTORS}
              : (struct accesses){"stores", counters->store_efficiency, counters->store_sectors,
                                  counters->sectors_per_store, COALESCED_SECTORS};
    double generation = real_of(kernel->device.cc_major);
    if (generation < MAXWELL)
        accesses.coalesced = 1;
    else if (generation < VOLTA && loads)
        accesses.sectors_per_request = NAN;
    /* Even the widest words need no more, so that bounds the efficiency. */
    if (isnan(accesses.efficiency) && accesses.sectors_per_request > 0)
        accesses.efficiency =
            fmin(1, accesses.coalesced * FLOATS_IN_WIDEST_WORD / accesses.sectors_per_request);
    return accesses;
}

static bool is_scattered(const struct accesses *accesses)
{
    return accesses->efficiency <= POOR_EFFICIENCY &&
           !(accesses->sectors_per_request <= accesses->coalesced);
}

/* The share of all sectors that coalescing these would spare. Without counts, loads and stores are
 * taken to be as many. */
static double wasted_share(const struct accesses *accesses, const struct accesses *others)
{
    if (!is_scattered(accesses))
        return 0;
    double own = accesses->sectors, rest = others->sectors;
    if (isnan(own + rest)) {
        own = 1 / accesses->efficiency;
        rest = or_zero(1 / others->efficiency);
    }
    return or_zero(share_of(own * (1 - accesses->efficiency), own + rest));
}

static void describe_accesses(const struct subject *on, struct finding *found,
                              const struct accesses *accesses)
{
    if (!is_scattered(accesses))
        return;
    add_sentence(on->arena, &found->evidence,
                 "Its %s use no more than %s of the bytes that they move.", accesses->name,
                 SHARE(accesses->efficiency));
    if (accesses->sectors_per_request > 0)
        add_sentence(on->arena, &found->evidence,
                     "Each takes %s transactions for a warp, where adjacent floats need %s.",
                     NUMBER(accesses->sectors_per_request), NUMBER(accesses->coalesced));
}

/* A warp that reads one float or one double uses an eighth or a quarter of one sector. */
static bool may_be_broadcast(const struct accesses *loads)
{
    const double tolerance = 0.01;
    return isnan(loads->sectors_per_request) &&
           (fabs(loads->efficiency - sizeof(float) / SECTOR_BYTES) < tolerance ||
            fabs(loads->efficiency - sizeof(double) / SECTOR_BYTES) < tolerance);
}

bool rule_uncoalesced(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    struct accesses loads = accesses_of(kernel, true), stores = accesses_of(kernel, false);
    double load_waste = wasted_share(&loads, &stores), store_waste = wasted_share(&stores, &loads);
    /* An SM's cache serves a few sectors a cycle; far fewer cannot be what it waits for. */
    double pressure = sum_known(loads.sectors, stores.sectors) /
                      (counters->active_cycles * real_of(kernel->device.sm_count));
    bool memory_idle = pressure < NOTABLE_SHARE && counters->dram_share < NOTABLE_SHARE &&
                       !(counters->memory_stalls >= BUSY_SHARE);
    if (load_waste + store_waste < MAJOR_SHARE || kernel->mean_ns < SHORT_KERNEL_NS ||
        memory_idle || counters->issue_share >= SATURATED_SHARE)
        return false;
    bool doubtful = store_waste < MAJOR_SHARE && may_be_broadcast(&loads);
    found->confidence = doubtful        ? CONFIDENCE_LOW
                        : pressure >= 0 ? CONFIDENCE_HIGH
                                        : CONFIDENCE_MEDIUM;
    add_sentence(
        on->arena, &found->headline,
        "Neighbouring threads of %s %s addresses that are far apart, so most of the memory "
        "traffic is wasted.",
        kernel->short_name, doubtful ? "may use" : "use");
    describe_accesses(on, found, &loads);
    describe_accesses(on, found, &stores);
    if (doubtful)
        add_sentence(
            on->arena, &found->evidence,
            "All threads reading the same address gives that figure too, and is harmless.");
    if (counters->dram_share >= BUSY_SHARE)
        add_sentence(on->arena, &found->evidence, "Device memory runs at %s of its peak.",
                     SHARE(counters->dram_share));
    add_figure(on->arena, found, "load_efficiency", loads.efficiency);
    add_figure(on->arena, found, "store_efficiency", stores.efficiency);
    add_figure(on->arena, found, "sectors_per_load", loads.sectors_per_request);
    set_fix(found, FIX_COALESCE,
            "Let consecutive threads touch consecutive elements. Store an array "
            "of structures as a structure of arrays, and transpose through shared memory.");
    set_kernel_gain(on, found, 1 - load_waste - store_waste);
    confirm_by_counters(on, found,
                        doubtful
                            ? "It shows the transactions for each request: 1 is harmless."
                            : "After the fix gld_efficiency and gst_efficiency are near 100%.");
    return true;
}

/* Returns the share of the kernel's time that remains without conflicts, or NAN if that is not
 * known; 1 if they do not matter. */
static double weigh_conflicts(const struct subject *on, struct finding *found)
{
    const struct counter_facts *counters = &on->kernel->counters;
    double conflicts = sum_known(counters->load_conflicts, counters->store_conflicts);
    double replayed = share_of(conflicts, counters->shared_wavefronts);
    /* Each conflict holds an SM's shared memory for one more cycle. */
    double busy =
        share_of(conflicts, counters->active_cycles * real_of(on->kernel->device.sm_count));
    double ways = fmax(counters->shared_load_ways, counters->shared_store_ways);
    if (replayed < MAJOR_SHARE || busy < NOTABLE_SHARE || conflicts < FEW_CONFLICTS ||
        !(conflicts > 0 || ways > CONFLICT_FREE_WAYS) || (isnan(busy) && ways <= KNEE_RATIO))
        return 1;
    found->confidence = busy > 0 ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    if (conflicts > 0)
        add_sentence(on->arena, &found->evidence, "A launch has %s bank conflicts.",
                     COUNT(conflicts));
    ways = fmin(BANKS, or_else(ways, share_of(1, 1 - replayed)));
    if (replayed > 0 || ways < BANKS || isnan(conflicts))
        add_sentence(on->arena, &found->evidence,
                     "An access to shared memory takes %s passes on average, where one would do.",
                     NUMBER(ways));
    if (busy > 0)
        add_sentence(on->arena, &found->evidence, "The extra passes fill %s of the SMs' cycles.",
                     SHARE(fmin(busy, 1)));
    else
        add_sentence(on->arena, &found->evidence, "These counters do not show what they cost.");
    add_figure(on->arena, found, "bank_conflicts", conflicts);
    return busy > 0 ? fmax(1 - busy, 1 / ways) : NAN;
}

bool rule_bank_conflicts(const struct subject *on, struct finding *found)
{
    double remaining = weigh_conflicts(on, found);
    if (remaining >= 1 || on->kernel->mean_ns < SHORT_KERNEL_NS)
        return false;
    add_sentence(on->arena, &found->headline,
                 "Threads of %s queue for the same bank of shared memory.", on->kernel->short_name);
    set_fix(found, FIX_PAD_TILE,
            "Make consecutive threads use consecutive words, or pad each row of "
            "the shared array by one word.");
    if (isnan(remaining))
        found->outlook = "The extra passes, which may be little or most of the kernel's time.";
    else
        set_kernel_gain(on, found, remaining);
    confirm_by_counters(on, found, "After the fix the counts of bank conflicts are near zero.");
    return true;
}

bool rule_atomic_contention(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double hottest = counters->atomic_busy_max,
           ratio = share_of(hottest, counters->atomic_busy_mean);
    double updates = sum_known(counters->atomic_sectors, counters->reduction_sectors);
    if (!(hottest >= BUSY_SHARE && ratio >= HOT_SLICE_RATIO) || kernel->mean_ns < SHORT_KERNEL_NS)
        return false;
    found->confidence = CONFIDENCE_HIGH;
    add_sentence(on->arena, &found->headline,
                 "Threads of %s queue to update the same few addresses, one at a time.",
                 kernel->short_name);
    if (updates > 0)
        add_sentence(on->arena, &found->evidence,
                     "A launch sends %s atomic updates to the L2 cache.", COUNT(updates));
    add_sentence(on->arena, &found->evidence,
                 "One slice of the cache is busy with atomics for %s of the time, and the average "
                 "slice for %s.",
                 SHARE(hottest), SHARE(counters->atomic_busy_mean));
    add_utilization(on, found);
    add_figure(on->arena, found, "atomic_updates", updates);
    add_figure(on->arena, found, "busiest_slice_share", hottest);
    set_fix(found, FIX_REDUCE_FIRST, "Combine values within each warp or block first.");
    set_kernel_gain(on, found,
                    fmax(1.0 / WARP_SIZE, fmax(counters->dram_share, counters->issue_share)));
    confirm_by_counters(on, found, "After the fix it counts far fewer atomic updates.");
    return true;
}

bool rule_repeated_writes(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double allocated = sum_known(on->run->device_bytes, on->run->managed_bytes);
    double written =
        kernel->counters.store_sectors * SECTOR_BYTES * kernel->counters.store_efficiency;
    double share = share_of(written / kernel->blocks, allocated);
    if (!(share >= NOTABLE_SHARE && share <= 1 && written >= allocated * MANY_REWRITES) ||
        kernel->mean_ns < SHORT_KERNEL_NS)
        return false;
    add_sentence(on->arena, &found->headline,
                 "Each block of %s may do all of the work instead of its share.",
                 kernel->short_name);
    add_sentence(
        on->arena, &found->evidence,
        "Each of its %s blocks writes %s, and the program has only %s on the GPU. A kernel "
        "that keeps a running sum in global memory would look the same.",
        COUNT(kernel->blocks), BYTES(written / kernel->blocks), BYTES(allocated));
    add_figure(on->arena, found, "written_bytes", written);
    set_fix(found, FIX_GRID_STRIDE, "Index by blockIdx as well as threadIdx.");
    set_kernel_gain(on, found, 1 / kernel->blocks);
    confirm_by_counters(on, found, "Change the grid first, and then diagnose both runs together.");
    return true;
}

/* The least that a lone kernel must have moved: what came to the GPU, and what it sent back. */
static double implied_bytes(const struct run_facts *run)
{
    const struct transfer_facts *moved = &run->transfers;
    /* A system that migrates at launch moves all managed memory, used or not. */
    return run->kernel_calls == 1 && !run->unified.moved_at_launch
               ? moved->htod_bytes + or_zero(moved->dtoh_bytes)
               : NAN;
}

bool rule_bandwidth_bound(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    double peak = kernel->device.peak_bandwidth, share = kernel->counters.dram_share;
    double bytes = implied_bytes(on->run);
    bool measured = !isnan(share);
    if (!measured)
        share = share_of(rate_of(bytes, kernel->mean_ns), peak);
    if (!(share >= SATURATED_SHARE) || (!measured && share > 1) ||
        kernel->mean_ns < SHORT_KERNEL_NS)
        return false;
    found->confidence = measured ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline,
                 "%s already saturates device memory, so more blocks cannot help.",
                 kernel->short_name);
    if (!measured)
        add_sentence(
            on->arena, &found->evidence,
            "If it reads what was sent to the GPU and writes what came back, it moves %s in %s.",
            BYTES(bytes), TIME(kernel->mean_ns));
    if (peak > 0)
        add_sentence(on->arena, &found->evidence, "%s %s, %s of the memory's peak of %s.",
                     measured ? "It moves" : "That is", RATE(share * peak), SHARE(share),
                     RATE(peak));
    else
        add_sentence(on->arena, &found->evidence, "It uses %s of the memory's peak.", SHARE(share));
    add_figure(on->arena, found, "share_of_peak", share);
    set_fix(found, FIX_FUSE,
            "Only moving fewer bytes helps much: fuse kernels that pass over the "
            "same data, or use a narrower type.");
    double remaining = fmin(1, share / REACHABLE_MEMORY_SHARE);
    set_kernel_gain(on, found, remaining);
    found->outlook = arena_printf(
        on->arena,
        "Tuning can gain at most %s for the kernel, and no more end to end. Beyond that, "
        "its time falls in step with its bytes.",
        RATIO(1 / remaining));
    confirm_by_counters(on, found, "It shows dram_read_throughput and dram_write_throughput.");
    return true;
}
