#include "cupti/sink.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "model/capture.h"

#define NOTE_SIZE 2048

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int owner; /* 0 until this process opens the spool */

/* Under the lock: */
static struct spool_writer *writer;
static bool size_is_limited; /* by `ulimit -f` */
static sigset_t holder_mask;
static int holder_errno;

/* The parent's spool stays the parent's. It is kept here, as closing it would write to it. */
static struct spool_writer *volatile inherited;

static void forget_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    inherited = writer;
    writer = NULL;
    owner = 0;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}

static sigset_t size_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

/* While the lock is held, a write past the file size limit must not kill the program. */
static void shield_program(void)
{
    holder_errno = errno;
    if (size_is_limited) {
        sigset_t set = size_signal();
        pthread_sigmask(SIG_BLOCK, &set, &holder_mask);
    }
}

bool sink_open(const char *folder)
{
    static pthread_once_t watching = PTHREAD_ONCE_INIT;
    pthread_once(&watching, watch_for_forks);

    pthread_mutex_lock(&lock);
    struct rlimit limit;
    size_is_limited = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    shield_program();
    if (!owner) {
        writer = spool_create(folder, CAPTURE_STEM);
        owner = writer ? getpid() : 0;
    }
    bool open = writer != NULL;
    sink_release();
    return open;
}

bool sink_is_ours(void)
{
    return owner == getpid();
}

int64_t sink_process(void)
{
    return owner;
}

struct spool_writer *sink_acquire(void)
{
    pthread_mutex_lock(&lock);
    if (!writer) {
        pthread_mutex_unlock(&lock);
        return NULL;
    }
    shield_program();
    return writer;
}

void sink_release(void)
{
    if (size_is_limited) {
        sigset_t set = size_signal();
        sigtimedwait(&set, NULL, &(struct timespec){0});
        pthread_sigmask(SIG_SETMASK, &holder_mask, NULL);
    }
    errno = holder_errno;
    pthread_mutex_unlock(&lock);
}

void sink_row(const struct row_type *type, const void *row)
{
    if (!sink_acquire())
        return;
    spool_put_row(writer, type, row);
    sink_release();
}

void sink_event(const struct activity *what, const struct event *event)
{
    if (!sink_acquire())
        return;
    spool_put_event(writer, what, event);
    sink_release();
}

void sink_note(enum note_level level, const char *format, ...)
{
    char text[NOTE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    sink_row(&note_type, &(struct note){.run_id = UNKNOWN, .level = level, .text = text});
}

void sink_signal(enum signal_kind kind, enum signal_state state, const char *detail)
{
    struct signal signal = signal_blank(kind, state);
    signal.detail = detail;
    sink_row(&signal_type, &signal);
}

void sink_flush(void)
{
    if (!sink_acquire())
        return;
    spool_flush(writer);
    sink_release();
}

void sink_end(void)
{
    if (!sink_acquire())
        return;
    spool_put_end(writer);
    spool_close(writer);
    writer = NULL;
    sink_release();
}
