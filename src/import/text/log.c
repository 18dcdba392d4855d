/* Reads a log line by line, and decides what each line is. */
#include "import/text/log.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "import/limits.h"
#include "import/names.h"
#include "import/readers.h"
#include "import/text/lines.h"
#include "import/text/paste.h"

#define MAX_WRAPPED_LINES 64
#define MIN_RULER_DASHES 4
#define MIN_HEADER_FIELDS 4
#define SHOWN_BYTES 60

/* The first whose columns a header has is its layout. */
static const struct layout *const layouts[] = {
    &metrics_layout,        &metric_trace_layout,    &trace_layout,      &nvprof_unified_layout,
    &nvprof_summary_layout, &nsys_execution_layout,  &nsys_times_layout, &nsys_sizes_layout,
    &nsys_unified_layout,   &nsys_cpu_faults_layout,
};

/* nvprof's rows carry their units, so they can be read where their header was not pasted. */
#define LAUNCH "Start Duration Grid Size Block Size Regs* SSMem* DSMem* "
#define STREAM "Device Context Stream "
#define COPY "Size Throughput SrcMemType DstMemType "
#define UNIFIED "Unified Memory Virtual Address "
static const struct {
    const char *header;
    enum role time; /* the column whose unit proves that a line is a row */
} implied_headers[] = {
    {"Type Time(%) Time Calls Avg Min Max Name", ROLE_TIME},
    {"Count Avg Size Min Size Max Size Total Size Total Time Name", ROLE_TOTAL_TIME},
    {LAUNCH COPY STREAM UNIFIED "Name", ROLE_START},
    {LAUNCH COPY STREAM "Name", ROLE_START},
    {LAUNCH "Size Throughput " STREAM "Name", ROLE_START},
    {LAUNCH STREAM UNIFIED "Name", ROLE_START},
    {LAUNCH STREAM "Name", ROLE_START},
};

/* A row that is incomplete, unless the next lines hold the rest of it. */
struct held_row {
    struct buffer first, joined;
    int64_t line;
    int lines, numbers;
    bool ended;
};

struct reader {
    struct log log;
    struct header headers[2]; /* the open table's, and one to try a line as a header */
    struct header implied[COUNT_OF(implied_headers)];
    struct held_row held;
    struct buffer scratch;
    bool follows_table; /* nothing but blank lines has come since the table's last line */
    int64_t foreign_lines, foreign_bytes;
    bool has_text;
};

static const struct layout *layout_of(const struct header *header)
{
    for (size_t i = 0; i < COUNT_OF(layouts) && !(header->hints & HINT_FOREIGN); i++)
        if ((header->roles & layouts[i]->needs) == layouts[i]->needs)
            return layouts[i];
    return NULL;
}

static void open_table(struct log *log, struct header *header)
{
    const struct layout *layout = layout_of(header);
    if (layout && layout->tool == TOOL_NSYS && log->foreign_report)
        layout = NULL;
    log_close_table(log);
    if (layout) {
        enum tool tool = header->hints & HINT_NSYS ? TOOL_NSYS : TOOL_NVPROF;
        log->table = (struct table_state){layout, header, layout->tool ? layout->tool : tool,
                                          log->line, log->line};
    }
    if (log->table.tool == TOOL_NSYS)
        header_assume_nsys_units(header, log->title_unit);
    log->foreign_report = false;
    log->title_unit.dimension = DIMENSION_NONE;
}

static struct header *spare_header(struct reader *reader)
{
    return &reader->headers[reader->log.table.header == &reader->headers[0]];
}

/* Some locales group digits with a space, which differs from the two between columns. */
static const char *join_digit_groups(struct buffer *copy, const char *line)
{
    if (!strstr(line, "  "))
        return NULL;
    buffer_clear(copy);
    buffer_add(copy, line);
    for (char *at = copy->data; (at = strchr(at + 1, ' '));)
        if (isdigit((unsigned char)at[-1]) && strspn(at + 1, "0123456789") == 3)
            *at = '\'';
    return copy->data;
}

static bool parse_row(struct reader *reader, const char *line)
{
    struct log *log = &reader->log;
    if (cells_parse(&log->cells, log->table.header, line, &log->decimal_mark))
        return true;
    int numbers = log->cells.numbers;
    if (log->table.tool == TOOL_NSYS && (line = join_digit_groups(&reader->scratch, line)) &&
        cells_parse(&log->cells, log->table.header, line, &log->decimal_mark))
        return true;
    log->cells.numbers = numbers;
    return false;
}

static bool take_row(struct reader *reader)
{
    struct log *log = &reader->log;
    if (!log->table.layout->read_row(log))
        return false;
    if (log->cells.guess.length && !log->table.has_guess)
        sink_note(log->sink, NOTE_WARNING,
                  "The comma in %.*s at line %" PRId64 " may group digits or be a decimal comma. "
                  "It was read as a decimal comma.",
                  (int)log->cells.guess.length, log->cells.guess.text, log->line);
    log->table.has_guess |= log->cells.guess.length > 0;
    log->table.rows++;
    log->table.last_line = log->line;
    reader->follows_table = true;
    reader->foreign_lines = reader->foreign_bytes = 0;
    return true;
}

/* Whether the row's name has all its brackets closed, or was shortened by the profiler. */
static bool name_is_whole(const struct cells *cells)
{
    struct span name = cells_text(cells, ROLE_NAME);
    const char *end = name.text + name.length;
    if (name.length == 0 || cells->header->hints & HINT_RANGES || strchr(")].", end[-1]) ||
        *end == '"' || (name.length >= 3 && memcmp(end - 3, "\u2026", 3) == 0))
        return true;
    int depth = 0;
    for (const char *at = name.text; at < end; at++)
        depth +=
            (*at == '(' || *at == '[' || *at == '<') - (*at == ')' || *at == ']' || *at == '>');
    return depth <= 0;
}

/* A kernel's name may have been wrapped before its first bracket. */
static bool name_may_go_on(struct log *log)
{
    struct span name = cells_text(&log->cells, ROLE_NAME);
    const struct header *header = log->table.header;
    return !name_is_whole(&log->cells) ||
           (header->delimiter == ' ' && header->roles & ROLE(PERCENT) &&
            !(header->hints & HINT_RANGES) && !strpbrk(name.text, "([") &&
            !is_api_name(log_name(log, name)));
}

static void hold(struct reader *reader, const char *text, bool ended)
{
    struct held_row *held = &reader->held;
    buffer_clear(&held->joined);
    buffer_add(&held->first, text);
    buffer_add(&held->joined, text);
    held->line = reader->log.line;
    held->lines = 1;
    held->numbers = reader->log.cells.numbers;
    held->ended = ended;
}

/* Nothing completed the held row. One whose name alone is cut still has its figures. */
static void settle_held(struct reader *reader)
{
    struct log *log = &reader->log;
    struct held_row *held = &reader->held;
    if (held->first.length == 0)
        return;
    int64_t line = log->line;
    log->line = held->line;
    if (!parse_row(reader, held->first.data) || *cells_text(&log->cells, ROLE_NAME).text == '[' ||
        !take_row(reader))
        log_cut(log, log->table.signals,
                "The table is cut short or damaged at line %" PRId64 ", which was left out: %.*s%s",
                held->line, SHOWN_BYTES, log_name(log, buffer_span(&held->first)),
                held->first.length > SHOWN_BYTES ? "..." : "");
    else if (!held->ended && !name_is_whole(&log->cells))
        log_cut(log, log->table.signals,
                "The table is cut short at line %" PRId64 ", in the middle of a name.", held->line);
    log->line = line;
    buffer_clear(&held->first);
}

static bool is_ruler(const char *line)
{
    size_t length = strspn(line, "-+|: \t");
    return line[length] == '\0' && length >= MIN_RULER_DASHES && strstr(line, "--");
}

/* Whether a line stands by itself, so that it cannot be the rest of a wrapped row. */
static bool stands_alone(struct reader *reader, const char *line)
{
    return !*line || strstr(line, "==") || strchr(line, '\'') || text_starts(line, "Total ") ||
           text_starts(line, "Device \"") || text_starts(line, "Kernel:") || text_ends(line, ":") ||
           is_ruler(line) || parse_row(reader, line) || header_parse(line, spare_header(reader));
}

/* Prose must not pass for the name that a row lacks, or for the rest of one. */
static bool is_plausible_name(const struct log *log, bool had_name)
{
    struct span name = cells_text(&log->cells, ROLE_NAME);
    if (log->table.layout == &nvprof_unified_layout)
        return true;
    const char *bracket = strpbrk(name.text, "(<");
    if (name.length == 0 || !strchr(")]", name.text[name.length - 1]))
        return !had_name && !memchr(name.text, ' ', name.length);
    return name.text[0] == '[' || !bracket || bracket[-1] != ' ' || text_starts(name.text, "void ");
}

/* A terminal wraps in the middle of a word, and an editor between two. */
static bool continue_held(struct reader *reader, const char *line)
{
    struct held_row *held = &reader->held;
    struct cells *cells = &reader->log.cells;
    if (held->lines++ == MAX_WRAPPED_LINES || held->joined.length > MAX_NAME_BYTES ||
        stands_alone(reader, line))
        return false;
    size_t length = held->joined.length;
    bool had_name = parse_row(reader, held->joined.data);
    bool in_word = had_name && held->joined.data[length - 1] != ',' &&
                   !text_ends(held->joined.data, " void") &&
                   reader->log.table.layout != &nvprof_unified_layout;
    for (int attempt = in_word; attempt < 2; attempt++) {
        held->joined.data[held->joined.length = length] = '\0';
        buffer_printf(&held->joined, "%s%s", attempt ? "" : " ", line);
        bool parsed = parse_row(reader, held->joined.data);
        if (parsed && !name_is_whole(cells))
            return true;
        if (parsed && is_plausible_name(&reader->log, had_name)) {
            bool goes_on = name_may_go_on(&reader->log);
            if (!goes_on && !take_row(reader))
                continue;
            buffer_clear(&held->first);
            buffer_add(&held->first, goes_on ? held->joined.data : "");
            return true;
        }
        if (!parsed && cells->numbers > held->numbers) {
            held->numbers = cells->numbers;
            return true;
        }
    }
    return false;
}

static bool read_implied_row(struct reader *reader, const char *line)
{
    struct log *log = &reader->log;
    if (!strchr(line, '%') && !(isdigit((unsigned char)line[0]) && strchr(line, 's')))
        return false;
    for (size_t i = 0; i < COUNT_OF(implied_headers); i++) {
        struct header *header = &reader->implied[i];
        if (header->count == 0)
            header_parse(implied_headers[i].header, header);
        /* Inside a table of that kind the line is a damaged row, unless it has gained a type. */
        if ((log->table.layout == layout_of(header) && !(header->roles & ROLE(TYPE))) ||
            !cells_parse(&log->cells, header, line, &log->decimal_mark) ||
            !known(cells_amount(&log->cells, implied_headers[i].time, DIMENSION_TIME)))
            continue;
        open_table(log, header);
        if (!take_row(reader))
            log->table = (struct table_state){0};
        else if (log->table.layout == &trace_layout)
            log_cut(log, log->table.signals,
                    "The trace is cut short before line %" PRId64 ": its header is missing.",
                    log->line);
        return true;
    }
    return false;
}

/* The header of a report that is not read, which ends the table before it. */
static bool is_other_header(const struct header *header, const char *line)
{
    int fields = 0;
    for (const char *at = line; at && header->delimiter != ' ';) {
        struct span field;
        next_field(&at, header->delimiter, &field);
        if (field.length && isdigit((unsigned char)field.text[0]))
            return false;
        fields += field.length > 0;
    }
    return fields >= MIN_HEADER_FIELDS;
}

static bool is_ellipsis(const char *line)
{
    return line[strspn(line, ".[]() \t\u2026")] == '\0' && strpbrk(line, ".\u2026");
}

/* Whether a line that is no row has enough numbers in the right places to have been one. Where
 * rows start with text, numbers fall into place more easily. */
static bool is_broken_row(const struct header *header, int numbers, bool ended)
{
    bool starts_with_text =
        header->columns[0].type == CELL_TEXT && strchr(" \t", header->delimiter);
    return numbers >= (starts_with_text ? 3 : ended ? 2 : 1);
}

/* Lines that mean something only inside a table. `numbers` is how many the line's cells had. */
static bool read_table_line(struct reader *reader, const char *line, int numbers, bool ended)
{
    struct log *log = &reader->log;
    struct table_state *table = &log->table;
    if (table->rows == 0 && header_take_units(table->header, line))
        return true;
    if (is_ruler(line) || is_other_header(table->header, line)) {
        if (table->rows > 0)
            log_close_table(log);
    } else if (reader->follows_table && table->layout == &trace_layout && is_ellipsis(line)) {
        log_cut(log, table->signals, "The trace is cut short at line %" PRId64 ".", log->line);
    } else if (reader->follows_table && is_broken_row(table->header, numbers, ended)) {
        log->cells.numbers = numbers;
        hold(reader, line, ended);
    } else {
        return false;
    }
    return true;
}

static void read_line(struct reader *reader, char *line, bool ended)
{
    struct log *log = &reader->log;
    if (reader->held.first.length && continue_held(reader, line))
        return;
    settle_held(reader);
    if (line[strspn(line, ",;")] == '\0')
        return;
    reader->has_text = true;

    int numbers = 0;
    if (log->table.layout) {
        bool parsed = parse_row(reader, line);
        numbers = log->cells.numbers;
        if (parsed && name_may_go_on(log)) {
            hold(reader, line, ended);
            return;
        }
        if (parsed && take_row(reader))
            return;
    }
    if (ncu_message(log, line) || ncu_csv_line(log, line) || ncu_page_line(log, line) ||
        device_query_line(log, line) || umprof_line(log, line) || nvprof_line(log, line) ||
        nsys_line(log, line) || read_implied_row(reader, line))
        return;
    struct header *header = spare_header(reader);
    if (header_parse(line, header) && (layout_of(header) || header->count >= MIN_HEADER_FIELDS)) {
        open_table(log, header);
        reader->follows_table = true;
    } else if (!log->table.layout || !read_table_line(reader, line, numbers, ended)) {
        reader->follows_table &= log->table.rows == 0;
    }
}

static bool read_lines(struct reader *reader, struct lines *lines, struct error *err)
{
    struct line line;
    while (sink_ok(reader->log.sink) && lines_next(lines, &line)) {
        reader->log.line = line.number;
        reader->log.line_ended = line.ended;
        reader->foreign_bytes += (int64_t)line.length;
        if (++reader->foreign_lines > MAX_FOREIGN_LINES ||
            reader->foreign_bytes > MAX_FOREIGN_BYTES)
            return FAIL(err, ERROR_INPUT,
                        "up to line %" PRId64 " it has more than %s lines or %s in a row that are "
                        "no profile, the most that umprof searches. Cut it down to what the "
                        "profiler printed.",
                        line.number, format_count(MAX_FOREIGN_LINES).text,
                        format_bytes(MAX_FOREIGN_BYTES).text);
        read_line(reader, paste_clean(line.text, line.length), line.ended);
    }
    return true;
}

static bool refuse_empty(const struct reader *reader, struct error *err)
{
    const struct log *log = &reader->log;
    if (!reader->has_text)
        return FAIL(err, ERROR_INPUT,
                    "it is empty. nvprof prints to standard error, so save its log with 2> or "
                    "--log-file.");
    if (log->damage.length)
        return FAIL(err, ERROR_INPUT, "it holds no row that can be read. %s", log->damage.data);
    if (log->said.length)
        return FAIL(
            err, ERROR_INPUT,
            "it holds no profile.%s\nTo profile the program on any GPU that CUDA supports:\n"
            "  umprof trace -- PROGRAM",
            log->said.data);
    return FAIL(err, ERROR_INPUT, "%s",
                log->advice ? log->advice
                            : "it holds no profile. umprof reads the tables and databases of "
                              "nvprof, and the stats and SQLite exports of nsys.");
}

static void free_reader(struct reader *reader)
{
    struct log *log = &reader->log;
    struct buffer *buffers[] = {
        &log->name, &log->device,        &log->kernel,         &log->title,      &log->damage,
        &log->said, &reader->held.first, &reader->held.joined, &reader->scratch,
    };
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    log_drop_messages(log);
    ncu_free(&log->ncu);
    arena_free(&log->query.arena);
    free(reader);
}

bool read_log(struct source *source, struct sink *sink, struct error *err)
{
    if (!looks_like_text(source))
        return FAIL(err, ERROR_INPUT,
                    "it is neither text nor a database, so it holds no profile that umprof reads.");
    struct lines lines;
    if (!lines_open(&lines, source, err))
        return false;
    struct reader *reader = xcalloc(1, sizeof *reader);
    reader->log.sink = sink;
    reader->log.process = UNKNOWN;
    bool ok = read_lines(reader, &lines, err);
    ok = lines_close(&lines, err) && ok;
    if (ok) {
        settle_held(reader);
        log_end_run(&reader->log);
        ncu_csv_close(&reader->log);
        if (sink_run_count(sink) == 0)
            device_query_store(&reader->log);
        ok = sink_run_count(sink) > 0 || refuse_empty(reader, err);
    }
    free_reader(reader);
    return ok;
}
