#include "cli/experimenting.h"
#include "model/experiment.h"
#include "reports/tables/experiment.h"

static const struct option_spec options[] = {
    {"fix", "NAME,...",
     "The fixes to try: launch, pin or prefetch (default: those that the diagnosis suggests)."},
    {NULL},
};

static bool steps(struct experiment *experiment, const struct experiment_plan *plan,
                  struct error *err)
{
    return experiment_try(experiment, plan->fixes, &plan->sweep, err);
}

static bool run(struct invocation *call, struct error *err)
{
    static const struct experiment_command try = {"try", ROLE_TRIED, steps, experiment_add_fixes};
    return experimenting_run(call, &try, err);
}

const struct command cmd_try = {
    .name = "try",
    .summary = "Apply a fix to an unchanged program, and measure the gain",
    .operands = "[--] PROGRAM [ARG...]",
    .description =
        "Runs the whole program with one fix applied from outside, and without it, in turns. The "
        "fix launch uses the best shape of a sweep. The fix pin page-locks the buffers that the "
        "program copies again and again. The fix prefetch moves managed arrays to the GPU before "
        "the launches that fault on them.\n\n"
        "A gain is reported only if the change took effect, and the exit status and the data that "
        "comes back from the GPU are the same.",
    .examples = "umprof try ./a.out\n"
                "umprof try --fix pin ./a.out input.dat\n"
                "umprof try --fix launch --grid 1wave --block 256 ./a.out",
    .options = {options, sweeping_options, experimenting_options},
    .explain_unknown = experimenting_explain_unknown,
    .flags = TAKES_PROGRAM,
    .run = run,
};
