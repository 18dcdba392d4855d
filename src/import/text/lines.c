#include "import/text/lines.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "import/limits.h"

#define CHUNK_BYTES ((size_t)32 << 10)
#define SAMPLE_BYTES 512

bool looks_like_text(const struct source *source)
{
    if (encoding_is_wide(source->head, source->head_length))
        return true;
    size_t controls = 0;
    size_t length = source->head_length < SAMPLE_BYTES ? source->head_length : SAMPLE_BYTES;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = source->head[i];
        controls += byte < ' ' && byte != '\033' && (byte < '\a' || byte > '\r');
    }
    return controls <= length / 20 + 2;
}

bool lines_open(struct lines *lines, struct source *source, struct error *err)
{
    *lines = (struct lines){.source = source, .number = 1};
    return decoder_open(&lines->decoder, source->head, source->head_length, err);
}

bool lines_close(struct lines *lines, struct error *err)
{
    decoder_close(&lines->decoder);
    buffer_free(&lines->text);
    if (lines->error.kind)
        *err = lines->error;
    return !lines->error.kind;
}

static bool refill(struct lines *lines)
{
    char chunk[CHUNK_BYTES];
    size_t got;
    lines->text.length -= lines->start;
    if (lines->start > 0)
        memmove(lines->text.data, lines->text.data + lines->start, lines->text.length + 1);
    lines->start = 0;
    if (!source_read(lines->source, chunk, sizeof chunk, &got, &lines->error))
        return false;
    lines->drained = got == 0;
    decoder_add(&lines->decoder, chunk, got, &lines->text);
    return true;
}

/* The offset from `start` of the first CR or LF at or after `from`, or of the end. */
static size_t find_line_end(const struct lines *lines, size_t from)
{
    size_t available = lines->text.length - lines->start;
    while (from < available) {
        from += strcspn(lines->text.data + lines->start + from, "\r\n");
        if (from == available || lines->text.data[lines->start + from] != '\0')
            break;
        from++;
    }
    return from;
}

/* A lone CR ends a line too, but counts as one only in a file that has shown no LF, since progress
 * bars use it. CR CR LF is one line end, converted twice. */
static void take_line_end(struct lines *lines)
{
    const char *at = lines->text.data + lines->start;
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
        if (lines->drained || lines->start + length + strlen("\r\r\n") <= lines->text.length)
            break;
        if (!refill(lines))
            return false;
    }
    if (lines->start == lines->text.length)
        return false;
    *line = (struct line){lines->text.data + lines->start, length, lines->number};
    lines->start += length;
    line->ended = lines->start < lines->text.length;
    if (line->ended)
        take_line_end(lines);
    line->text[length] = '\0';
    return true;
}
