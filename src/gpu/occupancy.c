#include "gpu/occupancy.h"

#include <math.h>

#include "base/memory.h"

#define KIB INT64_C(1024)
#define MOST_THREADS_PER_BLOCK 1024
/* Registers are handed to warps in these steps, from one of an SM's partitions. */
#define REGISTER_STEP 256
#define SM_PARTITIONS 4
/* No GPU comes near this; it keeps the arithmetic on damaged input in range. */
#define PLAUSIBLE (INT64_C(1) << 30)

struct sm_limits {
    int capability; /* 10 * major + minor */
    int64_t threads, blocks, registers, shared;
};

/* From the CUDA programming guide's table of compute capabilities. */
static const struct sm_limits known_sms[] = {
    {30, 2048, 16, 64 * KIB, 48 * KIB},   {35, 2048, 16, 64 * KIB, 48 * KIB},
    {37, 2048, 16, 128 * KIB, 112 * KIB}, {50, 2048, 32, 64 * KIB, 64 * KIB},
    {52, 2048, 32, 64 * KIB, 96 * KIB},   {53, 2048, 32, 64 * KIB, 64 * KIB},
    {60, 2048, 32, 64 * KIB, 64 * KIB},   {61, 2048, 32, 64 * KIB, 96 * KIB},
    {62, 2048, 32, 64 * KIB, 64 * KIB},   {70, 2048, 32, 64 * KIB, 96 * KIB},
    {72, 2048, 32, 64 * KIB, 96 * KIB},   {75, 1024, 16, 64 * KIB, 64 * KIB},
    {80, 2048, 32, 64 * KIB, 164 * KIB},  {86, 1536, 16, 64 * KIB, 100 * KIB},
    {87, 1536, 16, 64 * KIB, 164 * KIB},  {89, 1536, 24, 64 * KIB, 100 * KIB},
    {90, 2048, 32, 64 * KIB, 228 * KIB},  {100, 2048, 32, 64 * KIB, 228 * KIB},
    {103, 2048, 32, 64 * KIB, 228 * KIB}, {110, 1536, 24, 64 * KIB, 228 * KIB},
    {120, 1536, 24, 64 * KIB, 100 * KIB}, {121, 1536, 24, 64 * KIB, 100 * KIB},
};

static bool positive(int64_t value)
{
    return value > 0 && value < PLAUSIBLE;
}

static int64_t either(int64_t value, int64_t fallback)
{
    return positive(value) ? value : fallback;
}

/* Limits that are not known are 0. */
static struct sm_limits limits_of(const struct device *device)
{
    struct sm_limits sm = {0};
    for (size_t i = 0; i < COUNT_OF(known_sms); i++)
        if (known_sms[i].capability / 10 == device->cc_major &&
            known_sms[i].capability % 10 == device->cc_minor)
            sm = known_sms[i];
    sm.threads = either(device->max_threads_per_sm, sm.threads);
    sm.blocks = either(device->max_blocks_per_sm, sm.blocks);
    sm.registers = either(device->registers_per_sm, sm.registers);
    sm.shared = either(device->shared_per_sm, sm.shared);
    return sm;
}

static int64_t round_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step * step;
}

static int64_t warps_of(int64_t threads)
{
    return round_up(threads, WARP_SIZE) / WARP_SIZE;
}

static void tighten(struct occupancy *occupancy, enum occupancy_limit limit, int64_t blocks)
{
    if (blocks < occupancy->blocks_per_sm) {
        occupancy->blocks_per_sm = blocks;
        occupancy->limit = limit;
    }
}

static int64_t blocks_by_registers(const struct device *device, const struct sm_limits *sm,
                                   int64_t threads, int64_t registers)
{
    int64_t partitions = device->cc_major == 6 && device->cc_minor == 0 ? 2 : SM_PARTITIONS;
    int64_t per_warp = round_up(registers * WARP_SIZE, REGISTER_STEP);
    return sm->registers / partitions / per_warp * partitions / warps_of(threads);
}

static int64_t shared_per_block(const struct device *device, int64_t shared_bytes)
{
    bool since_ampere = device->cc_major >= 8;
    int64_t reserved = either(device->shared_reserved_per_block, since_ampere ? KIB : 0);
    return round_up(shared_bytes + reserved, since_ampere ? 128 : 256);
}

static void fill_shares(struct occupancy *occupancy, const struct device *device, int64_t blocks,
                        int64_t threads)
{
    double resident = (double)occupancy->blocks_per_sm;
    int64_t sm_threads = limits_of(device).threads;
    if (sm_threads)
        occupancy->theoretical =
            resident * (double)round_up(threads, WARP_SIZE) / (double)sm_threads;
    if (resident > 0 && positive(device->sm_count))
        occupancy->waves = real_of(blocks) / (resident * (double)device->sm_count);
}

struct occupancy occupancy_of(const struct device *device, int64_t blocks, int64_t threads,
                              int64_t registers, int64_t shared_bytes)
{
    struct occupancy occupancy = {UNKNOWN, 0, NAN, NAN, NAN};
    if (!positive(threads))
        return occupancy;
    occupancy.idle_lanes = 1 - (double)threads / (double)round_up(threads, WARP_SIZE);
    if (!device)
        return occupancy;
    struct sm_limits sm = limits_of(device);
    if (!sm.threads || !sm.blocks)
        return occupancy;

    bool fits = threads <= either(device->max_threads_per_block, MOST_THREADS_PER_BLOCK);
    occupancy.blocks_per_sm = fits ? sm.threads / WARP_SIZE / warps_of(threads) : 0;
    occupancy.limit = LIMIT_WARPS;
    tighten(&occupancy, LIMIT_BLOCKS, sm.blocks);
    if (positive(registers) && sm.registers)
        tighten(&occupancy, LIMIT_REGISTERS, blocks_by_registers(device, &sm, threads, registers));
    if (positive(shared_bytes) && sm.shared)
        tighten(&occupancy, LIMIT_SHARED, sm.shared / shared_per_block(device, shared_bytes));
    fill_shares(&occupancy, device, blocks, threads);
    return occupancy;
}

struct occupancy occupancy_of_kernel(const struct device *device, const struct activity *kernel)
{
    return occupancy_of(device, activity_blocks(kernel), activity_threads(kernel),
                        kernel->registers,
                        add_known(kernel->static_shared, kernel->dynamic_shared));
}

struct occupancy occupancy_of_point(const struct device *device, const struct point *point)
{
    int64_t blocks = point_blocks(point), threads = point_threads(point);
    struct occupancy occupancy =
        occupancy_of(device, blocks, threads, point->registers, point->shared_bytes);
    /* The runtime's own answer, where the worker recorded it, is the better one. */
    if (device && positive(threads) && positive(point->blocks_per_sm)) {
        occupancy.blocks_per_sm = point->blocks_per_sm;
        fill_shares(&occupancy, device, blocks, threads);
    }
    return occupancy;
}
