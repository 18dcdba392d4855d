/* The command table, as help, a manual page and shell completion. */
#ifndef UMPROF_CLI_HELP_H
#define UMPROF_CLI_HELP_H

#include "cli/command.h"

/* Paragraphs that the overview and the manual page share. */
extern const char help_about[], help_runs[], help_statuses[];

void help_version(FILE *out);
void help_overview(FILE *out);
void help_command(const struct command *command, FILE *out);
void help_manual_page(FILE *out);
void help_bash_completion(FILE *out);

struct option_list {
    LIST_OF(const struct option_spec *);
};

/* The command's own options that are not hidden. */
struct option_list help_options(const struct command *command, struct arena *arena);
/* "-o, --output FILE" */
const char *help_option_synopsis(const struct option_spec *option, struct arena *arena);

#endif
