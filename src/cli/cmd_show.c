#include "cli/command.h"
#include "reports/tables/ranks.h"
#include "reports/tables/summary.h"

static bool run(struct invocation *call, struct error *err)
{
    (void)err;
    bool all = option_get(&call->arguments, "all") || call->format == FORMAT_CSV;
    call->doc = doc_new();
    json_t *runs = json_array();
    json_object_set_new(doc_json(call->doc), "runs", runs);
    if (call->format == FORMAT_JSON) {
        FOR_EACH (profile, call->runs)
            json_array_append_new(runs, summary_json(*profile));
    } else if (ranks_of_one_job(call->runs) && !option_get(&call->arguments, "all")) {
        ranks_add(call->doc, call->runs, all ? 0 : SUMMARY_ROWS);
    } else {
        FOR_EACH (profile, call->runs)
            summary_add(call->doc, *profile, all ? 0 : SUMMARY_ROWS);
    }
    return true;
}

static const struct option_spec options[] = {
    {"all", NULL, "List every row, not only the longest, and each rank of a job by itself.", 'a'},
    {NULL},
};

const struct command cmd_show = {
    .name = "show",
    .summary = "Print a run's tables",
    .operands = "[RUN...]",
    .description =
        "Prints what a study, a trace or an imported log measured, and what it could not. "
        "Without a RUN, shows the last. The ranks of one job are shown as one.",
    .examples =
        "umprof show\numprof show 3 --format json\numprof show nvprof.log\numprof show job:4711",
    .options = {options},
    .flags = NEEDS_RUNS,
    .run = run,
};
