/* One sweep or trace of a user's program, by a second umprof process. It writes to a database of
 * its own, so a crash or a kill leaves nothing half done in the study's. */
#ifndef UMPROF_STUDY_RUN_PROGRAM_RUN_H
#define UMPROF_STUDY_RUN_PROGRAM_RUN_H

#include <sys/types.h>

#include "study/plan/plan.h"

struct program_run {
    struct arena arena;
    const char *folder, *db_path, *log_path;
    pid_t pid;           /* 0 once it has ended */
    int exit_status;     /* then; 128 + N for signal N */
    int64_t deadline_ns; /* on the monotonic clock */
    bool stopped;        /* it was asked to end, by Ctrl-C or its timeout */
};

/* Call program_run_free afterwards, whatever the result. */
bool program_run_start(struct program_run *run, const struct plan_point *planned, char **env,
                       struct error *err);
/* Never waits. Ends a run that is over its time, or all after Ctrl-C. */
bool program_run_ended(struct program_run *run);
/* umprof's last message, else the last line of the program's output; "" if there is neither. */
const char *program_run_last_words(struct program_run *run);
/* Ends it if it still runs, and removes its files. */
void program_run_free(struct program_run *run);

#endif
