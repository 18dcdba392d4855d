/* From the settings of each section to a plan's points. */
#ifndef UMPROF_STUDY_PLAN_EXPAND_H
#define UMPROF_STUDY_PLAN_EXPAND_H

#include "study/plan/keys.h"
#include "study/plan/plan.h"

#define DEFAULT_KERNEL "add"

struct expansion;

/* It lives in the plan's arena. */
struct expansion *expansion_begin(struct plan *plan);
void expansion_end(struct expansion *expansion);
/* Appends a section's points, and takes the axes that none of its kernels has out of `settings`.
 * `name` is NULL for a study without sections, and `where` starts messages about the whole. */
bool expand_section(struct expansion *expansion, const char *name, const char *where,
                    struct settings *settings, struct error *err);

/* A guess at how long a point takes. */
int64_t point_cost_ns(const struct point *point, const struct effort *effort);

#endif
