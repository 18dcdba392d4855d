/* The -o option of the commands that write files. */
#ifndef UMPROF_CLI_OUTPUT_H
#define UMPROF_CLI_OUTPUT_H

#include "base/outfile.h"
#include "cli/command.h"

/* Whether the path ends in the suffix, in any case. */
bool path_has_suffix(const char *path, const char *suffix);
/* Fails, with ERROR_INPUT, if writing to `path` would replace the database or a file being read. */
bool output_spares_inputs(const struct invocation *call, const char *path, struct error *err);
/* Commits the files if every run was read without a failure, and else discards them. */
bool output_commit(const struct invocation *call, struct outfiles *files, struct error *err);

#endif
