/* Runs every workload on a real GPU, in plain device memory, and checks each result.
 *
 *     check_on_gpu awkward [CASES]   CASES seeded sizes and launches for each variant and type
 *     check_on_gpu light [CASES]     for racecheck, which is slow and lacks dynamic parallelism
 *     check_on_gpu huge              each variant once, on more than 2^31 elements
 *
 * Exits with 0 if all is right, 1 if not, and 77 if there is no GPU or it is too small. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "kernels/values.h"
#include "tests/kernels/device_job.h"

#define EXIT_SKIPPED 77
#define DEFAULT_CASES 60
#define CHUNKS 3

struct tally {
    int passed, failed, skipped;
};

static void record(struct tally *tally, const struct job *job, bool passed, const struct error *err)
{
    tally->passed += passed;
    tally->failed += !passed;
    if (passed || !job->entry)
        return;
    printf("FAILED %s %s %s n=%" PRId64 " width=%" PRId64 " per-thread=%" PRId64 " stride=%" PRId64
           " <<<%" PRId64 "x%" PRId64 ",%" PRId64 "x%" PRId64 ">>>: %s\n",
           job->entry->workload, job->entry->variant ? job->entry->variant : "-",
           job->is_float ? "float" : "int", job->n, job->width, job->per_thread, job->stride,
           job->grid_x, job->grid_y, job->block_x, job->block_y, err->text);
}

static bool run_in_chunks(const struct device_job *work, struct error *err)
{
    const struct job *job = &work->job;
    int64_t size =
        job->chunk_unit ? (job->n / job->chunk_unit / CHUNKS + 1) * job->chunk_unit : job->n;
    for (int64_t first = 0; first < job->n; first += size) {
        struct job_span span = {first, job->n - first < size ? job->n - first : size};
        if (!cuda_succeeded(job_launch(job, work->device, span, NULL), err))
            return false;
    }
    return true;
}

static bool check_whole(const struct device_job *work, uint64_t seed, struct error *err)
{
    const struct job *job = &work->job;
    return cuda_succeeded(job_fill_device(job, seed, work->device, NULL), err) &&
           cuda_succeeded(job_launch(job, work->device, job_whole(job), NULL), err) &&
           device_job_check(work, seed, err);
}

/* Twice on the same scratch array: whole from inputs that the GPU made, then from the CPU's. */
static bool check_both_ways(struct device_job *work, uint64_t seed, struct error *err)
{
    bool passed = device_job_allocate(work, err) && check_whole(work, seed, err) &&
                  device_job_upload(work, seed + 1, err) && run_in_chunks(work, err) &&
                  device_job_check(work, seed + 1, err);
    device_job_release(work);
    return passed;
}

static struct point request_for(const struct catalog_entry *entry, const char *type)
{
    struct point request = point_blank();
    request.workload = entry->workload;
    request.variant = entry->variant;
    request.type = type;
    return request;
}

#define PICK(choices, counter) ((choices)[scramble(++(counter)) % COUNT_OF(choices)])

static struct point awkward_request(const struct catalog_entry *entry, const char *type,
                                    uint32_t counter)
{
    static const int64_t sizes[] = {1, 2, 3, 5, 31, 33, 1023, 4096, 10000, 16385, 65537, 300007};
    static const int64_t shapes[][2] = {{1, 1},   {1, 4099},  {70001, 1}, {3, 5},
                                        {32, 32}, {33, 1025}, {257, 31},  {64, 512}};
    static const int64_t blocks[] = {1, 2, 3, 31, 32, 33, 48, 65, 96, 129, 256, 993, 1023, 1024};
    static const int64_t blocks_2d[][2] = {{32, 32}, {32, 8}, {32, 5},   {32, 3}, {32, 1},
                                           {1, 1},   {7, 9},  {1, 1024}, {341, 3}};
    static const int64_t counts[] = {1, 2, 3, 4, 8, 16, 17}, strides[] = {1, 2, 3, 32, 33};
    static const char *const grids[] = {"auto", "auto", "cover", "1", "3", "1sm+1", "2wave-1"};

    struct point request = request_for(entry, type);
    request.n = PICK(sizes, counter);
    request.block_x = PICK(blocks, counter);
    request.per_thread = PICK(counts, counter);
    request.stride = PICK(strides, counter);
    request.shift = PICK(strides, counter) - 1;
    request.grid_rule = PICK(grids, counter);
    const int64_t *shape = PICK(shapes, counter), *block = PICK(blocks_2d, counter);
    if (entry->is_matrix) {
        request.height = shape[0];
        request.width = shape[1];
    }
    if (entry->block_y) {
        request.block_x = block[0];
        request.block_y = block[1];
    }
    return request;
}

/* Keeps the block, and shrinks the data and the grid. */
static void lighten(struct point *request)
{
    const int64_t most_elements = 2500, most_side = 70;
    request->n = request->n % most_elements + 1;
    request->grid_rule = "2";
    if (known(request->height)) {
        request->height = request->height % most_side + 1;
        request->width = request->width % most_side + 1;
    }
}

static void check_awkward(struct tally *tally, const struct catalog_entry *entry, const char *type,
                          uint32_t cases, bool light)
{
    struct device_job work;
    struct error err;
    struct point request = request_for(entry, type);
    bool fitted = device_job_fit(&work, &request, &err);
    if (fitted)
        work.job = job_miniature(&work.job);
    record(tally, &work.job, fitted && check_both_ways(&work, 0, &err), &err);
    for (uint32_t i = 0; i < cases; i++) {
        uint32_t seed = scramble(tally->passed + tally->failed);
        request = awkward_request(entry, type, seed);
        if (light)
            lighten(&request);
        bool passed = device_job_fit(&work, &request, &err) && check_both_ways(&work, seed, &err);
        record(tally, &work.job, passed, &err);
    }
}

/* A block that is too large must be refused, and must not spoil the launches after it. */
static void check_refusal(struct tally *tally, const struct catalog_entry *entry)
{
    struct device_job work;
    struct error err;
    struct point request = request_for(entry, NULL);
    request.n = 1;
    request.block_x = MAX_BLOCK_THREADS + 1;
    bool passed = device_job_fit(&work, &request, &err) && device_job_allocate(&work, &err);
    if (passed && (work.resources.blocks_per_sm != 0 ||
                   job_launch(&work.job, work.device, job_whole(&work.job), NULL) == cudaSuccess ||
                   cudaGetLastError() != cudaSuccess))
        passed = FAIL(&err, ERROR_FAILED, "the block was not cleanly refused");
    device_job_release(&work);
    record(tally, &work.job, passed, &err);
}

/* All variants share one host array, as faulting in a new one would take most of the time. */
static void check_huge(struct tally *tally, const struct catalog_entry *entry, void *result,
                       int64_t side)
{
    struct device_job work;
    struct error err;
    struct point request = request_for(entry, NULL);
    request.height = request.width = side;
    size_t free_bytes, total_bytes;
    bool passed = device_job_fit(&work, &request, &err) &&
                  cuda_succeeded(cudaMemGetInfo(&free_bytes, &total_bytes), &err);
    if (passed && (size_t)work.job.footprint_bytes > free_bytes / 2) {
        tally->skipped++;
        return;
    }
    passed = passed && device_job_allocate(&work, &err);
    struct device_job borrowing = work;
    for (size_t i = 0; i < work.job.array_count; i++)
        borrowing.host[i] = result;
    passed = passed && check_whole(&borrowing, 1, &err);
    device_job_release(&work);
    record(tally, &work.job, passed, &err);
}

static void check_all_huge(struct tally *tally)
{
    const int64_t side = 46341; /* the least whose square is above 2^31; it is odd */
    size_t bytes = (size_t)(side * side) * JOB_ELEMENT_BYTES;
    void *result;
    if (bytes / (size_t)sysconf(_SC_PAGESIZE) > (size_t)sysconf(_SC_PHYS_PAGES) / 2 ||
        cudaMallocHost(&result, bytes) != cudaSuccess) {
        tally->skipped += (int)catalog_count;
        return;
    }
    for (size_t i = 0; i < catalog_count; i++)
        check_huge(tally, &catalog[i], result, side);
    cudaFreeHost(result);
}

static void check_all_awkward(struct tally *tally, uint32_t cases, bool light)
{
    for (size_t i = 0; i < catalog_count; i++) {
        if (light && text_equal(catalog[i].variant, "nested"))
            continue;
        check_refusal(tally, &catalog[i]);
        for (const char *const *type = catalog[i].types; *type; type++)
            check_awkward(tally, &catalog[i], *type, cases, light);
    }
}

int main(int argc, char **argv)
{
    int64_t cases = DEFAULT_CASES;
    const char *what = argc == 2 || argc == 3 ? argv[1] : NULL;
    bool huge = text_equal(what, "huge"), light = text_equal(what, "light");
    if (!(huge || light || text_equal(what, "awkward")) ||
        (argc == 3 && !parse_size(argv[2], &cases, NULL))) {
        fprintf(stderr, "usage: %s awkward [CASES] | light [CASES] | huge\n", argv[0]);
        return ERROR_INPUT;
    }
    cudaError_t status = cudaFree(NULL);
    if (status != cudaSuccess) {
        printf("no usable GPU: %s\n", cudaGetErrorString(status));
        return EXIT_SKIPPED;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct tally tally = {0};
    if (huge)
        check_all_huge(&tally);
    else
        check_all_awkward(&tally, (uint32_t)cases, light);
    printf("%d passed, %d failed, %d skipped for lack of memory\n", tally.passed, tally.failed,
           tally.skipped);
    if (tally.failed)
        return EXIT_FAILURE;
    return tally.skipped ? EXIT_SKIPPED : EXIT_SUCCESS;
}
