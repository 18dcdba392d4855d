/* Other people's text, as it will be seen: valid UTF-8, harmless, and of a known width. */
#ifndef UMPROF_REPORTS_DOC_GLYPHS_H
#define UMPROF_REPORTS_DOC_GLYPHS_H

#include "base/text.h"

/* Adds `text` with U+FFFD for each byte that is not UTF-8. */
void add_valid(struct buffer *out, const char *text);

enum line_breaks {
    BREAKS_AS_SPACES,
    BREAKS_KEPT
};

/* As add_valid, but a tab becomes a space, and characters that would steer a terminal or reverse
 * the text are spelt out: \x1b, \u202e. */
void add_harmless(struct buffer *out, const char *text, enum line_breaks breaks);

/* The terminal columns that the first `length` bytes of harmless text take. */
size_t text_width(const char *text, size_t length);
/* The length in bytes of the longest start of harmless text that takes at most `width` columns. */
size_t text_fit(const char *text, size_t width);
/* Adds harmless text, cut with "..." if it takes more than `width` columns. */
void add_shortened(struct buffer *out, const char *text, size_t width);

/* Adds harmless text that is safe in the content and the quoted attributes of HTML and XML. */
void add_markup_text(struct buffer *out, const char *text);

#endif
