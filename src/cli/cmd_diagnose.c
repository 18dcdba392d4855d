#include "base/text.h"
#include "cli/command.h"
#include "reports/tables/findings.h"

static const struct option_spec options[] = {
    {"all", NULL, "Show every finding in full, not only the most important.", 'a'},
    {NULL},
};

/* Runs of one file, or of files with one name, are told apart by their place among the runs. */
static void number_namesakes(const struct profiles *runs, struct arena *arena)
{
    const char **names = arena_alloc(arena, runs->count + 1, sizeof *names);
    for (size_t i = 0; i < runs->count; i++)
        names[i] = profile_name(runs->items[i], arena);
    for (size_t i = 0; i < runs->count; i++) {
        bool shared = false;
        for (size_t j = 0; j < runs->count && !shared; j++)
            shared = j != i && text_equal(names[i], names[j]);
        if (shared)
            runs->items[i]->run.label = arena_printf(arena, "%s #%zu", names[i], i + 1);
    }
}

static bool run(struct invocation *call, struct error *err)
{
    number_namesakes(&call->runs, &call->arena);
    struct diagnosis diagnosis = diagnose(&call->runs, &call->arena);
    for (size_t i = 0; i < call->runs.count; i++) {
        if (!store_ok(call->runs.items[i]->store, err))
            return false;
    }
    call->doc = doc_new();
    findings_set_json(doc_json(call->doc), &diagnosis);
    if (call->format == FORMAT_CSV) {
        findings_add_table(call->doc, &diagnosis);
        return true;
    }
    bool all = option_get(&call->arguments, "all") != NULL;
    findings_add(call->doc, &diagnosis, all ? 0 : 1);
    if (!all && diagnosis.findings.count > diagnosis.groups)
        doc_paragraph(call->doc, "Add --all to see every finding in full.");
    return true;
}

const struct command cmd_diagnose = {
    .name = "diagnose",
    .summary = "Say what limits a run, and how to mend it",
    .operands = "[RUN...]",
    .description =
        "Names the cause that has the most time at stake, with the evidence, the fix, what the fix "
        "can gain and a command that confirms it. Where the evidence is missing, it says so and "
        "gives the command that gets it. It needs no GPU.\n\n"
        "Runs of one program are judged together, in the order given: as a sweep, or as before and "
        "after a change. Unrelated runs are judged one by one.",
    .examples = "umprof diagnose\n"
                "umprof diagnose one-block.txt many-blocks.txt\n"
                "umprof diagnose before after --all\n"
                "umprof diagnose report.sqlite --format json",
    .options = {options},
    .flags = NEEDS_RUNS,
    .run = run,
};
