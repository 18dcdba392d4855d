/* The runs that a diagnosis is about. */
#ifndef UMPROF_CLI_RELATED_RUNS_H
#define UMPROF_CLI_RELATED_RUNS_H

#include "cli/command.h"

/* Adds to call->runs the other runs of each experiment among them, and numbers runs that would
 * have the same name. */
bool invocation_relate_runs(struct invocation *call, struct error *err);

#endif
