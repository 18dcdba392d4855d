#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "db/ingest.h"
#include "import/import.h"
#include "reports/tables/summary.h"

/* The slower checks run on one input in so many. */
#define THOROUGH_EVERY 4

static struct arena lasting;
static const char *folder, *input;
static struct store *store;

void insist(bool condition, const char *claim)
{
    if (!condition) {
        fprintf(stderr, "not so: %s\n", claim);
        abort();
    }
}

void read_whole(const char *path, struct buffer *bytes)
{
    char chunk[BUFSIZ];
    FILE *file = fopen(path, "rb");
    insist(file != NULL, path);
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, file)) > 0;)
        buffer_append(bytes, chunk, length);
    fclose(file);
}

static void clean_up(void)
{
    store_close(store);
    scratch_remove(folder);
    arena_free(&lasting);
}

static void set_up(void)
{
    struct error err;
    folder = scratch_create(&lasting, &err);
    insist(folder != NULL, err.text);
    input = arena_printf(&lasting, "%s/input", folder);
    store = store_open_temporary(&err);
    insist(store != NULL, err.text);
    atexit(clean_up);
}

static void check_run(int64_t id)
{
    struct error err;
    struct profile *profile = profile_load(store, id, &err);
    insist(profile != NULL, err.text);
    json_decref(summary_json(profile));
    profile_free(profile);
}

static void check_thoroughly(const struct imported *first, struct arena *arena)
{
    struct error err;
    struct imported second;
    insist(import_file(store, input, arena, &second, &err), err.text);
    insist(second.runs.count == first->runs.count, "a second import finds as many runs");
    FOR_EACH (run, second.runs) {
        insist(run->already_stored, "a second import stores nothing");
        check_run(run->id);
    }
}

void import_bytes(const void *data, size_t size)
{
    if (!store)
        set_up();
    FILE *file = fopen(input, "wb");
    insist(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "input is written");

    struct arena arena = {0};
    struct error err = {0};
    struct imported imported;
    if (import_file(store, input, &arena, &imported, &err)) {
        insist(imported.runs.count > 0, "success yields a run");
        if (size % THOROUGH_EVERY == 0)
            check_thoroughly(&imported, &arena);
        store_begin(store);
        FOR_EACH (run, imported.runs)
            run_delete(store, run->id);
        insist(store_commit(store, &err), err.text);
    } else {
        insist(err.kind == ERROR_INPUT, err.text);
        insist(strstr(err.text, input) != NULL, "a refusal names the file");
    }
    insist(store_run(store, "SELECT count(*) FROM run", 0) == 0, "no run is left over");
    arena_free(&arena);
}
