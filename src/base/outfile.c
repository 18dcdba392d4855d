#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "base/uuid.h"

enum {
    NEW_FILE_MODE = 0666,
    PERMISSION_BITS = 0777
};

struct outfile {
    const char *path;      /* as the user gave it */
    const char *target;    /* with links followed; NULL where the path is written directly */
    const char *temporary; /* a name beside the target */
    bool named;            /* whether the content is at `temporary` yet */
    FILE *stream;
};

/* A file without a name leaves nothing behind even after SIGKILL, but not every file system has
 * them. */
static int create_beside(struct arena *arena, struct outfile *file)
{
    const char *slash = strrchr(file->target, '/');
    const char *folder =
        slash ? arena_strndup(arena, file->target, (size_t)(slash + 1 - file->target)) : "./";
    file->temporary = arena_printf(arena, "%s.umprof-%s", folder, uuid_random().text);
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (fd >= 0)
        return fd;
    fd = open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    file->named = fd >= 0;
    return fd;
}

/* A descriptor, or -1 with errno set. */
static int create(struct arena *arena, struct outfile *file)
{
    struct stat old;
    if (text_equal(file->path, "-") || text_equal(file->path, "/dev/stdout"))
        return dup(STDOUT_FILENO);
    if (stat(file->path, &old) != 0) {
        file->target = file->path;
        return errno == ENOENT && *file->path ? create_beside(arena, file) : -1;
    }
    if (!S_ISREG(old.st_mode))
        return open(file->path, O_WRONLY | O_CLOEXEC);

    char resolved[PATH_MAX];
    if (access(file->path, W_OK) != 0 || !realpath(file->path, resolved))
        return -1;
    file->target = arena_strdup(arena, resolved);
    int fd = create_beside(arena, file);
    if (fd >= 0)
        fchmod(fd, old.st_mode & PERMISSION_BITS);
    return fd;
}

FILE *outfiles_open(struct outfiles *set, const char *path, struct error *err)
{
    struct outfile *file = LIST_PUSH(&set->arena, set->files);
    file->path = arena_strdup(&set->arena, path);
    int fd = create(&set->arena, file);
    if (fd < 0) {
        error_set(err, ERROR_INPUT,
                  "cannot write %s: %s. Name a file in a folder that exists "
                  "and that you may write to.",
                  path, strerror(errno));
        return NULL;
    }
    file->stream = stream_without_stalls(fd);
    return file->stream;
}

/* Brings the whole content to the disk under the temporary name. False with errno set. */
static bool finish(struct arena *arena, struct outfile *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return false;
    if (file->target && !file->named) {
        const char *self = arena_printf(arena, "/proc/self/fd/%d", fileno(file->stream));
        if (linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) != 0)
            return false;
        file->named = true;
    }
    FILE *stream = file->stream;
    file->stream = NULL;
    return fclose(stream) == 0;
}

static bool publish(struct outfile *file)
{
    if (file->target && rename(file->temporary, file->target) != 0)
        return false;
    file->named = false;
    return true;
}

/* The file that failed, with errno set, or NULL. */
static const struct outfile *finish_and_publish(struct outfiles *set)
{
    FOR_EACH (file, set->files) {
        if (!finish(&set->arena, file))
            return file;
    }
    for (size_t i = set->files.count; i-- > 0;) {
        if (!publish(&set->files.items[i]))
            return &set->files.items[i];
    }
    return NULL;
}

bool outfiles_commit(struct outfiles *set, struct error *err)
{
    const struct outfile *failed = finish_and_publish(set);
    if (failed)
        error_set(err, ERROR_FAILED, "cannot write %s: %s", failed->path, strerror(errno));
    outfiles_discard(set);
    return !failed;
}

void outfiles_discard(struct outfiles *set)
{
    FOR_EACH (file, set->files) {
        if (file->stream)
            fclose(file->stream);
        if (file->named)
            unlink(file->temporary);
    }
    arena_free(&set->arena);
    *set = (struct outfiles){0};
}

bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
