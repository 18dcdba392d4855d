#include "cluster/status.h"

#include <inttypes.h>

#include "base/text.h"

#define SHOWN_ROWS 20

static json_t *counts_json(const struct point_counts *counts)
{
    return json_pack("{s:I,s:I,s:I,s:I,s:I,s:I}", "done", (json_int_t)counts->done, "skipped",
                     (json_int_t)counts->skipped, "failed", (json_int_t)counts->failed, "running",
                     (json_int_t)counts->running, "missing", (json_int_t)counts->missing,
                     "untraced", (json_int_t)counts->untraced);
}

static json_t *job_json(const struct task *task)
{
    return json_pack("{s:o,s:s,s:o,s:o,s:o}", "job", json_of_integer(task->job), "state",
                     enum_name(task_state_names, task->state), "node", json_of_text(task->node),
                     "reason", json_of_text(task->reason), "log", json_of_text(task->log));
}

static void set_json(json_t *root, struct batch *batch, const struct survey *survey)
{
    json_t *tasks = json_array(), *troubles = json_array();
    FOR_EACH (task, survey->tasks) {
        json_t *object = job_json(task);
        json_object_update_new(object, json_pack("{s:I,s:o,s:o}", "shard", (json_int_t)task->shard,
                                                 "replica",
                                                 json_of_text(batch->replicas.items[task->replica]),
                                                 "points", counts_json(&task->points)));
        json_array_append_new(tasks, object);
    }
    FOR_EACH (trouble, survey->troubles)
        json_array_append_new(
            troubles, json_pack("{s:o,s:o,s:o,s:o}", "key", json_of_text(trouble->key), "status",
                                json_of_text(trouble->status), "reason",
                                json_of_text(trouble->reason), "log", json_of_text(trouble->log)));
    json_object_update_new(
        root, json_pack("{s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "folder", json_of_text(batch->folder),
                        "uuid", json_of_text(plan_uuid(batch->plan, batch->name).text), "db",
                        json_of_text(batch->db_path), "report", json_of_text(batch->report_path),
                        "points", counts_json(&survey->points), "tasks", tasks, "problems",
                        troubles, "merge", job_json(&survey->merge)));
}

static void add_tasks(struct doc *doc, struct batch *batch, const struct survey *survey, bool all)
{
    static const struct column columns[] = {
        {"On", "replica", COLUMN_TEXT, COLUMN_SPARSE | COLUMN_GROUPS},
        {"Shard", "shard", COLUMN_INTEGER},
        {"Job", "job", COLUMN_INTEGER},
        {"State", "state", COLUMN_TEXT},
        {"Node", "node", COLUMN_TEXT, COLUMN_SPARSE | COLUMN_SHRINKS},
        {"Done", "done", COLUMN_COUNT},
        {"Skipped", "skipped", COLUMN_COUNT},
        {"Failed", "failed", COLUMN_COUNT},
        {"Running", "running", COLUMN_COUNT},
        {"Missing", "missing", COLUMN_COUNT},
        {"Waits for", NULL, COLUMN_TEXT, COLUMN_SPARSE | COLUMN_SHRINKS | COLUMN_NOT_CSV},
        {"Reason", "reason", COLUMN_TEXT, COLUMN_CSV_ONLY},
        {"Log", "log", COLUMN_TEXT, COLUMN_CSV_ONLY},
    };
    struct table *table = NULL;
    size_t shown = 0;
    FOR_EACH (task, survey->tasks) {
        bool uneventful = task->state == TASK_DONE && !task->points.failed;
        if (!all && survey->tasks.count > SHOWN_ROWS && (uneventful || shown == SHOWN_ROWS))
            continue;
        if (!shown++)
            table = doc_table(doc, NULL, columns, COUNT_OF(columns));
        cell_text(table, batch->replicas.items[task->replica]);
        cell_integer(table, task->shard);
        cell_integer(table, task->job);
        cell_text(table, enum_name(task_state_names, task->state));
        cell_text(table, task->node);
        cell_integer(table, task->points.done);
        cell_integer(table, task->points.skipped);
        cell_integer(table, task->points.failed);
        cell_integer(table, task->points.running);
        cell_integer(table, task->points.missing);
        cell_text(table, task->state == TASK_WAITING ? task->reason : NULL);
        cell_text(table, task->reason);
        cell_text(table, task->log);
    }
    if (shown < survey->tasks.count)
        doc_paragraph(doc, "--all lists all %zu tasks.", survey->tasks.count);
}

static bool is_cut_short(const struct task *task)
{
    return task->state == TASK_STOPPED || task->state == TASK_UNKNOWN;
}

static void add_problem(struct doc *doc, struct batch *batch, const char *what, const char *reason,
                        const char *log)
{
    doc_item(doc, "%s: %s%s%s", what, reason ? reason : "no reason was recorded",
             log ? "; see " : "", log ? batch_shown_path(batch, log) : "");
}

static void add_problems(struct doc *doc, struct batch *batch, const struct survey *survey,
                         bool all)
{
    struct arena *arena = doc_arena(doc);
    size_t count = 0;
    FOR_EACH (task, survey->tasks) {
        const char *replica = batch->replicas.items[task->replica];
        if (is_cut_short(task) && (count++ < SHOWN_ROWS || all))
            add_problem(doc, batch,
                        arena_printf(arena, "Shard %" PRId64 "%s%s is incomplete", task->shard,
                                     replica ? " on " : "", replica ? replica : ""),
                        task->reason, task->log);
    }
    FOR_EACH (trouble, survey->troubles) {
        const char *what = arena_printf(arena, "%s (%s)", trouble->key, trouble->status);
        if (text_equal(trouble->status, TROUBLE_MISSING)) {
            if (all)
                doc_item(doc, "%s", what);
        } else if (count++ < SHOWN_ROWS || all) {
            add_problem(doc, batch, what, trouble->reason, trouble->log);
        }
    }
    if (count > SHOWN_ROWS && !all)
        doc_paragraph(doc, "... and %zu more, which --all lists.", count - SHOWN_ROWS);
}

static void add_next_step(struct doc *doc, struct batch *batch, const struct survey *survey)
{
    const struct task *merge = &survey->merge;
    bool needs_resuming = is_cut_short(merge);
    FOR_EACH (task, survey->tasks)
        needs_resuming = needs_resuming || is_cut_short(task);
    if (merge->state == TASK_DONE) {
        doc_fact(doc, "Database", "%s", batch_shown_path(batch, batch->db_path));
        doc_fact(doc, "Report", "%s", batch_shown_path(batch, batch->report_path));
    } else if (merge->state == TASK_STOPPED) {
        add_problem(doc, batch, "The merge wrote no report", merge->reason, merge->log);
    } else if (merge->state != TASK_UNKNOWN) {
        doc_fact(doc, "Merge", "job %" PRId64 " is %s", merge->job,
                 enum_name(task_state_names, merge->state));
    }
    if (survey->queue_error) {
        doc_warning(doc, "Tasks may still be running, as Slurm could not be asked: %s",
                    survey->queue_error);
    } else if (needs_resuming) {
        doc_paragraph(doc, "To send what is missing:");
        doc_code(doc, "sh",
                 arena_printf(&batch->arena, "umprof submit --resume %s", batch_reference(batch)));
    }
}

void status_add(struct doc *doc, struct batch *batch, const struct survey *survey, bool all)
{
    const struct point_counts *points = &survey->points;
    set_json(doc_json(doc), batch, survey);
    doc_heading(doc, 1, "Batch %s", batch_shown_path(batch, batch->folder));
    doc_paragraph(doc,
                  "%zu points: %" PRId64 " done, %" PRId64 " skipped, %" PRId64 " failed, %" PRId64
                  " running or waiting, %" PRId64 " missing.",
                  batch->plan->points.count * batch->replicas.count, points->done, points->skipped,
                  points->failed, points->running, points->missing);
    if (points->untraced)
        doc_paragraph(
            doc, "Of those done, %" PRId64 " still lack the passes that count faults and bytes.",
            points->untraced);
    add_tasks(doc, batch, survey, all);
    add_problems(doc, batch, survey, all);
    add_next_step(doc, batch, survey);
}
