/* The lines of the user's source behind a finding. Nothing here reads the database. */
#ifndef UMPROF_DIAGNOSE_SITES_H
#define UMPROF_DIAGNOSE_SITES_H

#include "db/profile.h"

struct ranked_site {
    const struct site *site; /* may be made up, but its text is in the profile */
    double share;            /* of the weight that was asked about, from 0 to 1 */
    const char *name;        /* that it sets, if that is why it is listed */
};

/* A few lines, the most important first. Empty where the run recorded none. */
struct sites {
    LIST_OF(struct ranked_site);
};

bool sites_have_line(struct sites sites, const struct site *site);

/* How much an activity counts, in any one unit. 0 or less leaves it out. */
typedef double site_weight(const struct activity *activity, const void *context);

/* The lines of host code behind the activities that have a weight: the call of an API call or an
 * allocation, the launch of GPU work, the instruction of a CPU fault, the allocation of other
 * Unified Memory events. Of a line's sites, the heaviest stands for it. */
struct sites sites_on_host(const struct profile *profile, struct arena *arena, site_weight *weight,
                           const void *context);
/* The same, with the lesser lines too. */
struct sites all_sites_on_host(const struct profile *profile, struct arena *arena,
                               site_weight *weight, const void *context);
/* The main lines for all activities of these kinds (KIND(a) | KIND(b)), by their number. */
struct sites sites_of_kinds(const struct profile *profile, struct arena *arena, unsigned kinds);

/* The lines of a kernel, named as in its activities, from `trace --lines`. */
struct sites sites_in_kernel(const struct profile *profile, struct arena *arena,
                             const char *kernel);
/* The same, chosen by the instructions that they issue. Their shares are still of the time. */
struct sites sites_by_issue(const struct profile *profile, struct arena *arena, const char *kernel);

/* "solver.cu:42 in step", for a site with a file. The path is given from the current folder, and
 * for a file outside it only the name. */
const char *site_place(const struct site *site, struct arena *arena);
/* "a.cu:20, 23, b.cu:5", or NULL if none has a file. */
const char *sites_listed(struct sites sites, struct arena *arena);
/* site_place with site_work, or the function or the module and offset where there is no line. */
const char *site_text(const struct site *site, struct arena *arena);
/* The innermost module or library function that a Python line was in, or NULL. */
const char *site_part(const struct site *site);
/* That and the operator: "Conv2d.forward, aten::cudnn_convolution"; or NULL. */
const char *site_work(const struct site *site, struct arena *arena);
/* A sentence that says how to get the lines that are missing, or NULL. */
const char *lines_advice(const struct profile *profile, struct sites sites);

#endif
