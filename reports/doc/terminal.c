/* Documents as plain text. Tables are in terminal_table.c. */
#include "reports/doc/terminal.h"

#include <string.h>

#include "reports/doc/glyphs.h"

enum {
    WIDEST_PROSE = 120, /* longer lines are hard to read */
    LEAST_ROOM = 16,    /* for wrapped text, however far it is indented */
    CODE_INDENT = 4,
    FACT_GAP = 2,
};

void terminal_repeat(struct terminal *terminal, char c, size_t count)
{
    while (count--)
        buffer_append(&terminal->line, &c, 1);
}

void terminal_end_line(struct terminal *terminal)
{
    struct buffer *line = &terminal->line;
    while (line->length && line->data[line->length - 1] == ' ')
        line->length--;
    buffer_add(line, "\n");
    buffer_drain(line, terminal->out);
}

static size_t line_width(const struct terminal *terminal)
{
    return text_width(buffer_text(&terminal->line), terminal->line.length);
}

/* The bytes of `text` that go on one line. A long ASCII word, such as a path, stays whole so that
 * it can be copied; scripts that have no spaces break anywhere. */
static size_t line_length(const char *text, size_t room)
{
    size_t fit = text_fit(text, room);
    const char *newline = memchr(text, '\n', fit);
    if (newline)
        return (size_t)(newline - text);
    if (!text[fit] || text[fit] == '\n')
        return fit;
    for (size_t at = fit; at > strspn(text, " "); at--) {
        if (text[at] == ' ')
            return at;
    }
    return (unsigned char)text[fit] >= 0x80 ? fit : fit + strcspn(text + fit, " \n");
}

void terminal_wrap(struct terminal *terminal, const char *text)
{
    size_t indent = line_width(terminal);
    size_t width = terminal->width < WIDEST_PROSE ? terminal->width : WIDEST_PROSE;
    size_t room = width > indent + LEAST_ROOM ? width - indent : LEAST_ROOM;
    buffer_clear(&terminal->scratch);
    add_harmless(&terminal->scratch, text, BREAKS_KEPT);
    for (const char *rest = buffer_text(&terminal->scratch);;) {
        size_t length = line_length(rest, room);
        buffer_append(&terminal->line, rest, length);
        terminal_end_line(terminal);
        rest += length;
        rest += strspn(rest, " ");
        rest += *rest == '\n';
        if (!*rest)
            return;
        terminal_repeat(terminal, ' ', indent);
    }
}

static size_t harmless_width(struct terminal *terminal, const char *text)
{
    buffer_clear(&terminal->scratch);
    add_harmless(&terminal->scratch, text, BREAKS_AS_SPACES);
    return text_width(buffer_text(&terminal->scratch), terminal->scratch.length);
}

static void write_heading(struct terminal *terminal, const struct block *block)
{
    terminal_wrap(terminal, block->text);
    if (block->level > 2)
        return;
    size_t width = harmless_width(terminal, block->text);
    terminal_repeat(terminal, block->level == 1 ? '=' : '-',
                    width < terminal->width ? width : terminal->width);
    terminal_end_line(terminal);
}

static void write_code(struct terminal *terminal, const char *code)
{
    buffer_clear(&terminal->scratch);
    add_harmless(&terminal->scratch, code, BREAKS_KEPT);
    for (const char *rest = buffer_text(&terminal->scratch); *rest; rest += *rest == '\n') {
        size_t length = strcspn(rest, "\n");
        terminal_repeat(terminal, ' ', CODE_INDENT);
        buffer_append(&terminal->line, rest, length);
        terminal_end_line(terminal);
        rest += length;
    }
}

/* Writes the facts that start at `first`. */
static void write_facts(struct terminal *terminal, const struct doc *doc, const struct block *first)
{
    size_t count = 1, widest = 0;
    while (block_continues(doc, first + count))
        count++;
    for (size_t i = 0; i < count; i++) {
        size_t width = harmless_width(terminal, first[i].name);
        widest = width > widest ? width : widest;
    }
    for (size_t i = 0; i < count; i++) {
        add_harmless(&terminal->line, first[i].name, BREAKS_AS_SPACES);
        terminal_repeat(terminal, ' ', widest + FACT_GAP - line_width(terminal));
        struct buffer text = {0};
        buffer_add(&text, first[i].text);
        if (first[i].detail)
            buffer_printf(&text, " (%s)", first[i].detail);
        terminal_wrap(terminal, buffer_text(&text));
        buffer_free(&text);
    }
}

static void write_block(struct terminal *terminal, const struct doc *doc, const struct block *block)
{
    switch (block->kind) {
    case BLOCK_HEADING:
        write_heading(terminal, block);
        break;
    case BLOCK_PARAGRAPH:
        terminal_wrap(terminal, block->text);
        break;
    case BLOCK_WARNING:
        buffer_add(&terminal->line, "Warning: ");
        terminal_wrap(terminal, block->text);
        break;
    case BLOCK_ITEM:
        buffer_add(&terminal->line, "- ");
        terminal_wrap(terminal, block->text);
        break;
    case BLOCK_FACT:
    case BLOCK_TILE:
        if (!block_continues(doc, block))
            write_facts(terminal, doc, block);
        break;
    case BLOCK_CODE:
        write_code(terminal, block->text);
        break;
    case BLOCK_TABLE:
        terminal_table(terminal, block->table);
        break;
    default:
        break;
    }
}

/* Blocks stand apart, except for lists, and what follows a heading or a colon. */
static bool needs_gap(const struct doc *doc, const struct block *block)
{
    if (block == doc->blocks.items || block_continues(doc, block))
        return false;
    const struct block *before = block - 1;
    if (before->kind == BLOCK_HEADING)
        return block->kind == BLOCK_HEADING;
    return !(before->kind == BLOCK_PARAGRAPH && text_ends(before->text, ":") &&
             (block->kind == BLOCK_CODE || block->kind == BLOCK_ITEM));
}

void render_text(const struct doc *doc, size_t width, FILE *out)
{
    struct terminal terminal = {.out = out, .width = width};
    FOR_EACH (block, doc->blocks) {
        if (block->kind > BLOCK_TABLE || !block_shown(block))
            continue;
        if (needs_gap(doc, block))
            terminal_end_line(&terminal);
        write_block(&terminal, doc, block);
    }
    buffer_free(&terminal.line);
    buffer_free(&terminal.scratch);
}
