/* What the text of the user's C or C++ says about the names on a line. Each function finds nothing
 * where the file is gone or has changed. */
#ifndef UMPROF_DIAGNOSE_SOURCE_NAMES_H
#define UMPROF_DIAGNOSE_SOURCE_NAMES_H

#include "diagnose/sites.h"

enum array_kind {
    ANY_ARRAYS,
    SHARED_ARRAYS,
    OTHER_ARRAYS,  /* not seen to be declared __shared__ */
    STRUCT_ARRAYS, /* as in "a[i].x" */
};

/* The names that the line indexes, but for those inside an index: "a and b". NULL if there are
 * none, or too many to say anything. */
const char *arrays_on(const struct site *site, enum array_kind kind, struct arena *arena);

/* The `a` of "a[i] += x", unless it is in shared memory. Else NULL. */
const char *array_added_to(const struct site *site, struct arena *arena);

/* The name of a parameter, from 0, of the kernel whose head has the line. NULL if it is not found.
 */
const char *parameter_name(const struct site *head, int64_t number, struct arena *arena);

/* The line without its comment, and with spaces for tabs. Empty if it cannot be read. */
const char *code_at(const struct site *site, struct arena *arena);
/* Whether the variable may be changed in `rest`, which ends the site's line, or later in that
 * function. */
bool changes_after(const struct site *site, const char *rest, const char *name);
/* The code of the nearest line above that has the name; empty if there is none. */
const char *last_mention(const struct site *site, const char *name, struct arena *arena);

/* Whether the line calls any of the functions, whose whole names have "|" between them. */
bool line_calls(const struct site *site, const char *functions);
/* Whether the line can be read, and has none of the marks of has_mark(). */
bool line_lacks(const struct site *site, const char *marks);
/* Whether the line is the only statement of its function. */
bool is_whole_body(const struct site *site);

struct line_range {
    int64_t first, last;
};

/* The loop around the line, if it sums an array in a tree with a barrier at each level. Else zeros.
 */
struct line_range tree_sum_around(const struct site *site);

/* A launch that ends its function leaves no frame, so `call` is that of a caller; and without -g it
 * has no line. If so, this gives the only launch of the kernel in the file of `inside`, a line of
 * that kernel. Else NULL. */
const struct site *written_launch(const struct site *call, const struct site *inside,
                                  const char *kernel, struct arena *arena);

/* These give the lines that set: the arrays in shared memory that the line indexes; the grid or
 * the block of its launch; and the buffers from malloc or new that it copies. */
struct sites shared_definitions(const struct site *site, struct arena *arena);
struct sites grid_definition(const struct site *site, struct arena *arena);
struct sites block_definition(const struct site *site, struct arena *arena);
struct sites buffer_definitions(const struct site *site, struct arena *arena);
/* For a block that is to get different sizes along x and y, which no one number can give it. */
struct sites uneven_block_definition(const struct site *site, struct arena *arena);

/* What those lines copy from or to on the host: "a and atom->x". NULL unless each line shows it,
 * and they are few. */
const char *host_buffers_of(struct sites copies, struct arena *arena);

/* The sites with `more` before number `at`, but for the lines that they have already. */
struct sites sites_inserted(struct sites sites, size_t at, struct sites more, struct arena *arena);

#endif
