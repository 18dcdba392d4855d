/* The end of a log. */
#ifndef UMPROF_BASE_FILE_TAIL_H
#define UMPROF_BASE_FILE_TAIL_H

#include "base/memory.h"

/* The file's last bytes, `most` at most, as a string. NULL if it cannot be opened. */
char *file_tail(struct arena *arena, const char *path, size_t most);

#endif
