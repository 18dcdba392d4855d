/* The CPU half of the workloads. check_on_gpu.c covers the kernels. */
#include "base/memory.h"
#include "kernels/catalog/shapes.h"
#include "kernels/problem.h"
#include "tests/support/unit.h"

#define SM_COUNT 10
#define BLOCKS_PER_SM 8

static struct point request(const char *workload, const char *variant, int64_t n)
{
    struct point point = point_blank();
    point.workload = workload;
    point.variant = variant;
    point.n = n;
    return point;
}

static struct job fitted(struct point point)
{
    struct job job;
    struct error err;
    require(job_init(&job, &point, &err));
    job_fit(&job, SM_COUNT, BLOCKS_PER_SM);
    return job;
}

/* Arrays of exactly the job's sizes, so that the sanitizer sees any overrun. */
struct data {
    void *arrays[JOB_MAX_ARRAYS];
    uint32_t *result;
    size_t result_count;
};

static struct data filled(const struct job *job, uint64_t seed)
{
    struct data data = {0};
    for (size_t i = 0; i < job->array_count; i++) {
        if (!job->arrays[i].scratch)
            data.arrays[i] = xcalloc(job->arrays[i].bytes, 1);
        if (job->arrays[i].written) {
            require(!data.result);
            data.result = data.arrays[i];
            data.result_count = job->arrays[i].bytes / JOB_ELEMENT_BYTES;
        }
    }
    require(data.result);
    job_fill(job, seed, data.arrays);
    return data;
}

static void release(struct data *data)
{
    for (size_t i = 0; i < JOB_MAX_ARRAYS; i++)
        free(data->arrays[i]);
}

static void assert_only_the_right_result_passes(const struct job *job)
{
    const uint64_t seed = 7;
    struct error err;
    struct data data = filled(job, seed);
    assert_false(job_check(job, seed, data.arrays, &err));
    job_run_cpu(job, data.arrays, job_whole(job));
    if (!job_check(job, seed, data.arrays, &err))
        fail_msg("%s: %s", job->entry->workload, err.text);
    if (job->n > 1)
        assert_false(job_check(job, seed + (UINT64_C(1) << 32), data.arrays, &err));
    data.result[data.result_count - 1] ^= 1;
    assert_false(job_check(job, seed, data.arrays, &err));
    assert_contains(err.text, "(wrong: 1 of");
    release(&data);
}

static void every_workload_passes_its_own_check_and_nothing_else(void **state)
{
    (void)state;
    static const int64_t sizes[] = {1, 3 * 1667, 2 * BATCH};
    for (size_t i = 0; i < catalog_count; i++) {
        for (const char *const *type = catalog[i].types; *type; type++) {
            for (size_t k = 0; k < COUNT_OF(sizes); k++) {
                struct point point = request(catalog[i].workload, catalog[i].variant, sizes[k]);
                point.type = *type;
                point.stride = point.shift = 3;
                struct job job = fitted(point), small = job_miniature(&job);
                assert_only_the_right_result_passes(&job);
                assert_only_the_right_result_passes(&small);
            }
        }
    }
}

static void sizes_that_use_threads_are_right_too(void **state)
{
    (void)state;
    struct job add = fitted(request("add", NULL, 5000003));
    struct job sum = fitted(request("reduce", NULL, 5000003));
    assert_only_the_right_result_passes(&add);
    assert_only_the_right_result_passes(&sum);
}

/* The check trusts the CPU loops, so these are held against plain arithmetic. */
static void the_cpu_loops_do_the_stated_arithmetic(void **state)
{
    (void)state;
    float x[] = {1, 2, 3, 4, 5, 6}, y[] = {10, 20, 30, 40, 50, 60}, out[6];
    struct job job = fitted(request("add", NULL, 6));
    job_run_cpu(&job, (void *[]){x, y}, (struct job_span){1, 4});
    assert_memory_equal(y, ((float[]){10, 22, 33, 44, 55, 60}), sizeof y);

    job = fitted(request("transpose", NULL, 6));
    job_run_cpu(&job, (void *[]){x, out}, job_whole(&job));
    assert_memory_equal(out, ((float[]){1, 4, 2, 5, 3, 6}), sizeof out);

    int32_t a[] = {3, 5}, b[] = {4, 12}, c[2];
    job = fitted(request("squares", NULL, 2));
    job_run_cpu(&job, (void *[]){a, b, c}, job_whole(&job));
    assert_memory_equal(c, ((int32_t[]){25, 169}), sizeof c);

    int32_t table[WINDOW_TABLE];
    for (int32_t i = 0; i < WINDOW_TABLE; i++)
        table[i] = i;
    struct point point = request("shared", NULL, 2);
    point.stride = WINDOW_STARTS + 10;
    job = fitted(point);
    job_run_cpu(&job, (void *[]){table, c}, job_whole(&job));
    assert_memory_equal(c, ((int32_t[]){2016, 2656}), sizeof c);
}

static void a_check_names_the_first_wrong_element(void **state)
{
    (void)state;
    struct error err;
    struct job job = fitted(request("squares", NULL, 10000));
    struct data data = filled(&job, 1);
    job_run_cpu(&job, data.arrays, (struct job_span){0, 4000});
    assert_false(job_check(&job, 1, data.arrays, &err));
    assert_contains(err.text, "c[4000] is unwritten");
    assert_contains(err.text, "(wrong: 6,000 of 10,000)");
    release(&data);
}

static void values_agree_beyond_32_bits_and_do_not_repeat(void **state)
{
    (void)state;
    const int64_t far = INT64_C(1) << 32;
    uint32_t near_bits[BATCH], far_bits[BATCH];
    for (enum value_kind kind = VALUES_FLOAT; kind <= VALUES_INT_TERM; kind++) {
        struct values values = {kind, UINT32_MAX - 5};
        values_write(values, (struct job_span){0, BATCH}, near_bits);
        values_write(values, (struct job_span){far, BATCH}, far_bits);
        assert_memory_not_equal(near_bits, far_bits, sizeof far_bits);
        for (int64_t i = 0; i < BATCH; i++) {
            assert_int_equal(far_bits[i], value_at(values, far + i));
            assert_int_not_equal(far_bits[i], 0);
        }
    }
}

static void grid_rules_become_blocks(void **state)
{
    (void)state;
    static const struct {
        const char *rule;
        int64_t n, blocks;
    } cases[] = {
        {"7", 1, 7},
        {"cover", 1 << 20, 4096},
        {"cover", 257, 2},
        {"auto", 1 << 10, 4},
        {"auto", 1 << 20, 2560},
        {"2sm+1", 1, 21},
        {"0.5wave", 1, 40},
        {"1wave-1", 1, 79},
        {"1sm-50", 1, 1},
        {"cover", MAX_ELEMENTS, MAX_GRID_X},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct point point = request("add", NULL, cases[i].n);
        point.grid_rule = cases[i].rule;
        assert_int_equal(fitted(point).grid_x, cases[i].blocks);
    }
}

static void a_matrix_is_covered_and_cut_by_rows(void **state)
{
    (void)state;
    struct point point = request("matrix", "2d", UNKNOWN);
    point.height = point.width = 16384;
    point.block_x = 32;
    point.block_y = 5;
    point.per_thread = 2;
    struct job job = fitted(point), chunk = job_chunk(&job, 11 * job.chunk_unit);
    assert_int_equal(job.grid_x, 256);
    assert_int_equal(job.grid_y, 3277);
    assert_int_equal(job.kernel_bytes, INT64_C(3) << 30);
    assert_int_equal(job.footprint_bytes, INT64_C(3) << 30);
    assert_int_equal(chunk.height, 11);
    assert_int_equal(chunk.grid_y, 3);
    point.height = 1 << 20;
    assert_int_equal(fitted(point).grid_y, MAX_GRID_Y);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_workload_passes_its_own_check_and_nothing_else),
        cmocka_unit_test(sizes_that_use_threads_are_right_too),
        cmocka_unit_test(the_cpu_loops_do_the_stated_arithmetic),
        cmocka_unit_test(a_check_names_the_first_wrong_element),
        cmocka_unit_test(values_agree_beyond_32_bits_and_do_not_repeat),
        cmocka_unit_test(grid_rules_become_blocks),
        cmocka_unit_test(a_matrix_is_covered_and_cut_by_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
