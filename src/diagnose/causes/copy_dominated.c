/* Transfers that no kernel hides take longer than the kernels. */
#include "diagnose/causes/shared/paging.h"

static const char keep_resident_code[] =
    "cudaMemcpy(d_x, x, bytes, cudaMemcpyHostToDevice);  // once\n"
    "for (int step = 0; step < steps; step++)\n"
    "    kernel<<<blocks, threads>>>(n, d_x, d_y);\n"
    "cudaMemcpy(y, d_y, bytes, cudaMemcpyDeviceToHost);  // once";

static const char pinned_code[] = "cudaMallocHost(&x, bytes);  // in place of malloc or new\n"
                                  "cudaMemcpyAsync(d_x, x, bytes, cudaMemcpyHostToDevice, stream);";

static const struct fix keep_resident = {
    .cuda = {"The copies are about as fast as they can be, so make "
             "fewer: keep the data on the GPU between kernels, or overlap the rest on streams.",
             IN_HOST_FUNCTION, keep_resident_code},
};

static const struct fix explicit_copies = {
    .cuda = {"Do more work on the GPU for each transfer. Device memory "
             "and explicit copies move only what is needed.",
             IN_HOST_FUNCTION, keep_resident_code},
};

static const struct fix larger_problem = {
    .cuda = {"The problem is so small that only latencies show. Measure a larger one, or do "
             "more work for each transfer.",
             IN_HOST_FUNCTION, keep_resident_code},
};

static const struct fix pin = {
    .cuda = {"Keep the data on the GPU between kernels. What must move is in pageable memory, "
             "which the driver stages piece by piece: pin it.",
             IN_HOST_FUNCTION, pinned_code},
};

static const struct fix pin_if_pageable = {
    .cuda = {"Keep the data on the GPU between kernels, and pin what must move, if it is not "
             "pinned yet.",
             IN_HOST_FUNCTION, pinned_code},
};

static const struct fix prefetch_back = {
    .cuda = {"Do more work on the GPU for each transfer: create the data "
             "there, or keep it there between kernels. Bring back only the results, in bulk.",
             IN_HOST_FUNCTION,
             CPU_LOCATION "cudaMemPrefetchAsync(y, bytes, cpu, 0);  // only the results\n"
                          "cudaDeviceSynchronize();"},
};

static const struct fix one_copy = {
    .cuda = {"The copies are so small that each costs its latency. Merge them.", IN_HOST_FUNCTION,
             "cudaMallocHost(&x, bytes);  // pack the pieces into this buffer\n"
             "cudaMemcpy(d_x, x, bytes, cudaMemcpyHostToDevice);"},
};

static const char *direction_phrase(struct arena *arena, double bytes, double ns, const char *where)
{
    if (!(bytes > 0))
        return arena_printf(arena, "%s %s", TIME(ns), where);
    return arena_printf(arena, "%s for %s %s (%s)", TIME(ns), BYTES(bytes), where,
                        RATE(rate_of(bytes, ns)));
}

static void describe_transfers(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct transfer_facts *moved = &run->transfers;
    struct arena *arena = on->arena;
    const char *up = direction_phrase(arena, moved->htod_bytes, moved->htod_ns, "to the GPU");
    const char *down =
        direction_phrase(arena, moved->dtoh_bytes, moved->dtoh_ns, "back to the host");
    const char *parts = arena_printf(arena, "%s between GPUs", TIME(moved->total_ns));
    if (moved->htod_ns > 0 && moved->dtoh_ns > 0)
        parts = arena_printf(arena, "%s and %s", up, down);
    else if (moved->htod_ns > 0 || moved->dtoh_ns > 0)
        parts = moved->htod_ns > 0 ? up : down;
    add_sentence(arena, &found->evidence, "Transfers took %s, against %s in kernels.", parts,
                 TIME(run->kernel_ns));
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
    add_figure(arena, found, "kernel_ns", run->kernel_ns);
}

/* Chooses the fix, and returns the least that the transfers can take with it, or NAN. */
static double advise_on_transfers(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct transfer_facts *moved = &run->transfers;
    double half = moved->total_ns / 2;
    double at_link = time_for(sum_known(moved->htod_bytes, moved->dtoh_bytes),
                              run->device.link_bandwidth * REACHABLE_LINK_SHARE);
    found->experiment = NULL; /* unless pinning is the fix */
    if (moved->total_ns < SHORT_KERNEL_NS) {
        set_fix(on, found, &larger_problem);
    } else if (moved->migration_ns > half && run->unified.moved_at_launch) {
        set_fix(on, found, &explicit_copies);
    } else if (moved->migration_ns > half) {
        set_fix(on, found, &prefetch_back);
    } else if (moved->calls >= MANY_CALLS && moved->total_ns / moved->calls < SHORT_KERNEL_NS) {
        set_fix(on, found, &one_copy);
        return at_link;
    } else if (moved->pinned_ns > half || moved->total_ns < at_link * SAME_TIME_RATIO) {
        set_fix(on, found, &keep_resident);
    } else {
        set_fix(on, found, moved->pageable_ns > half ? &pin : &pin_if_pageable);
        found->experiment = found->cause->experiment;
        return at_link;
    }
    return NAN;
}

static bool test_run(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct transfer_facts *moved = &run->transfers;
    double exposed = moved->exposed_ns, kernels = run->kernel_ns / or_else(run->depth, 1);
    if (!(exposed > kernels))
        return false;
    double busy = run->busy_ns;
    bool clear = !moved->may_overlap || exposed > kernels * 2;
    found->confidence =
        clear && exposed > kernels * SAME_TIME_RATIO ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    found->kernel = run->kernels.count ? run->kernels.items[0].name : NULL;
    found->stake_ns = integer_of(exposed);
    add_sentence(on->arena, &found->headline,
                 "Moving the data takes %s, and no launch shape changes that.",
                 kernels > 0 ? arena_printf(on->arena, "%s as long as computing on it",
                                            RATIO(exposed / kernels))
                             : "all of the time");
    describe_transfers(on, found);
    double best = advise_on_transfers(on, found);
    found->kernel_gain = gain_of(run->kernel_ns, run->kernel_ns);
    if (best > 0 && best < exposed) {
        set_total_gain(on, found, GAIN_ESTIMATE, exposed - best);
        add_sentence(on->arena, &found->gain_remark, "At the link's speed the same bytes take %s.",
                     TIME(best));
    } else {
        set_total_gain(on, found, GAIN_BOUND, exposed);
        add_sentence(on->arena, &found->gain_remark, "Halving the transfers gains %s.",
                     RATIO(busy / (busy - exposed / 2)));
    }
    add_sentence(on->arena, &found->gain_remark,
                 "Tuning the kernels could gain at most %s end to end.", RATIO(busy / exposed));
    return true;
}

static bool is_fixed(const struct run_facts *before, const struct run_facts *after)
{
    return or_zero(after->transfers.exposed_ns) * SAME_TIME_RATIO < before->transfers.exposed_ns &&
           after->busy_ns * SAME_TIME_RATIO < before->busy_ns;
}

const struct cause cause_copy_dominated = {
    .name = "copy-dominated",
    .clause = "the transfers take longer than it does",
    .scope = SCOPE_RUN,
    .test_run = test_run,
    .experiment = "pin",
    .fixed_by = VARY_MODE | VARY_LAUNCH,
    .fix_mode = "pinned",
    .is_fixed = is_fixed,
    .check = CHECK_TRACE,
    .expect = "It shows the bytes and speed of the transfers, pageable or pinned.",
    FIXES(&keep_resident, &explicit_copies, &larger_problem, &pin, &pin_if_pageable, &prefetch_back,
          &one_copy),
};
