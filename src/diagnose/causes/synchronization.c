/* Waits, small blocking copies or the default stream keep work from being queued or from
 * overlapping. */
#include "diagnose/causes/shared/idle.h"

#define WAITS (PART(PART_WAITING) | PART(PART_COPYING))

static const char python_advice[] =
    "Keep results on the GPU, and read them once in many steps. Each .item(), .cpu(), .get(), "
    "print() or `if` on a GPU array waits for the GPU.";

static const struct fix wait_less = {
    .cuda = {"Wait only where the host needs a result. Work in one stream already runs in order."},
    .python = {python_advice},
};

static const struct fix read_less = {
    .cuda = {"Keep flags and scalars on the GPU, and read them once in many steps, if steps after "
             "the last do no harm. Clear a flag only once you have read it. Pass small inputs as "
             "kernel arguments."},
    .python = {python_advice},
};

static const struct fix download_later = {
    .cuda = {"Collect the results of many steps on the GPU, and download them at once. If the CPU "
             "needs each, use cudaMemcpyAsync to pinned memory, and queue the next step first."},
    .python = {python_advice},
};

static const struct fix queue_ahead = {
    .cuda = {"Launch the next kernels without waiting for the last: work in one stream runs in "
             "order. Test for the end only once in many steps, if steps after it do no harm."},
};

static const struct fix leave_default_stream = {
    .cuda = {"Put every launch, copy and memset of a piece on that piece's stream. Work on the "
             "default stream "
             "waits for the other streams, and they wait for it."},
    .python =
        {"Queue each piece's copies and kernels on its own stream, and let no stream wait for "
         "work that it does not need."},
};

static const struct fix wait_last = {
    .cuda = {"Queue the work of all streams first, and wait once at the end."},
    .python = {"Queue the work of all streams first, and wait or read results once at the end."},
};

static void describe_waits(const struct subject *on, struct finding *found, double waits)
{
    const struct run_facts *run = on->run;
    const struct idle_facts *idle = &run->idle;
    struct main_call call = main_call_of(run, WAITS, on->arena);
    add_sentence(on->arena, &found->evidence, "The host waits for it %s times in %s launches%s%s.",
                 COUNT(waits), COUNT(idle->launches + idle->graph_launches),
                 call.name ? ", mostly in " : "", call.name ? call.name : "");
    if (idle->wait_ns > 0)
        add_sentence(on->arena, &found->evidence,
                     "After a wait nothing is queued, which %s about %s each time.",
                     run->time->timed ? "costs" : "usually costs",
                     TIME(share_of(idle->wait_ns, waits)));
}

static void state_lost_overlap(const struct subject *on, struct finding *found, double waits)
{
    const struct run_facts *run = on->run;
    const struct stream_use *use = &run->time->main->streams;
    bool by_default = use->default_turns >= LEAST_STEPS && use->default_turns > waits;
    add_sentence(on->arena, &found->headline,
                 "The program uses %d streams, but %s keeps their work from overlapping.",
                 use->count, by_default ? "the default stream" : "waiting between them");
    add_sentence(on->arena, &found->evidence,
                 "Kernels run for %s, uploads for %s and downloads for %s. With overlap the GPU "
                 "would finish about %s sooner.",
                 TIME(use->kernel_ns), TIME(use->htod_ns), TIME(use->dtoh_ns),
                 TIME(run->idle.serial_ns));
    if (by_default)
        add_sentence(on->arena, &found->evidence,
                     "Work on the default stream comes between the others %s times.",
                     COUNT(use->default_turns));
    else
        describe_waits(on, found, waits);
    /* Its small grid is on purpose. */
    if (run->idle.serial_kernels && run->kernels.count)
        found->kernel = main_kernel(run)->name;
    /* Two streams may simply depend on each other. */
    if (use->count == 2 && found->confidence == CONFIDENCE_HIGH)
        found->confidence = CONFIDENCE_MEDIUM;
    add_figure(on->arena, found, "streams", use->count);
    found->experiment = by_default ? NULL : found->experiment;
    set_fix(on, found, by_default ? &leave_default_stream : &wait_last);
    found->sites = sites_of_parts(on, by_default ? PART(PART_LAUNCHING) : WAITS);
}

static void state_waits(const struct subject *on, struct finding *found, double waits)
{
    const struct run_facts *run = on->run;
    const struct idle_facts *idle = &run->idle;
    bool reads =
        run->copies.calls >= waits / 2 && !(run->copies.device_ns > run->copies.total_ns / 2);
    add_sentence(on->arena, &found->headline,
                 "The host %s again and again, so the GPU runs out of queued work.",
                 reads ? "waits for small copies" : "waits for the GPU");
    describe_waits(on, found, waits);
    found->experiment = idle->waits > idle->blocking_copies ? found->experiment : NULL;
    bool of_arrays = run->copies.dtoh_bytes >= run->copies.calls * ARRAY_COPY_BYTES;
    set_fix(on, found, !reads ? &wait_less : of_arrays ? &download_later : &read_less);
    found->sites = sites_of_parts(on, WAITS);
    if (idle->timer_reads >= waits / 2 && !reads) {
        add_sentence(
            on->arena, &found->evidence,
            "The program also reads a CUDA event timer each time, so the waits may be on purpose.");
        found->confidence = idle->wait_ns < run->span_ns / 2 ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM;
    }
    if (is_notable(run, idle->launch_ns))
        add_sentence(on->arena, &found->gain_remark,
                     "Launching is then the limit. Without waits, a graph can remove that too.");
}

static bool find_polling(const struct subject *on, struct finding *found)
{
    const struct idle_facts *idle = &on->run->idle;
    double ns = idle->wait_ns + idle->launch_ns;
    if (!is_notable(on->run, ns))
        return false;
    add_sentence(on->arena, &found->evidence,
                 "After each of %s kernels nothing is queued for about %s.", COUNT(idle->launches),
                 TIME(ns / idle->launches));
    weigh_idle(on, found, ns, idle->launches);
    bool is_seen = idle->waits >= LEAST_STEPS ||
                   main_call_of(on->run, PART(PART_WAITING), on->arena).calls >= idle->launches;
    found->headline =
        is_seen
            ? "The host polls until each kernel ends, so the GPU runs out of queued work."
            : "The host polls or computes between launches, so the GPU runs out of queued work.";
    if (!is_seen && found->confidence == CONFIDENCE_HIGH)
        found->confidence = CONFIDENCE_MEDIUM;
    found->experiment = NULL;
    found->sites = sites_of_parts(on, is_seen ? WAITS : PART(PART_LAUNCHING));
    set_fix(on, found, &queue_ahead);
    return true;
}

static bool test_run(const struct subject *on, struct finding *found)
{
    const struct run_facts *run = on->run;
    const struct idle_facts *idle = &run->idle;
    double waits = idle->waits, saved_ns = idle->wait_ns + idle->serial_ns;
    bool serial = idle->serial_ns > idle->wait_ns;
    if (!serial && polls_between_launches(run))
        return find_polling(on, found);
    if (!is_notable(run, saved_ns) || !(run->work_ns > 0) ||
        (!serial && waits < (run->time->timed ? LEAST_STEPS : MANY_CALLS)))
        return false;
    weigh_idle(on, found, saved_ns, serial ? idle->launches : waits);
    (serial ? state_lost_overlap : state_waits)(on, found, waits);
    add_figure(on->arena, found, "waits", waits);
    return true;
}

const struct cause cause_synchronization = {
    .name = "synchronization",
    .clause = "waits keep its work from being queued",
    .scope = SCOPE_RUN,
    .test_run = test_run,
    EXPLAINS(&cause_too_few_threads),
    .experiment = "no-wait",
    .otherwise = &read_less,
    FIXES(&wait_less, &queue_ahead, &read_less, &download_later, &leave_default_stream, &wait_last),
};
