#include "reports/doc/glyphs.h"

#include <stdint.h>
#include <string.h>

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

static const struct range zero_width[] = {
    {0x0300, 0x036f}, {0x0483, 0x0489}, {0x0591, 0x05bd}, {0x064b, 0x065f},   {0x1160, 0x11ff},
    {0x1ab0, 0x1aff}, {0x1dc0, 0x1dff}, {0x200b, 0x200f}, {0x20d0, 0x20ff},   {0x3099, 0x309a},
    {0xfe00, 0xfe0f}, {0xfe20, 0xfe2f}, {0xfeff, 0xfeff}, {0xe0100, 0xe01ef},
};

static const struct range double_width[] = {
    {0x1100, 0x115f},   {0x2705, 0x2705},   {0x274c, 0x274c},   {0x2e80, 0x303e},
    {0x3041, 0x4dbf},   {0x4e00, 0xa4cf},   {0xac00, 0xd7a3},   {0xf900, 0xfaff},
    {0xfe30, 0xfe6f},   {0xff01, 0xff60},   {0xffe0, 0xffe6},   {0x1f300, 0x1f64f},
    {0x1f680, 0x1f6ff}, {0x1f900, 0x1faff}, {0x20000, 0x3fffd},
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
    static const int32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    static const struct glyph invalid = {NOT_UTF8, 1};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return (struct glyph){bytes[0], 1};
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return invalid;

    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    int32_t code = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return invalid;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return invalid;
    return (struct glyph){code, length};
}

static size_t glyph_width(int32_t code)
{
    if (among(zero_width, COUNT_OF(zero_width), code))
        return 0;
    return among(double_width, COUNT_OF(double_width), code) ? 2 : 1;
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
