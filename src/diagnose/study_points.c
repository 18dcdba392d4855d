/* What limits the kernel of one point of a study. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/study.h"
#include "gpu/data_sheets.h"
#include "model/modes.h"

/* A kernel that is this short takes little longer than an empty one, timed by events. */
#define BARE_LAUNCH_NS (2.5 * USUAL_LAUNCH_NS)
/* Streaming one word at a time levels off at this share of the memory's peak, or a little more. */
#define PLAIN_KERNEL_SHARE 0.6

static int compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_integers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

int point_order(const struct point *a, const struct point *b, unsigned free)
{
    bool pattern = !(free & VARY_PATTERN), launch = !(free & VARY_LAUNCH);
    const int orders[] = {
        compare_text(a->replica, b->replica),
        compare_text(a->workload, b->workload),
        compare_text(a->type, b->type),
        compare_integers(a->n, b->n),
        compare_integers(a->width, b->width),
        pattern ? compare_text(a->variant, b->variant) : 0,
        pattern ? compare_integers(a->per_thread, b->per_thread) : 0,
        pattern ? compare_integers(a->stride, b->stride) : 0,
        pattern ? compare_integers(a->shift, b->shift) : 0,
        free & VARY_MODE ? 0 : compare_text(a->mode, b->mode),
        launch ? compare_integers(point_blocks(a), point_blocks(b)) : 0,
        launch ? compare_integers(a->block_x, b->block_x) : 0,
        launch ? compare_integers(a->block_y, b->block_y) : 0,
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return 0;
}

struct point_facts {
    const struct point *point;
    struct run_facts run;
    struct kernel_facts kernel;
    double rate; /* of the bytes that the kernel must move */
};

static void gather_point(struct point_facts *facts, const struct profile *study,
                         const struct point *point, const struct device *device,
                         const struct counter_facts *counters, struct arena *arena)
{
    struct kernel_facts *kernel = &facts->kernel;
    double ns = real_of(point->kernel_ns);
    const char *workload = point->workload ? point->workload : "the kernel";
    const char *name =
        point->variant ? arena_printf(arena, "%s (%s)", workload, point->variant) : workload;
    if (point->stride > 1)
        name = arena_printf(arena, "%s (stride %s)", workload, COUNT(real_of(point->stride)));
    *kernel = (struct kernel_facts){.name = name,
                                    .short_name = name,
                                    .row = activity_blank(ACTIVITY_KERNEL),
                                    .device = *device,
                                    .calls = 1,
                                    .in_span = 1,
                                    .total_ns = ns,
                                    .mean_ns = ns,
                                    .blocks = real_of(point_blocks(point)),
                                    .threads = real_of(point_threads(point)),
                                    .counters = *counters};
    kernel->row.registers = point->registers;
    kernel->row.static_shared = point->shared_bytes;
    kernel->occupancy = occupancy_of_point(&kernel->device, point);
    facts->point = point;
    facts->rate = rate_of(real_of(point->kernel_bytes), ns);
    counter_facts_finish(&kernel->counters, &kernel->device, ns);
    /* Counters see data that a replay left in the cache, so the bytes of the work come first. */
    kernel->counters.dram_share = fmax(
        kernel->counters.dram_share, fmin(1, share_of(facts->rate, kernel->device.peak_bandwidth)));
    if (isnan(kernel->device.peak_bandwidth))
        kernel->counters.dram_share = counters->dram_share;
    facts->run = (struct run_facts){.profile = study,
                                    .program = "",
                                    .device = kernel->device,
                                    .kernel_ns = ns,
                                    .kernel_calls = 1,
                                    .depth = 1,
                                    .span_ns = real_of(point->total_ns),
                                    .busy_ns = real_of(point->total_ns),
                                    .transfers = {.htod_bytes = NAN}};
}

/* Each of these fills in the limit and returns its clause, or returns NULL. */
typedef const char *point_rule(const struct point_facts *facts, struct finding *limit,
                               struct arena *arena);

static const char *limit_by_paging(const struct point_facts *facts, struct finding *limit,
                                   struct arena *arena)
{
    const struct point *point = facts->point;
    double fault_ns = real_of(point->gpu_fault_ns), bytes = real_of(point->migrated_htod_bytes);
    double traced_ns = or_else(real_of(point->traced_kernel_ns), facts->kernel.total_ns);
    bool inferred = isnan(fault_ns) && mode_has(point->mode, MODE_ON_DEMAND) &&
                    facts->kernel.device.concurrent_managed_access != 0 &&
                    facts->rate > CRAWL_BYTES_PER_SECOND * FAULT_COST_RATIO &&
                    facts->rate < link_rate(&facts->kernel.device) * 2;
    /* Where the data is created on the GPU, the faults are those of the kernel that creates it. */
    if ((!(fault_ns >= traced_ns * MAJOR_SHARE) && !inferred) ||
        mode_has(point->mode, MODE_NO_UPLOAD))
        return NULL;
    bool thrashes = point->throttles > 0 || bytes >= real_of(point->footprint_bytes) * ROUND_TRIPS;
    const char *data = bytes > 0 ? arena_strdup(arena, BYTES(bytes)) : "its pages";
    limit->cause = thrashes ? &cause_thrashing : &cause_page_faults;
    limit->confidence = inferred ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH;
    limit->headline =
        arena_printf(arena, "%s waits for %s to migrate, which more blocks cannot shorten.",
                     facts->kernel.name, data);
    if (inferred)
        limit->evidence = arena_printf(arena,
                                       "It gets through its data at %s, the pace of migration. "
                                       "Its faults were not counted.",
                                       RATE(facts->rate));
    else
        limit->evidence =
            arena_printf(arena, "GPU page faults took %s, in %s groups, of a traced kernel of %s.",
                         TIME(fault_ns), COUNT(real_of(point->gpu_fault_groups)), TIME(traced_ns));
    add_figure(arena, limit, "gpu_fault_ns", fault_ns);
    add_figure(arena, limit, "migrated_bytes", bytes);
    set_fix(&(struct subject){&facts->run}, limit, limit->cause->fixes[0]);
    return thrashes ? "its pages go back and forth"
                    : arena_printf(arena, "it waits for %s to migrate", data);
}

static const char *limit_by_link(const struct point_facts *facts, struct finding *limit,
                                 struct arena *arena)
{
    double link = link_rate(&facts->kernel.device);
    bool remote = facts->point->remote_maps > 0 && !(facts->point->migrated_htod_bytes > 0);
    if (!(mode_has(facts->point->mode, MODE_HOST_RESIDENT) || remote) ||
        facts->kernel.device.integrated == 1 || !(facts->rate >= link * BUSY_SHARE))
        return NULL;
    limit->cause = &cause_host_memory;
    limit->confidence = CONFIDENCE_HIGH;
    limit->headline = arena_printf(arena,
                                   "%s works on host memory across the link, which more blocks "
                                   "cannot make faster.",
                                   facts->kernel.name);
    limit->evidence = arena_printf(
        arena, "Its reads and writes together run at %s, and the link delivers about %s each way.",
        RATE(facts->rate), RATE(link));
    add_figure(arena, limit, "host_bytes_per_second", facts->rate);
    set_fix(&(struct subject){&facts->run}, limit, limit->cause->fixes[1]);
    return arena_printf(arena, "it works across the host link, at %s", RATE(facts->rate));
}

static const char *limit_by_chunks(const struct point_facts *facts, struct finding *limit,
                                   struct arena *arena)
{
    if (!mode_has(facts->point->mode, MODE_CHUNKED) ||
        !(facts->kernel.total_ns >= facts->run.busy_ns * (1 - MAJOR_SHARE)) ||
        !(facts->rate >= link_rate(&facts->kernel.device) * NOTABLE_SHARE))
        return NULL;
    limit->cause = &cause_copy_dominated;
    limit->confidence = CONFIDENCE_MEDIUM;
    limit->headline =
        arena_printf(arena, "%s keeps up with the copies that it overlaps.", facts->kernel.name);
    limit->evidence = arena_printf(arena, "The data flows through at %s.", RATE(facts->rate));
    set_fix(&(struct subject){&facts->run}, limit, limit->cause->fixes[0]);
    return "the overlapped copies set the pace";
}

static const char *limit_by_launch(const struct point_facts *facts, struct finding *limit,
                                   struct arena *arena)
{
    double ns = facts->kernel.total_ns;
    if (!(ns < BARE_LAUNCH_NS))
        return NULL;
    limit->cause = &cause_launch_overhead;
    limit->confidence = CONFIDENCE_MEDIUM;
    limit->headline =
        arena_printf(arena, "%s is too short for its launch shape to matter.", facts->kernel.name);
    limit->evidence = arena_printf(arena, "Launching even an empty kernel takes about %s.",
                                   TIME(USUAL_LAUNCH_NS));
    limit->gain_remark =
        "A few microseconds for each launch that is saved, and nothing from another shape.";
    set_fix(&(struct subject){&facts->run}, limit, limit->cause->fixes[0]);
    return "it takes little longer than a bare launch";
}

/* The built-in workloads whose access pattern is known from their source, without counters. */
static const struct cause *known_pattern(const struct point *point)
{
    bool is_transpose = text_equal(point->workload, "transpose");
    if ((text_equal(point->workload, "access") && point->stride > 1) ||
        (is_transpose && text_equal(point->variant, "direct")))
        return &cause_uncoalesced;
    if ((text_equal(point->workload, "shared") && point->stride > 0 && point->stride % 2 == 0) ||
        (is_transpose && text_equal(point->variant, "conflicts")))
        return &cause_bank_conflicts;
    return text_equal(point->variant, "atomic") ? &cause_atomic_contention : NULL;
}

static const char *limit_by_pattern(const struct point_facts *facts, struct finding *limit,
                                    struct arena *arena)
{
    const struct cause *cause = known_pattern(facts->point);
    if (!cause)
        return NULL;
    const char *what = "threads queue to update one address";

    if (cause == &cause_uncoalesced) {
        what = "neighbouring threads use addresses that are far apart";

    } else if (cause == &cause_bank_conflicts) {
        what = "threads queue for the same bank of shared memory";
    }
    limit->cause = cause;
    set_fix(&(struct subject){&facts->run}, limit, cause->fixes[0]);
    limit->confidence = CONFIDENCE_MEDIUM;
    limit->headline = arena_printf(arena, "In %s, %s.", facts->kernel.name, what);
    limit->evidence = arena_printf(arena, "It gets through its data at %s.", RATE(facts->rate));
    return what;
}

/* The rules for any program's kernel. */
static const char *limit_by_rules(const struct point_facts *facts, struct finding *limit,
                                  struct arena *arena)
{
    struct kernel_facts kernel = facts->kernel;
    /* The study's medians are exact enough to judge even short kernels. */
    kernel.mean_ns = fmax(kernel.mean_ns, SHORT_KERNEL_NS);
    struct findings all = judge_kernel(&(struct subject){&facts->run, &kernel, arena});
    const struct cause *pattern = known_pattern(facts->point);
    FOR_EACH (found, all) {
        if (found->confidence == CONFIDENCE_LOW ||
            (pattern && found->cause != pattern && found->cause != &cause_too_few_threads))
            continue;
        *limit = *found;
        return found->clause;
    }
    return NULL;
}

static const char *limit_by_bandwidth(const struct point_facts *facts, struct finding *limit,
                                      struct arena *arena)
{
    double share = facts->kernel.counters.dram_share;
    if (!(share >= PLAIN_KERNEL_SHARE))
        return NULL;
    limit->cause = &cause_bandwidth_bound;
    limit->confidence = CONFIDENCE_MEDIUM;
    limit->headline =
        arena_printf(arena, "%s is near the limit of device memory, so more blocks cannot help.",
                     facts->kernel.name);
    limit->evidence = arena_printf(arena, "It moves %s, %s of the memory's peak.",
                                   RATE(facts->rate), SHARE(share));
    limit->gain_remark = arena_printf(
        arena, "Wider loads can gain at most %s for the kernel, and no more end to end.",
        RATIO(REACHABLE_MEMORY_SHARE / share));
    set_fix(&(struct subject){&facts->run}, limit, limit->cause->fixes[0]);
    return arena_printf(arena, "it nears the limit of device memory, at %s of the peak",
                        SHARE(share));
}

static const char *limit_unknown(const struct point_facts *facts, struct finding *limit,
                                 struct arena *arena)
{
    const struct kernel_facts *kernel = &facts->kernel;
    bool examined = kernel->counters.any;
    const char *share =
        kernel->counters.dram_share > 0
            ? arena_printf(arena, ", %s of the memory's peak", SHARE(kernel->counters.dram_share))
            : "";
    limit->cause = examined ? &cause_none : &cause_cannot_tell;
    limit->confidence = examined ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW;
    limit->headline =
        arena_printf(arena,
                     examined ? "None of the causes that umprof knows holds %s back."
                              : "What limits %s cannot be told without hardware counters.",
                     kernel->name);
    limit->evidence = arena_printf(arena, "It moves %s%s.", RATE(facts->rate), share);
    limit->advice =
        examined ? "Nothing to mend in the launch." : "Get the evidence before changing any code.";
    return arena_printf(arena, "it moves %s%s", RATE(facts->rate), share);
}

/* The first that applies is the limit. */
static point_rule *const point_rules[] = {limit_by_paging,    limit_by_launch, limit_by_link,
                                          limit_by_chunks,    limit_by_rules,  limit_by_pattern,
                                          limit_by_bandwidth, limit_unknown};

static int by_point_id(const void *left, const void *right)
{
    const struct counter *const *a = left, *const *b = right;
    return compare_integers((*a)->point_id, (*b)->point_id);
}

/* The counters of a point, from all of the study's in order of their point. */
static struct counter_facts counters_of(const struct counter **sorted, size_t count,
                                        int64_t point_id)
{
    struct counter_facts facts = counter_facts_blank();
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sorted[middle]->point_id < point_id)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && sorted[low]->point_id == point_id; low++)
        counter_facts_add(&facts, sorted[low]);
    return facts;
}

struct judged_points judge_points(const struct profile *study, struct arena *arena)
{
    size_t count = study->counters.count;
    const struct counter **sorted = arena_alloc(arena, count + 1, sizeof(const struct counter *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &study->counters.items[i];
    qsort(sorted, count, sizeof(const struct counter *), by_point_id);

    struct judged_points points = {
        arena_alloc(arena, study->points.count + 1, sizeof *points.items), 0};
    struct device device = device_blank();
    FOR_EACH (point, study->points) {
        if (point->status != POINT_OK || point->kernel_ns <= 0)
            continue;
        struct point_facts facts;
        struct counter_facts counters = counters_of(sorted, count, point->id);
        if (!points.count || point->device_id != points.items[points.count - 1].point->device_id)
            device = device_with_limits(profile_point_device(study, point));
        gather_point(&facts, study, point, &device, &counters, arena);
        struct judged_point *judged = &points.items[points.count++];
        judged->point = point;
        judged->limit = finding_blank(&cause_cannot_tell, study, arena);
        for (size_t i = 0; !judged->clause; i++)
            judged->clause = point_rules[i](&facts, &judged->limit, arena);
        judged->limit.kernel = point->workload;
        judged->limit.mode = point->mode;
    }
    return points;
}
