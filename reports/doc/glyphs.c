#include "reports/doc/glyphs.h"

#include <stdint.h>
#include <string.h>
#include <sys/types.h>
#include <utf8proc.h>

#include "base/memory.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define ELLIPSIS "..."

enum {
    NOT_UTF8 = -1
};

struct glyph {
    int32_t code; /* or NOT_UTF8 */
    size_t length;
};

struct range {
    int32_t first, last;
};

/* Controls, line separators, direction overrides, and the two characters that XML forbids. */
static const struct range harmful[] = {
    {0x00, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {0xfffe, 0xffff},
};

static bool among(const struct range *ranges, size_t count, int32_t code)
{
    for (size_t i = 0; i < count && ranges[i].first <= code; i++) {
        if (code <= ranges[i].last)
            return true;
    }
    return false;
}

static struct glyph decode(const char *text)
{
    int32_t code = (unsigned char)*text;
    if (code < 0x80)
        return (struct glyph){code, 1};
    ssize_t length = utf8proc_iterate((const uint8_t *)text, (ssize_t)strnlen(text, 4), &code);
    return length > 0 ? (struct glyph){code, (size_t)length} : (struct glyph){NOT_UTF8, 1};
}

static size_t glyph_width(int32_t code)
{
    return code < 0x80 ? 1 : (size_t)utf8proc_charwidth(code);
}

static bool is_printable_ascii(char c)
{
    return c >= ' ' && c <= '~';
}

void add_valid(struct buffer *out, const char *text)
{
    const char *good = text;
    while (*text) {
        struct glyph glyph = decode(text);
        if (glyph.code == NOT_UTF8) {
            buffer_append(out, good, (size_t)(text - good));
            buffer_add(out, REPLACEMENT);
            good = text + 1;
        }
        text += glyph.length;
    }
    buffer_add(out, good);
}

/* Adds the character at `text` and returns where the next one starts. */
static const char *add_harmless_glyph(struct buffer *out, const char *text, enum line_breaks breaks)
{
    if (text[0] == '\r' && text[1] == '\n')
        text++;
    struct glyph glyph = decode(text);
    if (glyph.code == NOT_UTF8)
        buffer_add(out, REPLACEMENT);
    else if (glyph.code == '\n' && breaks == BREAKS_KEPT)
        buffer_add(out, "\n");
    else if (glyph.code == '\n' || glyph.code == '\t')
        buffer_add(out, " ");
    else if (among(harmful, COUNT_OF(harmful), glyph.code))
        buffer_printf(out, glyph.code <= 0xff ? "\\x%02x" : "\\u%04x", (unsigned)glyph.code);
    else
        buffer_append(out, text, glyph.length);
    return text + glyph.length;
}

void add_harmless(struct buffer *out, const char *text, enum line_breaks breaks)
{
    while (*text) {
        size_t plain = 0;
        while (is_printable_ascii(text[plain]))
            plain++;
        buffer_append(out, text, plain);
        text += plain;
        if (*text)
            text = add_harmless_glyph(out, text, breaks);
    }
}

size_t text_width(const char *text, size_t length)
{
    size_t width = 0;
    for (size_t at = 0; at < length;) {
        struct glyph glyph = decode(text + at);
        width += glyph_width(glyph.code);
        at += glyph.length;
    }
    return width;
}

size_t text_fit(const char *text, size_t width)
{
    size_t at = 0;
    while (text[at]) {
        struct glyph glyph = decode(text + at);
        size_t needed = glyph_width(glyph.code);
        if (needed > width)
            break;
        width -= needed;
        at += glyph.length;
    }
    return at;
}

void add_shortened(struct buffer *out, const char *text, size_t width)
{
    size_t dots = strlen(ELLIPSIS);
    if (!text[text_fit(text, width)]) {
        buffer_add(out, text);
        return;
    }
    buffer_append(out, text, text_fit(text, width > dots ? width - dots : 0));
    buffer_add(out, ELLIPSIS);
}

static const char *entity_of(char c)
{
    switch (c) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    case '"':
        return "&quot;";
    default:
        return NULL;
    }
}

void add_markup_text(struct buffer *out, const char *text)
{
    while (*text) {
        size_t plain = 0;
        while (is_printable_ascii(text[plain]) && !entity_of(text[plain]))
            plain++;
        buffer_append(out, text, plain);
        text += plain;
        if (entity_of(*text))
            buffer_add(out, entity_of(*text++));
        else if (*text)
            text = add_harmless_glyph(out, text, BREAKS_KEPT);
    }
}
