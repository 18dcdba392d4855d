/* Output that does not wait for a slow reader. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/system.h"

/* How long the reader may keep the writer waiting, in all. */
#define PATIENCE_NS INT64_C(300000000)
#define NS_PER_MS 1000000

struct relay {
    int fd;
    int64_t patience_ns;
    int backlog; /* the temporary file, once there is one; else -1 */
    off_t backlog_size;
    bool direct; /* the temporary file failed, so waiting is all that is left */
};

static bool write_all(int fd, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            bytes += written, size -= (size_t)written;
    }
    return true;
}

static bool reader_is_ready(struct relay *relay)
{
    struct pollfd out = {relay->fd, POLLOUT, 0};
    bool ready = poll(&out, 1, 0) > 0;
    while (!ready && relay->patience_ns > 0) {
        int64_t start = monotonic_ns();
        ready = poll(&out, 1, (int)(relay->patience_ns / NS_PER_MS) + 1) > 0;
        relay->patience_ns -= monotonic_ns() - start;
    }
    return ready;
}

static int open_backlog(void)
{
    struct arena arena = {0};
    char *path = arena_printf(&arena, "%s/umprof-output-XXXXXX", scratch_parent());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    arena_free(&arena);
    return fd;
}

static bool pass_backlog_on(struct relay *relay)
{
    char block[1 << 16];
    bool ok = true;
    for (off_t at = 0; ok && at < relay->backlog_size;) {
        size_t left = (size_t)(relay->backlog_size - at);
        ssize_t size = pread(relay->backlog, block, left < sizeof block ? left : sizeof block, at);
        ok = size > 0 && write_all(relay->fd, block, (size_t)size);
        at += size;
    }
    if (relay->backlog >= 0)
        close(relay->backlog);
    *relay = (struct relay){.fd = relay->fd, .backlog = -1, .direct = true};
    return ok;
}

static ssize_t relay_write(void *cookie, const char *bytes, size_t size)
{
    struct relay *relay = cookie;
    size_t done = 0;
    /* A pipe that is ready takes PIPE_BUF bytes without blocking. */
    while (done < size && relay->backlog < 0 && (relay->direct || reader_is_ready(relay))) {
        size_t part = size - done < PIPE_BUF ? size - done : PIPE_BUF;
        if (!write_all(relay->fd, bytes + done, part))
            return 0;
        done += part;
    }
    if (done == size)
        return (ssize_t)size;
    if (relay->backlog < 0)
        relay->backlog = open_backlog();
    if (relay->backlog >= 0 && write_all(relay->backlog, bytes + done, size - done))
        relay->backlog_size += (off_t)(size - done);
    else if (!pass_backlog_on(relay) || !write_all(relay->fd, bytes + done, size - done))
        return 0;
    return (ssize_t)size;
}

static int relay_close(void *cookie)
{
    struct relay *relay = cookie;
    bool ok = pass_backlog_on(relay);
    ok = close(relay->fd) == 0 && ok;
    free(relay);
    return ok ? 0 : EOF;
}

FILE *stream_without_stalls(int fd)
{
    struct stat status;
    FILE *stream;
    if (isatty(fd) ||
        (fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))) {
        struct relay *relay = xcalloc(1, sizeof *relay);
        *relay = (struct relay){.fd = fd, .patience_ns = PATIENCE_NS, .backlog = -1};
        stream = fopencookie(relay, "w",
                             (cookie_io_functions_t){.write = relay_write, .close = relay_close});
    } else {
        stream = fdopen(fd, "w");
    }
    if (!stream)
        out_of_memory();
    return stream;
}
