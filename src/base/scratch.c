/* Scratch folders. A disposable one holds a file that its owner keeps locked, so a folder whose
 * file is not locked was left by a process that was killed. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

#define OPEN_FOLDERS 16
#define PREFIX "umprof-"
#define RANDOM_PART "XXXXXX"

/* The folders that this process holds. */
struct claim {
    char *folder;
    int lock;
    struct claim *next;
};

static struct claim *claims;

const char *scratch_parent(void)
{
    const char *parent = getenv("TMPDIR");
    return parent && *parent ? parent : "/tmp";
}

/* Machines that share a folder may not share locks, so each looks only for its own name. */
static const char *owner_file(struct arena *arena, const char *folder)
{
    return arena_printf(arena, "%s/.in-use-on-%s", folder, host_name(arena));
}

static void remove_abandoned(const char *parent)
{
    struct arena arena = {0};
    struct paths entries = folder_list(&arena, parent, "");
    FOR_EACH (folder, entries) {
        const char *name = strrchr(*folder, '/') + 1;
        struct stat status;
        if (!text_starts(name, PREFIX) || strlen(name) != strlen(PREFIX RANDOM_PART) ||
            lstat(*folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
            continue;
        int lock = open(owner_file(&arena, *folder), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
        if (lock < 0)
            continue;
        bool abandoned = flock(lock, LOCK_EX | LOCK_NB) == 0;
        close(lock);
        if (abandoned)
            scratch_remove(*folder);
    }
    arena_free(&arena);
}

/* The file gets its name only once it is locked. Without locks, the folder is never abandoned. */
static void claim(struct arena *arena, const char *folder)
{
    const char *draft = arena_printf(arena, "%s/.new", folder);
    int lock = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (lock < 0)
        return;
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 || rename(draft, owner_file(arena, folder)) != 0) {
        close(lock);
        unlink(draft);
        return;
    }
    struct claim *added = xcalloc(1, sizeof *added);
    *added = (struct claim){xstrdup(folder), lock, claims};
    claims = added;
}

const char *scratch_create(struct arena *arena, struct error *err)
{
    const char *parent = absolute_path(arena, scratch_parent());
    static bool swept;
    if (!swept)
        remove_abandoned(parent);
    swept = true;
    char *folder = arena_printf(arena, "%s/" PREFIX RANDOM_PART, parent);
    if (!mkdtemp(folder)) {
        error_set(
            err, ERROR_FAILED,
            "cannot make a scratch folder in %s: %s. Set TMPDIR to a writable folder with room.",
            scratch_parent(), strerror(errno));
        return NULL;
    }
    return folder;
}

const char *scratch_create_disposable(struct arena *arena, struct error *err)
{
    const char *folder = scratch_create(arena, err);
    if (folder)
        claim(arena, folder);
    return folder;
}

static void release(const char *folder)
{
    for (struct claim **link = &claims; *link; link = &(*link)->next) {
        struct claim *held = *link;
        if (text_equal(held->folder, folder)) {
            *link = held->next;
            close(held->lock);
            free(held->folder);
            free(held);
            return;
        }
    }
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void scratch_remove(const char *folder)
{
    if (!folder)
        return;
    release(folder); /* first, as NFS cannot remove a folder with an open file */
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
