/* Loads or stores use little of the sectors that they move. */
#include "diagnose/causes/shared/shape.h"
#include "diagnose/source_names.h"

/* A warp that reads 32 adjacent floats touches four sectors, and one that reads a single address
 * touches one: that looks inefficient and costs nothing. */
#define COALESCED_SECTORS 4.0
#define FLOATS_IN_WIDEST_WORD 4.0
/* From this pressure on, the kernel waits for its wasted traffic, whatever else is idle. */
#define FULL_PRESSURE 0.5
/* How closely the efficiency must match that of one word in a sector. */
#define BROADCAST_TOLERANCE 0.01
/* Counters give one half only roughly. */
#define NEARLY_HALF 0.45
/* Major compute capabilities. */
#define MAXWELL 5
#define VOLTA 7
/* A coalesced access keeps L1 about as busy as the SM that issues it. */
#define SCATTERED_L1_RATIO 4.0

static const struct fix coalesce = {
    .cuda = {"Let consecutive threads touch consecutive elements of {data} {where}: threadIdx.x "
             "must run along the last index. What a thread now does once for all its elements must "
             "still be done once. If each thread has a row or a struct of its own, change the "
             "layout everywhere instead: item j of thread t goes to [j * threads + t]. If loads "
             "and stores need different orders, transpose through shared memory.",
             IN_KERNEL},
    .library = {"The library reads or writes this data with a stride. Pass it in the layout that "
                "the call prefers, or sort the indices of a gather."},
    .python_library =
        {"This operation reads or writes with a stride. Make the array contiguous once, keep the "
         "axis that you work along last, or sort the indices of a gather."},
};

static const struct fix split_structs = {
    .cuda =
        {"The elements of {structs} {where} are structs, so a warp's accesses to one field lie far "
         "apart. Keep each field in an array of its own.",
         IN_KERNEL},
};

static const struct fix sort_lookups = {
    .cuda = {"Make neighbouring threads read nearby elements of {data} {where}. If the index comes "
             "from the data, sort or group the work by it first. If it is a stride, let "
             "threadIdx.x run along the last index, as when a warp shares each row.",
             IN_KERNEL},
};

static const struct fix other_layout = {
    .cuda = {"Make neighbouring threads use nearby elements of {data} {where}: change the layout, "
             "or transpose through shared memory. If the index comes from the data, sort the work "
             "by it first.",
             IN_KERNEL},
};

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
    /* Even the widest words need no more than this, so more means scattered words, most likely
     * floats. Fewer says nothing. */
    if (isnan(accesses.efficiency) && accesses.sectors_per_request > 0)
        accesses.efficiency =
            accesses.sectors_per_request > accesses.coalesced * FLOATS_IN_WIDEST_WORD
                ? accesses.coalesced / accesses.sectors_per_request
                : 1;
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
    add_sentence(on->arena, &found->evidence, "Its %s use about %s of the bytes that they move.",
                 accesses->name, SHARE(accesses->efficiency));
    if (accesses->sectors_per_request > 0)
        add_sentence(on->arena, &found->evidence,
                     "Each takes %s transactions for a warp, where adjacent floats need %s.",
                     NUMBER(accesses->sectors_per_request), NUMBER(accesses->coalesced));
}

/* A warp that reads one float or one double, or in which one thread writes it, uses an eighth or a
 * quarter of one sector. */
static bool may_be_one_word(const struct accesses *accesses)
{
    return isnan(accesses->sectors_per_request) &&
           (fabs(accesses->efficiency - sizeof(float) / SECTOR_BYTES) < BROADCAST_TOLERANCE ||
            fabs(accesses->efficiency - sizeof(double) / SECTOR_BYTES) < BROADCAST_TOLERANCE);
}

/* How hard global accesses press on memory, where 1 is a unit at its peak; NAN if not known. The
 * L1 of each SM that has a block looks up about one scattered sector in a cycle. */
static double pressure_of(const struct kernel_facts *kernel)
{
    const struct counter_facts *counters = &kernel->counters;
    double lookups = sum_known(counters->load_sectors, counters->store_sectors) /
                     (counters->cycles * fmin(kernel->blocks, real_of(kernel->device.sm_count)));
    double queues = sum_known(counters->stalls[STALL_MEMORY_QUEUE], counters->stalls[STALL_DRAIN]);
    if (isnan(lookups))
        return NAN;
    double busy = fmax(lookups, fmax(counters->busy[UNIT_L2], counters->dram_share)) +
                  or_zero(queues * counters->sm_active);
    /* Accesses that keep no cache busy cost no more than the warps wait for them. */
    double waits = counters->stalls[STALL_MEMORY] + queues;
    double caches = fmax(counters->busy[UNIT_L1], counters->busy[UNIT_L2]);
    return isnan(waits + caches) ? busy
                                 : fmin(busy, fmax(waits, fmax(caches, counters->dram_share)));
}

/* The share of the kernel's time that remains when the waste is gone. */
static double time_when_coalesced(const struct kernel_facts *kernel, double waste)
{
    const struct counter_facts *counters = &kernel->counters;
    double asked = sum_known(counters->load_sectors, counters->store_sectors) * SECTOR_BYTES;
    double useful = asked * (1 - waste);
    double moved =
        counters->dram_rate * or_else(counters->duration_ns, kernel->mean_ns) / NS_PER_SECOND;
    /* The waste was worked out for floats. With wider words, the caches may absorb all of it. */
    if (isnan(fmin(counters->load_efficiency, counters->store_efficiency)) &&
        moved < asked * POOR_EFFICIENCY)
        useful = moved;
    struct work_left left = {fmin(1, or_else(share_of(useful, moved), 1 - waste)), 0, 1 - waste, 1};
    double pressure = pressure_of(kernel);
    double time = time_on_same_sms(kernel, left);
    if (!shows_all_units(kernel))
        time = fmax(time, 1 - waste);
    return pressure < FULL_PRESSURE ? fmax(time, 1 - pressure) : time;
}

/* As with the two fields of a pair: the next load finds the other half of each sector in L1, which
 * has room for that. */
static bool reads_pairs(const struct kernel_facts *kernel, const struct accesses *loads)
{
    return loads->efficiency >= NEARLY_HALF && kernel->counters.l1_hits >= NEARLY_HALF &&
           kernel->counters.busy[UNIT_L1] < FULL_PRESSURE;
}

/* For a log without the counts of loads and stores: it may have their sum, or show an L1 that is
 * far busier than the SMs, though there is no shared memory to conflict in. */
static bool find_in_totals(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    double waste = share_of(counters->excess_sectors, counters->global_sectors),
           l1 = counters->busy[UNIT_L1];
    bool crowded = isnan(waste) && l1 >= NEAR_LIMIT_SHARE &&
                   l1 >= counters->busy[UNIT_SM] * SCATTERED_L1_RATIO &&
                   add_known(kernel->row.static_shared, kernel->row.dynamic_shared) == 0;
    if (!(1 - waste <= POOR_EFFICIENCY || crowded) || !is_judged(kernel))
        return false;
    found->confidence = CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline,
                 "Neighbouring threads of %s %s addresses that are far apart.", kernel->short_name,
                 crowded ? "seem to use" : "use");
    if (crowded)
        add_sentence(on->arena, &found->evidence,
                     "L1 is at %s while the SMs are at %s, so each access takes many passes. It "
                     "has no shared memory.",
                     SHARE(l1), SHARE(counters->busy[UNIT_SM]));
    else
        add_sentence(on->arena, &found->evidence,
                     "Adjacent words would spare %s of the sectors that it moves.", SHARE(waste));
    set_fix(on, found, &coalesce);
    weigh_problem(on, found,
                  shows_all_units(kernel)
                      ? time_on_same_sms(kernel, (struct work_left){crowded ? 1 : 1 - waste,
                                                                    or_else(1 - waste, 1),
                                                                    or_zero(1 - waste), 1})
                      : NAN);
    return true;
}

static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const struct counter_facts *counters = &kernel->counters;
    bool has_rows = kernel->row.block_x > 1 && kernel->row.block_y > 1;
    found->experiment = has_rows && !is_library_kernel(kernel) ? "swap-xy" : NULL;
    struct accesses loads = accesses_of(kernel, true), stores = accesses_of(kernel, false);
    if ((isnan(loads.efficiency) && isnan(stores.efficiency)) ||
        (counters->global_sectors > 0 && isnan(loads.sectors) && isnan(stores.sectors)))
        return find_in_totals(on, found);
    double load_waste = reads_pairs(kernel, &loads) ? 0 : wasted_share(&loads, &stores),
           store_waste = wasted_share(&stores, &loads);
    if (load_waste + store_waste < MAJOR_SHARE || !is_judged(kernel) || follows_pointers(kernel))
        return false;
    /* Scattered stores all go to L2. */
    bool doubtful = (load_waste < MAJOR_SHARE / 2 || may_be_one_word(&loads)) &&
                    (store_waste < MAJOR_SHARE ||
                     (may_be_one_word(&stores) && counters->busy[UNIT_L2] < BUSY_SHARE)) &&
                    (may_be_one_word(&loads) || may_be_one_word(&stores));
    /* Loads that share no sector may be a chain of pointers, which no layout coalesces. */
    bool random = store_waste < MAJOR_SHARE && counters->l1_hits < BUSY_SHARE &&
                  counters->dram_share < SATURATED_SHARE;
    double pressure = pressure_of(kernel);
    found->confidence = doubtful || pressure < BUSY_SHARE      ? CONFIDENCE_LOW
                        : pressure >= FULL_PRESSURE && !random ? CONFIDENCE_HIGH
                                                               : CONFIDENCE_MEDIUM;
    add_sentence(on->arena, &found->headline,
                 "Neighbouring threads of %s %s addresses that are far apart.", kernel->short_name,
                 doubtful ? "may use" : "use");
    describe_accesses(on, found, &loads);
    describe_accesses(on, found, &stores);
    if (doubtful)
        add_sentence(on->arena, &found->evidence,
                     "A warp that uses only one word gives that figure too, and is harmless.");
    add_figure(on->arena, found, "load_efficiency", loads.efficiency);
    add_figure(on->arena, found, "store_efficiency", stores.efficiency);
    add_figure(on->arena, found, "sectors_per_load", loads.sectors_per_request);
    /* A constant stride wastes a whole ratio of the sectors; a lookup does not. */
    double spread = loads.sectors_per_request / loads.coalesced;
    bool gathers = store_waste < MAJOR_SHARE && !is_library_kernel(kernel) &&
                   (random || fabs(spread - round(spread)) > NOTABLE_SHARE);
    set_fix(on, found, gathers ? &sort_lookups : &coalesce);
    if (!gathers && !found->experiment && found->sites.count &&
        arrays_on(found->sites.items->site, STRUCT_ARRAYS, on->arena))
        set_fix(on, found, &split_structs);
    weigh_problem(on, found, time_when_coalesced(kernel, load_waste + store_waste));
    return true;
}

static bool explains_gain(const struct kernel_facts *kernel)
{
    /* Its memory runs along x or along y, and a warp now has more of that. Tall blocks can gain a
     * little for other reasons. */
    const struct point *own = kernel->others.own, *best = kernel->others.best;
    return (own->block_y > 1 && own->block_x < SECTOR_FLOATS && best->block_x > own->block_x) ||
           (own->block_x >= SECTOR_FLOATS && best->block_y >= SECTOR_FLOATS &&
            best->block_x < SECTOR_FLOATS && own->kernel_ns > 2 * best->kernel_ns);
}

const struct cause cause_uncoalesced = {
    .name = "uncoalesced",
    .clause = "neighbouring threads use addresses that are far apart",
    .scope = SCOPE_KERNEL,
    .test_kernel = test_kernel,
    .explains_gain = explains_gain,
    EXPLAINS(&cause_bandwidth_bound, &cause_cache_bound, &cause_latency_bound),
    COUNTERS("gld_efficiency", "gst_efficiency", "l1tex__t_sector_hit_rate.pct",
             "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
             "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
             "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
             "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"),
    .costs = COST(COST_WASTED_SECTORS),
    STALLS("lg_throttle", "long_scoreboard", "drain"),
    .fixed_by = VARY_PATTERN | VARY_LAUNCH,
    .experiment = "swap-xy,warp-stride",
    .otherwise = &other_layout,
    FIXES(&coalesce, &split_structs, &sort_lookups, &other_layout),
};
