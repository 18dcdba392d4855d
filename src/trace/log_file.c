#include "trace/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/system.h"
#include "base/text.h"

/* `at` follows a percent sign. Returns what follows the placeholder, or NULL. */
static const char *expand(struct arena *arena, struct buffer *name, const char *at, int64_t process,
                          struct error *err)
{
    const char *close = text_starts(at, "q{") ? strchr(at, '}') : NULL;
    if (close) {
        const char *variable = arena_strndup(arena, at + 2, (size_t)(close - at - 2));
        const char *value = getenv(variable);
        if (!value) {
            error_set(err, ERROR_INPUT, "--log-file: the environment variable %s is not set",
                      variable);
            return NULL;
        }
        buffer_add(name, value);
        return close + 1;
    }
    if (*at == 'p') {
        buffer_printf(name, "%" PRId64, process);
    } else if (*at == 'h') {
        buffer_add(name, host_name(arena));
    } else if (*at == '%') {
        buffer_add(name, "%");
    } else {
        error_set(
            err, ERROR_INPUT,
            "--log-file: a %% must begin %%p (process id), %%h (host), %%q{VARIABLE} or %%%%");
        return NULL;
    }
    return at + 1;
}

const char *log_file_name(struct arena *arena, const char *pattern, int64_t process,
                          struct error *err)
{
    struct buffer name = {0};
    while (pattern && *pattern) {
        size_t length = strcspn(pattern, "%");
        buffer_append(&name, pattern, length);
        pattern += length;
        if (*pattern)
            pattern = expand(arena, &name, pattern + 1, process, err);
    }
    const char *text = buffer_keep(&name, arena);
    return pattern ? text : NULL;
}

bool log_file_open(struct log_file *log, struct arena *arena, const char *pattern, int64_t process,
                   const char *const *precious, struct error *err)
{
    *log = (struct log_file){0};
    if (!pattern || text_equal(pattern, "%2") || text_equal(pattern, "%1")) {
        /* A stream of its own, as a long trace must not go out unbuffered. */
        int fd =
            fcntl(text_equal(pattern, "%1") ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
        log->stream = fd >= 0 ? stream_without_stalls(fd) : fopen("/dev/null", "we");
        return log->stream ||
               FAIL(err, ERROR_FAILED, "cannot write the summary: %s", strerror(errno));
    }
    log->path = log_file_name(arena, pattern, process, err);
    if (!log->path)
        return false;
    for (; *precious; precious++)
        if (same_file(log->path, *precious))
            return FAIL(err, ERROR_INPUT, "--log-file would overwrite %s. Choose another name.",
                        *precious);
    log->stream = fopen(log->path, "we");
    return log->stream ||
           FAIL(err, ERROR_INPUT, "cannot write the log file '%s': %s", log->path, strerror(errno));
}

bool log_file_close(struct log_file *log, struct error *err)
{
    bool failed = ferror(log->stream);
    failed = fclose(log->stream) != 0 || failed;
    log->stream = NULL;
    if (failed && log->path)
        return FAIL(err, ERROR_FAILED, "cannot write the log file '%s': %s", log->path,
                    strerror(errno));
    return true;
}
