/* The traces of PyTorch's profiler. Their events come in no order, and a call's operator and line
 * show only by the times that enclose it. So the events go to a scratch database, which sorts them
 * in bounded memory, and only the distinct names stay here. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "import/names.h"
#include "import/readers.h"
#include "import/text/number.h"
#include "import/torch/chrome.h"
#include "import/torch/facts.h"
#include "import/torch/stack.h"

#define MAX_MICROSECONDS 2e15L /* so that a start and a duration add up in nanoseconds */
#define MAX_THREADS 1024
#define ROW_COLUMNS 6
#define STEPS_PER_CHECK 100000

/* `lane` is a thread's index or a stream, and `extra` a scope's kind or a count of bytes. */
static const char schema[] =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32768; BEGIN;"
    "CREATE TABLE host (start, stop, label, lane, correlation, extra);"
    "CREATE TABLE work (start, stop, label, lane, correlation, extra);"
    "CREATE TABLE launch (correlation INTEGER PRIMARY KEY, site, process)";

enum statement {
    ADD_HOST,
    ADD_WORK,
    ADD_LAUNCH,
    READ_HOST,
    READ_WORK,
    STATEMENTS
};

static const char *const queries[STATEMENTS] = {
    "INSERT INTO host VALUES (?, ?, ?, ?, ?, ?)",
    "INSERT INTO work VALUES (?, ?, ?, ?, ?, ?)",
    "INSERT OR IGNORE INTO launch VALUES (?, ?, ?)",
    "SELECT * FROM host ORDER BY start, stop DESC, extra, rowid",
    "SELECT work.*, site, process FROM work LEFT JOIN launch USING (correlation)",
};

static const struct category {
    const char *names;
    enum scope_kind scope;
    enum activity_kind work;
} categories[] = {
    {"python_function", SCOPE_FUNCTION},
    {"cpu_op|Operator", SCOPE_OPERATOR},
    {"user_annotation", SCOPE_ANNOTATION},
    {"cuda_runtime|cuda_driver|Runtime", SCOPE_CALL},
    {"kernel", 0, ACTIVITY_KERNEL},
    {"gpu_memcpy|Memcpy", 0, ACTIVITY_COPY},
    {"gpu_memset|Memset", 0, ACTIVITY_MEMSET},
};

/* What many events share. */
struct label_entry {
    struct scope *scope;
    struct activity *work;
};

struct thread {
    int64_t process, id;
    struct stack stack;
};

struct trace {
    struct sink *sink;
    struct arena *arena;
    sqlite3 *db;
    sqlite3_stmt *statements[STATEMENTS];
    int status; /* SQLite's first failure */
    LIST(struct label_entry) labels;
    LIST(struct thread) threads;
    struct buffer name;
    struct torch_facts facts;
    int64_t annotations, work_events, torch_events;
    bool has_counters;
};

static const char *text_of(const struct chrome_event *event, enum chrome_key key)
{
    return buffer_text(&event->values[key]);
}

static int64_t integer_at(const struct chrome_event *event, enum chrome_key key)
{
    return count_at(text_of(event, key));
}

static int64_t nanoseconds_at(const struct chrome_event *event, enum chrome_key key)
{
    char *end;
    long double microseconds = strtold(text_of(event, key), &end);
    return end > text_of(event, key) && microseconds >= 0 && microseconds < MAX_MICROSECONDS
               ? llroundl(microseconds * 1000)
               : UNKNOWN;
}

static bool step(struct trace *trace, enum statement statement)
{
    int status = trace->status ? SQLITE_DONE : sqlite3_step(trace->statements[statement]);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        trace->status = status;
    return status == SQLITE_ROW && sink_ok(trace->sink);
}

static void add_row(struct trace *trace, enum statement statement,
                    const int64_t values[ROW_COLUMNS])
{
    sqlite3_stmt *insert = trace->statements[statement];
    for (int i = 0; i < sqlite3_bind_parameter_count(insert); i++)
        sqlite3_bind_int64(insert, i + 1, values[i]);
    step(trace, statement);
    sqlite3_reset(insert);
}

/* The index of the label with this key. `added` is set to it if it is new, else to NULL. */
static int64_t label_of(struct trace *trace, struct digest key, const char *name,
                        struct label_entry **added)
{
    *added = NULL;
    int64_t label = sink_find(trace->sink, key);
    if (known(label))
        return label;
    if (!sink_expect(trace->sink, (int64_t)trace->labels.count + 1, name))
        return UNKNOWN;
    sink_remember(trace->sink, key, (int64_t)trace->labels.count);
    *added = LIST_PUSH(trace->arena, trace->labels);
    return (int64_t)trace->labels.count - 1;
}

static int64_t thread_of(struct trace *trace, const struct chrome_event *event)
{
    struct digest key = {0};
    digest_text(&key, text_of(event, KEY_PROCESS));
    digest_text(&key, text_of(event, KEY_THREAD));
    int64_t thread = sink_find(trace->sink, key);
    if (known(thread) || trace->threads.count == MAX_THREADS)
        return known(thread) ? thread : MAX_THREADS - 1;
    sink_remember(trace->sink, key, thread = (int64_t)trace->threads.count);
    *LIST_PUSH(trace->arena, trace->threads) = (struct thread){
        integer_at(event, KEY_PROCESS), strtoll(text_of(event, KEY_THREAD), NULL, 10) & INT64_MAX};
    return thread;
}

static void add_scope(struct trace *trace, enum scope_kind kind, struct span name,
                      int64_t row[ROW_COLUMNS])
{
    buffer_clear(&trace->name);
    buffer_append(&trace->name, name.text, name.length);
    if (kind == SCOPE_CALL)
        api_trim_version(trace->name.data);
    scope_trim(kind, trace->name.data);
    struct digest key = {0};
    struct label_entry *added;
    digest_integer(&key, kind);
    digest_text(&key, trace->name.data);
    /* Annotations may be numbered without end, and the kernels matter more. */
    if (kind == SCOPE_ANNOTATION && trace->annotations > MAX_RANGE_NAMES &&
        !known(sink_find(trace->sink, key)))
        return;
    row[2] = label_of(trace, key, trace->name.data, &added);
    trace->annotations += added && kind == SCOPE_ANNOTATION;
    row[5] = kind;
    if (added) {
        added->scope = arena_alloc(trace->arena, 1, sizeof *added->scope);
        *added->scope =
            scope_parse(trace->arena, kind, arena_strdup(trace->arena, trace->name.data));
    }
    add_row(trace, ADD_HOST, row);
}

static void take_host_event(struct trace *trace, enum scope_kind kind,
                            const struct chrome_event *event, int64_t row[ROW_COLUMNS])
{
    const char *name = text_of(event, KEY_NAME), *frames = text_of(event, KEY_CALL_STACK);
    row[3] = thread_of(trace, event);
    /* Old versions give an operator its stack, innermost first, and call annotations operators. */
    for (size_t length = strlen(frames); length > 0;) {
        const char *separator = memrchr(frames, ';', length),
                   *frame = separator ? separator + 1 : frames;
        add_scope(trace, SCOPE_FUNCTION, (struct span){frame, length - (size_t)(frame - frames)},
                  row);
        length = separator ? (size_t)(separator - frames) : 0;
    }
    if (kind == SCOPE_OPERATOR && strchr(name, '#'))
        kind = SCOPE_ANNOTATION;
    if (text_starts(name, "ProfilerStep#") && !known(trace->facts.first_step))
        trace->facts.first_step = count_at(name + strlen("ProfilerStep#"));
    trace->facts.has_functions |= kind == SCOPE_FUNCTION;
    trace->facts.is_rocm |= kind == SCOPE_CALL && text_starts(name, "hip");
    add_scope(trace, kind, span_of(name), row);
}

static struct activity describe_work(struct trace *trace, enum activity_kind kind,
                                     const struct chrome_event *event)
{
    struct activity what = activity_blank(kind);
    const char *name = text_of(event, KEY_NAME);
    what.device = integer_at(event, event->values[KEY_DEVICE].length ? KEY_DEVICE : KEY_PROCESS);
    if (kind != ACTIVITY_KERNEL) {
        transfer_parse(name, &what);
        return what;
    }
    int64_t *const shape[] = {&what.grid_x,  &what.grid_y,  &what.grid_z,
                              &what.block_x, &what.block_y, &what.block_z};
    for (size_t i = 0; i < COUNT_OF(shape); i++) {
        int64_t size = integer_at(event, (enum chrome_key)(KEY_GRID + i));
        *shape[i] = size > 0 && size <= INT32_MAX ? size : UNKNOWN;
    }
    what.name = *name ? arena_strdup(trace->arena, name) : UNNAMED_KERNEL;
    if (integer_at(event, KEY_REGISTERS) <= INT32_MAX &&
        integer_at(event, KEY_SHARED) <= INT32_MAX) {
        what.registers = integer_at(event, KEY_REGISTERS);
        /* The trace has only the sum of both kinds of shared memory. */
        what.static_shared = integer_at(event, KEY_SHARED);
        what.dynamic_shared = known(what.static_shared) ? 0 : UNKNOWN;
    }
    return what;
}

static void take_work(struct trace *trace, enum activity_kind kind,
                      const struct chrome_event *event, int64_t row[ROW_COLUMNS])
{
    struct digest key = {0};
    struct label_entry *added;
    digest_integer(&key, -(int64_t)kind);
    for (int i = KEY_NAME; i < KEY_COUNT; i++)
        if (i <= KEY_PROCESS || i == KEY_DEVICE || i >= KEY_REGISTERS)
            digest_bytes(&key, text_of(event, (enum chrome_key)i), event->values[i].length);
    row[2] = label_of(trace, key, text_of(event, KEY_NAME), &added);
    if (added) {
        added->work = arena_alloc(trace->arena, 1, sizeof *added->work);
        *added->work = describe_work(trace, kind, event);
    }
    row[3] = integer_at(event, event->values[KEY_STREAM].length ? KEY_STREAM : KEY_THREAD);
    row[5] = kind == ACTIVITY_KERNEL ? UNKNOWN : integer_at(event, KEY_BYTES);
    trace->work_events++;
    add_row(trace, ADD_WORK, row);
}

static bool take_event(void *context, const struct chrome_event *event)
{
    struct trace *trace = context;
    const char *name = text_of(event, KEY_CATEGORY);
    trace->has_counters |= text_equal(name, "cuda_profiler_range");
    const struct category *category = categories;
    while (category < categories + COUNT_OF(categories) && !is_any_of(name, category->names))
        category++;
    if (category == categories + COUNT_OF(categories) ||
        !text_equal(text_of(event, KEY_PHASE), "X"))
        return true;
    int64_t start = nanoseconds_at(event, KEY_START),
            duration = nanoseconds_at(event, KEY_DURATION);
    trace->torch_events++;
    /* CUPTI gives 0 for a time that it lost. */
    if (!known(start) || !known(duration) || (start == 0 && duration == 0)) {
        trace->facts.untimed_events += category->work != 0;
        trace->facts.untimed_calls += category->work == 0;
        return true;
    }
    int64_t row[ROW_COLUMNS] = {start, start + duration, [4] = integer_at(event, KEY_CORRELATION)};
    if (category->work)
        take_work(trace, category->work, event, row);
    else
        take_host_event(trace, category->scope, event, row);
    return !trace->status && sink_ok(trace->sink);
}

static struct event event_of(sqlite3_stmt *row)
{
    struct event event = event_blank();
    event.start_ns = sqlite3_column_int64(row, 0);
    event.end_ns = sqlite3_column_int64(row, 1);
    event.lane = sqlite3_column_int64(row, 3);
    event.correlation = sqlite3_column_int64(row, 4);
    return event;
}

static void emit(struct trace *trace, int64_t label, struct activity what,
                 const struct event *event)
{
    struct digest key = {0};
    digest_text(&key, "activity");
    digest_integer(&key, label);
    digest_integer(&key, what.kind);
    digest_integer(&key, what.site_id);
    digest_integer(&key, what.process);
    int64_t handle = sink_find(trace->sink, key);
    sink_event(trace->sink, known(handle) ? handle : sink_define(trace->sink, key, &what), event);
}

static void store_host_events(struct trace *trace)
{
    const struct stack *backward = NULL;
    for (sqlite3_stmt *row = trace->statements[READ_HOST]; step(trace, READ_HOST);) {
        struct event event = event_of(row);
        int64_t label = sqlite3_column_int64(row, 2);
        const struct scope *scope = trace->labels.items[label].scope;
        struct thread *thread = &trace->threads.items[event.lane];
        /* The time of a driver call is part of that of the runtime call that made it. */
        bool is_inner = scope->kind == SCOPE_CALL && event.end_ns > event.start_ns &&
                        stack_find(&thread->stack, SCOPE_CALL, event.end_ns);
        stack_enter(&thread->stack, trace->arena, scope, event.start_ns, event.end_ns);
        if (scope->kind == SCOPE_FUNCTION && !scope->is_users &&
            text_ends(scope->name, "backward") && scope->package)
            backward = &thread->stack;
        if (scope->kind != SCOPE_CALL && scope->kind != SCOPE_ANNOTATION)
            continue;
        struct activity what =
            activity_blank(scope->kind == SCOPE_CALL ? ACTIVITY_API : ACTIVITY_RANGE);
        what.name = scope->name;
        what.process = thread->process;
        event.lane = thread->id;
        if (what.kind == ACTIVITY_RANGE) {
            emit(trace, label, what, &event);
            if (!strstr(scope->name, "DataLoader"))
                continue;
            what.kind = ACTIVITY_SAMPLE;
            what.name = NULL;
        }
        what.site_id = stack_site(&thread->stack, backward, event.end_ns, trace->sink);
        if (known(event.correlation))
            add_row(trace, ADD_LAUNCH,
                    (int64_t[ROW_COLUMNS]){event.correlation, what.site_id, what.process});
        if (!is_inner)
            emit(trace, label, what, &event);
    }
}

static void store_work(struct trace *trace)
{
    for (sqlite3_stmt *row = trace->statements[READ_WORK]; step(trace, READ_WORK);) {
        struct event event = event_of(row);
        int64_t label = sqlite3_column_int64(row, 2);
        struct activity what = *trace->labels.items[label].work;
        bool has_call = sqlite3_column_type(row, ROW_COLUMNS) != SQLITE_NULL;
        event.bytes = sqlite3_column_int64(row, 5);
        what.site_id = has_call ? sqlite3_column_int64(row, ROW_COLUMNS) : UNKNOWN;
        what.process = has_call ? sqlite3_column_int64(row, ROW_COLUMNS + 1) : UNKNOWN;
        emit(trace, label, what, &event);
    }
}

static int stop_if_interrupted(void *unused)
{
    (void)unused;
    return interrupt_deferred();
}

static bool read_trace(struct trace *trace, struct source *source, struct error *err)
{
    trace->status = sqlite3_open_v2(
        "", &trace->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    trace->status =
        trace->status ? trace->status : sqlite3_exec(trace->db, schema, NULL, NULL, NULL);
    for (int i = 0; i < STATEMENTS && !trace->status; i++)
        trace->status = sqlite3_prepare_v2(trace->db, queries[i], -1, &trace->statements[i], NULL);
    if (!trace->status) {
        sqlite3_progress_handler(trace->db, STEPS_PER_CHECK, stop_if_interrupted, NULL);
        if (!chrome_read(source, (struct chrome_handler){trace, take_event, &trace->facts}, err))
            return false;
    }
    if (trace->work_events > 0) {
        store_host_events(trace);
        store_work(trace);
        torch_facts_store(&trace->facts, source->path);
    }
    if (trace->status == SQLITE_INTERRUPT)
        return FAIL(err, ERROR_FAILED, "interrupted. Nothing of it was stored.");
    if (trace->status)
        return FAIL(err, ERROR_FAILED,
                    "cannot sort its events: %s. Set TMPDIR to a folder with room.",
                    sqlite3_errstr(trace->status));
    if (trace->torch_events == 0)
        return FAIL(err, ERROR_INPUT,
                    "it is JSON, but no trace of a GPU from PyTorch's profiler, which is the only "
                    "kind that umprof reads. Trace the script with umprof instead:\n  umprof trace "
                    "-- python SCRIPT.py");
    if (trace->work_events == 0 && trace->has_counters)
        return FAIL(
            err, ERROR_INPUT,
            "PyTorch's profiler read counters for this trace, so its kernels have no times. "
            "Record it without profiler_metrics, or read the counters with umprof:\n  "
            "umprof trace --metrics diagnose -- python SCRIPT.py");
    return trace->work_events > 0 ||
           FAIL(err, ERROR_INPUT,
                "this trace from PyTorch's profiler has no kernel or copy on a GPU. Record it with "
                "ProfilerActivity.CUDA, or trace the script with umprof:\n  umprof trace -- python "
                "SCRIPT.py");
}

bool is_torch_trace(const struct source *source)
{
    const char *text = buffer_text(&source->head);
    text += strspn(text, "\ufeff \t\r\n");
    const char *inside = text + strspn(text, "[ \t\r\n");
    if (*inside != '{')
        return false;
    /* A script may put any amount of its own data before the events. */
    bool is_long_json =
        !source->is_drained && strcasestr(source->path, ".json") && !source_holds(source, "\"cell");
    return is_long_json ||
           contains_any_of(text, "\"traceEvents\"|\"ph\":|\"schemaVersion\"|\"distributedInfo\"");
}

bool read_torch_trace(struct source *source, struct sink *sink, struct error *err)
{
    struct trace *trace = xcalloc(1, sizeof *trace);
    trace->sink = sink;
    trace->arena = sink_arena(sink);
    torch_facts_begin(&trace->facts, sink);
    bool ok = read_trace(trace, source, err);
    for (int i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(trace->statements[i]);
    sqlite3_close(trace->db);
    buffer_free(&trace->name);
    free(trace);
    if (ok)
        sink_end_run(sink);
    return ok;
}
