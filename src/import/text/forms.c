#include "import/text/forms.h"

#include <ctype.h>
#include <string.h>

#include "import/names.h"
#include "import/text/paste.h"

#define DIGITS "0123456789"
#define MIN_RULER_DASHES 4
#define LANDMARK_BYTES 400
#define MIN_LANDMARK_TITLES 3

#define LAUNCH "Start Duration Grid Size Block Size Regs* SSMem* DSMem* "
#define STREAM "Device Context Stream "
#define COPY "Size Throughput SrcMemType DstMemType "
#define UNIFIED "Unified Memory Virtual Address "
static const struct {
    const char *header;
    enum role time; /* the column whose unit proves that a line is a row */
} implied_headers[IMPLIED_HEADERS] = {
    {"Type Time(%) Time Calls Avg Min Max Name", ROLE_TIME},
    {"Count Avg Size Min Size Max Size Total Size Total Time Name", ROLE_TOTAL_TIME},
    {LAUNCH COPY STREAM UNIFIED "Name", ROLE_START},
    {LAUNCH COPY STREAM "Name", ROLE_START},
    {LAUNCH "Size Throughput " STREAM "Name", ROLE_START},
    {LAUNCH STREAM UNIFIED "Name", ROLE_START},
    {LAUNCH STREAM "Name", ROLE_START},
};

void forms_free(struct forms *forms)
{
    buffer_free(&forms->text);
    buffer_free(&forms->copy);
}

static const char *cleaned(struct forms *forms, const char *text, size_t length)
{
    buffer_clear(&forms->text);
    buffer_append(&forms->text, text, length);
    return paste_clean(forms->text.data, length);
}

/* Some locales group digits with a space, which differs from the two between columns. */
static const char *join_digit_groups(struct buffer *copy, const char *line)
{
    if (!strstr(line, "  "))
        return NULL;
    buffer_clear(copy);
    buffer_add(copy, line);
    for (char *at = copy->data; (at = strchr(at + 1, ' '));)
        if (isdigit((unsigned char)at[-1]) && strspn(at + 1, DIGITS) == 3)
            *at = '\'';
    return copy->data;
}

bool parse_row(struct forms *forms, struct cells *cells, const char *line, char *decimal_mark)
{
    const struct table_state *table = &forms->log->table;
    if (cells_parse(cells, table->header, line, decimal_mark))
        return true;
    int numbers = cells->numbers;
    if (table->tool == TOOL_NSYS && (line = join_digit_groups(&forms->copy, line)) &&
        cells_parse(cells, table->header, line, decimal_mark))
        return true;
    cells->numbers = numbers;
    return false;
}

struct header *parse_implied_row(struct forms *forms, struct cells *cells, const char *line,
                                 char *decimal_mark)
{
    if (!strchr(line, '%') && !(isdigit((unsigned char)line[0]) && strchr(line, 's')))
        return NULL;
    for (size_t i = 0; i < IMPLIED_HEADERS; i++) {
        struct header *header = &forms->implied[i];
        if (header->count == 0)
            header_parse(implied_headers[i].header, header);
        /* Inside a table of that kind the line is a damaged row, unless it has gained a type. */
        if ((forms->log->table.layout != layout_of(header) || header->roles & ROLE(TYPE)) &&
            cells_parse(cells, header, line, decimal_mark) &&
            known(cells_amount(cells, implied_headers[i].time, DIMENSION_TIME)))
            return header;
    }
    return NULL;
}

int bracket_depth(struct span text)
{
    int depth = 0;
    for (const char *at = text.text; at < text.text + text.length; at++)
        depth +=
            (*at == '(' || *at == '[' || *at == '<') - (*at == ')' || *at == ']' || *at == '>');
    return depth;
}

static bool is_closed(struct span name)
{
    return name.length > 0 && (name.text[name.length] == '"' || is_shortened(name) ||
                               (strchr(")]", name.text[name.length - 1]) &&
                                bracket_depth(name) <= 0 && strpbrk(name.text, "([")));
}

static bool is_plausible(struct span name)
{
    const char *bracket = strpbrk(name.text, "(<");
    if (!is_closed(name) && !(bracket && text_starts(name.text, "void ")))
        return !memchr(name.text, ' ', name.length);
    if (!is_shortened(name) && !strpbrk(name.text, "([\""))
        return !memchr(name.text, ' ', name.length) && !strpbrk(name.text, ")]");
    return name.text[0] == '[' || !bracket || bracket == name.text || bracket[-1] != ' ' ||
           text_starts(name.text, "void ") || text_starts(name.text, "cu");
}

struct form form_of_name(struct span name)
{
    bool closed = is_closed(name);
    return (struct form){
        .kind = FORM_ROW,
        .is_open = !closed && (bracket_depth(name) > 0 || span_is(name, "void")),
        .has_name = name.length > 0,
        .is_closed = closed,
        .is_plausible = is_plausible(name),
    };
}

bool row_is_finished(const struct cells *cells, bool trust)
{
    struct span name = cells_text(cells, ROLE_NAME);
    if (name.length == 0 || cells->header->roles & ROLE(TOTAL_SIZE))
        return false;
    if (name.text[name.length] == '"' || (trust && strchr(")]", name.text[name.length - 1])))
        return true;
    return trust ? bracket_depth(name) <= 0
                 : is_closed(name) && !(cells->header->roles & ROLE(START));
}

struct form form_of_cells(const struct cells *cells)
{
    struct span name = cells_text(cells, ROLE_NAME);
    struct form form = form_of_name(name);
    if (cells->header->roles & ROLE(TOTAL_SIZE)) {
        form.is_closed = form.is_plausible = is_unified_row(name);
        form.is_open = !form.is_closed;
    } else if (cells->header->hints & HINT_RANGES || cells->header->roles & ROLE(RESULT)) {
        form.is_open = false;
        form.is_plausible = true;
    }
    form.cells = cells->numbers;
    return form;
}

bool is_ruler(const char *line)
{
    size_t length = strspn(line, "-+|: \t");
    return line[length] == '\0' && length >= MIN_RULER_DASHES && strstr(line, "--");
}

/* "==1234==", "==PROF==" or "======== Error" */
static bool is_banner(const char *line)
{
    if (!text_starts(line, "=="))
        return false;
    size_t length = strspn(line + 2, DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return length > 0 ? text_starts(line + 2 + length, "==") : text_starts(line, "======== ");
}

static bool starts_with_any(const char *line, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*line == *starts[i] && text_after(line, starts[i]))
            return true;
    return false;
}

/* Device "Tesla T4 (0)", or deviceQuery's Device 0: "Tesla T4" */
static bool is_device_title(const char *line)
{
    const char *rest = text_starts(line, "Device") ? text_after(line, "Device ") : NULL;
    return rest && rest > line + strlen("Device") &&
           (*rest == '"' ||
            (isdigit((unsigned char)*rest) && strchr(":,", rest[strspn(rest, DIGITS)]) &&
             rest[strspn(rest, DIGITS)]));
}

static bool is_distinct_message(const char *line)
{
    static const char *const starts[] = {
        "Section:",    "Metric Name",  "GPU activities:",  "API calls:",
        "Total CPU ",  "Share Time",   "| Share | Time",   "\"ID\"",
        "ID,Process",  "ID;Process",   "\"Process ID\"",   "Process ID,",
        "Process ID;", "Processing [", "CUDA Capability ", "ID Process ID",
    };
    return is_banner(line) || is_device_title(line) ||
           starts_with_any(line, starts, COUNT_OF(starts));
}

static bool is_message(const char *line)
{
    static const char *const starts[] = {
        "Kernel:",     "Total remote ", "Regs: Number",
        "Generating ", "Generated:",    "Collecting data",
        "SKIPPED:",    "No kernels ",   "No API ",
        "No events",   "Range \"",      "Thread \"",
        "Domain \"",   "OPT ",          "WRN ",
        "INF ",        "On What",       "... and ",
        "Exporting ",  "NOTICE:",       "Using ",
    };
    const char *banner = strstr(line, "==");
    size_t step = *line == '[' ? strspn(line + 1, DIGITS "/") : 0;
    return is_distinct_message(line) || starts_with_any(line, starts, COUNT_OF(starts)) ||
           (banner && is_banner(banner)) || (step > 0 && text_starts(line + 1 + step, "] ")) ||
           (isupper((unsigned char)*line) && (is_nsys_title(line) || is_umprof_title(line)));
}

static int known_titles(const struct header *header)
{
    int count = 0;
    for (int i = 0; i < header->count; i++)
        count += (header->columns[i].role != ROLE_EXTRA ||
                  (header->roles & ROLE(KERNEL) &&
                   memchr(header->columns[i].title.text, '_', header->columns[i].title.length))) &&
                 header->columns[i].title.length > 0;
    return count;
}

bool has_open_quote(const char *line)
{
    bool is_open = false;
    for (; (line = strchr(line, '"')); line++)
        is_open = !is_open;
    return is_open;
}

static struct form form_of_line(struct forms *forms, const char *line)
{
    const struct log *log = forms->log;
    char decimal_mark = log->decimal_mark;
    if (!*line)
        return (struct form){FORM_OTHER};
    if (is_ruler(line))
        return (struct form){FORM_RULER};
    if (log->table.layout && parse_row(forms, &forms->cells, line, &decimal_mark)) {
        struct form row = form_of_cells(&forms->cells);
        row.is_plausible |= log->heading == HEADING_RANGE;
        return row;
    }
    int numbers = log->table.layout ? forms->cells.numbers : 0;
    if (parse_implied_row(forms, &forms->cells, line, &decimal_mark))
        return form_of_cells(&forms->cells);
    struct form form = ncu_form(log, line);
    if (form.kind || (form = device_query_form(line)).kind || (form = umprof_form(log, line)).kind)
        return form;
    if (header_parse(line, &forms->header))
        return (struct form){FORM_HEADER, has_open_quote(line),
                             .cells = known_titles(&forms->header)};
    if (log->table.layout && log->table.rows == 0 && header_fits_units(log->table.header, line))
        return (struct form){FORM_MESSAGE};
    bool is_unfinished =
        bracket_depth((struct span){line, strlen(line)}) > 0 || has_open_quote(line);
    if (numbers > 0 || text_starts(line, "GPU activities:"))
        return (struct form){FORM_OTHER, true, numbers};
    return (struct form){is_message(line) ? FORM_MESSAGE : FORM_OTHER,
                         is_unfinished || text_equal(line, "Kernel:"),
                         .has_name = text_starts(line, "Kernel:"),
                         .ends_output = is_banner(line) && strstr(line, "Profiling application:")};
}

struct form form_of(struct forms *forms, const char *text, size_t length)
{
    const char *line = cleaned(forms, text, length);
    struct form form = form_of_line(forms, line);
    form.starts_header = (!form.kind || form.kind == FORM_HEADER) && header_may_start(line);
    return form;
}

bool may_hold_landmark(const char *text)
{
    static const char *const words[] = {
        "==",      "Time",  "Name",      "Device", "Section:",    "Total",      "Duration",
        "Process", "calls", "Operation", "Count",  "activities:", "Capability", "Faults",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(text, words[i]))
            return true;
    return false;
}

bool is_landmark(struct forms *forms, const char *text)
{
    if (islower((unsigned char)*text) || isdigit((unsigned char)*text))
        return false;
    const char *line = cleaned(forms, text, strnlen(text, MAX_HEADER_BYTES - 1));
    if (is_distinct_message(line))
        return true;
    const struct header *header = &forms->header;
    const char *first = line + (*line == '|');
    first += strspn(first, " ");
    first += *first == '"';
    return isalpha((unsigned char)*first) && header_parse(line, &forms->header) &&
           (*line == '|') == (header->delimiter == '|' && *line == '|') &&
           header->columns[0].role != ROLE_EXTRA &&
           (known_titles(header) >= MIN_LANDMARK_TITLES || layout_of(header));
}

bool is_bare_row(struct forms *forms, const char *text)
{
    const char *line = cleaned(forms, text, strnlen(text, LANDMARK_BYTES));
    char decimal_mark = 0;
    if (isdigit((unsigned char)*line))
        return parse_implied_row(forms, &forms->cells, line, &decimal_mark);
    struct form form = ncu_form(forms->log, line);
    return isalpha((unsigned char)*line) && form.kind == FORM_ROW && !form.is_open;
}
