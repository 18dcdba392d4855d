/* Transfers that no kernel hides take longer than the kernels. */
#include "base/text.h"
#include "diagnose/causes/shared/idle.h"
#include "diagnose/source_edits.h"
#include "diagnose/source_names.h"
#include "model/fixes.h"
#include "model/modes.h"

/* Copies in each step of a loop matter from this share, even beside longer kernels. */
#define LOOP_COPY_SHARE 0.35
/* Enough for an upload, a kernel and a download at once. */
#define PIPELINE_STREAMS 3.0
/* A direction with less of the copies' time carries only flags or parameters. */
#define LEAST_DIRECTION_SHARE 0.01
/* Pinning a buffer takes as long as copying it about this many times from pageable memory. */
#define COPIES_TO_REPAY_PINNING 4.0
/* A program that does not loop has seldom more arrays than this. */
#define MOST_ARRAYS 12.0
/* A larger copy takes longer than its latency. */
#define SMALL_COPY_BYTES (128.0 * 1024)

static const struct fix keep_resident = {
    .cuda = {"Copy less: keep the data on the GPU between kernels, bring back only the results, "
             "and overlap the rest on streams."},
};

static const struct fix copy_once = {
    .cuda = {"The data is copied only once, so pinning it would cost more than it saves. Copy only "
             "what is needed, create the data on the GPU, or do more work on it there."},
};

static const struct fix pin = {
    .cuda =
        {"The driver copies pageable memory through a small buffer. Pin the host's buffers "
         "that are pageable, with cudaMallocHost.",
         IN_HOST_FUNCTION,
         "float *buffer;\n"
         "cudaMallocHost(&buffer, bytes);  // in place of malloc or new; after calloc, memset it\n"
         "cudaFreeHost(buffer);            // in place of free or delete"},
    .python = {"Keep the arrays on the GPU between steps. Pin the host memory of what must move."},
};

static const struct fix migrate_less = {
    .cuda = {"Do more work on the GPU for each transfer: create the data "
             "there, or keep it there between kernels. Bring back only the results, in bulk."},
};

static const struct fix one_copy = {
    .cuda = {"The copies are so small that each costs its latency. Join the pieces, and move them "
             "at once."},
};

static const struct fix pipeline = {
    .cuda = {"All the work is on one stream, so copies and kernels take turns. Put the pieces on "
             "several streams, or keep the data on the GPU."},
};

static const struct fix swap_pointers = {
    .cuda =
        {"Do not copy or clear whole arrays on the GPU in each step. Swap the pointers, and let "
         "a kernel write every element."},
    .python = {"Do not copy whole arrays in each step, as .clone() and .copy() do. Use views, or "
               "swap the names."},
};

static const struct fix copy_in_kernel = {
    .cuda = {"The copies on the GPU are so small that each costs its latency. Replace them by one "
             "2D copy, or by one kernel."},
};

static void add_direction(struct buffer *text, double bytes, double ns, const char *where)
{
    if (!(ns > 0))
        return;
    buffer_printf(text, "%s%s ", text->length ? " and " : "", TIME(ns));
    if (bytes > 0)
        buffer_printf(text, "for %s %s (%s)", BYTES(bytes), where, RATE(rate_of(bytes, ns)));
    else
        buffer_add(text, where);
}

static void describe_transfers(const struct subject *on, struct finding *found, double kernel_ns)
{
    const struct run_facts *run = on->run;
    const struct transfer_facts *moved = &run->copies;
    struct arena *arena = on->arena;
    struct buffer parts = {0};
    if (moved->htod_ns >= moved->total_ns * LEAST_DIRECTION_SHARE)
        add_direction(&parts, moved->htod_bytes, moved->htod_ns, "to the GPU");
    if (moved->dtoh_ns >= moved->total_ns * LEAST_DIRECTION_SHARE)
        add_direction(&parts, moved->dtoh_bytes, moved->dtoh_ns, "back to the host");
    if (moved->device_ns >= moved->total_ns * NOTABLE_SHARE)
        add_direction(&parts, NAN, moved->device_ns, "within the GPU");
    add_sentence(arena, &found->evidence, "%s took %s, against %s in kernels.",
                 run->time->timed && run->time->repeats ? "In the repeating phase, transfers"
                                                        : "Transfers",
                 parts.length ? buffer_text(&parts) : TIME(moved->total_ns), TIME(kernel_ns));
    buffer_free(&parts);
    if (moved->calls >= MANY_CALLS)
        add_sentence(arena, &found->evidence, "The program makes %s copies, of %s each.",
                     COUNT(moved->calls), TIME(moved->total_ns / moved->calls));
    if (run->idle.copy_ns > moved->total_ns * NOTABLE_SHARE)
        add_sentence(arena, &found->evidence, "Their calls leave the GPU idle for %s more.",
                     TIME(run->idle.copy_ns));
    if (moved->exposed_ns * SAME_TIME_RATIO < moved->total_ns)
        add_sentence(arena, &found->evidence, "They overlap in part: for %s no kernel was running.",
                     TIME(moved->exposed_ns));
    if (moved->may_overlap)
        add_sentence(
            arena, &found->evidence,
            "Some copies are asynchronous, and a summary does not show what they overlap.");
    if (moved->prefetch_ns > 0)
        add_sentence(arena, &found->evidence, "%s",
                     run->unified.moved_at_launch
                         ? "This system migrates managed memory at each launch, before the kernel "
                           "starts, so prefetching cannot help."
                         : "The managed data reached the GPU before the kernel, which did not have "
                           "to wait for it.");
    add_figure(arena, found, "transfer_ns", moved->exposed_ns);
    add_figure(arena, found, "htod_bytes", moved->htod_bytes);
    add_figure(arena, found, "dtoh_bytes", moved->dtoh_bytes);
    add_figure(arena, found, "kernel_ns", kernel_ns);
}

/* What the span loses if the copies run at the link's speed, or NAN. */
static double saved_at_link(const struct run_facts *run, double cost_ns, bool pins)
{
    const struct transfer_facts *moved = &run->copies;
    const struct stream_use *use = &run->time->main->streams;
    double rate = run->device.link_bandwidth * REACHABLE_LINK_SHARE;
    double up_ns = time_for(or_zero(moved->htod_bytes), rate);
    double down_ns = time_for(or_zero(moved->dtoh_bytes), rate);
    if (!(up_ns + down_ns > 0))
        return NAN;
    /* Once pinned, copies that the program has put on streams overlap. */
    if (pins && use->count > 1 && run->idle.async_copies > run->idle.blocking_copies)
        return cost_ns + use->kernel_ns - overlapped_ns(use->kernel_ns, up_ns, down_ns, use->count);
    return cost_ns - up_ns - down_ns;
}

/* How often the GPU's memory is filled or read. */
static double passes_of(const struct run_facts *run)
{
    return share_of(fmax(run->copies.htod_bytes, run->copies.dtoh_bytes), run->device_bytes);
}

/* Whether no buffer is copied often enough to repay pinning it. A study pins before its timer. */
static bool copies_once(const struct run_facts *run)
{
    return run->profile->run.origin != ORIGIN_STUDY && !(run->time->timed && run->time->repeats) &&
           (isnan(passes_of(run)) ? run->copies.calls <= MOST_ARRAYS
                                  : passes_of(run) < COPIES_TO_REPAY_PINNING);
}

static bool are_small(const struct run_facts *run)
{
    double bytes = 0;
    FOR_EACH (row, run->profile->activities)
        bytes += row->kind == ACTIVITY_COPY || row->kind == ACTIVITY_MEMSET
                     ? or_zero(facts_judged(run, row)->bytes)
                     : 0;
    const struct transfer_facts *moved = &run->copies;
    /* Within the GPU, even a large copy may take less time than its call. */
    bool are_quick = moved->device_ns > moved->total_ns / 2 && run->idle.copy_ns > moved->total_ns;
    /* A step's few arrays cannot be joined as pieces can. */
    double most =
        moved->calls > run->idle.launches * MOST_ARRAYS || moved->device_ns > moved->total_ns / 2
            ? SMALL_COPY_BYTES
            : ARRAY_COPY_BYTES;
    return moved->calls >= MANY_CALLS && moved->total_ns < moved->calls * SHORT_KERNEL_NS &&
           (bytes < moved->calls * most || are_quick);
}

/* Chooses the fix, and returns the time that it saves, or NAN if that depends on the program. */
static double advise_on_transfers(const struct subject *on, struct finding *found, double cost_ns)
{
    const struct run_facts *run = on->run;
    const struct transfer_facts *moved = &run->copies;
    const struct stream_use *use = &run->time->main->streams;
    double half = moved->total_ns / 2;
    double at_link = time_for(sum_known(moved->htod_bytes, moved->dtoh_bytes),
                              run->device.link_bandwidth * REACHABLE_LINK_SHARE);
    double overlap_ns = cost_ns + use->kernel_ns -
                        overlapped_ns(use->kernel_ns, use->htod_ns, use->dtoh_ns, PIPELINE_STREAMS);
    bool small = are_small(run);
    found->experiment = NULL; /* unless pinning is the fix */
    if (moved->total_ns < SHORT_KERNEL_NS) {
        found->advice = "The problem is so small that only latencies show. Measure a larger one.";
    } else if (moved->migration_ns > half) {
        set_fix(on, found, &migrate_less);
    } else if (moved->device_ns > half) {
        set_fix(on, found, small ? &copy_in_kernel : &swap_pointers);
        return small ? NAN : cost_ns * moved->device_ns / moved->total_ns;
    } else if (small) {
        set_fix(on, found, &one_copy);
        return saved_at_link(run, cost_ns, false);
    } else if (copies_once(run)) {
        set_fix(on, found, moved->pinned_ns > half ? &keep_resident : &copy_once);
        /* A program may not care about its set-up, unless that is most of what it times. */
        found->is_setup = !(run->time->times_copies && run->work_ns < cost_ns * MAJOR_SHARE);
        found->confidence =
            run->time->timed && found->is_setup ? CONFIDENCE_MEDIUM : found->confidence;
    } else if (!(moved->pinned_ns > half || cost_ns < at_link * SAME_TIME_RATIO)) {
        set_fix(on, found, &pin);
        found->experiment = fix_names[FIX_PIN];
        if (!run->is_python)
            found->sequel = "Better still, keep the data on the GPU between kernels.";
        if (run->profile->run.origin != ORIGIN_STUDY && passes_of(run) < COPIES_TO_REPAY_PINNING)
            found->advice = arena_printf(
                on->arena,
                "Pinning a buffer takes as long as about %s copies of it. If each step has its "
                "own, the loop gains but the whole program loses: fill one buffer again instead. "
                "%s",
                COUNT(COPIES_TO_REPAY_PINNING), found->advice);
        return saved_at_link(run, cost_ns, true);
    } else if (use->count == 1 && run->time->repeats && use->kernel_ns > cost_ns * MAJOR_SHARE &&
               run->idle.async_copies > run->idle.blocking_copies) {
        set_fix(on, found, &pipeline);
        return overlap_ns;
    } else {
        set_fix(on, found, &keep_resident);
        /* Data that makes a round trip in each step can often stay. */
        if (run->time->repeats && use->count == 1 &&
            fmin(or_zero(moved->htod_ns), or_zero(moved->dtoh_ns)) >=
                moved->total_ns * LEAST_DIRECTION_SHARE) {
            found->least_ratio = run->span_ns / time_left(run->span_ns, overlap_ns);
            return cost_ns + run->idle.wait_ns;
        }
    }
    return NAN;
}

/* As much goes back in each step as came, as when the CPU only holds the data between kernels. */
static bool makes_round_trips(const struct run_facts *run)
{
    const struct transfer_facts *moved = &run->copies;
    return run->time->repeats && moved->htod_bytes <= moved->dtoh_bytes * SAME_DATA_RATIO &&
           moved->dtoh_bytes <= moved->htod_bytes * SAME_DATA_RATIO;
}

static void estimate_gain(const struct subject *on, struct finding *found, double cost_ns)
{
    const struct run_facts *run = on->run;
    double saved_ns = advise_on_transfers(on, found, cost_ns), span_ns = run->span_ns;
    /* The waits and launches around the copies may go with them. */
    double most_ns = cost_ns + run->idle.wait_ns + run->idle.launch_ns;
    found->kernel_gain = gain_of(run->kernel_ns, run->kernel_ns);
    if (saved_ns > 0) {
        set_total_gain(on, found, GAIN_ESTIMATE, saved_ns);
        if (found->experiment)
            add_sentence(on->arena, &found->gain_remark, "Pinned copies run at %s.",
                         link_rate_words(run, on->arena));
        found->total_gain.high =
            fmax(found->total_gain.ratio, span_ns / time_left(span_ns, cost_ns));
        if (found->fix == &pin && makes_round_trips(run))
            found->most_ratio = found->total_gain.high = span_ns / time_left(span_ns, most_ns);
        if (saved_ns < cost_ns)
            add_sentence(on->arena, &found->gain_remark, "No copies at all would gain %s.",
                         bound_words(on, most_ns));
    } else {
        set_total_gain(on, found, GAIN_BOUND, most_ns);
    }
    if (run->work_ns > 0 && cost_ns + run->work_ns < span_ns * NOTABLE_SHARE)
        add_sentence(on->arena, &found->gain_remark,
                     "The copies and kernels together are only %s of the time. They could be up to "
                     "%s faster.",
                     SHARE((cost_ns + run->work_ns) / span_ns),
                     ROUGH((cost_ns + run->work_ns) / run->work_ns));
    else if (run->work_ns > 0 && run->work_ns < span_ns / 2)
        add_sentence(on->arena, &found->gain_remark, "Tuning the kernels could gain %s end to end.",
                     bound_words(on, run->work_ns / fmax(1, (double)run->time->gpus.count)));
}

static double time_in_copy_call(const struct activity *row, const void *context)
{
    return row_calls(row, CALL_COPIES) ? facts_judged(context, row)->ns : 0;
}

static double time_in_pageable_copy(const struct activity *row, const void *context)
{
    return row->kind == ACTIVITY_COPY && row->memory == MEMORY_PAGEABLE &&
                   recurs(context, real_of(row->calls)) &&
                   row->bytes / row->calls >= SMALLEST_PIN_BYTES
               ? facts_judged(context, row)->ns
               : 0;
}

/* Adds the lines that allocate what is copied, and what replaces them. */
static void show_buffers(const struct subject *on, struct finding *found)
{
    struct sites buffers = {0};
    struct sites all =
        all_sites_on_host(on->run->profile, on->arena, time_in_pageable_copy, on->run);
    const char *listed = sites_listed(all, on->arena);
    const char *names = host_buffers_of(all, on->arena);
    if (listed && names)
        add_sentence(on->arena, &found->advice, "That is %s, as copied at %s.", names, listed);
    else if (listed && all.count > 1)
        add_sentence(on->arena, &found->advice, "Their copies are at %s.", listed);
    bool are_all = true;
    FOR_EACH (copy, found->sites) {
        struct sites lines = buffer_definitions(copy->site, on->arena);
        are_all &= lines.count > 0;
        buffers = sites_inserted(buffers, buffers.count, lines, on->arena);
    }
    const char *own = are_all ? pinned_allocations(buffers, on->arena) : NULL;
    found->code = own && found->code ? own : found->code;
    found->sites = sites_inserted(found->sites, found->sites.count > 0, buffers, on->arena);
}

static bool test_run(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct transfer_facts *moved = &run->copies;
    double kernels = run->work_ns / fmax(1, (double)run->time->gpus.count) / or_else(run->depth, 1);
    /* What streams were meant to hide is a problem of synchronization. */
    double cost_ns = moved->exposed_ns + run->idle.copy_ns - run->idle.serial_ns;
    bool in_loop = run->time->timed && run->time->repeats;
    if (run->unseen == UNSEEN_HOST ||
        !(cost_ns > kernels || (in_loop && cost_ns >= run->span_ns * LOOP_COPY_SHARE)))
        return false;
    bool clear = cost_ns > kernels * (moved->may_overlap ? 2 : SAME_TIME_RATIO);
    /* A program that times its kernels by events may not care about copies outside any loop. */
    if (run->time->timed && !in_loop && !run->time->times_copies &&
        (run->api.times_events || run->idle.host_ns > cost_ns))
        clear = false;
    found->confidence = clear ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    found->kernel = run->kernels.count ? main_kernel(run)->name : NULL;
    found->stake_ns = integer_of(cost_ns);
    found->clause = arena_printf(on->arena, "moving the data takes %s of the time end to end",
                                 SHARE(fmin(1, cost_ns / run->span_ns)));
    if (!in_loop && kernels > 0 && cost_ns > kernels && cost_ns < run->span_ns / 2)
        add_sentence(on->arena, &found->headline,
                     "Moving the data takes %s as long as computing on it.",
                     RATIO(cost_ns / kernels));
    else
        add_sentence(on->arena, &found->headline,
                     "Moving the data takes %s of the time, and no launch shape changes that.",
                     SHARE(fmin(1, cost_ns / run->span_ns)));
    describe_transfers(on, found, kernels);
    estimate_gain(on, found, cost_ns);
    if (is_outside_timers(run, run->idle.blocking_copies + run->idle.async_copies))
        set_outside_timers(on, found);
    found->sites = sites_on_host(run->profile, on->arena, time_in_copy_call, run);
    if (found->fix == &pin)
        show_buffers(on, found);
    return true;
}

/* In a study's chunked mode, the kernel's time is that of the whole pipeline. */
static bool test_kernel(const struct subject *on, struct finding *found)
{
    const struct point *point = on->kernel->others.own;
    double ns = on->kernel->total_ns;
    if (!point || !mode_has(point->mode, MODE_CHUNKED) || on->run->copies.total_ns > 0)
        return false;
    double rate = rate_of(real_of(point->kernel_bytes), ns);
    if (!(ns >= real_of(point->total_ns) * (1 - MAJOR_SHARE)) ||
        !(rate >= link_rate(&on->kernel->device) * NOTABLE_SHARE))
        return false;
    found->confidence = CONFIDENCE_MEDIUM;
    found->stake_ns = point->kernel_ns;
    found->clause = "the overlapped copies limit the speed";
    add_sentence(on->arena, &found->headline, "%s is no slower than the copies that it overlaps.",
                 on->kernel->short_name);
    add_sentence(on->arena, &found->evidence, "The data flows through at %s.", RATE(rate));
    set_fix(on, found, &keep_resident);
    found->experiment = NULL;
    return true;
}

const struct cause cause_copy_dominated = {
    .name = "copy-dominated",
    .clause = "it waits for its data to be copied",
    .scope = SCOPE_RUN,
    .test_run = test_run,
    .test_kernel = test_kernel,
    .experiment = "pin,resident",
    .otherwise = &keep_resident,
    .fixed_by = VARY_MODE | VARY_LAUNCH,
    .fix_mode = "pinned",
    FIXES(&keep_resident, &copy_once, &pin, &migrate_less, &one_copy, &pipeline, &swap_pointers,
          &copy_in_kernel),
};
