/* How much of the GPU a kernel uses. */
#include "diagnose/causes/shared/shape.h"

bool is_saturated(const struct kernel_facts *kernel)
{
    const struct counter_facts *counters = &kernel->counters;
    return counters->dram_share >= SATURATED_SHARE || counters->issue_share >= SATURATED_SHARE ||
           counters->l2_share >= SATURATED_SHARE;
}

bool shape_matters(const struct kernel_facts *kernel)
{
    return !(is_too_short(kernel)) && !is_saturated(kernel);
}

double bounded_by_memory(const struct kernel_facts *kernel, double used)
{
    return fmax(used, or_zero(kernel->counters.dram_share) / REACHABLE_MEMORY_SHARE);
}

void add_shape_figures(const struct subject *on, struct finding *found)
{
    const struct kernel_facts *kernel = on->kernel;
    add_figure(on->arena, found, "blocks", kernel->blocks);
    add_figure(on->arena, found, "threads", kernel->threads);
    add_figure(on->arena, found, "waves", kernel->occupancy.waves);
    add_figure(on->arena, found, "theoretical_occupancy", kernel->occupancy.theoretical);
    add_figure(on->arena, found, "achieved_occupancy", kernel->counters.occupancy);
}

void add_utilization(const struct subject *on, struct finding *found)
{
    const struct counter_facts *counters = &on->kernel->counters;
    if (counters->dram_share >= 0 && counters->issue_share >= 0)
        add_sentence(on->arena, &found->evidence,
                     "Device memory runs at %s of its peak and instruction issue at %s.",
                     SHARE(counters->dram_share), SHARE(counters->issue_share));
}
