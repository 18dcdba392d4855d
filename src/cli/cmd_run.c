#include "cli/measuring.h"
#include "study/plan/plan.h"

static bool run(struct invocation *call, struct error *err)
{
    if (call->arguments.operands.count)
        return FAIL(
            err, ERROR_INPUT,
            "run takes only options, not \"%s\". A list needs commas and no spaces; `umprof "
            "study` runs a study file, and `umprof trace` your own program",
            call->arguments.operands.items[0]);
    return measuring_run(call, NULL, err);
}

const struct command cmd_run = {
    .name = "run",
    .summary = "Measure built-in kernels in the modes, sizes and launches that you choose",
    .operands = "",
    .description =
        "Measures every combination of the lists given, as a study does. A LIST has commas between "
        "its values, and numbers may be ranges: 1..8, 32..1024:32 or 4K..1G:x4. The kernels are "
        "add, "
        "add-vec, add-page, squares, per-thread, matrix, reduce, access, shared, transpose and "
        "print.\n\n"
        "With --tune and no --block or --grid, it searches a wide range of both.",
    .examples = "umprof run --kernel add --mode managed,prefetch,explicit --n 1M --block 128,256 "
                "--grid 1,auto\n"
                "umprof run --kernel access --stride 1..32:x2 --metrics gld_efficiency\n"
                "umprof run --kernel add --mode pinned --n 16M --tune",
    .options = {plan_options, measuring_options},
    .explain_unknown = measuring_explain_unknown,
    .run = run,
};
