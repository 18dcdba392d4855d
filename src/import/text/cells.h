/* Splits a line into the cells that a header promises, and reads their numbers. */
#ifndef UMPROF_IMPORT_TEXT_CELLS_H
#define UMPROF_IMPORT_TEXT_CELLS_H

#include "import/text/header.h"

struct cell {
    struct span text;       /* empty for a blank and for "-" */
    struct numeral numeral; /* if is_number */
    bool is_number;
    double value;             /* in nanoseconds or bytes, if it has a dimension; else as written */
    enum dimension dimension; /* its own or its column's */
};

struct cells {
    const struct header *header;
    struct cell items[MAX_COLUMNS];
    int numbers;        /* how many were found, even in a line that was no row */
    bool has_positions; /* delimiters or spacing showed which cells are blank */
    struct span guess;  /* a number that nothing settled, and whose comma was taken as decimal */
};

/* False if the line is no row of the table. `decimal_mark` is the log's, or 0 while it is not
 * known; the row may settle it. The cells point into the line. */
bool cells_parse(struct cells *cells, const struct header *header, const char *line,
                 char *decimal_mark);

/* Each is empty, NAN or UNKNOWN if there is no such column or the cell is blank. */
struct span cells_text(const struct cells *cells, enum role role);
double cells_real(const struct cells *cells, enum role role);
int64_t cells_integer(const struct cells *cells, enum role role);
/* As written, for a count in a column of sizes. */
int64_t cells_unscaled(const struct cells *cells, enum role role);
/* UNKNOWN also where neither the cell nor its column gives a unit of that dimension. */
int64_t cells_amount(const struct cells *cells, enum role role, enum dimension dimension);
/* Whether a cell has its own unit of that dimension. */
bool cells_name_a_unit(const struct cells *cells, enum dimension dimension);
int64_t cells_address(const struct cells *cells, enum role role);
/* From the column `role`, or else from the three that follow it in enum role. */
void cells_shape(const struct cells *cells, enum role role, int64_t *x, int64_t *y, int64_t *z);

#endif
