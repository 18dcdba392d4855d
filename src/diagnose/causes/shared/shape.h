/* What the causes on one kernel share. */
#ifndef UMPROF_DIAGNOSE_CAUSES_SHARED_SHAPE_H
#define UMPROF_DIAGNOSE_CAUSES_SHARED_SHAPE_H

#include "diagnose/cause.h"

/* Whether memory or the SMs are already at their limit, so that no other launch shape helps. */
bool is_saturated(const struct kernel_facts *kernel);
bool shape_matters(const struct kernel_facts *kernel);
/* The share of a kernel's time that remains if it can use `used` of what it leaves idle. */
double bounded_by_memory(const struct kernel_facts *kernel, double used);
void add_shape_figures(const struct subject *on, struct finding *found);
/* Says how busy memory and the SMs were, if counters show it. */
void add_utilization(const struct subject *on, struct finding *found);

#endif
