#include "import/text/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "import/limits.h"

#define CHUNK_BYTES ((size_t)32 << 10)
/* UTF-8 takes at most half as much again as UTF-16. */
#define ROOM_BYTES (2 * CHUNK_BYTES)
#define REPLACEMENT 0xfffd

static bool starts(const struct source *source, const char *mark, size_t length)
{
    return source->head_length >= length && memcmp(source->head, mark, length) == 0;
}

/* Without a byte-order mark, UTF-16 shows by the zero halves of its ASCII characters. */
static size_t code_unit(const struct source *source, bool *big_endian)
{
    size_t zeros[2] = {0};
    for (size_t i = 0; i < source->head_length; i++)
        zeros[i % 2] += source->head[i] == 0;
    *big_endian = starts(source, "\xfe\xff", 2) ||
                  (zeros[0] > zeros[1] && !starts(source, "\xff\xfe", 2)) ||
                  starts(source, "\0\0\xfe\xff", 4);
    if (starts(source, "\xff\xfe\0\0", 4) || starts(source, "\0\0\xfe\xff", 4))
        return 4;
    if (starts(source, "\xff\xfe", 2) || starts(source, "\xfe\xff", 2))
        return 2;
    size_t most = zeros[!*big_endian], least = zeros[*big_endian];
    return most > source->head_length / 4 && least < most / 8 ? 2 : 1;
}

bool looks_like_text(const struct source *source)
{
    bool big_endian;
    if (code_unit(source, &big_endian) > 1)
        return true;
    size_t controls = 0;
    for (size_t i = 0; i < source->head_length; i++) {
        unsigned char byte = source->head[i];
        controls += byte < ' ' && byte != '\033' && (byte < '\a' || byte > '\r');
    }
    return controls <= source->head_length / 20 + 2;
}

void lines_open(struct lines *lines, struct source *source)
{
    *lines = (struct lines){.source = source, .number = 1};
    lines->unit = code_unit(source, &lines->big_endian);
    if (lines->unit > 1)
        lines->raw = xcalloc(CHUNK_BYTES, 1);
}

bool lines_close(struct lines *lines, struct error *err)
{
    free(lines->raw);
    free(lines->data);
    if (lines->error.kind)
        *err = lines->error;
    return !lines->error.kind;
}

static uint32_t unit_at(const struct lines *lines, size_t offset)
{
    uint32_t value = 0;
    for (size_t i = 0; i < lines->unit; i++)
        value = value << 8 | lines->raw[offset + (lines->big_endian ? i : lines->unit - 1 - i)];
    return value;
}

static void put_code_point(struct lines *lines, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        code = REPLACEMENT;
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    lines->data[lines->end++] = (char)(leads[trailing] | code >> (6 * trailing));
    while (trailing-- > 0)
        lines->data[lines->end++] = (char)(0x80 | (code >> (6 * trailing) & 0x3f));
}

static void decode(struct lines *lines)
{
    size_t at = 0;
    for (; at + lines->unit <= lines->raw_length; at += lines->unit) {
        uint32_t code = unit_at(lines, at);
        if (lines->unit == 2 && code >> 10 == 0xd800 >> 10) {
            if (at + 4 > lines->raw_length)
                break;
            uint32_t second = unit_at(lines, at + 2);
            if (second >> 10 == 0xdc00 >> 10) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (second & 0x3ff));
                at += 2;
            }
        }
        put_code_point(lines, code);
    }
    lines->raw_length -= at;
    memmove(lines->raw, lines->raw + at, lines->raw_length);
}

static bool refill(struct lines *lines)
{
    size_t kept = lines->end - lines->start, got;
    if (lines->start > 0)
        memmove(lines->data, lines->data + lines->start, kept);
    lines->start = 0;
    lines->end = kept;
    if (lines->capacity <= kept + ROOM_BYTES) {
        lines->capacity = 2 * kept + ROOM_BYTES + 1;
        lines->data = xrealloc(lines->data, lines->capacity, 1);
    }
    void *into = lines->raw ? (void *)(lines->raw + lines->raw_length) : lines->data + kept;
    if (!source_read(lines->source, into, CHUNK_BYTES - lines->raw_length, &got, &lines->error))
        return false;
    lines->drained = got == 0;
    if (lines->raw) {
        lines->raw_length += got;
        decode(lines);
    } else {
        lines->end += got;
    }
    lines->data[lines->end] = '\0';
    return true;
}

/* The offset from `start` of the first CR or LF at or after `from`, or of the end. */
static size_t find_line_end(const struct lines *lines, size_t from)
{
    size_t available = lines->end - lines->start;
    while (from < available) {
        from += strcspn(lines->data + lines->start + from, "\r\n");
        if (from == available || lines->data[lines->start + from] != '\0')
            break;
        from++;
    }
    return from;
}

/* A lone CR ends a line too, but counts as one only in a file that has shown no LF, since progress
 * bars use it. CR CR LF is one line end, converted twice. */
static void take_line_end(struct lines *lines)
{
    const char *at = lines->data + lines->start;
    size_t returns = at[0] != '\r' ? 0 : at[1] != '\r' ? 1 : 2;
    bool feeds = at[returns] == '\n';
    lines->uses_line_feeds |= feeds;
    lines->number += feeds || !lines->uses_line_feeds;
    lines->start += feeds ? returns + 1 : 1;
}

bool lines_next(struct lines *lines, struct line *line)
{
    size_t length = 0;
    for (;;) {
        length = find_line_end(lines, length);
        if (length > MAX_LINE_BYTES)
            return FAIL(&lines->error, ERROR_INPUT,
                        "line %" PRId64 " is longer than %s, the most that umprof reads. Cut the "
                        "file down to what the profiler printed.",
                        lines->number, format_bytes(MAX_LINE_BYTES).text);
        if (lines->drained || lines->start + length + strlen("\r\r\n") <= lines->end)
            break;
        if (!refill(lines))
            return false;
    }
    if (lines->start == lines->end)
        return false;
    *line = (struct line){lines->data + lines->start, length, lines->number};
    lines->start += length;
    line->ended = lines->start < lines->end;
    if (line->ended)
        take_line_end(lines);
    line->text[length] = '\0';
    return true;
}
