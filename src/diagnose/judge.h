/* The one judge: runs the causes' tests on the facts of a trace, a log or a point, and ranks what
 * they find. */
#ifndef UMPROF_DIAGNOSE_JUDGE_H
#define UMPROF_DIAGNOSE_JUDGE_H

#include "diagnose/cause.h"

/* The findings of one run, the most important first; at least one. */
struct findings judge_run(const struct run_facts *run, struct arena *arena);
/* The findings on one kernel, the most important first; perhaps none. */
struct findings judge_kernel(const struct subject *on);
/* Ranks the findings of a run again, after a contrast has changed them or added to them. */
void judge_again(const struct run_facts *run, struct findings *findings, struct arena *arena);
/* What to say of a run when no cause explains its time. */
struct finding judge_verdict(const struct run_facts *run, struct arena *arena);

#endif
