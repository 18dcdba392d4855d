/* Output files that appear whole or not at all. */
#ifndef UMPROF_BASE_OUTFILE_H
#define UMPROF_BASE_OUTFILE_H

#include <stdio.h>

#include "base/memory.h"

/* Files that belong together. Zero-initialise it, and end with outfiles_commit or outfiles_discard.
 */
struct outfiles {
    struct arena arena;
    LIST(struct outfile) files;
};

/* A stream whose content will replace `path`; do not close it. A device or a pipe is written
 * directly, and "-" is standard output. NULL, with ERROR_INPUT, if the path cannot be written. */
FILE *outfiles_open(struct outfiles *set, const char *path, struct error *err);
/* Puts the files in place, the first one opened last. If any could not be written in full, none
 * is. Frees the set either way. */
bool outfiles_commit(struct outfiles *set, struct error *err);
/* Frees the set and leaves the paths as they were. */
void outfiles_discard(struct outfiles *set);

/* A stream on `fd`, which it owns, for output that is written while the database is being read. If
 * the other end stops reading, as a pager does, the rest goes to a temporary file and is passed on
 * by fclose. So the database is not kept locked. */
FILE *stream_without_stalls(int fd);

/* Whether both paths lead to one existing file. */
bool same_file(const char *a, const char *b);

#endif
