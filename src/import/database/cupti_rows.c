#include "import/database/cupti_rows.h"

#include <string.h>
#include <time.h>

#include "base/text.h"
#include "base/uuid.h"
#include "import/limits.h"

#define NS_PER_SECOND INT64_C(1000000000)
#define YEAR_2010_NS (INT64_C(1262304000) * NS_PER_SECOND)
#define WARP_THREADS 32
/* nvprof has kHz and kB/s where nsys has Hz and B/s. No GPU is near these in either unit. */
#define LOWEST_CLOCK_HZ 50000000
#define LOWEST_BANDWIDTH 1e10
#define MAX_COUNT INT32_MAX

#define LOOK_UP(table, index) \
    ((index) >= 0 && (index) < (int64_t)COUNT_OF(table) ? (table)[index] : 0)

static int64_t count_or_unknown(int64_t value)
{
    return value >= 0 && value <= MAX_COUNT ? value : UNKNOWN;
}

bool describe_launch(struct foreign *foreign, const struct row_key *key, struct activity *what)
{
    int64_t *const fields[] = {
        &what->device,        &what->grid_x,         &what->grid_y,  &what->grid_z,
        &what->block_x,       &what->block_y,        &what->block_z, &what->registers,
        &what->static_shared, &what->dynamic_shared,
    };
    const char *name = foreign_string(foreign, key->values[0]);
    what->kind = ACTIVITY_KERNEL;
    what->name = name ? name : "(unnamed kernel)";
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = count_or_unknown(key->values[i + 2]);
    return true;
}

enum direction copy_direction(int64_t copy_kind)
{
    /* From 3 to 7, one end is a CUDA array. From 11 on they are nsys's migrations. */
    static const enum direction directions[] = {
        0,
        DIRECTION_HTOD,
        DIRECTION_DTOH,
        DIRECTION_HTOD,
        DIRECTION_DTOH,
        DIRECTION_DTOD,
        DIRECTION_DTOD,
        DIRECTION_DTOD,
        DIRECTION_DTOD,
        DIRECTION_HTOH,
        DIRECTION_PTOP,
        DIRECTION_HTOD,
        DIRECTION_DTOH,
        DIRECTION_DTOD,
    };
    return LOOK_UP(directions, copy_kind);
}

enum memory_kind memory_of_code(int64_t code)
{
    static const enum memory_kind kinds[] = {
        0,
        MEMORY_PAGEABLE,
        MEMORY_PINNED,
        MEMORY_DEVICE,
        MEMORY_ARRAY,
        MEMORY_MANAGED,
        MEMORY_DEVICE,
        MEMORY_MANAGED,
    };
    return LOOK_UP(kinds, code);
}

enum reason migration_reason(int64_t cause)
{
    static const enum reason reasons[] = {
        0, REASON_USER, REASON_FAULT, REASON_SPECULATION, REASON_EVICTION, REASON_ACCESS_COUNTERS,
    };
    return LOOK_UP(reasons, cause);
}

enum reason fault_reason(int64_t access_type)
{
    static const enum reason reasons[] = {0, REASON_READ, REASON_WRITE, REASON_ATOMIC,
                                          REASON_PREFETCH};
    return LOOK_UP(reasons, access_type);
}

const char *overhead_name(int64_t index)
{
    static const char *const names[] = {
        "JIT compilation",     "profiler: buffer flush", "profiler: instrumentation",
        "profiler: resources", "module loading",         "lazy function loading",
        "command buffer full",
    };
    return LOOK_UP(names, index);
}

void bytes_are_faults(enum activity_kind kind, struct event *event)
{
    if (kind == ACTIVITY_GPU_FAULT) {
        event->faults = event->bytes;
        event->bytes = UNKNOWN;
    }
}

/* Fields of struct device, and the names that their columns have had. */
static const struct {
    const char *field, *columns;
} device_columns[] = {
    {"cc_major", "computeMajor|computeCapabilityMajor"},
    {"cc_minor", "computeMinor|computeCapabilityMinor"},
    {"sm_count", "smCount|numMultiprocessors"},
    {"warp_size", "threadsPerWarp|numThreadsPerWarp"},
    {"max_threads_per_block", "maxThreadsPerBlock"},
    {"max_threads_per_sm", "maxWarpsPerSm|maxWarpsPerMultiprocessor"}, /* scaled below */
    {"max_blocks_per_sm", "maxBlocksPerSm|maxBlocksPerMultiprocessor"},
    {"max_block_x", "maxBlockDimX"},
    {"max_block_y", "maxBlockDimY"},
    {"max_block_z", "maxBlockDimZ"},
    {"max_grid_x", "maxGridDimX"},
    {"max_grid_y", "maxGridDimY"},
    {"max_grid_z", "maxGridDimZ"},
    {"registers_per_block", "maxRegistersPerBlock"},
    {"registers_per_sm", "maxRegistersPerSm|maxRegistersPerMultiprocessor"},
    {"shared_per_block", "maxShmemPerBlock|maxSharedMemoryPerBlock"},
    {"shared_per_block_optin", "maxShmemPerBlockOptin"},
    {"shared_per_sm", "maxShmemPerSm|maxSharedMemoryPerMultiprocessor"},
    {"memory_bytes", "totalMemory|globalMemorySize"},
    {"constant_bytes", "constantMemory|constantMemorySize"},
    {"l2_bytes", "l2CacheSize"},
    {"clock_khz", "clockRate|coreClockRate"},
    {"copy_engines", "asyncEngines|numMemcpyEngines"},
};

enum {
    DEVICE_ORDINAL = COUNT_OF(device_columns),
    DEVICE_NAME,
    DEVICE_UUID,
    DEVICE_BUS,
    DEVICE_BANDWIDTH,
    DEVICE_ECC,
    DEVICE_DISCRETE,
    DEVICE_COLUMNS
};

/* As nvidia-smi writes it. NULL for the zeros that stand for no UUID. */
static const char *device_uuid(struct foreign *foreign, sqlite3_stmt *row)
{
    struct arena *arena = sink_arena(foreign->sink);
    const char *uuid = foreign_text(foreign, row, DEVICE_UUID);
    if (sqlite3_column_type(row, DEVICE_UUID) == SQLITE_BLOB &&
        sqlite3_column_bytes(row, DEVICE_UUID) == UUID_BYTES) {
        const unsigned char *bytes = sqlite3_column_blob(row, DEVICE_UUID);
        uuid = bytes ? arena_strdup(arena, uuid_text(bytes).text) : NULL;
    }
    return uuid && uuid[strspn(uuid, "0-")] ? arena_printf(arena, "GPU-%s", uuid) : NULL;
}

static struct device device_of(struct foreign *foreign, sqlite3_stmt *row)
{
    struct device device = device_blank();
    for (size_t i = 0; i < COUNT_OF(device_columns); i++) {
        int64_t value = foreign_integer(row, (int)i);
        const struct field *field = row_field(&device_type, device_columns[i].field);
        /* A limit of 0 means that the profiler did not learn it. */
        if (value > 0 || (value == 0 && text_equal(field->name, "cc_minor")))
            *FIELD_AT(int64_t, &device, field) = value;
    }
    device.max_threads_per_sm = integer_of(real_of(device.max_threads_per_sm) * WARP_THREADS);
    if (device.clock_khz >= LOWEST_CLOCK_HZ)
        device.clock_khz /= 1000;
    double bandwidth = real_of(foreign_integer(row, DEVICE_BANDWIDTH));
    if (bandwidth > 0)
        device.peak_bandwidth = bandwidth < LOWEST_BANDWIDTH ? bandwidth * 1000 : bandwidth;
    device.ordinal = count_or_unknown(foreign_integer(row, DEVICE_ORDINAL));
    device.name = foreign_text(foreign, row, DEVICE_NAME);
    if (!device.name)
        device.name = foreign_string(foreign, foreign_integer(row, DEVICE_NAME));
    device.uuid = device_uuid(foreign, row);
    device.pci_bus_id = foreign_text(foreign, row, DEVICE_BUS);
    if (known(foreign_integer(row, DEVICE_ECC)))
        device.ecc = foreign_integer(row, DEVICE_ECC) != 0;
    if (known(foreign_integer(row, DEVICE_DISCRETE)))
        device.integrated = foreign_integer(row, DEVICE_DISCRETE) == 0;
    return device;
}

void read_devices(struct foreign *foreign, const char *table, const char *ordinal_column,
                  void (*finish)(struct foreign *foreign, struct device *device))
{
    const char *columns[DEVICE_COLUMNS] = {
        [DEVICE_ORDINAL] = ordinal_column,
        [DEVICE_NAME] = "name",
        [DEVICE_UUID] = "uuid",
        [DEVICE_BUS] = "busLocation",
        [DEVICE_BANDWIDTH] = "memoryBandwidth|globalMemoryBandwidth",
        [DEVICE_ECC] = "eccEnabled",
        [DEVICE_DISCRETE] = "isDiscrete",
    };
    for (size_t i = 0; i < COUNT_OF(device_columns); i++)
        columns[i] = device_columns[i].columns;
    const char *clause = arena_printf(sink_arena(foreign->sink), "LIMIT %d", MAX_DEVICES);
    sqlite3_stmt *row = foreign_select(foreign, table, columns, DEVICE_COLUMNS, clause);
    while (foreign_next(foreign, row)) {
        struct device device = device_of(foreign, row);
        finish(foreign, &device);
        if (known(device.ordinal))
            sink_device(foreign->sink, &device);
    }
}

void set_start(struct sink *sink, int64_t epoch_ns)
{
    struct label text;
    struct tm utc;
    time_t seconds = (time_t)(epoch_ns / NS_PER_SECOND);
    if (epoch_ns >= YEAR_2010_NS && gmtime_r(&seconds, &utc) &&
        strftime(text.text, sizeof text.text, "%Y-%m-%dT%H:%M:%SZ", &utc))
        sink_run(sink)->started_at = arena_strdup(sink_arena(sink), text.text);
}
