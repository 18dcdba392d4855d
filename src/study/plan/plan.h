/* A study as a list of points: read from a file and flags, ordered, and split into shards. */
#ifndef UMPROF_STUDY_PLAN_PLAN_H
#define UMPROF_STUDY_PLAN_PLAN_H

#include "base/ini.h"
#include "base/options.h"
#include "model/model.h"
#include "model/stopping.h"
#include "model/terms.h"

#define PLAN_MAX_POINTS 20000
#define PLAN_MAX_SHARDS PLAN_MAX_POINTS

/* How the points of one section are measured. */
struct effort {
    const char *metrics; /* for the counter pass, with commas between; NULL for none */
    bool trace, cpu, clocks;
    struct stopping stopping;
    int64_t timeout_ns; /* for each step or trial; for a program's whole invocation, or UNKNOWN */
    const char *kernels, *grids, *blocks; /* programs: for the options of these names, or NULL */
};

struct plan_point {
    struct point point; /* the request, with position and key; no replica */
    const struct effort *effort;
    struct words command; /* programs: the program and all its arguments */
    size_t comparison;    /* from 0; shared by the points that differ only in their mode */
    int64_t cost_ns;      /* a guess for a typical GPU, the same on every machine */
};

struct plan {
    struct arena arena;
    const char *source;      /* the file, for messages; NULL if there were only flags */
    const char *name;        /* the file's, without folder and suffix; else that of the kernels */
    const char *title;       /* the name, unless the study gives one */
    const char *description; /* may be NULL */
    int64_t seed;
    bool runs_programs; /* its points are those of model/invocation.h, not built-in kernels */
    /* A study file that yields the same points, with flags applied and without [slurm]. Files that
     * differ only in comments, spacing, or the case and order of keys have the same text. */
    const char *text;
    LIST(struct plan_point) points; /* by position; never empty */
    size_t comparison_count;
    LIST(const char *) notices;   /* for the user: how doubtful values were read */
    LIST(struct ini_entry) slurm; /* the lines of [slurm], not interpreted */
};

/* The flags that are also keys of a study file. */
extern const struct option_spec plan_options[];

/* Loads a built-in study or a file; with a NULL `name`, the flags alone. `flags` may be NULL, and
 * its options that are not in plan_options are ignored. NULL on failure. */
struct plan *plan_load(const char *name, const struct arguments *flags, struct error *err);
/* The same from memory. `source` names the text in messages. */
struct plan *plan_parse(const char *source, const char *bytes, size_t length,
                        const struct arguments *flags, struct error *err);
/* The names of the built-in studies, with ", " between. */
const char *plan_builtin_names(struct arena *arena);
/* NULL is allowed. */
void plan_free(struct plan *plan);

/* The key under which a point is stored. `replica` may be NULL. */
const char *plan_key(const struct plan_point *point, const char *replica, struct arena *arena);
/* Whether a stored point needs no more of the timed and traced passes. `stored` may be NULL. */
bool plan_point_done(const struct plan_point *point, const struct point *stored);
/* The shard, from 1 to `shard_count`, of each point by position. Shards have about equal cost, and
 * hold whole comparisons; those beyond comparison_count are empty. */
const int *plan_split(const struct plan *plan, int shard_count, struct arena *arena);
/* The same for the points whose place in `chosen` is true. */
const int *plan_split_chosen(const struct plan *plan, const bool *chosen, int shard_count,
                             struct arena *arena);
/* The UUID of the run that every shard and replica of this plan adds to. `batch` may be NULL. */
struct label plan_uuid(const struct plan *plan, const char *batch);
/* Whether a run's UUID was made that way, and not at random. */
bool plan_uuid_is_shared(const char *uuid);
/* The same number on every machine. */
uint64_t plan_hash(const char *text, uint64_t seed);

#endif
