#include "reports/doc/csv.h"

#include <stdlib.h>
#include <string.h>

#include "reports/doc/blocks.h"
#include "reports/doc/glyphs.h"

static bool is_formula(const char *text)
{
    text += strspn(text, " \n");
    if (!*text || !strchr("=+-@", *text))
        return false;
    bool is_number = (*text == '-' || *text == '+') && !text[1 + strspn(text + 1, "0123456789.")];
    return !is_number;
}

void csv_add_text(struct buffer *out, const char *text)
{
    size_t start = out->length;
    add_harmless(out, text, BREAKS_KEPT);
    const char *added = buffer_text(out) + start;
    bool formula = is_formula(added);
    /* Some spreadsheets split at semicolons. */
    if (!formula && !strpbrk(added, ",;\"\n"))
        return;

    char *field = xstrdup(added);
    out->length = start;
    buffer_add(out, formula ? "\"'" : "\"");
    for (const char *at = field; *at; at++) {
        if (*at == '"')
            buffer_add(out, "\"");
        buffer_append(out, at, 1);
    }
    buffer_add(out, "\"");
    free(field);
}

void add_integer(struct buffer *out, int64_t value)
{
    char digits[24];
    char *end = digits + sizeof digits, *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    buffer_append(out, first, (size_t)(end - first));
}

void add_real(struct buffer *out, double value)
{
    buffer_printf(out, "%.15g", value);
}

/* The first column from `column` on that CSV has, or column_count. */
static size_t next_column(const struct table *table, size_t column)
{
    while (column < table->column_count && (table->columns[column].flags & COLUMN_NOT_CSV))
        column++;
    return column;
}

/* Adds a row of cells, or the header for NULL. */
static void add_line(struct buffer *out, const struct table *table, const struct cell *cells)
{
    size_t first = next_column(table, 0);
    for (size_t i = first; i < table->column_count; i = next_column(table, i + 1)) {
        if (i > first)
            buffer_add(out, ",");
        if (!cells)
            csv_add_text(out, table->columns[i].key);
        else if (cells[i].kind == CELL_TEXT)
            csv_add_text(out, cells[i].text);
        else if (cells[i].kind == CELL_INTEGER)
            add_integer(out, cells[i].integer);
        else if (cells[i].kind == CELL_REAL)
            add_real(out, cells[i].real);
    }
    buffer_add(out, "\n");
}

void render_csv(const struct doc *doc, FILE *out)
{
    struct buffer line = {0}, header = {0};
    FOR_EACH (block, doc->blocks) {
        const struct table *table = block->table;
        if (block->kind != BLOCK_TABLE || next_column(table, 0) == table->column_count)
            continue;
        add_line(&line, table, NULL);
        if (!text_equal(buffer_text(&line), buffer_text(&header))) {
            fprintf(out, "%s%s", header.length ? "\n" : "", buffer_text(&line));
            buffer_clear(&header);
            buffer_add(&header, buffer_text(&line));
        }
        buffer_clear(&line);
        FOR_EACH (row, table->rows) {
            add_line(&line, table, *row);
            buffer_drain(&line, out);
        }
    }
    buffer_free(&line);
    buffer_free(&header);
}
