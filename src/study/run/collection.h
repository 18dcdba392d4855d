/* The points that one worker has run under the injection library, for the traced or the counted
 * pass. CUPTI promises its records only when the process ends, so they are stored together. */
#ifndef UMPROF_STUDY_RUN_COLLECTION_H
#define UMPROF_STUDY_RUN_COLLECTION_H

#include "study/run/supervisor.h"
#include "study/run/worker.h"

struct collection;

struct collection *collection_new(struct supervisor *supervisor, enum pass pass,
                                  const struct device *gpu);
/* NULL is allowed. */
void collection_free(struct collection *collection);
/* Takes the records of the request that the worker has just finished. */
bool collection_add(struct collection *collection, struct task *task, struct worker *worker,
                    struct error *err);
/* Attributes what the library's spool holds, stores it in one transaction, and marks the tasks as
 * tried. `trace_path` may be NULL. Sets `*futile` if no further collection would collect anything.
 */
bool collection_store(struct collection *collection, const char *trace_path, bool *futile,
                      struct error *err);

/* Marks the tasks as tried without a result, and leaves `note`, unless it is NULL. */
bool collection_give_up(struct supervisor *supervisor, enum pass pass, struct tasks tasks,
                        const char *note, struct error *err);

#endif
