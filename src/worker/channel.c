#include "worker/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"

/* If umprof has gone, the end of the input stops the worker. */
static void reply(struct channel *channel, enum reply_kind kind, const struct error *err)
{
    struct buffer line = {0};
    reply_write(&line, kind, err);
    dprintf(channel->replies, "%s", buffer_text(&line));
    buffer_free(&line);
    channel->last_reply_ns = monotonic_ns();
}

bool channel_open(struct channel *channel, const char *folder, struct error *err)
{
    *channel = (struct channel){.replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
    if (channel->replies < 0 || !freopen("/dev/null", "w", stdout))
        return FAIL(err, ERROR_FAILED, "the worker cannot set up its output: %s", strerror(errno));
    channel->spool = spool_create(folder, WORKER_STEM);
    return channel->spool ||
           FAIL(err, ERROR_FAILED, "cannot create a file in %s: %s. Set TMPDIR to another folder",
                folder, strerror(errno));
}

void channel_close(struct channel *channel)
{
    if (channel->spool)
        (void)spool_close(channel->spool);
    if (channel->replies >= 0)
        close(channel->replies);
}

void channel_alive(struct channel *channel)
{
    if (monotonic_ns() - channel->last_reply_ns >= REPLY_ALIVE_EVERY_NS)
        reply(channel, REPLY_ALIVE, NULL);
}

void channel_finish(struct channel *channel, enum reply_kind kind, const struct error *err)
{
    struct error unwritten;
    int failure = 0;
    if (channel->spool) {
        spool_put_end(channel->spool);
        failure = spool_flush(channel->spool);
    }
    if (failure) {
        error_set(&unwritten, ERROR_FAILED,
                  "the worker cannot write its results: %s. Make room in the temporary folder, or "
                  "set TMPDIR to another",
                  strerror(failure));
        reply(channel, REPLY_ERROR, &unwritten);
    } else {
        reply(channel, kind, err);
    }
}
