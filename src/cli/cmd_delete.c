#include <inttypes.h>

#include "cli/command.h"
#include "db/ingest.h"

static bool run(struct invocation *call, struct error *err)
{
    if (!call->arguments.operands.count)
        return FAIL(err, ERROR_INPUT, "name the runs to delete. `umprof list` shows them.");
    if (!invocation_store(call, STORE_READ, err))
        return false;
    struct run_ids ids = {0};
    FOR_EACH (reference, call->arguments.operands)
        if (!invocation_find_runs(call, *reference, &ids, err))
            return FAIL(err, err->kind, "%s Nothing was deleted.", err->text);
    if (!invocation_store(call, STORE_WRITE, err))
        return false;

    struct run_ids deleted = {0};
    store_begin(call->store);
    FOR_EACH (id, ids) {
        if (!known(store_run(call->store, "SELECT id FROM run WHERE id = ?1", *id)))
            continue; /* named twice */
        run_delete(call->store, *id);
        *LIST_PUSH(&call->arena, deleted) = *id;
    }
    if (!store_commit(call->store, err))
        return false;

    call->doc = doc_new();
    json_t *runs = json_array();
    json_object_set_new(doc_json(call->doc), "runs", runs);
    FOR_EACH (id, deleted) {
        json_array_append_new(runs, json_pack("{s:I}", "id", (json_int_t)*id));
        doc_item(call->doc, "Deleted run %" PRId64 ".", *id);
    }
    return true;
}

const struct command cmd_delete = {
    .name = "delete",
    .summary = "Remove runs from the database",
    .operands = "RUN...",
    .description = "Removes stored runs permanently. If one of them is not found, none is removed. "
                   "Later runs reuse the space; `sqlite3 umprof.db VACUUM` shrinks the file.",
    .examples = "umprof delete 3 4\numprof delete last",
    .run = run,
};
