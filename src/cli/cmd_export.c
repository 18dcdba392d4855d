#include "cli/output.h"
#include "reports/export/export.h"

static const struct option_spec options[] = {
    {"table", "NAME",
     "What to write: points, samples, events, kernels, activities, counters, sites, measures, "
     "runs, "
     "devices, signals or notes. CSV's default is the runs' main table, and JSON's is all.",
     't'},
    {"perfetto", NULL, "Write the events as a trace for ui.perfetto.dev.", 0},
    {"output", "FILE", "Write to this file, not to standard output.", 'o'},
    {0},
};

enum target {
    TARGET_CSV,
    TARGET_JSON,
    TARGET_PERFETTO
};

static bool choose_target(const struct invocation *call, const char *path, enum target *target,
                          struct error *err)
{
    bool format_given = option_get(&call->arguments, "format");
    bool json = format_given ? call->format == FORMAT_JSON : path_has_suffix(path, ".json");
    if (option_get(&call->arguments, "perfetto")) {
        *target = TARGET_PERFETTO;
        if (option_get(&call->arguments, "table") || (format_given && !json))
            return FAIL(err, ERROR_INPUT,
                        "--perfetto writes a trace, so it takes no --table or --format");
        return true;
    }
    if (format_given && !json && call->format != FORMAT_CSV)
        return FAIL(err, ERROR_INPUT,
                    "export writes --format csv or json. For people to read, use show or report.");
    *target = json ? TARGET_JSON : TARGET_CSV;
    return true;
}

static bool check_events(struct invocation *call, struct error *err)
{
    FOR_EACH (run, call->runs) {
        if ((*run)->event_count > 0)
            return true;
    }
    return FAIL(err, ERROR_INPUT,
                "there are no events to draw: a summary holds only totals. Record them with umprof "
                "trace, or import a GPU trace or a profiler's database.");
}

/* The exported rows cannot show what is missing from them. */
static void warn_of_damage(const struct invocation *call)
{
    FOR_EACH (run, call->runs) {
        const struct run *row = &(*run)->run;
        if (row->origin != ORIGIN_IMPORT || (!(*run)->reference && row->status == RUN_COMPLETE))
            continue;
        FOR_EACH (note, (*run)->notes)
            if (note->level != NOTE_INFO)
                say("warning: %s: %s", row->source ? row->source : "an imported run", note->text);
    }
}

static bool run_export(struct invocation *call, struct error *err)
{
    const char *output = option_get(&call->arguments, "output"), *path = output ? output : "-";
    const char *table = option_get(&call->arguments, "table");
    enum target target;
    if (!choose_target(call, path, &target, err) || !output_spares_inputs(call, path, err) ||
        (target == TARGET_PERFETTO && !check_events(call, err)))
        return false;
    if (table) {
        table = export_table_named(table, err);
        if (!table)
            return false;
    }

    warn_of_damage(call);
    struct outfiles files = {0};
    FILE *out = outfiles_open(&files, path, err);
    if (!out) {
        outfiles_discard(&files);
        return false;
    }
    if (target == TARGET_PERFETTO)
        export_perfetto(call->runs, out);
    else if (target == TARGET_JSON)
        export_json(call->runs, table, out);
    else
        export_csv(call->runs, table ? table : export_main_table(call->runs), out);
    return output_commit(call, &files, err);
}

const struct command cmd_export = {
    .name = "export",
    .summary = "Write runs as CSV, JSON or a Perfetto trace",
    .operands = "[RUN...]",
    .description =
        "Writes tidy data, with a row for each point, sample or event and the columns of the "
        "database's views. The format is CSV, unless --format or the file's name says JSON. Times "
        "are nanoseconds, and what is unknown is empty or null. Without a RUN, exports the last.",
    .examples = "umprof export last > points.csv\n"
                "umprof export before after --table samples -o samples.csv\n"
                "umprof export last -o run.json\n"
                "umprof export last --perfetto -o trace.json",
    .options = {options},
    .flags = NEEDS_RUNS,
    .run = run_export,
};
