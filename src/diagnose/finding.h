/* A finding: what a cause found in one run or in several, as data. */
#ifndef UMPROF_DIAGNOSE_FINDING_H
#define UMPROF_DIAGNOSE_FINDING_H

#include "diagnose/sites.h"

struct cause;
struct fix;

enum confidence {
    CONFIDENCE_LOW = 1, /* the numbers fit this cause, and others too */
    CONFIDENCE_MEDIUM,  /* inferred from its effects; the cause itself was not measured */
    CONFIDENCE_HIGH,    /* the cause itself was measured */
};

/* For enum_name(). */
extern const char *const confidence_names[];

enum gain_kind {
    GAIN_UNKNOWN,
    GAIN_ESTIMATE, /* the most likely gain; the real one may be larger or smaller */
    GAIN_BOUND,    /* no fix of this cause can gain more */
    GAIN_MEASURED, /* only the contrast sets this */
};

/* Whether a change is expected to gain WORTHWHILE_RATIO. */
enum worth {
    WORTH_UNKNOWN,
    WORTH_NOTHING,
    WORTH_CHANGING,
};

/* A time as it is, and as it is with the fix. */
struct gain {
    int64_t now_ns, best_ns; /* either may be UNKNOWN */
    double ratio;            /* of the two; it may be known where they are not */
    double low, high; /* the 95 % interval of a measured ratio, an estimate's range, or NAN */
};

/* A number behind a finding, for scripts. Names end in their unit: gpu_fault_ns. */
struct figure {
    const char *name;
    double value;
};

/* What would confirm a finding, or get the evidence that it lacks. */
enum check {
    CHECK_NOTHING,
    CHECK_TRACE,
    CHECK_COUNTERS,
    CHECK_SWEEP,
};

/* All text is plain, in whole sentences, and lives in the arena given to diagnose(). */
struct finding {
    const struct cause *cause;
    enum confidence confidence;
    bool mended;                       /* an earlier run had it, and the last does not */
    LIST(const struct profile *) runs; /* that it is about: at least one */
    size_t group;                      /* from 0; shared by the findings on related runs */
    const char *kernel;                /* its full name, a study's workload, or NULL */
    LIST(const char *) joined;         /* the names of smaller kernels that it speaks for too */
    const char *mode;                  /* a study's memory mode, or NULL */
    const char *gpu;                   /* the model, where a study has several; or NULL */
    const char *pattern; /* the name of the library pattern that gave its words, or NULL */
    bool leads;          /* a pattern explains the most: it is the answer, whatever is at stake */
    double least_ratio;  /* the estimate end to end for the weakest fix that it offers; or 0 */
    double most_ratio;   /* the same if the fix gains in another way too; or 0 */
    bool is_setup; /* it is about what happens once, and follows the problems of the work itself */
    bool is_progress; /* its gain is one that a change has made, which left the problem */
    bool restated;    /* its words are about each of its runs, and not only the last */
    bool swept;       /* a sweep of its kernel is among its evidence */
    bool fix_lost;    /* its fix was measured not to help, and is withdrawn */
    int64_t stake_ns; /* the time that the fix would save, or UNKNOWN */
    int64_t
        extent_ns; /* the time that it explains, where that is more than the stake; or UNKNOWN */

    /* The cause's own statement. */
    const char *headline;       /* the answer, in one sentence */
    const char *clause;         /* the same in a few words; starts as the cause's */
    const char *brief;          /* for a table: "divisions"; NULL where the cause's name says it */
    const char *evidence;       /* a few sentences with the numbers */
    LIST(const char *) details; /* lines to list below the evidence, such as one a mode */
    LIST(struct figure) figures;
    struct sites sites; /* the line to edit comes first */
    unsigned costs;     /* what is expensive on a kernel's line to edit; starts as the cause's */

    const struct fix *fix;       /* that the advice is from, or NULL */
    const char *advice;          /* what to do; never NULL */
    const char *code, *language; /* the fix and "cuda", "python" or "sh"; or NULL */
    const char *sequel;          /* what to do after that, to gain more; or NULL */

    enum worth worth; /* set by a cause only where no gain in figures says it */
    enum gain_kind gain_kind;
    struct gain kernel_gain, total_gain; /* the total is elapsed time over the working span */
    const char *gain_source;             /* where it was measured: "in after.txt" */
    const char *gain_remark;             /* sentences to follow the figures, or NULL */

    enum check check;
    const char *expect;     /* what the check should show, or NULL */
    const char *experiment; /* the name for `umprof try --fix`, or NULL; starts as the cause's */

    /* Written last, by wording.c, from the fields above. */
    const char *outlook; /* the gain in words, or NULL */
    const char *confirm; /* a shell command for the check, or NULL; kept if a cause has set it */
};

struct findings {
    LIST_OF(struct finding);
};

struct finding finding_blank(const struct cause *cause, const struct profile *run,
                             struct arena *arena);
/* A copy whose lists and text are all in `arena`. */
struct finding finding_copy(const struct finding *found, struct arena *arena);
/* Replaces what it advises, and drops the code and the sequel of the old advice. */
void set_advice(struct finding *found, const char *advice);
bool is_about(const struct finding *found, const char *kernel);
/* The time that it is about; 0 if that is not known. */
double time_explained(const struct finding *found);
/* Whether its fix is expected to gain enough. */
enum worth worth_of(const struct finding *found);
/* Whether both have one cause and, if that is a kernel's, one kernel. */
bool same_problem(const struct finding *a, const struct finding *b);
/* Either time may be NAN. */
struct gain gain_of(double now_ns, double best_ns);
/* Appends to *text, which may be NULL, with a space between. */
void add_sentence(struct arena *arena, const char **text, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Records a number, unless it is NAN. */
void add_figure(struct arena *arena, struct finding *found, const char *name, double value);
/* NAN if there is none of that name. */
double figure_of(const struct finding *found, const char *name);

/* Numbers as text that lasts to the end of the full expression. */
#define TIME(ns) (format_time(integer_of(ns)).text)
#define BYTES(bytes) (format_bytes(integer_of(bytes)).text)
#define COUNT(count) (format_count(integer_of(count)).text)
#define RATE(rate) (format_rate(rate).text)
#define RATIO(ratio) (format_ratio(ratio).text)
#define ROUGH(ratio) (format_rough_ratio(ratio).text)
#define NUMBER(value) (format_number(value).text)
#define SHARE(share) (format_share(share).text)
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* Whole percents, but for small shares and those that would round to 100. */
struct label format_share(double share);
/* For an estimate, in two digits: "1.4x", "320x". */
struct label format_rough_ratio(double ratio);

#endif
