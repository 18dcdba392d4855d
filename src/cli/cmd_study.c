#include "cli/measuring.h"
#include "study/plan/keys.h"
#include "study/plan/plan.h"

#define DEFAULT_STUDY "add"

static bool describes_a_study(const struct arguments *arguments)
{
    FOR_EACH (option, arguments->options)
        if (key_find(option->name) != KEY_COUNT)
            return true;
    return arguments->operands.count || option_get(arguments, "shard") ||
           option_get(arguments, "batch") || option_get(arguments, "replica") ||
           option_get(arguments, "tune");
}

static bool run(struct invocation *call, struct error *err)
{
    const struct arguments *arguments = &call->arguments;
    if (arguments->operands.count > 1)
        return FAIL(err, ERROR_INPUT,
                    "study takes one name or file, but \"%s\" follows \"%s\". A list needs commas "
                    "and no spaces",
                    arguments->operands.items[1], arguments->operands.items[0]);
    if (option_get(arguments, "resume") && !describes_a_study(arguments))
        return measuring_resume_last(call, err);
    return measuring_run(
        call, arguments->operands.count ? arguments->operands.items[0] : DEFAULT_STUDY, err);
}

const struct command cmd_study = {
    .name = "study",
    .summary = "Run a built-in study or a study file, and explain the result",
    .operands = "[NAME | FILE]",
    .description =
        "Measures each point of a study, checks its result against the CPU, stores it, and ends "
        "with the most important finding. The built-in studies are add (the default), block-size, "
        "blocks, per-thread, matrix, reduce, access, size and timing.\n\n"
        "A study file can name your own program and lists of its arguments, to sweep or trace it "
        "with each.\n\n"
        "A flag replaces the key of the same name in every section of the study. Ctrl-C keeps the "
        "finished points, and --resume measures the rest; alone, it finishes the latest study that "
        "was interrupted.",
    .examples = "umprof study\n"
                "umprof study block-size --dry-run\n"
                "umprof study size --mode pinned,overlap --label nightly\n"
                "umprof study my.ini --shard 2/4 --db part2.db\n"
                "umprof study --resume",
    .options = {plan_options, measuring_options},
    .explain_unknown = measuring_explain_unknown,
    .run = run,
};
