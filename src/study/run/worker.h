/* One worker process, seen from outside: start it, ask it, wait for it, end it. */
#ifndef UMPROF_STUDY_RUN_WORKER_H
#define UMPROF_STUDY_RUN_WORKER_H

#include "model/capture.h"
#include "model/protocol.h"
#include "model/spool.h"

struct worker;

enum worker_state {
    WORKER_BUSY,
    WORKER_DONE,
    WORKER_SPOILT, /* done, but it takes no more requests */
    WORKER_ERROR,  /* no request would fare better */
    WORKER_DIED,
    WORKER_HUNG,
};

/* Starts a worker in a scratch folder of its own. With a `capture`, whose folder is ignored, it
 * runs under the injection library. It dies when this process does. NULL on failure. */
struct worker *worker_start(const struct capture *capture, char **env, struct error *err);
/* Kills it if it still runs, and removes its folder. NULL is allowed. */
void worker_free(struct worker *worker);

/* It counts as hung once it has been silent for `timeout_ns`. */
void worker_send(struct worker *worker, const struct request *request, int64_t timeout_ns);
/* Sleeps until one of the workers has news, for a fraction of a second at most. Skips NULLs. */
void workers_wait(struct worker *const *workers, size_t count);
/* The state of the last request, without waiting. From WORKER_ERROR on, `err` says what happened.
 */
enum worker_state worker_check(struct worker *worker, struct error *err);
/* Sends a request and waits for its end. True if it is done. */
bool worker_ask(struct worker *worker, const struct request *request, int64_t timeout_ns,
                struct error *err);
/* The next record of the finished request; false after the last. A failure sets err->kind. */
bool worker_record(struct worker *worker, struct spool_record *record, struct error *err);

/* Ends its input and waits for it to exit. Kills it if that takes too long or is interrupted. */
void worker_finish(struct worker *worker);
/* The injection library's spool, once the worker has finished; NULL if there is none. */
const char *worker_trace_path(struct worker *worker);

#endif
