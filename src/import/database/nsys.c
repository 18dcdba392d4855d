/* The exports of `nsys export --type sqlite`. A table without rows is usually missing, and columns
 * have come and gone, so nothing here is required. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "import/database/cupti_rows.h"
#include "import/limits.h"
#include "import/names.h"
#include "import/readers.h"

#define TABLE(name) "CUPTI_ACTIVITY_KIND_" name

/* A global id is hardware, machine, process and thread, of which the last two have 24 bits each. */
#define ID_BITS 24
#define ID_MASK ((INT64_C(1) << ID_BITS) - 1)

#define FIRST_MIGRATION_KIND 11
#define EVENT_CLASS_BACKTRACE 67
#define FIRST_OVERHEAD_TYPE 2
#define MEMORY_ALLOCATION 0
#define SEVERITY_WARNING 2
#define SEVERITY_ERROR 3
#define MAX_ARGUMENTS 64

enum nvtx_type {
    NVTX_PUSH_POP = 59,
    NVTX_START_END = 60,
    NVTXT_PUSH_POP = 70,
    NVTXT_START_END = 71,
};

static int64_t process_of(int64_t global_id)
{
    return global_id > 0 ? global_id >> ID_BITS & ID_MASK : UNKNOWN;
}

/* nsys counts memory kinds from 0. */
static enum memory_kind memory_of(int64_t code)
{
    return code >= 0 && code < INT32_MAX ? memory_of_code(code + 1) : 0;
}

static bool describe_kernel(struct foreign *foreign, const struct row_key *key,
                            struct activity *what)
{
    what->process = process_of(key->values[1]);
    return describe_launch(foreign, key, what);
}

/* For keys that start with the process and the device. */
static void place(const struct row_key *key, enum activity_kind kind, struct activity *what)
{
    what->kind = kind;
    what->process = process_of(key->values[0]);
    what->device = key->values[1];
}

static bool describe_copy(struct foreign *foreign, const struct row_key *key, struct activity *what)
{
    (void)foreign;
    int64_t kind = key->values[2];
    what->direction = copy_direction(kind);
    if (kind >= FIRST_MIGRATION_KIND && what->direction) {
        place(key, ACTIVITY_MIGRATION, what);
        what->reason = migration_reason(key->values[5]);
    } else {
        place(key, ACTIVITY_COPY, what);
        what->memory =
            copy_memory(what->direction, memory_of(key->values[3]), memory_of(key->values[4]));
    }
    return true;
}

/* A migration belongs to no stream or call; its row has zeros there. */
static void adjust_copy(enum activity_kind kind, struct event *event)
{
    if (kind == ACTIVITY_MIGRATION)
        event->lane = event->correlation = UNKNOWN;
}

static bool describe_memset(struct foreign *foreign, const struct row_key *key,
                            struct activity *what)
{
    (void)foreign;
    place(key, ACTIVITY_MEMSET, what);
    what->memory = memory_of(key->values[2]);
    return true;
}

static bool describe_graph(struct foreign *foreign, const struct row_key *key,
                           struct activity *what)
{
    place(key, ACTIVITY_GRAPH, what);
    if (known(key->values[2]))
        what->name = arena_printf(sink_arena(foreign->sink), "graph %" PRId64, key->values[2]);
    return true;
}

static bool describe_allocation(struct foreign *foreign, const struct row_key *key,
                                struct activity *what)
{
    (void)foreign;
    place(key, key->values[3] == MEMORY_ALLOCATION ? ACTIVITY_ALLOCATE : ACTIVITY_FREE, what);
    what->memory = memory_of(key->values[2]);
    return true;
}

static bool describe_gpu_fault(struct foreign *foreign, const struct row_key *key,
                               struct activity *what)
{
    (void)foreign;
    place(key, ACTIVITY_GPU_FAULT, what);
    what->reason = fault_reason(key->values[2]);
    return true;
}

static bool describe_cpu_fault(struct foreign *foreign, const struct row_key *key,
                               struct activity *what)
{
    (void)foreign;
    what->kind = ACTIVITY_CPU_FAULT;
    what->process = process_of(key->values[0]);
    return true;
}

static bool describe_call(struct foreign *foreign, const struct row_key *key, struct activity *what)
{
    /* A call with a backtrace has a second row. */
    if (key->values[3] == EVENT_CLASS_BACKTRACE)
        return false;
    char *name = foreign_string(foreign, key->values[1]);
    if (!name)
        return false;
    api_trim_version(name);
    what->kind = ACTIVITY_API;
    what->process = process_of(key->values[0]);
    what->name = name;
    what->error = api_error_name(sink_arena(foreign->sink), name, key->values[2]);
    return true;
}

static void keep_thread(enum activity_kind kind, struct event *event)
{
    (void)kind;
    if (known(event->lane))
        event->lane &= ID_MASK;
}

static bool describe_range(struct foreign *foreign, const struct row_key *key,
                           struct activity *what)
{
    int64_t type = key->values[1];
    if ((type != NVTX_PUSH_POP && type != NVTX_START_END && type != NVTXT_PUSH_POP &&
         type != NVTXT_START_END) ||
        sink_signal_state(foreign->sink, SIGNAL_RANGES) == STATE_TRUNCATED)
        return false;
    what->kind = ACTIVITY_RANGE;
    what->process = process_of(key->values[0]);
    what->name = foreign_text(foreign, key->statement, 2);
    if (!what->name)
        what->name = foreign_string(foreign, key->values[3]);
    return what->name != NULL;
}

static bool describe_overhead(struct foreign *foreign, const struct row_key *key,
                              struct activity *what)
{
    (void)foreign;
    int64_t type = key->values[1];
    what->kind = ACTIVITY_OVERHEAD;
    what->process = process_of(key->values[0]);
    what->name = type >= FIRST_OVERHEAD_TYPE ? overhead_name(type - FIRST_OVERHEAD_TYPE) : NULL;
    return what->name != NULL;
}

#define TIMED .start = "start", .end = "end"
#define ON_STREAM TIMED, .correlation = "correlationId", .lane = "streamId"
#define ON_THREAD TIMED, .lane = "globalTid", .adjust = keep_thread

static const struct event_table tables[] = {
    {TABLE("KERNEL"),
     {"demangledName|shortName|name", "globalPid", LAUNCH_COLUMNS},
     ON_STREAM,
     .describe = describe_kernel},
    {TABLE("MEMCPY"),
     {"globalPid", "deviceId", "copyKind", "srcKind", "dstKind", "migrationCause"},
     ON_STREAM,
     .bytes = "bytes",
     .address = "virtualAddress",
     .describe = describe_copy,
     .adjust = adjust_copy},
    {TABLE("MEMSET"),
     {"globalPid", "deviceId", "memKind"},
     ON_STREAM,
     .bytes = "bytes",
     .describe = describe_memset},
    {TABLE("GRAPH_TRACE"),
     {"globalPid", "deviceId", "graphId"},
     ON_STREAM,
     .describe = describe_graph},
    {TABLE("RUNTIME"),
     {"globalTid", "nameId", "returnValue", "eventClass"},
     ON_THREAD,
     .correlation = "correlationId",
     .describe = describe_call},
    {"CUDA_UM_GPU_PAGE_FAULT_EVENTS",
     {"globalPid", "deviceId", "faultAccessType"},
     TIMED,
     .bytes = "numberOfPageFaults",
     .address = "address",
     .describe = describe_gpu_fault,
     .adjust = bytes_are_faults},
    {"CUDA_UM_CPU_PAGE_FAULT_EVENTS",
     {"globalPid"},
     .start = "start",
     .address = "address",
     .describe = describe_cpu_fault},
    {"CUDA_GPU_MEMORY_USAGE_EVENTS",
     {"globalPid", "deviceId", "memKind", "memoryOperationType"},
     .start = "start",
     .correlation = "correlationId",
     .bytes = "bytes",
     .address = "address",
     .describe = describe_allocation},
    {TABLE("OVERHEAD"), {"globalTid", "overheadType"}, ON_THREAD, .describe = describe_overhead},
};

static const struct event_table ranges = {"NVTX_EVENTS",
                                          {"globalTid", "eventType", "text", "textId"},
                                          ON_THREAD,
                                          .describe = describe_range};

static const char *version_setting(struct foreign *foreign, const char *table, const char *name)
{
    const char *value = foreign_setting(foreign, table, name);
    return value && isdigit((unsigned char)*value) ? value : NULL;
}

static void add_driver(struct foreign *foreign, struct device *device)
{
    device->driver = version_setting(foreign, "TARGET_INFO_SYSTEM_ENV", "NvDriverVersion");
}

/* Turns nsys's number for a GPU into CUDA's, where the export has a table of both. */
static void renumber(struct foreign *foreign, struct device *device)
{
    static const char *const columns[] = {"gpuId", "cudaId"};
    sqlite3_stmt *row =
        foreign_select(foreign, "TARGET_INFO_CUDA_DEVICE", columns, COUNT_OF(columns), "");
    int64_t id = device->ordinal;
    device->ordinal = UNKNOWN;
    while (foreign_next(foreign, row))
        if (!known(device->ordinal) && known(id) && foreign_integer(row, 0) == id)
            device->ordinal = foreign_integer(row, 1);
    add_driver(foreign, device);
}

/* The first report of a GPU counts, so the surest numbering goes first. */
static void read_gpus(struct foreign *foreign)
{
    read_devices(foreign, "TARGET_INFO_GPU", "id", renumber);
    read_devices(foreign, "TARGET_INFO_CUDA_GPU", "cudaId|id", add_driver);
    read_devices(foreign, "TARGET_INFO_GPU", "cuDevice|deviceId|id", add_driver);
}

static void read_command(struct foreign *foreign)
{
    struct arena *arena = sink_arena(foreign->sink);
    const char *word = foreign_setting(foreign, "META_DATA_CAPTURE", "PROCESS_0:COMMAND");
    if (!word)
        return;
    struct buffer command = {0};
    for (int i = 0; word && i <= MAX_ARGUMENTS; i++) {
        buffer_add(&command, i ? " " : "");
        buffer_add_shell_word(&command, word);
        word = foreign_setting(foreign, "META_DATA_CAPTURE",
                               arena_printf(arena, "PROCESS_0:ARGUMENT_%d", i));
    }
    struct run *run = sink_run(foreign->sink);
    run->command = arena_printf(arena, "%s%s", buffer_text(&command), word ? " ..." : "");
    run->title = program_name(arena, run->command);
    buffer_free(&command);
}

static int64_t first_integer(struct foreign *foreign, const char *table, const char *column)
{
    sqlite3_stmt *row = foreign_select(foreign, table, &column, 1, "LIMIT 1");
    int64_t value = UNKNOWN;
    while (foreign_next(foreign, row))
        value = foreign_integer(row, 0);
    return value;
}

static void read_session(struct foreign *foreign)
{
    struct sink *sink = foreign->sink;
    const char *export =
        foreign_has(foreign, "META_DATA_EXPORT") ? "META_DATA_EXPORT" : "EXPORT_META_DATA";
    sink_property(sink, "nsys_version", version_setting(foreign, export, "EXPORT_PRODUCT_VERSION"));
    read_command(foreign);
    set_start(sink, first_integer(foreign, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs"));
    sink_run(sink)->host = foreign_setting(foreign, "TARGET_INFO_SYSTEM_ENV", "Hostname");
    int64_t duration = first_integer(foreign, "ANALYSIS_DETAILS", "duration");
    if (duration > 0)
        sink_run(sink)->wall_ns = duration;
}

/* Most of nsys's warnings are about CPU sampling and other libraries. */
static void read_diagnostics(struct foreign *foreign)
{
    static const char *const columns[] = {"severity", "text"};
    sqlite3_stmt *row = foreign_select(foreign, "DIAGNOSTIC_EVENT", columns, COUNT_OF(columns), "");
    for (int kept = 0; foreign_next(foreign, row);) {
        int64_t severity = foreign_integer(row, 0);
        const char *text = (const char *)sqlite3_column_text(row, 1);
        if ((severity == SEVERITY_WARNING || severity == SEVERITY_ERROR) && text &&
            (strstr(text, "CUDA") || strstr(text, "CUPTI") || strcasestr(text, "unified memory")) &&
            kept++ < MAX_NOTES)
            sink_note(foreign->sink, NOTE_WARNING, "nsys said: %.*s", MAX_QUOTED_BYTES, text);
    }
}

static void set_signals(struct foreign *foreign)
{
    struct sink *sink = foreign->sink;
    /* Calls alone are what an nsys older than the driver records, so they prove nothing. */
    if (sink_event_count(sink, ACTIVITY_KERNEL) || sink_event_count(sink, ACTIVITY_COPY) ||
        sink_event_count(sink, ACTIVITY_MEMSET) || sink_event_count(sink, ACTIVITY_MIGRATION)) {
        sink_signal(sink, SIGNAL_KERNELS, STATE_COLLECTED, NULL);
        sink_signal(sink, SIGNAL_COPIES, STATE_COLLECTED, NULL);
    }
    if (sink_event_count(sink, ACTIVITY_GRAPH))
        sink_signal(sink, SIGNAL_KERNELS, STATE_TRUNCATED,
                    "nsys lists the kernels inside CUDA graphs only with --cuda-graph-trace=node");
    if (sink_event_count(sink, ACTIVITY_GPU_FAULT) || sink_event_count(sink, ACTIVITY_CPU_FAULT))
        sink_signal(sink, SIGNAL_MIGRATIONS, STATE_COLLECTED, NULL);
    explain_nsys_faults(sink);
}

void read_nsys_database(struct foreign *foreign)
{
    foreign_use_strings(foreign, "StringIds", "id");
    read_session(foreign);
    read_gpus(foreign);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        foreign_read_events(foreign, &tables[i]);
    /* Ranges alone are no CUDA profile. */
    if (sink_run_count(foreign->sink) > 0)
        foreign_read_events(foreign, &ranges);
    read_diagnostics(foreign);
    set_signals(foreign);
}
