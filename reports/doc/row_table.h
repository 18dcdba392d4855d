/* Rows of the model as a table that only CSV shows, with a column for each field. */
#ifndef UMPROF_REPORTS_DOC_ROW_TABLE_H
#define UMPROF_REPORTS_DOC_ROW_TABLE_H

#include "reports/doc/doc.h"

/* `extras` name further columns of numbers, which the caller fills after each row's fields. */
struct table *row_table_begin(struct doc *doc, const struct row_type *type,
                              const char *const *extras, size_t extra_count);
void row_table_add(struct table *table, const struct row_type *type, const void *row);

#endif
