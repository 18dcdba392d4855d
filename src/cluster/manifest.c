#include "cluster/manifest.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/text.h"

#define MANIFEST_FORMAT 1

/* A path need not be UTF-8, as JSON must. So % and every byte beyond ASCII is written as %XX. */
static json_t *pack_text(const char *text)
{
    if (!text)
        return json_null();
    struct buffer escaped = {0};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        buffer_printf(&escaped, *c == '%' || *c >= 0x80 ? "%%%02X" : "%c", *c);
    json_t *string = json_string(buffer_text(&escaped));
    buffer_free(&escaped);
    return string;
}

static const char *unpack_text(const json_t *string, struct arena *arena)
{
    char *text = arena_strdup(arena, json_string_value(string)), *out = text;
    for (const char *c = text; c && *c; c++) {
        if (*c == '%' && c[1] && c[2]) {
            *out++ = (char)strtol((char[]){c[1], c[2], '\0'}, NULL, 16);
            c += 2;
        } else {
            *out++ = *c;
        }
    }
    if (out)
        *out = '\0';
    return text;
}

const char *manifest_text(struct batch *batch)
{
    json_t *options = json_array(), *replicas = json_array(), *arrays = json_array(),
           *merges = json_array();
    FOR_EACH (value, batch->values)
        json_array_append_new(options, json_pack("[so]", value->name, pack_text(value->value)));
    FOR_EACH (replica, batch->replicas)
        json_array_append_new(replicas, pack_text(*replica));
    FOR_EACH (array, batch->arrays) {
        json_t *shards = json_array();
        FOR_EACH (shard, array->shards)
            json_array_append_new(shards, json_integer(*shard));
        json_array_append_new(arrays,
                              json_pack("{s:I,s:I,s:o}", "job", (json_int_t)array->id, "replica",
                                        (json_int_t)array->replica, "shards", shards));
    }
    FOR_EACH (id, batch->merge_jobs)
        json_array_append_new(merges, json_integer(*id));
    json_t *root =
        json_pack("{s:i,s:o,s:o,s:o,s:o,s:o,s:i,s:o,s:o,s:o,s:o}", "format", MANIFEST_FORMAT,
                  "name", pack_text(batch->name), "db", pack_text(batch->db_path), "report",
                  pack_text(batch->report_path), "label", pack_text(batch->label), "managed_limit",
                  pack_text(batch->managed_limit), "shards", batch->shard_count, "options", options,
                  "replicas", replicas, "arrays", arrays, "merge_jobs", merges);
    json_object_set_new(root, "directory", pack_text(batch->directory));
    char *dumped = json_dumps(root, JSON_INDENT(1));
    if (!dumped)
        out_of_memory();
    const char *text = arena_printf(&batch->arena, "%s\n", dumped);
    free(dumped);
    json_decref(root);
    return text;
}

static bool read_array(struct batch *batch, const json_t *object)
{
    struct array_job *array = LIST_PUSH(&batch->arena, batch->arrays);
    array->id = json_integer_value(json_object_get(object, "job"));
    array->replica = (size_t)json_integer_value(json_object_get(object, "replica"));
    const json_t *shards = json_object_get(object, "shards");
    for (size_t i = 0; i < json_array_size(shards); i++)
        *LIST_PUSH(&batch->arena, array->shards) = json_integer_value(json_array_get(shards, i));
    return array->id > 0 && array->replica < batch->replicas.count;
}

static bool read_fields(struct batch *batch, const json_t *root)
{
    struct arena *arena = &batch->arena;
    batch->name = unpack_text(json_object_get(root, "name"), arena);
    batch->db_path = unpack_text(json_object_get(root, "db"), arena);
    batch->report_path = unpack_text(json_object_get(root, "report"), arena);
    batch->directory = unpack_text(json_object_get(root, "directory"), arena);
    batch->label = unpack_text(json_object_get(root, "label"), arena);
    batch->managed_limit = unpack_text(json_object_get(root, "managed_limit"), arena);
    json_int_t shards = json_integer_value(json_object_get(root, "shards"));
    batch->shard_count = (int)shards;
    bool ok = batch->name && batch->db_path && batch->report_path && shards >= 1 &&
              shards <= PLAN_MAX_SHARDS;

    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(root, "options"), i, item) {
        struct option_value value = {unpack_text(json_array_get(item, 0), arena),
                                     unpack_text(json_array_get(item, 1), arena)};
        *LIST_PUSH(arena, batch->values) = value;
        ok = ok && value.name && value.value;
    }
    json_array_foreach (json_object_get(root, "replicas"), i, item)
        *LIST_PUSH(arena, batch->replicas) = unpack_text(item, arena);
    json_array_foreach (json_object_get(root, "arrays"), i, item)
        ok = read_array(batch, item) && ok;
    json_array_foreach (json_object_get(root, "merge_jobs"), i, item)
        *LIST_PUSH(arena, batch->merge_jobs) = json_integer_value(item);
    return ok && batch->replicas.count;
}

bool manifest_read(struct batch *batch, struct error *err)
{
    const char *path = batch_path(batch, BATCH_MANIFEST);
    json_error_t problem;
    json_t *root = json_load_file(path, 0, &problem);
    bool ok;
    if (json_integer_value(json_object_get(root, "format")) > MANIFEST_FORMAT)
        ok = FAIL(err, ERROR_INPUT, "%s was written by a newer umprof. Use that one.", path);
    else
        ok =
            (root && read_fields(batch, root)) ||
            FAIL(err, ERROR_INPUT,
                 "%s cannot be read: %s. To get the results so far: umprof merge "
                 "%s/" BATCH_SHARDS,
                 path, root ? "a field is missing or wrong" : problem.text, batch_reference(batch));
    json_decref(root);
    return ok;
}
