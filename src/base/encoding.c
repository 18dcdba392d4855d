#include "base/encoding.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <utf8proc.h>

#define HEAD_BYTES 512
#define OUTPUT_BYTES 4096
#define REPLACEMENT 0xfffd
#define HIGH_BITS UINT64_C(0x8080808080808080)

static const struct encoding {
    const char *name, *mark;
    size_t unit;
} encodings[] = {
    {"UTF-32LE", "\xff\xfe\0\0", 4},
    {"UTF-32BE", "\0\0\xfe\xff", 4},
    {"UTF-16LE", "\xff\xfe", 2},
    {"UTF-16BE", "\xfe\xff", 2},
    {"UTF-8", NULL, 1},
};

enum {
    UTF16_LITTLE = 2,
    UTF8 = 4
};

/* Without a byte-order mark, UTF-16 shows by the zero halves of its ASCII characters. */
static const struct encoding *encoding_of(const unsigned char *head, size_t length)
{
    for (const struct encoding *encoding = encodings; encoding->mark; encoding++)
        if (length >= encoding->unit && memcmp(head, encoding->mark, encoding->unit) == 0)
            return encoding;
    size_t zeros[2] = {0};
    length = length < HEAD_BYTES ? length : HEAD_BYTES;
    for (size_t i = 0; i < length; i++)
        zeros[i % 2] += head[i] == 0;
    bool big = zeros[0] > zeros[1];
    bool wide = 8 * zeros[big] < zeros[!big] && (zeros[!big] > length / 4 || head[!big] == 0);
    return &encodings[wide ? UTF16_LITTLE + big : UTF8];
}

bool encoding_is_wide(const void *head, size_t length)
{
    return encoding_of(head, length)->unit > 1;
}

bool decoder_open(struct decoder *decoder, const void *head, size_t length, struct error *err)
{
    const struct encoding *encoding = encoding_of(head, length);
    *decoder = (struct decoder){iconv_open("UTF-8", encoding->name), encoding->unit};
    return (intptr_t)decoder->converter != -1 ||
           FAIL(err, ERROR_INPUT, "this system cannot convert %s text. Save the file as UTF-8.",
                encoding->name);
}

void decoder_close(struct decoder *decoder)
{
    iconv_close(decoder->converter);
    buffer_free(&decoder->pending);
}

static bool is_ascii(const char *bytes, size_t length)
{
    uint64_t bits = 0, word;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        bits |= word;
    }
    while (length > 0)
        bits |= (unsigned char)bytes[--length];
    return !(bits & HIGH_BITS);
}

void decoder_add(struct decoder *decoder, const void *bytes, size_t length, struct buffer *text)
{
    struct buffer *pending = &decoder->pending;
    /* Gigabytes of ASCII are common, and need no conversion. */
    if (decoder->unit == 1 && pending->length == 0 && is_ascii(bytes, length)) {
        buffer_append(text, bytes, length);
        return;
    }
    buffer_append(pending, bytes, length);
    char *in = pending->data;
    size_t left = pending->length;
    while (left >= decoder->unit) {
        char output[OUTPUT_BYTES], *out = output;
        size_t room = sizeof output;
        int stop = iconv(decoder->converter, &in, &left, &out, &room) == (size_t)-1 ? errno : 0;
        buffer_append(text, output, sizeof output - room);
        if (stop == EINVAL && length > 0)
            break;
        if (stop == EINVAL || stop == EILSEQ) {
            int32_t code = decoder->unit == 1 ? (unsigned char)*in : REPLACEMENT;
            buffer_append(text, output, (size_t)utf8proc_encode_char(code, (uint8_t *)output));
            in += decoder->unit;
            left -= decoder->unit;
        }
    }
    memmove(pending->data, in, left);
    pending->length = left;
}
