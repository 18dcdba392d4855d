#include "base/file_tail.h"

#include <fcntl.h>
#include <unistd.h>

char *file_tail(struct arena *arena, const char *path, size_t most)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *text = arena_alloc(arena, most + 1, 1);
    off_t start = lseek(fd, 0, SEEK_END) - (off_t)most;
    if (pread(fd, text, most, start > 0 ? start : 0) < 0)
        *text = '\0';
    close(fd);
    return text;
}
