#include "trace/query.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "gpu/metrics.h"
#include "model/capture.h"
#include "model/spool.h"

#define PROPERTY_PREFIX "metric "

struct listing {
    struct doc *doc;
    struct table *table;
    json_t *json;
    const char *refusal;
};

static void begin_table(struct listing *listing, const char *title)
{
    static const struct column columns[] = {
        {"Name", "name", COLUMN_TEXT},
        {"Kind", "kind", COLUMN_TEXT, COLUMN_CSV_ONLY},
        {"Description", "description", COLUMN_TEXT, COLUMN_SHRINKS},
    };
    listing->table = doc_table(listing->doc, title, columns, COUNT_OF(columns));
}

static void add_row(struct listing *listing, const char *name, const char *kind,
                    const char *description)
{
    cell_text(listing->table, name);
    cell_text(listing->table, kind);
    cell_text(listing->table, description);
    json_array_append_new(listing->json,
                          json_pack("{s:o, s:s, s:o}", "name", json_of_text(name), "kind", kind,
                                    "description", json_of_text(description)));
}

static void add_nvprof_names(struct listing *listing, bool events)
{
    begin_table(listing, events ? "Events, by nvprof's names" : "Metrics, by nvprof's names");
    for (const struct metric *metric = metric_table; metric < metric_table + metric_count; metric++)
        if (events == (metric->kind == METRIC_EVENT))
            add_row(listing, metric->name, events ? "event" : "metric", metric->description);
    listing->table = NULL;
}

/* Any process that starts CUDA will do, and `umprof devices` starts one. */
static void run_probe(struct arena *arena, const char *folder, const char *library)
{
    struct capture capture = {.folder = folder, .no_unified = true, .query_metrics = true};
    char *argv[] = {"umprof", "devices", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t pid = 0;
    if (posix_spawn(&pid, "/proc/self/exe", &actions, NULL, argv,
                    capture_environment(arena, &capture, library, environ)) == 0)
        waitpid(pid, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
}

static void take_row(struct listing *listing, const struct row_type *type, const void *row)
{
    const struct property *property = row;
    const struct signal *signal = row;
    if (type == &property_type && property->name && text_starts(property->name, PROPERTY_PREFIX)) {
        if (!listing->table)
            begin_table(listing, "Modern names of this GPU");
        add_row(listing, property->name + strlen(PROPERTY_PREFIX), "modern", property->value);
    } else if (type == &signal_type && signal->state >= STATE_UNSUPPORTED &&
               (signal->kind == SIGNAL_COUNTERS || signal->kind == SIGNAL_KERNELS)) {
        listing->refusal = arena_strdup(doc_arena(listing->doc), signal->detail);
    }
}

static void add_modern_names(struct listing *listing)
{
    struct arena *arena = doc_arena(listing->doc);
    struct error err;
    const char *library = capture_library(arena, &err);
    const char *folder = library ? scratch_create_disposable(arena, &err) : NULL;
    if (!folder)
        return;
    run_probe(arena, folder, library);
    struct paths spools = folder_list(arena, folder, SPOOL_SUFFIX);
    struct spool_reader *reader = spools.count ? spool_open(spools.items[0], &err) : NULL;
    if (reader) {
        struct spool_record record;
        while (spool_next(reader, &record, &err) == SPOOL_RECORD)
            if (record.kind == SPOOL_ROW)
                take_row(listing, record.type, record.row);
        spool_reader_close(reader);
    }
    scratch_remove(folder);
}

void query_metrics(struct doc *doc)
{
    struct listing listing = {.doc = doc, .json = json_array()};
    json_object_set_new(doc_json(doc), "metrics", listing.json);
    add_nvprof_names(&listing, false);
    add_nvprof_names(&listing, true);
    add_modern_names(&listing);
    if (!listing.table)
        doc_paragraph(doc, "--metrics also takes modern names, such as sm__cycles_active.avg. %s",
                      listing.refusal ? listing.refusal : "Listing those needs a GPU.");
    doc_paragraph(doc, "The set `" METRICS_DIAGNOSE
                       "` is all that a diagnosis can use, and `" METRICS_ALL
                       "` is all of nvprof's names.");
}
