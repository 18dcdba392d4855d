#include "base/ini.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

enum {
    NO_BREAK_SPACE = 0xa0,
    ZERO_WIDTH_SPACE = 0x200b,
    NARROW_NO_BREAK_SPACE = 0x202f,
    IDEOGRAPHIC_SPACE = 0x3000,
    BYTE_ORDER_MARK = 0xfeff,
    END_OF_DOS_FILE = 0x1a,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_COUNT = 0x400,
    FIRST_ASTRAL = 0x10000,
    REPLACEMENT = 0xfffd,
};

/* Appends a character in UTF-8, with the spaces that editors slip in made plain. */
static void add_character(struct buffer *text, uint32_t code)
{
    if (code == BYTE_ORDER_MARK || code == ZERO_WIDTH_SPACE || code == END_OF_DOS_FILE)
        return;
    if (code == NO_BREAK_SPACE || code == NARROW_NO_BREAK_SPACE || code == IDEOGRAPHIC_SPACE)
        code = ' ';
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= FIRST_ASTRAL);
    char bytes[4] = {(char)(lead[tail] | code >> (6 * tail))};
    for (int i = 1; i <= tail; i++)
        bytes[i] = (char)(0x80 | ((code >> (6 * (tail - i))) & 0x3f));
    buffer_append(text, bytes, (size_t)tail + 1);
}

static void decode_utf16(const unsigned char *bytes, size_t length, bool big, struct buffer *text)
{
    uint32_t high = 0;
    for (size_t i = 0; i + 1 < length; i += 2) {
        uint32_t unit = (uint32_t)bytes[i + !big] << 8 | bytes[i + big];
        bool is_high = unit - HIGH_SURROGATE < SURROGATE_COUNT;
        bool is_low = unit - LOW_SURROGATE < SURROGATE_COUNT;
        if (is_low && high)
            add_character(text, FIRST_ASTRAL + (high - HIGH_SURROGATE) * SURROGATE_COUNT +
                                    (unit - LOW_SURROGATE));
        else if (!is_high)
            add_character(text, is_low ? REPLACEMENT : unit);
        high = is_high ? unit : 0;
    }
}

/* A byte that starts no UTF-8 sequence is read as Latin-1. */
static void decode_utf8(const unsigned char *bytes, size_t length, struct buffer *text)
{
    for (size_t i = 0; i < length;) {
        size_t tail = bytes[i] > 0xf4
                          ? 0u
                          : (size_t)((bytes[i] >= 0xc2) + (bytes[i] >= 0xe0) + (bytes[i] >= 0xf0));
        uint32_t code = bytes[i] & (0x3fu >> tail);
        size_t taken = 1;
        for (; taken <= tail && i + taken < length && (bytes[i + taken] & 0xc0) == 0x80; taken++)
            code = code << 6 | (bytes[i + taken] & 0x3fu);
        bool whole = tail && taken > tail;
        add_character(text, whole ? code : bytes[i]);
        i += whole ? taken : 1;
    }
}

static void decode(const unsigned char *bytes, size_t length, struct buffer *text)
{
    bool little =
        length >= 2 && ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]));
    bool big = length >= 2 && ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]));
    if (little || big)
        decode_utf16(bytes, length, big, text);
    else
        decode_utf8(bytes, length, text);
}

static bool starts_comment(char c)
{
    return c == '#' || c == ';';
}

/* Cuts the comment off in place. A quote that is never closed is an apostrophe. */
static char *without_comment(char *text)
{
    bool closes[2] = {true, true};
    for (char *c = text; *c; c++) {
        bool after_space = c == text || isspace((unsigned char)c[-1]);
        if (starts_comment(*c) && after_space) {
            *c = '\0';
            break;
        }
        bool opens = (*c == '"' || *c == '\'') && (after_space || c[-1] == '=');
        if (opens && closes[*c == '"']) {
            char *end = strchr(c + 1, *c);
            closes[*c == '"'] = end != NULL;
            c = end ? end : c;
        }
    }
    return text_trim(text);
}

/* Replaces each run of white space, in place, by one `filler`. */
static char *squeeze(char *text, char filler)
{
    text = text_trim(text);
    char *out = text;
    for (const char *c = text; *c; c++) {
        if (!isspace((unsigned char)*c))
            *out++ = *c;
        else if (!isspace((unsigned char)c[1]))
            *out++ = filler;
    }
    *out = '\0';
    return text;
}

/* The "=" or ":" after a key, or NULL. A key has letters, digits, "-", "_", "." and spaces, and
 * starts with no digit, unlike a line of a list such as 32..1024:32. */
static char *find_separator(char *line)
{
    char *c = line;
    while (isalnum((unsigned char)*c) || (*c && strchr("-_. \t", *c)))
        c++;
    return c > line && !isdigit((unsigned char)*line) && (*c == '=' || *c == ':') ? c : NULL;
}

struct reader {
    const char *source;
    struct arena *arena;
    struct ini *ini;
    int line;
    struct ini_entry *open_entry; /* whose value may go on, or NULL */
    struct buffer open_value;
};

static void close_entry(struct reader *reader)
{
    struct ini_entry *entry = reader->open_entry;
    if (entry && reader->open_value.length > strlen(entry->value))
        entry->whole = entry->value = arena_strdup(reader->arena, reader->open_value.data);
    reader->open_entry = NULL;
    buffer_clear(&reader->open_value);
}

static bool read_heading(struct reader *reader, char *line, struct error *err)
{
    char *end = strchr(line, ']');
    const char *rest = end ? text_trim(end + 1) : NULL;
    if (!end || (*rest && !starts_comment(*rest)))
        return FAIL(err, ERROR_INPUT, "%s:%d: a heading is a name in brackets, alone on its line",
                    reader->source, reader->line);
    *end = '\0';
    const char *name = squeeze(line + 1, ' ');
    if (!*name)
        return FAIL(err, ERROR_INPUT, "%s:%d: this section has no name", reader->source,
                    reader->line);
    close_entry(reader);
    *LIST_PUSH(reader->arena, reader->ini->sections) =
        (struct ini_section){.name = name, .line = reader->line};
    return true;
}

static void read_entry(struct reader *reader, char *line, char *separator)
{
    close_entry(reader);
    *separator = '\0';
    char *key = squeeze(line, '-');
    for (char *c = key; *c; c++)
        *c = *c == '_' ? '-' : (char)tolower((unsigned char)*c);
    struct ini_section *section = &reader->ini->sections.items[reader->ini->sections.count - 1];
    struct ini_entry *entry = LIST_PUSH(reader->arena, section->entries);
    entry->key = key + strspn(key, "-");
    entry->whole = arena_strdup(reader->arena, text_trim(separator + 1));
    entry->value = without_comment(separator + 1);
    entry->line = reader->line;
    reader->open_entry = entry;
    buffer_add(&reader->open_value, entry->value);
}

static bool read_line(struct reader *reader, char *line, struct error *err)
{
    line = text_trim(line);
    if (!*line || starts_comment(*line))
        return true;
    if (*line == '[')
        return read_heading(reader, line, err);
    char *separator = find_separator(line);
    if (separator) {
        read_entry(reader, line, separator);
        return true;
    }
    struct buffer *value = &reader->open_value;
    if (!value->length || value->data[value->length - 1] != ',')
        return FAIL(err, ERROR_INPUT,
                    "%s:%d: expected \"key = value\" or \"[section]\", but found \"%.60s\"",
                    reader->source, reader->line, line);
    buffer_printf(value, " %s", without_comment(line));
    return true;
}

static bool read_lines(struct reader *reader, char *text, struct error *err)
{
    while (*text) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + strspn(end, "\r");
        next = *next == '\n' ? next + 1 : end + (*end != '\0');
        *end = '\0';
        reader->line++;
        if (!read_line(reader, text, err))
            return false;
        text = next;
    }
    close_entry(reader);
    return true;
}

bool ini_parse(const char *source, const char *bytes, size_t length, struct arena *arena,
               struct ini *ini, struct error *err)
{
    if (length > INI_MAX_BYTES)
        return FAIL(err, ERROR_INPUT, "%s: larger than the %d MiB that such a file may have",
                    source, INI_MAX_BYTES >> 20);
    struct buffer decoded = {0};
    decode((const unsigned char *)bytes, length, &decoded);
    char *text = arena_strdup(arena, buffer_text(&decoded));
    bool binary = strlen(text) != decoded.length;
    buffer_free(&decoded);
    if (binary)
        return FAIL(err, ERROR_INPUT, "%s: not a text file", source);

    *ini = (struct ini){0};
    *LIST_PUSH(arena, ini->sections) = (struct ini_section){.name = "", .line = 1};
    struct reader reader = {.source = source, .arena = arena, .ini = ini};
    bool ok = read_lines(&reader, text, err);
    buffer_free(&reader.open_value);
    return ok;
}
