/* The run has no limit worth naming. */
#include "diagnose/causes/shared/ruled_out.h"

static void find_nothing_wrong(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    const char *name = kernel->short_name;
    found->confidence = CONFIDENCE_MEDIUM;
    found->advice = "Nothing to fix in the launch or in how the data moves.";
    if (is_too_short(kernel))
        add_sentence(
            on->arena, &found->headline,
            "Nothing stands out: at under %s, %s is too short for its launch shape to matter.",
            TIME(SHORT_KERNEL_NS), name);
    else
        add_sentence(on->arena, &found->headline,
                     "No single limit takes enough of the time to be worth naming.");
}

static bool test_run(const struct subject *on, struct finding *found)
{
    struct subject top = {on->run, main_kernel(on->run), on->arena};
    if (on->run->unseen || !top.kernel || !(was_examined(top.kernel) || is_too_short(top.kernel)))
        return false;
    describe_examination(&top, found);
    find_nothing_wrong(&top, found);
    return true;
}

const struct cause cause_none = {
    .name = "none",
    .clause = "no known cause limits it",
    .kind = KIND_VERDICT,
    .test_run = test_run,
    COUNTERS("gpu__time_duration.sum"),
};
