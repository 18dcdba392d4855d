/* Plays a CUDA program into a made-up trace: the host has a clock, and each stream a queue. */
#ifndef UMPROF_TESTS_DIAGNOSE_MADE_PROGRAM_H
#define UMPROF_TESTS_DIAGNOSE_MADE_PROGRAM_H

#include "tests/diagnose/made_run.h"
#include "timeline/account.h"

#define CALL_NS (4 * US)
#define LATENCY_NS (3 * US) /* from the end of the GPU's work to the end of a wait */
#define DEFAULT_STREAM 7
#define STREAMS 32

static struct program {
    int64_t now, thread, device, stream, site_id;
    int64_t correlation, free_at[2][STREAMS];
    bool hides_calls;
} program;

static inline void start_program_from(enum origin origin)
{
    begin_on(origin, made_gpu("Made-up GPU"));
    program =
        (struct program){.now = MS, .thread = 100, .stream = DEFAULT_STREAM, .site_id = UNKNOWN};
}

static inline void start_program(void)
{
    start_program_from(ORIGIN_TRACE);
}

static inline void record(struct activity row, int64_t start, int64_t ns, int64_t lane,
                          int64_t bytes)
{
    struct event event = event_blank();
    event.start_ns = start;
    event.end_ns = start + ns;
    event.lane = lane;
    event.bytes = bytes;
    event.correlation = program.correlation;
    if (row.kind == ACTIVITY_KERNEL)
        bench.kernel = row;
    if (row.kind != ACTIVITY_API || !program.hides_calls)
        ingest_event(bench.ingest, ingest_define(bench.ingest, &row), &event);
}

static inline void compute(int64_t ns)
{
    program.now += ns;
}

static inline void call(const char *name, int64_t ns)
{
    struct activity row = called(ACTIVITY_API, name);
    row.site_id = program.site_id;
    program.correlation++;
    record(row, program.now, ns, program.thread, UNKNOWN);
    program.now += ns;
}

static inline int64_t latest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t all_done(void)
{
    int64_t done = program.now;
    for (int i = 0; i < STREAMS; i++)
        done = latest(done, program.free_at[program.device][i]);
    return done;
}

/* Queues the work of the last call. The default stream and the others wait for each other. */
static inline void queue(struct activity row, int64_t ns, int64_t bytes)
{
    int64_t *free_at = program.free_at[program.device];
    int64_t start =
        program.stream == DEFAULT_STREAM
            ? all_done()
            : latest(program.now, latest(free_at[program.stream], free_at[DEFAULT_STREAM]));
    row.device = program.device;
    row.site_id = program.site_id;
    record(row, start, ns, program.stream, bytes);
    free_at[program.stream] = start + ns;
}

static inline void launch_blocks(const char *name, int64_t blocks, int64_t ns)
{
    call("cudaLaunchKernel", CALL_NS);
    queue(shaped(name, blocks, 256), ns, UNKNOWN);
}

static inline void launch(const char *name, int64_t ns)
{
    launch_blocks(name, 8000, ns);
}

/* A call that waits for the GPU, and then takes `ns` more. */
static inline void wait_in(const char *name, int64_t ns)
{
    call(name, all_done() - program.now + ns);
}

static inline void synchronize(void)
{
    wait_in("cudaDeviceSynchronize", LATENCY_NS);
}

static inline void copy_async(enum direction direction, enum memory_kind memory, int64_t bytes,
                              int64_t ns)
{
    struct activity row = moving(ACTIVITY_COPY, direction, 0);
    row.memory = memory;
    call("cudaMemcpyAsync", CALL_NS);
    queue(row, ns, bytes);
}

static inline void copy(enum direction direction, enum memory_kind memory, int64_t bytes,
                        int64_t ns)
{
    struct activity row = moving(ACTIVITY_COPY, direction, 0);
    row.memory = memory;
    int64_t start = all_done() + CALL_NS;
    call("cudaMemcpy", start + ns + LATENCY_NS - program.now);
    row.device = program.device;
    row.site_id = program.site_id;
    record(row, start, ns, program.stream, bytes);
}

/* A range from `start` until now. */
static inline void close_range(const char *name, int64_t start)
{
    record(called(ACTIVITY_RANGE, name), start, program.now - start, program.thread, UNKNOWN);
}

/* Of the run that was diagnosed last. */
static inline const struct time_account *last_account(void)
{
    return time_account_of(bench.loaded[bench.count - 1], &bench.arena);
}

#define assert_near(value, expected, tolerance) \
    assert_float_equal((float)((double)(value) / (double)(expected)), 1, tolerance)

#endif
