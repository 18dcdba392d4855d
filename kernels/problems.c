/* What the workloads compute: for each, its arrays and traffic, a CPU loop and the right result.
 * Integers are added as unsigned, which wraps as the GPU does. */
#include <stdatomic.h>

#include "kernels/catalog/shapes.h"
#include "kernels/problem.h"

#define SUM_LANES 32 /* independent running sums, enough to keep the CPU's vector adders busy */

enum role {
    SCRATCH = 0,
    READ = 1,
    WRITTEN = 2
};

static void declare(struct job *job, const char *name, int64_t elements, int role)
{
    job->arrays[job->array_count++] = (struct job_array){
        .name = name,
        .bytes = (size_t)elements * JOB_ELEMENT_BYTES,
        .read = role & READ,
        .written = role & WRITTEN,
        .scratch = role == SCRATCH,
    };
}

static void count_work(struct job *job, int64_t elements_moved, int64_t operations)
{
    job->kernel_bytes = elements_moved * JOB_ELEMENT_BYTES;
    job->operations = operations;
}

/* For any problem with a chunk_unit: runs the CPU loop on a batch of the inputs. */
static void expect_elementwise(const struct job *job, uint64_t seed, struct job_span batch,
                               uint32_t *bits)
{
    uint32_t inputs[JOB_MAX_ARRAYS][BATCH];
    void *arrays[JOB_MAX_ARRAYS];
    for (size_t i = 0; i < job->array_count; i++) {
        arrays[i] = job->arrays[i].written ? bits : inputs[i];
        if (job->arrays[i].read)
            values_write(job_values(job, seed, i), batch, arrays[i]);
    }
    job_run_cpu(job, arrays, (struct job_span){0, batch.count});
}

/* y = x + y */

static void describe_add(struct job *job)
{
    declare(job, "x", job->n, READ);
    declare(job, "y", job->n, READ | WRITTEN);
    count_work(job, 3 * job->n, job->n);
    job->chunk_unit = 1;
}

/* `c` may be `b`. */
VECTORISED static void add_arrays(bool is_float, const void *a, const void *b, void *c,
                                  struct job_span span)
{
    int64_t end = span.first + span.count;
    if (is_float) {
        for (int64_t i = span.first; i < end; i++)
            ((float *)c)[i] = ((const float *)a)[i] + ((const float *)b)[i];
    } else {
        for (int64_t i = span.first; i < end; i++)
            ((uint32_t *)c)[i] = ((const uint32_t *)a)[i] + ((const uint32_t *)b)[i];
    }
}

static void run_add(const struct job *job, void *const arrays[], struct job_span span)
{
    add_arrays(job->is_float, arrays[0], arrays[1], arrays[1], span);
}

const struct problem add_problem = {describe_add, run_add, expect_elementwise};

/* c = a + b, on matrices stored by rows */

static void declare_abc(struct job *job)
{
    declare(job, "a", job->n, READ);
    declare(job, "b", job->n, READ);
    declare(job, "c", job->n, WRITTEN);
}

static void describe_matrix(struct job *job)
{
    declare_abc(job);
    count_work(job, 3 * job->n, job->n);
    job->chunk_unit = job->width;
}

static void run_matrix(const struct job *job, void *const arrays[], struct job_span span)
{
    add_arrays(job->is_float, arrays[0], arrays[1], arrays[2], span);
}

const struct problem matrix_problem = {describe_matrix, run_matrix, expect_elementwise};

/* c = a*a + b*b */

static void describe_squares(struct job *job)
{
    declare_abc(job);
    count_work(job, 3 * job->n, 3 * job->n);
    job->chunk_unit = 1;
}

VECTORISED static void run_squares(const struct job *job, void *const arrays[],
                                   struct job_span span)
{
    (void)job;
    const uint32_t *a = arrays[0], *b = arrays[1];
    uint32_t *c = arrays[2];
    for (int64_t i = span.first; i < span.first + span.count; i++)
        c[i] = a[i] * a[i] + b[i] * b[i];
}

const struct problem squares_problem = {describe_squares, run_squares, expect_elementwise};

/* sum = x[0] + x[1] + ... */

static void declare_sum(struct job *job, int64_t scratch_elements)
{
    declare(job, "x", job->n, READ);
    declare(job, "sum", 1, WRITTEN);
    declare(job, "partial", scratch_elements, SCRATCH);
    count_work(job, job->n + 1, job->n - 1);
}

static void describe_sum(struct job *job)
{
    declare_sum(job, SUM_HEADER + job->grid_x);
}

static void describe_nested_sum(struct job *job)
{
    declare_sum(job, ceil_div(job->n, NESTED_FOLD));
}

VECTORISED static float sum_floats(const float *x, int64_t n)
{
    float lanes[SUM_LANES] = {0}, sum = 0;
    int64_t i = 0;
    for (; i + SUM_LANES <= n; i += SUM_LANES)
        for (int lane = 0; lane < SUM_LANES; lane++)
            lanes[lane] += x[i + lane];
    for (; i < n; i++)
        sum += x[i];
    for (int lane = 0; lane < SUM_LANES; lane++)
        sum += lanes[lane];
    return sum;
}

VECTORISED static uint32_t sum_ints(const uint32_t *x, int64_t n)
{
    uint32_t sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += x[i];
    return sum;
}

static void run_sum(const struct job *job, void *const arrays[], struct job_span span)
{
    if (job->is_float)
        *(float *)arrays[1] = sum_floats(arrays[0], span.count);
    else
        *(uint32_t *)arrays[1] = sum_ints(arrays[0], span.count);
}

struct summing {
    struct values terms;
    _Atomic uint32_t sum;
};

static void sum_batch(void *context, struct job_span batch)
{
    struct summing *summing = context;
    uint32_t terms[BATCH];
    values_write(summing->terms, batch, terms);
    atomic_fetch_add(&summing->sum, sum_ints(terms, batch.count));
}

/* The terms of both types are the same whole numbers. */
static void expect_sum(const struct job *job, uint64_t seed, struct job_span batch, uint32_t *bits)
{
    (void)batch;
    struct summing summing = {{VALUES_INT_TERM, job_values(job, seed, 0).key}, 0};
    for_each_batch(job->n, sum_batch, &summing);
    *bits = summing.sum;
    if (job->is_float) {
        float real = (float)(int32_t)*bits;
        memcpy(bits, &real, sizeof real);
    }
}

const struct problem sum_problem = {describe_sum, run_sum, expect_sum, .sums = true};
const struct problem nested_sum_problem = {describe_nested_sum, run_sum, expect_sum, .sums = true};

/* out[i] = in[shift + i*stride] */

static void describe_access(struct job *job)
{
    declare(job, "in", job->shift + (job->n - 1) * job->stride + 1, READ);
    declare(job, "out", job->n, WRITTEN);
    count_work(job, 2 * job->n, 0);
}

VECTORISED static void run_access(const struct job *job, void *const arrays[], struct job_span span)
{
    const uint32_t *in = (const uint32_t *)arrays[0] + job->shift;
    uint32_t *out = arrays[1];
    int64_t stride = job->stride;
    for (int64_t i = 0; i < span.count; i++)
        out[i] = in[i * stride];
}

static void expect_access(const struct job *job, uint64_t seed, struct job_span batch,
                          uint32_t *bits)
{
    struct values in = job_values(job, seed, 0);
    for (int64_t i = 0; i < batch.count; i++)
        bits[i] = value_at(in, job->shift + (batch.first + i) * job->stride);
}

const struct problem access_problem = {describe_access, run_access, expect_access};

/* out[i] = the sum of the WINDOW words of a table that start at i*stride, modulo WINDOW_STARTS */

static void describe_window(struct job *job)
{
    declare(job, "table", WINDOW_TABLE, READ);
    declare(job, "out", job->n, WRITTEN);
    count_work(job, WINDOW_TABLE + job->n, (WINDOW - 1) * job->n);
}

/* `out` starts at the span's first element. */
VECTORISED static void sum_windows(const uint32_t *table, uint32_t stride, struct job_span span,
                                   uint32_t *out)
{
    for (int64_t i = 0; i < span.count; i++) {
        const uint32_t *window = table + (uint32_t)(span.first + i) * stride % WINDOW_STARTS;
        uint32_t sum = 0;
        for (int word = 0; word < WINDOW; word++)
            sum += window[word];
        out[i] = sum;
    }
}

static void run_window(const struct job *job, void *const arrays[], struct job_span span)
{
    sum_windows(arrays[0], (uint32_t)job->stride, span, arrays[1]);
}

static void expect_window(const struct job *job, uint64_t seed, struct job_span batch,
                          uint32_t *bits)
{
    _Static_assert(WINDOW_TABLE <= BATCH, "the table is made as one batch");
    uint32_t table[WINDOW_TABLE];
    values_write(job_values(job, seed, 0), (struct job_span){0, WINDOW_TABLE}, table);
    sum_windows(table, (uint32_t)job->stride, batch, bits);
}

const struct problem window_problem = {describe_window, run_window, expect_window};

/* out[column][row] = in[row][column] */

static void describe_transpose(struct job *job)
{
    declare(job, "in", job->n, READ);
    declare(job, "out", job->n, WRITTEN);
    count_work(job, 2 * job->n, 0);
}

/* In bands of rows, so that the lines of `in` stay in the cache until they are used up. */
static void run_transpose(const struct job *job, void *const arrays[], struct job_span span)
{
    (void)span;
    const int64_t band = 16, height = job->height, width = job->width;
    const uint32_t *in = arrays[0];
    uint32_t *out = arrays[1];
    for (int64_t top = 0; top < height; top += band)
        for (int64_t column = 0; column < width; column++)
            for (int64_t row = top; row < at_most(top + band, height); row++)
                out[column * height + row] = in[row * width + column];
}

static void expect_transpose(const struct job *job, uint64_t seed, struct job_span batch,
                             uint32_t *bits)
{
    struct values in = job_values(job, seed, 0);
    int64_t column = batch.first / job->height, row = batch.first % job->height;
    for (int64_t i = 0; i < batch.count; i++) {
        bits[i] = value_at(in, row * job->width + column);
        if (++row == job->height) {
            row = 0;
            column++;
        }
    }
}

const struct problem transpose_problem = {describe_transpose, run_transpose, expect_transpose};
