/* The contrast sets observations side by side: the points of a study, the shapes of a sweep, a
 * before and an after, a baseline and a tried fix, the ranks of a job. Only it finds knees and
 * measured gains. */
#ifndef UMPROF_DIAGNOSE_CONTRAST_CONTRAST_H
#define UMPROF_DIAGNOSE_CONTRAST_CONTRAST_H

#include "diagnose/contrast/experiment.h"

/* Each of these gives findings with the most important first; at least one. */
struct findings contrast_study(const struct profile *profile, struct diagnosis *diagnosis,
                               struct arena *arena);
/* Two or more related runs, in the order given. */
struct findings contrast_series(struct observations all, struct diagnosis *diagnosis,
                                struct arena *arena);
struct findings contrast_ranks(struct observations ranks, struct arena *arena);

/* Adds what a sweep of users' kernels shows to the facts of the program's trace, which may be NULL,
 * and judges it anew. Returns the first kernel that it swept, or NULL. */
const char *contrast_sweep(const struct profile *sweep, const struct run_facts *trace,
                           struct findings *findings, struct diagnosis *diagnosis,
                           struct arena *arena);
bool is_sweep(const struct profile *study);
/* Adds what became of the fixes to the findings of the program's trace. `unswept` has those as the
 * causes gave them, before a sweep advised its shapes. `baseline` may be NULL. */
void contrast_tried(struct tried_fixes all, const struct profile *baseline,
                    struct observation *seen, struct findings unswept, struct diagnosis *diagnosis,
                    struct arena *arena);
/* Reads the shapes of one kernel inside a trace as a sweep, where they seem to do the same work. */
void contrast_shapes(const struct run_facts *run, struct findings *findings,
                     struct diagnosis *diagnosis, struct arena *arena);

/* Why the times of two runs cannot be compared, as a clause; NULL if they are runs of one program
 * on one kind of GPU with as much data, as far as they show. */
const char *why_unrelated(const struct observation *a, const struct observation *b);
/* Equal for runs with the same main kernel, GPU and data. */
uint64_t series_hash(const struct observation *run);
/* Whether both runs show how much data they had. */
bool shows_data(const struct observation *a, const struct observation *b);

/* One launch shape, and what limits the kernel there. */
struct shape {
    const struct point *point;
    const struct finding *limit;
};

struct shapes {
    LIST_OF(struct shape);
};

/* A traced launch as a point. */
const struct point *point_of_launch(const char *kernel, double blocks, double threads, double ns,
                                    struct arena *arena);
/* Whether its kernel is faster by enough to prefer it. */
bool is_clearly_faster(const struct point *point, const struct point *other);
/* Sorts the shapes by blocks, and finds their knee, cliffs and limit. There must be one. */
struct scaling scaling_of(const struct profile *run, struct shapes shapes, struct arena *arena);
/* The shape with that point. */
const struct shape *shape_at(struct shapes shapes, const struct point *point);
/* Runs the tests that need two grids of one kernel on the same data. */
bool judge_grids(const struct subject *few, const struct subject *many, struct finding *found);

/* A time before and after a fix. */
struct trial {
    struct time_taken before, after;
};

/* Replaces the finding's estimate by what was measured `source` ("in after.txt"). A fix that makes
 * the whole slower is withdrawn, and the finding is marked `fix_lost`. */
void set_measured_gain(struct finding *found, struct trial kernel, struct trial total,
                       const char *source);
/* The first finding on that kernel whose cause another launch shape can fix, or NULL. */
struct finding *launch_finding(const struct findings *findings, const char *kernel);
/* Moves a finding to an earlier place in its list. */
void move_finding(struct finding *found, struct finding *place);

#endif
