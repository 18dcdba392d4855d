#include "cluster/slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

/* Takes what was written to a memory file, and closes it. */
static char *take_output(int fd, struct arena *arena)
{
    off_t size = lseek(fd, 0, SEEK_END);
    char *text = arena_alloc(arena, size > 0 ? (size_t)size + 1 : 1, 1);
    if (size > 0 && pread(fd, text, (size_t)size, 0) < 0)
        *text = '\0';
    close(fd);
    return text_trim(text);
}

/* Returns 0 and the wait status, or an errno. */
static int run_into(char **argv, int out, int complaints, int *status)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, complaints, STDERR_FILENO);
    pid_t pid;
    int failure = posix_spawnp(&pid, argv[0], &files, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&files);
    while (!failure && waitpid(pid, status, 0) < 0)
        if (errno != EINTR)
            failure = errno;
    return failure;
}

const char *slurm_run(struct words command, struct arena *arena, struct error *err)
{
    char **argv = arena_alloc(arena, command.count + 1, sizeof *argv);
    memcpy(argv, command.items, command.count * sizeof *argv);
    int out = memfd_create("output", MFD_CLOEXEC),
        complaints = memfd_create("complaints", MFD_CLOEXEC);
    int status = 0;
    int failure = out < 0 || complaints < 0 ? errno : run_into(argv, out, complaints, &status);
    const char *output = take_output(out, arena), *complaint = take_output(complaints, arena);
    if (failure == ENOENT)
        error_set(
            err, ERROR_FAILED,
            "%s was not found. Run this on a Slurm login node, perhaps after `module load slurm`. "
            "Under another scheduler, run `umprof study FILE --shard I/N` in each job, and then "
            "`umprof merge`.",
            argv[0]);
    else if (failure)
        error_set(err, ERROR_FAILED, "cannot run %s: %s", argv[0], strerror(failure));
    else if (status != 0)
        error_set(err, ERROR_FAILED, "%s refused:\n%s", argv[0],
                  *complaint ? complaint : "(it gave no reason)");
    else
        return output;
    return NULL;
}

int64_t slurm_submit(struct words command, struct arena *arena, struct error *err)
{
    const char *output = slurm_run(command, arena, err);
    if (!output)
        return UNKNOWN;
    /* "ID" or "ID;CLUSTER", after whatever a site's wrapper prints. */
    const char *line = strrchr(output, '\n') ? strrchr(output, '\n') + 1 : output;
    int64_t id;
    if (parse_integer(arena_strndup(arena, line, strcspn(line, ";")), &id) && id > 0)
        return id;
    error_set(err, ERROR_FAILED, "sbatch printed no job id, but: %s", output);
    return UNKNOWN;
}

bool slurm_expand_nodes(const char *range, struct arena *arena, struct words *nodes,
                        struct error *err)
{
    if (!strchr(range, '[')) {
        *LIST_PUSH(arena, *nodes) = range;
        return true;
    }
    const char *command[] = {"scontrol", "show", "hostnames", range};
    char *lines =
        arena_strdup(arena, slurm_run((struct words){command, COUNT_OF(command)}, arena, err));
    if (!lines)
        return false;
    if (!*lines)
        return FAIL(err, ERROR_INPUT, "'%s' is no range of nodes. Write it like gpu[01-04].",
                    range);
    while (lines)
        *LIST_PUSH(arena, *nodes) = strsep(&lines, "\n");
    return true;
}

static bool is_active(const char *state)
{
    static const char *const ended[] = {"COMPLETED",     "CANCELLED", "FAILED",    "TIMEOUT",
                                        "NODE_FAIL",     "PREEMPTED", "BOOT_FAIL", "DEADLINE",
                                        "OUT_OF_MEMORY", "REVOKED"};
    for (size_t i = 0; i < COUNT_OF(ended); i++)
        if (text_equal(state, ended[i]))
            return false;
    return true;
}

bool slurm_queue(const char *job_name, struct arena *arena, struct queue *queue, struct error *err)
{
    /* These would filter the answer, and make a running task look ended. */
    static const char *const filters[] = {"SQUEUE_PARTITION", "SQUEUE_ACCOUNT", "SQUEUE_QOS",
                                          "SQUEUE_USERS", "SQUEUE_LICENSES"};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        unsetenv(filters[i]);
    const char *command[] = {"squeue",
                             "--noheader",
                             "--array",
                             "--all",
                             "--states=all",
                             "--format=%F|%K|%T|%N|%r",
                             arena_printf(arena, "--name=%s", job_name)};
    char *lines =
        arena_strdup(arena, slurm_run((struct words){command, COUNT_OF(command)}, arena, err));
    if (!lines)
        return false;
    *queue = (struct queue){0};
    while (lines) {
        char *line = strsep(&lines, "\n");
        const char *job = strsep(&line, "|"), *task = strsep(&line, "|");
        struct queue_entry entry = {.task = UNKNOWN};
        entry.state = strsep(&line, "|");
        entry.node = strsep(&line, "|");
        entry.reason = line;
        if (!line || !parse_integer(job, &entry.job))
            continue;
        parse_integer(task, &entry.task);
        entry.active = is_active(entry.state);
        *LIST_PUSH(arena, *queue) = entry;
    }
    return true;
}
