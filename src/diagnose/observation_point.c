/* Observing a point. It is restated as the summary of a run with one launch, so that the same
 * facts and the same tests serve studies, sweeps and traces. */
#include <stdlib.h>

#include "base/text.h"
#include "diagnose/judge.h"
#include "diagnose/observation.h"
#include "gpu/data_sheets.h"
#include "model/experiment.h"
#include "model/modes.h"

#define DRAM_PERCENT "dram__throughput.avg.pct_of_peak_sustained_elapsed"
#define BANKS 32

struct restated {
    const struct point_reader *reader;
    const struct point *point;
    const struct point_context *context;
    struct profile *run;
    struct device device;
    struct arena *arena;
};

static int by_point_id(const void *left, const void *right)
{
    const struct counter *a = *(const struct counter *const *)left;
    const struct counter *b = *(const struct counter *const *)right;
    return (a->point_id > b->point_id) - (a->point_id < b->point_id);
}

struct point_reader point_reader_of(const struct profile *study, struct arena *arena)
{
    struct point_reader reader = {.study = study, .arena = arena};
    FOR_EACH (counter, study->counters)
        *LIST_PUSH(arena, reader.counters) = counter;
    if (reader.counters.count)
        qsort((void *)reader.counters.items, reader.counters.count, sizeof(struct counter *),
              by_point_id);
    return reader;
}

static struct activity *add_row(struct restated *to, enum activity_kind kind, double calls,
                                double ns, double bytes)
{
    struct activity *row = LIST_PUSH(to->arena, to->run->activities);
    *row = activity_blank(kind);
    row->id = (int64_t)to->run->activities.count;
    row->calls = integer_of(calls);
    row->total_ns = integer_of(ns);
    row->bytes = integer_of(bytes);
    return row;
}

static void add_kernel(struct restated *to)
{
    const struct point *point = to->point;
    struct activity *row = add_row(to, ACTIVITY_KERNEL, 1, real_of(point->kernel_ns), NAN);
    /* A built-in workload's name is no evidence, so the tests do not see it. */
    row->name = to->context->own ? point->workload : "the kernel";
    row->grid_x = point_blocks(point);
    row->block_x = point_threads(point);
    row->grid_y = row->grid_z = row->block_y = row->block_z = 1;
    row->registers = point->registers;
    row->static_shared = point->shared_bytes;
    if (to->context->traced) {
        row->local_bytes = to->context->traced->row.local_bytes;
        row->debug_build = to->context->traced->row.debug_build;
    }
}

/* Faults come from the traced trial, which is slower: they keep their share of the kernel. */
static void add_paging(struct restated *to)
{
    const struct point *point = to->point;
    double scale = fmin(1, real_of(point->kernel_ns) / real_of(point->traced_kernel_ns));
    double bytes = real_of(point->migrated_htod_bytes);
    /* Where the data is created on the GPU, the faults are those of the kernel that creates it. */
    if (mode_has(point->mode, MODE_NO_UPLOAD) || !(point->gpu_fault_ns > 0))
        return;
    add_row(to, ACTIVITY_GPU_FAULT, real_of(point->gpu_fault_groups),
            real_of(point->gpu_fault_ns) * scale, NAN);
    if (bytes > 0 && !text_equal(point->mode, cause_page_faults.fix_mode)) {
        struct activity *row = add_row(to, ACTIVITY_MIGRATION, NAN, NAN, bytes);
        row->direction = DIRECTION_HTOD;
        row->reason = REASON_FAULT;
    }
    if (point->throttles > 0 || bytes >= real_of(point->footprint_bytes) * ROUND_TRIPS)
        add_row(to, ACTIVITY_THRASH, fmax(1, real_of(point->thrashes)), NAN, NAN);
}

static void add_transfers(struct restated *to)
{
    const struct point *point = to->point;
    double outside = real_of(point->total_ns) - real_of(point->kernel_ns);
    double down = fmin(outside, or_zero(real_of(point->to_host_ns)));
    bool managed = mode_has(point->mode, MODE_MANAGED);
    const double ns[] = {outside - down, down};
    const int64_t bytes[] = {managed ? point->migrated_htod_bytes : point->copied_htod_bytes,
                             managed ? point->migrated_dtoh_bytes : point->copied_dtoh_bytes};
    for (size_t i = 0; i < COUNT_OF(ns); i++) {
        if (!(ns[i] > 0))
            continue;
        struct activity *row = add_row(to, managed ? ACTIVITY_MIGRATION : ACTIVITY_COPY, 1, ns[i],
                                       bytes[i] > 0 ? real_of(bytes[i]) : NAN);
        row->direction = i ? DIRECTION_DTOH : DIRECTION_HTOD;
        row->reason = managed ? REASON_USER : 0;
        row->memory = mode_has(point->mode, MODE_PINNED) ? MEMORY_PINNED : MEMORY_PAGEABLE;
    }
}

static void add_counter(struct restated *to, const char *metric, double value)
{
    struct counter counter = counter_blank();
    counter.kernel = to->run->activities.items[0].name;
    counter.metric = metric;
    counter.launches = 1;
    counter.minimum = counter.maximum = counter.mean = value;
    if (isfinite(value))
        *LIST_PUSH(to->arena, to->run->counters) = counter;
}

static void add_own_counters(struct restated *to)
{
    const struct point_counters *all = &to->reader->counters;
    size_t low = 0;
    for (size_t high = all->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (all->items[middle]->point_id < to->point->id)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < all->count && all->items[low]->point_id == to->point->id; low++)
        add_counter(to, all->items[low]->metric, all->items[low]->mean);
}

/* The counters of the program's own launch. Another shape does the same work in another time, so
 * of those it inherits how busy each unit is, scaled by the times. */
static void add_traced_counters(struct restated *to)
{
    const struct point *own = to->context->own;
    double speedup = real_of(own->kernel_ns) / real_of(to->point->kernel_ns);
    FOR_EACH (counter, to->context->trace->profile->counters) {
        if (!counter->metric || !text_equal(counter->kernel, own->workload) ||
            (known(counter->grid_x) && counter->grid_x != own->grid_x) ||
            (known(counter->block_x) && counter->block_x != own->block_x))
            continue;
        if (to->point == own)
            add_counter(to, counter->metric, counter->mean);
        else if (text_ends(counter->metric, "pct_of_peak_sustained_elapsed"))
            add_counter(to, counter->metric, fmin(100, counter->mean * speedup));
    }
}

/* A stride is a measured axis. It is one of shared memory if the kernel has any. */
static void add_stride(struct restated *to)
{
    int64_t stride = to->point->stride;
    if (stride <= 1)
        return;
    if (to->point->shared_bytes > 0) {
        add_counter(to, "shared_load_transactions_per_request",
                    fmin(BANKS, (double)(stride & -stride)));
    } else {
        double spread = fmin(SECTOR_WORDS, (double)stride);
        add_counter(to, "gld_efficiency", 100 / spread);
        add_counter(to, "gld_transactions_per_request", WARP_SIZE / SECTOR_WORDS * spread);
    }
}

/* A user's kernel is taken to read its arrays once, and to write what it changes. */
static double rate_of_work(const struct restated *to)
{
    const struct point *own = to->context->own;
    double ns = real_of(to->point->kernel_ns);
    if (!own)
        return rate_of(real_of(to->point->kernel_bytes), ns);
    double read = profile_measure(to->reader->study, own->id, MEASURE_ARGUMENTS);
    double written = or_zero(profile_measure(to->reader->study, own->id, MEASURE_CHANGED));
    double most = to->device.peak_bandwidth * REACHABLE_MEMORY_SHARE;
    double rate =
        rate_of(read + written, ns) <= most ? rate_of(read + written, ns) : rate_of(read, ns);
    return rate <= to->device.peak_bandwidth ? rate : NAN;
}

/* The bytes of the work show how busy the memory that holds them is. Counters see data that a
 * replay left in the cache, so the larger share counts. */
static void add_traffic(struct restated *to)
{
    const struct point *point = to->point;
    double rate = rate_of_work(to);
    if (mode_has(point->mode, MODE_HOST_RESIDENT) ||
        (point->remote_maps > 0 && !(point->migrated_htod_bytes > 0))) {
        add_counter(to, "sysmem_read_throughput", rate);
        return;
    }
    double percent = 100 * fmin(1, or_zero(share_of(rate, to->device.peak_bandwidth)));
    FOR_EACH (counter, to->run->counters) {
        if (text_equal(counter->metric, DRAM_PERCENT)) {
            counter->mean = to->context->own ? counter->mean : fmax(counter->mean, percent);
            return;
        }
    }
    if (percent > 0)
        add_counter(to, DRAM_PERCENT, percent);
}

static const char *name_of(const struct point *point, struct arena *arena)
{
    const char *workload = point->workload ? point->workload : "the kernel";
    if (point->stride > 1)
        return arena_printf(arena, "%s (stride %s)", workload, format_count(point->stride).text);
    return point->variant ? arena_printf(arena, "%s (%s)", workload, point->variant) : workload;
}

struct run_facts point_facts(const struct point_reader *reader, const struct point *point,
                             const struct point_context *context, bool with_transfers,
                             struct arena *arena)
{
    struct restated to = {reader,
                          point,
                          context,
                          arena_alloc(arena, 1, sizeof *to.run),
                          device_with_limits(profile_point_device(reader->study, point)),
                          arena};
    to.run->store = reader->study->store;
    to.run->run = reader->study->run;
    to.run->devices.items = arena_alloc(arena, 1, sizeof to.device);
    to.run->devices.items[to.run->devices.count++] = to.device;
    if (context->trace)
        to.run->sites = context->trace->profile->sites;
    add_kernel(&to);
    add_paging(&to);
    if (with_transfers)
        add_transfers(&to);
    add_own_counters(&to);
    if (context->trace)
        add_traced_counters(&to);
    bool counted = to.run->counters.count > 0;
    if (!counted)
        add_stride(&to);
    add_traffic(&to);

    struct run_facts facts = facts_gather(to.run, arena);
    struct kernel_facts *kernel = facts.kernels.items;
    facts.is_python = context->trace && context->trace->is_python;
    kernel->is_median = true;
    kernel->counters.any = counted;
    kernel->occupancy = occupancy_of_point(&kernel->device, point);
    if (!context->own)
        kernel->short_name = name_of(point, arena);
    else if (context->traced)
        kernel->short_name = context->traced->short_name;
    return facts;
}

/* Where the traced pass counted no faults, the same launch with its data prefetched shows them; or
 * else the kernel's pace does. */
static bool infer_paging(const struct subject *on, const struct point *point,
                         const struct point *prefetched, struct finding *found)
{
    double ns = on->kernel->total_ns, rate = rate_of(real_of(point->kernel_bytes), ns);
    double wait = prefetched ? ns - real_of(prefetched->kernel_ns) : NAN;
    bool by_pace = rate > CRAWL_BYTES_PER_SECOND * FAULT_COST_RATIO &&
                   rate < link_rate(&on->kernel->device) * 2;
    if (known(point->gpu_fault_ns) || !mode_has(point->mode, MODE_ON_DEMAND) ||
        on->kernel->device.concurrent_managed_access == 0 ||
        !(prefetched ? wait >= ns * MAJOR_SHARE : by_pace))
        return false;
    *found = finding_from_effect(&cause_page_faults, on);
    if (prefetched)
        add_sentence(on->arena, &found->evidence, "With its data prefetched, that launch takes %s.",
                     format_time(prefetched->kernel_ns).text);
    else
        add_sentence(on->arena, &found->evidence,
                     "It processes its data at %s, the rate of migration.", RATE(rate));
    add_sentence(on->arena, &found->evidence, "Its page faults were not counted.");
    return true;
}

/* In a chunked mode the kernel's time is that of the whole pipeline. */
static bool infer_pipeline(const struct subject *on, const struct point *point,
                           struct finding *found)
{
    double ns = on->kernel->total_ns, rate = rate_of(real_of(point->kernel_bytes), ns);
    if (!mode_has(point->mode, MODE_CHUNKED) ||
        !(ns >= real_of(point->total_ns) * (1 - MAJOR_SHARE)) ||
        !(rate >= link_rate(&on->kernel->device) * NOTABLE_SHARE))
        return false;
    *found = finding_from_effect(&cause_copy_dominated, on);
    found->clause = "the overlapped copies limit the speed";
    found->headline = arena_printf(on->arena, "%s is no slower than the copies that it overlaps.",
                                   on->kernel->short_name);
    found->evidence = arena_printf(on->arena, "The data flows through at %s.", RATE(rate));
    found->experiment = NULL;
    return true;
}

struct finding observe_point(const struct point_reader *reader, const struct point *point,
                             const struct point_context *context, bool with_transfers)
{
    struct arena scratch = {0};
    struct run_facts facts = point_facts(reader, point, context, with_transfers, &scratch);
    struct subject on = {&facts, facts.kernels.items, &scratch};
    struct finding found;
    if (with_transfers || (!infer_paging(&on, point, context->prefetched, &found) &&
                           !infer_pipeline(&on, point, &found)))
        found = judge_run(&facts, &scratch).items[0];
    if (point->stride > 1 && !on.kernel->counters.any && found.cause->fixed_by & VARY_PATTERN)
        add_sentence(&scratch, &found.evidence,
                     "That follows from the stride; no counters were read.");
    found.runs.items[0] = reader->study;
    found.kernel = NULL;
    found = finding_copy(&found, reader->arena);
    found.kernel = point->workload;
    found.mode = point->mode;
    if (!with_transfers && known(found.total_gain.now_ns)) {
        double saved = real_of(found.total_gain.now_ns) - real_of(found.total_gain.best_ns);
        found.total_gain = gain_of(real_of(point->total_ns), real_of(point->total_ns) - saved);
    }
    arena_free(&scratch);
    return found;
}
