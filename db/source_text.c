#include "db/source_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/index.h"
#include "base/text.h"

#define LARGEST_SOURCE ((off_t)16 << 20)
/* A tree that is copied gets new times, in any order, within about this many seconds. */
#define COPYING_SECONDS 10

struct source_file {
    const char *path;
    const char *hash; /* NULL if it cannot be read */
    time_t changed_at;
    char *text;
    LIST(const char *) lines; /* once one was asked for */
};

static struct source_file *read_once(struct source_files *files, const char *path)
{
    FOR_EACH (file, files->read)
        if (text_equal(file->path, path))
            return file;
    struct source_file *file = LIST_PUSH(&files->arena, files->read);
    file->path = arena_strdup(&files->arena, path);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE)
        return file;
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return file;
    size_t size = (size_t)status.st_size;
    file->changed_at = status.st_mtime;
    file->text = arena_alloc(&files->arena, size + 1, 1);
    if (fread(file->text, 1, size, stream) == size)
        file->hash = arena_printf(&files->arena, "%016" PRIx64, hash_text(size, file->text));
    fclose(stream);
    return file;
}

const char *source_hash(struct source_files *files, const struct site *site, int64_t started_at)
{
    if (!site->file || !known(started_at))
        return NULL;
    const struct source_file *file = read_once(files, site->file);
    struct stat module;
    if (site->module && stat(site->module, &module) == 0 && module.st_mtime < started_at)
        started_at = module.st_mtime;
    return file->changed_at <= started_at + COPYING_SECONDS ? file->hash : NULL;
}

const char *source_line(struct source_files *files, const struct site *site, int64_t number)
{
    if (!site->file || !site->file_hash)
        return NULL;
    struct source_file *file = read_once(files, site->file);
    if (!text_equal(file->hash, site->file_hash))
        return NULL;
    for (char *line; file->text && *file->text && (line = strsep(&file->text, "\n"));) {
        line[strcspn(line, "\r")] = '\0';
        *LIST_PUSH(&files->arena, file->lines) = line;
    }
    return number > 0 && (size_t)number <= file->lines.count ? file->lines.items[number - 1] : NULL;
}

bool source_has_changed(struct source_files *files, const struct site *site)
{
    const char *hash = site->file ? read_once(files, site->file)->hash : NULL;
    return hash && !text_equal(hash, site->file_hash);
}

void source_files_free(struct source_files *files)
{
    arena_free(&files->arena);
    *files = (struct source_files){0};
}
