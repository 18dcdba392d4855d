#include "experiment/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/system.h"

#define NOT_STARTED 127
#define SIGNAL_STATUS_BASE 128
#define PIECE_BYTES 65536
#define GRACE_NS 500000000
#define MILLISECOND 1000000
/* Its end is looked for so often that the time of the run is exact to this fraction. */
#define LOOKS_PER_RUN 500
#define LONGEST_LOOK_MS 50

bool input_open(struct input *input, int source, const char *folder, struct error *err)
{
    *input = (struct input){.source = -1, .start = -1, .saved = -1};
    struct stat status;
    /* Reading the terminal would stop a job in the background. */
    if (source < 0 || fstat(source, &status) != 0 ||
        (isatty(source) && tcgetpgrp(source) != getpgrp()))
        return true;
    input->source = source;
    if (S_ISREG(status.st_mode))
        input->start = lseek(source, 0, SEEK_CUR);
    if (input->start >= 0)
        return true;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/input", folder);
    input->saved = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return input->saved >= 0 ||
           FAIL(err, ERROR_FAILED, "cannot create %s: %s", path, strerror(errno));
}

void input_close(struct input *input)
{
    if (input->saved >= 0)
        close(input->saved);
}

/* After an error it ends there, for every run alike. */
static void read_more(struct input *input)
{
    char piece[PIECE_BYTES];
    ssize_t size = read(input->source, piece, sizeof piece);
    if (size > 0 && pwrite(input->saved, piece, (size_t)size, input->length) == size)
        input->length += size;
    else if (size >= 0 || (errno != EINTR && errno != EAGAIN))
        input->source = -1;
}

static void stop_feeding(struct process *process)
{
    if (process->feed >= 0)
        close(process->feed);
    process->feed = -1;
}

static void feed_more(struct process *process)
{
    char piece[PIECE_BYTES];
    ssize_t size = pread(process->input->saved, piece, sizeof piece, process->fed);
    size = size > 0 ? write(process->feed, piece, (size_t)size) : size;
    if (size > 0)
        process->fed += size;
    else if (size == 0 || (errno != EINTR && errno != EAGAIN))
        stop_feeding(process);
}

/* What feeding waits for: room in the pipe, or more input. */
static struct pollfd feeding(struct process *process)
{
    const struct input *input = process->input;
    if (process->fed < input->length)
        return (struct pollfd){process->feed, POLLOUT};
    if (input->source < 0)
        stop_feeding(process);
    return (struct pollfd){process->feed < 0 ? -1 : input->source, POLLIN};
}

static _Noreturn void become_program(const char *path, char *const *argv, char *const *envp,
                                     int input, int output, int report)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    /* It is not the terminal's foreground job, but may write there. Reading there must fail
     * rather than stop it for ever. */
    signal(SIGTTOU, SIG_IGN);
    signal(SIGTTIN, SIG_IGN);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(input < 0 ? nothing : input, STDIN_FILENO);
    dup2(output < 0 ? nothing : output, STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    execvpe(path, argv, envp);
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? 1 : NOT_STARTED);
}

bool process_start(struct process *process, const char *path, char *const *argv, char *const *envp,
                   struct input *input, int output, struct error *err)
{
    int report[2], feed[2] = {input->source, -1}, cause = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return FAIL(err, ERROR_FAILED, "cannot start %s: %s", path, strerror(errno));
    if (input->saved >= 0 && (pipe2(feed, O_CLOEXEC) != 0 || fcntl(feed[1], F_SETFL, O_NONBLOCK)))
        cause = errno;
    if (input->start >= 0)
        lseek(input->source, input->start, SEEK_SET);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    *process = (struct process){.input = input, .feed = feed[1], .start_ns = monotonic_ns()};
    process->pid = cause ? -1 : fork();
    if (process->pid == 0)
        become_program(path, argv, envp, feed[0], output, report[1]);
    cause = process->pid < 0 && !cause ? errno : cause;
    close(report[1]);
    if (feed[1] >= 0)
        close(feed[0]);
    process->running = process->pid > 0;
    bool started =
        process->running && TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof cause)) == 0;
    close(report[0]);
    if (started)
        return true;
    process_stop(process, false);
    return FAIL(err, ERROR_INPUT, "cannot run %s: %s", path,
                cause == ENOENT ? "the interpreter or loader that it names is missing"
                                : strerror(cause));
}

static void reap(struct process *process, int options)
{
    int status = 0;
    if (!process->running || TEMP_FAILURE_RETRY(waitpid(process->pid, &status, options)) == 0)
        return;
    process->running = false;
    process->wall_ns = monotonic_ns() - process->start_ns;
    process->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    process->exit_status =
        process->signal ? SIGNAL_STATUS_BASE + process->signal : WEXITSTATUS(status);
    stop_feeding(process);
}

enum waited process_wait(struct process *process, int descriptor, int64_t deadline_ns)
{
    for (;;) {
        reap(process, WNOHANG);
        int64_t now_ns = monotonic_ns();
        if (!process->running)
            return WAITED_ENDED;
        if (interrupted())
            return WAITED_INTERRUPTED;

        int64_t ms = 1 + (now_ns - process->start_ns) / MILLISECOND / LOOKS_PER_RUN;
        struct pollfd waits[] = {{descriptor, POLLIN}, feeding(process)};
        poll(waits, COUNT_OF(waits), ms < LONGEST_LOOK_MS ? (int)ms : LONGEST_LOOK_MS);
        if (waits[0].revents)
            return WAITED_READY;
        if (now_ns >= deadline_ns)
            return WAITED_TOO_LONG;
        if (waits[1].revents && waits[1].events == POLLIN)
            read_more(process->input);
        else if (waits[1].revents)
            feed_more(process);
    }
}

void process_stop(struct process *process, bool gently)
{
    stop_feeding(process);
    if (!process->running)
        return;
    if (gently)
        kill(-process->pid, SIGTERM);
    /* It is not reaped before the last signal, so that its group's number stays its own. */
    siginfo_t ended = {0};
    for (int64_t end_ns = monotonic_ns() + GRACE_NS;
         gently && !ended.si_pid && monotonic_ns() < end_ns; poll(NULL, 0, 5))
        waitid(P_PID, (id_t)process->pid, &ended, WEXITED | WNOHANG | WNOWAIT);
    kill(-process->pid, SIGKILL);
    kill(process->pid, SIGKILL);
    reap(process, 0);
}
