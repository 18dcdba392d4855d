/* Fields of CSV, for documents and for streamed exports. */
#ifndef UMPROF_REPORTS_DOC_CSV_H
#define UMPROF_REPORTS_DOC_CSV_H

#include <stdint.h>

#include "base/text.h"

/* Adds a field, quoted where needed. Text that a spreadsheet would run as a formula gets an
 * apostrophe in front. */
void csv_add_text(struct buffer *out, const char *text);
/* Plain numbers, which suit JSON too. The value must be known. */
void add_integer(struct buffer *out, int64_t value);
void add_real(struct buffer *out, double value);

#endif
