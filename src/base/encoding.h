/* Turns the bytes of a log or a study file into UTF-8. */
#ifndef UMPROF_BASE_ENCODING_H
#define UMPROF_BASE_ENCODING_H

#include <iconv.h>

#include "base/text.h"

struct decoder {
    iconv_t converter;
    size_t unit;           /* bytes in a code unit: 1, 2 or 4 */
    struct buffer pending; /* the start of a character whose other bytes have not come yet */
};

/* Whether a file that starts with these bytes is UTF-16 or UTF-32. */
bool encoding_is_wide(const void *head, size_t length);

/* `head` is the start of the file. Call decoder_close only after success. */
bool decoder_open(struct decoder *decoder, const void *head, size_t length, struct error *err);
/* Adds the next bytes of the file to `text`. A length of 0 means that the file has ended. A byte
 * that is not UTF-8 is read as Latin-1, and an invalid unit of UTF-16 or UTF-32 becomes U+FFFD. */
void decoder_add(struct decoder *decoder, const void *bytes, size_t length, struct buffer *text);
void decoder_close(struct decoder *decoder);

#endif
