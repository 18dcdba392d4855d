#include "trace/progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/system.h"
#include "gpu/metrics.h"
#include "model/kernel_name.h"

#define POLL_NS 20000000
/* A line is shown when counting has gone on for this long since the last. */
#define QUIET_NS INT64_C(3000000000)

struct counting_progress {
    pthread_t thread;
    atomic_bool stopping;
    const char *path;
    FILE *file; /* NULL until the library has made it */
    int64_t begun, ended;
    int64_t unreported_ns; /* of polls that found counting under way */
    char kernel[PROGRESS_LINE_SIZE];
};

static void take_line(struct counting_progress *progress, const char *line)
{
    if (line[0] == PROGRESS_WARNING) {
        fprintf(stderr, "umprof: %s\n", line + 1);
    } else if (line[0] == PROGRESS_BEGIN) {
        progress->begun++;
        snprintf(progress->kernel, sizeof progress->kernel, "%s", line + 1);
    } else if (line[0] == PROGRESS_END) {
        progress->ended++;
    }
}

static void read_new_lines(struct counting_progress *progress)
{
    char line[PROGRESS_LINE_SIZE];

    if (!progress->file)
        progress->file = fopen(progress->path, "re");
    if (!progress->file)
        return;
    clearerr(progress->file);
    while (fgets(line, sizeof line, progress->file)) {
        line[strcspn(line, "\n")] = '\0';
        take_line(progress, line);
    }
}

static void show(const struct counting_progress *progress)
{
    struct arena arena = {0};

    fprintf(stderr, "umprof: reading counters: launch %" PRId64 ", %s\n", progress->begun,
            kernel_short_name(&arena, progress->kernel));
    arena_free(&arena);
}

static void *watch(void *argument)
{
    struct counting_progress *progress = argument;

    while (!progress->stopping) {
        int64_t ended_before = progress->ended, before_ns = monotonic_ns();

        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
        read_new_lines(progress);
        if (progress->begun > ended_before)
            progress->unreported_ns += monotonic_ns() - before_ns;
        if (progress->unreported_ns >= QUIET_NS) {
            show(progress);
            progress->unreported_ns = 0;
        }
    }
    read_new_lines(progress);
    return NULL;
}

struct counting_progress *counting_progress_start(const struct capture *capture,
                                                  struct arena *arena)
{
    if (!capture->metrics)
        return NULL;

    struct counting_progress *progress = arena_alloc(arena, 1, sizeof *progress);
    progress->path = arena_printf(arena, "%s/" PROGRESS_FILE, capture->folder);
    return pthread_create(&progress->thread, NULL, watch, progress) == 0 ? progress : NULL;
}

void counting_progress_stop(struct counting_progress *progress)
{
    if (!progress)
        return;
    progress->stopping = true;
    pthread_join(progress->thread, NULL);
    if (progress->file)
        fclose(progress->file);
}
