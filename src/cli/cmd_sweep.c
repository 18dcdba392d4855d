#include "cli/experimenting.h"
#include "model/experiment.h"
#include "reports/tables/experiment.h"

static bool steps(struct experiment *experiment, const struct experiment_plan *plan,
                  struct error *err)
{
    return experiment_sweep(experiment, &plan->sweep, err);
}

static bool run(struct invocation *call, struct error *err)
{
    static const struct experiment_command sweep = {"sweep", ROLE_SWEEP, steps,
                                                    experiment_add_shapes};
    return experimenting_run(call, &sweep, err);
}

const struct command cmd_sweep = {
    .name = "sweep",
    .summary = "Time a program's own kernel with other grids and blocks",
    .operands = "[--] PROGRAM [ARG...]",
    .description =
        "Traces the program, runs it again, and relaunches its main kernel on the real arguments "
        "and data with other shapes. It needs no source, no recompiling and no special "
        "permission.\n\n"
        "Each result is compared with that of the program's own launch. A shape that gives another "
        "result is marked wrong, and one that is not safe to try is skipped. The shapes are stored "
        "as a study. The exit status is 1 if no kernel could be relaunched.",
    .examples = "umprof sweep ./a.out\n"
                "umprof sweep --kernels add --grid 1..4096:x2 --block 128,256 ./a.out 1000000\n"
                "umprof sweep --grid 1wave,1wave+1 python3 model.py",
    .options = {sweeping_options, experimenting_options},
    .explain_unknown = experimenting_explain_unknown,
    .flags = TAKES_PROGRAM,
    .run = run,
};
