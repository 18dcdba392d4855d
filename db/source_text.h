/* The text of the user's source files. The database holds only a hash of each. A line is read from
 * the file when it is shown, and only if the file is still the one that ran. */
#ifndef UMPROF_DB_SOURCE_TEXT_H
#define UMPROF_DB_SOURCE_TEXT_H

#include "db/profile.h"

/* The files that were read. Zero-initialise it. */
struct source_files {
    struct arena arena;
    LIST(struct source_file) read;
};

/* For site.file_hash. NULL if the file cannot be read, or was changed after the site's module was
 * built or the run began (`started_at`, in seconds since 1970, or UNKNOWN). */
const char *source_hash(struct source_files *files, const struct site *site, int64_t started_at);
/* Line `number` of the site's file, without its end. NULL if there is none, or if the file is not
 * known to be unchanged. */
const char *source_line(struct source_files *files, const struct site *site, int64_t number);
/* Whether the file can be read, but is not known to be the one that the run had. */
bool source_has_changed(struct source_files *files, const struct site *site);
/* The texts go too. */
void source_files_free(struct source_files *files);

#endif
