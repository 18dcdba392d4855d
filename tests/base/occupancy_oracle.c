/* Our occupancy arithmetic against the toolkit's calculator. */
#include "base/memory.h"
#include "base/random.h"
#include "gpu/occupancy.h"
#include "tests/support/unit.h"

#include <cuda_occupancy.h>
#include <cuda_runtime_api.h>

static void agrees_with_the_toolkit(void **state)
{
    (void)state;
    static const struct {
        int major, minor, threads, shared_kib;
    } gpus[] = {
        {6, 1, 2048, 96},
        {7, 0, 2048, 96},
        {7, 5, 1024, 64},
        {8, 0, 2048, 164},
        {8, 6, 1536, 100},
        {8, 9, 1536, 100},
        {9, 0, 2048, 228},
#if CUDART_VERSION >= 13000
        {10, 0, 2048, 228},
        {10, 3, 2048, 228},
        {11, 0, 1536, 228},
        {12, 0, 1536, 100},
        {12, 1, 1536, 100},
#endif
    };
    struct random random = {1};
    for (size_t i = 0; i < 20000; i++) {
        size_t gpu = i % COUNT_OF(gpus);
        struct device device = device_blank();
        device.cc_major = gpus[gpu].major;
        device.cc_minor = gpus[gpu].minor;
        cudaOccDeviceProp properties = {
            .computeMajor = gpus[gpu].major,
            .computeMinor = gpus[gpu].minor,
            .maxThreadsPerBlock = 1024,
            .maxThreadsPerMultiprocessor = gpus[gpu].threads,
            .regsPerBlock = 65536,
            .regsPerMultiprocessor = 65536,
            .warpSize = WARP_SIZE,
            .sharedMemPerBlock = 48 << 10,
            .sharedMemPerMultiprocessor = (size_t)gpus[gpu].shared_kib << 10,
            .numSms = 1,
            .sharedMemPerBlockOptin = 48 << 10,
            .reservedSharedMemPerBlock = gpus[gpu].major >= 8 ? 1024 : 0};
        cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                        .numRegs = 1 + (int)(random_next(&random) % 255),
                                        .sharedSizeBytes =
                                            i % 3 ? 0 : random_next(&random) % (48 << 10)};
        int threads = 1 + (int)(random_next(&random) % 1024);
        cudaOccDeviceState settings = {.carveoutConfig = SHAREDMEM_CARVEOUT_MAX_SHARED};
        cudaOccResult theirs = {0};
        assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&theirs, &properties, &kernel,
                                                                 &settings, threads, 0),
                         CUDA_OCC_SUCCESS);
        struct occupancy ours =
            occupancy_of(&device, 1, threads, kernel.numRegs, (int64_t)kernel.sharedSizeBytes);
        assert_int_equal(ours.blocks_per_sm, theirs.activeBlocksPerMultiprocessor);
    }
}

static void says_nothing_of_an_unknown_gpu(void **state)
{
    (void)state;
    struct device device = device_blank();
    struct occupancy occupancy = occupancy_of(&device, 10, 48, 16, 0);
    assert_false(known(occupancy.blocks_per_sm));
    assert_true(occupancy.idle_lanes == 0.25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_toolkit),
        cmocka_unit_test(says_nothing_of_an_unknown_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
