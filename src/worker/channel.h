/* The worker's way out: replies to umprof, and records in the spool. */
#ifndef UMPROF_WORKER_CHANNEL_H
#define UMPROF_WORKER_CHANNEL_H

#include "model/protocol.h"
#include "model/spool.h"

struct channel {
    struct spool_writer *spool;
    int replies; /* the original standard output */
    int64_t last_reply_ns;
};

/* Standard output is then /dev/null, which is where the kernels' printf goes. */
bool channel_open(struct channel *channel, const char *folder, struct error *err);
void channel_close(struct channel *channel);

/* Says that the work goes on, unless that was said just now. */
void channel_alive(struct channel *channel);
/* Ends a request: flushes the spool and replies. A spool that cannot be written is an error. */
void channel_finish(struct channel *channel, enum reply_kind kind, const struct error *err);

#endif
