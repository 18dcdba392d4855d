/* A cause is one file in causes/ with one descriptor, and one row in causes/list.def. The engine
 * knows a cause only by its descriptor. */
#ifndef UMPROF_DIAGNOSE_CAUSE_H
#define UMPROF_DIAGNOSE_CAUSE_H

#include "diagnose/facts/facts.h"
#include "diagnose/finding.h"
#include "diagnose/line_costs.h"
#include "diagnose/thresholds.h"

/* What a test looks at. */
struct subject {
    const struct run_facts *run;
    const struct kernel_facts *kernel; /* NULL in a test of the whole run */
    struct arena *arena;
};

enum code_place {
    IN_HOST_FUNCTION = 1, /* a test compiles these two with CUDA 12 and 13 */
    IN_KERNEL,
    IN_PYTHON,
};

/* In advice, {kernel} is the kernel's name; {where} is "in add at line 7", or "in add" if no line
 * has the cause's mark; {data} is the arrays on that line, or "the data"; and {structs} is those
 * of them whose elements have fields. */
struct remedy {
    const char *advice;
    enum code_place place;
    const char *code; /* may be NULL */
};

/* One fix, for each kind of user. Only `cuda` is required. */
struct fix {
    struct remedy cuda;           /* the user wrote the program and the kernel in CUDA */
    struct remedy python;         /* a Python program; else `cuda`, without any host code */
    struct remedy library;        /* the kernel is a library's; else one of those above */
    struct remedy python_library; /* a library's kernel in a Python program; else `library` */
};

enum cause_kind {
    KIND_PROBLEM, /* something to fix; ranked by the time that the fix saves */
    KIND_LIMIT,   /* the hardware is at its limit: the answer for all the time spent there */
    KIND_FAILURE, /* comes first: no time means anything until it is fixed */
    KIND_VERDICT, /* tested only when no cause explains the time; the first that applies is used */
};

enum cause_scope {
    SCOPE_RUN,    /* one finding for the run, whichever kernel it names */
    SCOPE_KERNEL, /* one finding for each kernel */
};

/* What can differ between observations that are compared. */
enum {
    VARY_LAUNCH = 1 << 0,
    VARY_MODE = 1 << 1,    /* how the data reaches the GPU */
    VARY_PATTERN = 1 << 2, /* the kernel's code: variant, elements a thread, stride, shift */
};

/* Fills in `found` and returns true, or returns false. `found` starts blank but for what the
 * descriptor gives. A test sets the confidence, headline, evidence, fix and gain. */
typedef bool cause_test(const struct subject *on, struct finding *found);

struct cause {
    const char *name;   /* "page-faults" */
    const char *clause; /* about a kernel, to follow a colon: "it waits for its pages" */
    enum cause_kind kind;
    enum cause_scope scope;

    cause_test *test_run, *test_kernel; /* at least one; a verdict has both */
    cause_test
        *test_study; /* of what its measured points cannot show; on->run has only a profile */
    /* Whether kernel->others.best is faster for lacking the cause, where no test found one. */
    bool (*explains_gain)(const struct kernel_facts *kernel);
    /* One kernel on the same data with fewer and with more blocks. Neither waited for the host. */
    bool (*test_grids)(const struct subject *few, const struct subject *many,
                       struct finding *found);

    /* Later causes of the list that are only symptoms of this one. A finding above low confidence
     * hides them: for the run, and for the kernel that it names. */
    const struct cause *const *explains;
    const char *const *counters;    /* that its tests read; `--metrics diagnose` collects them */
    const struct fix *const *fixes; /* all that its tests may give, the most usual first */

    /* What marks a kernel's line to edit: a set of COST(), or where those were not counted, its
     * main stall reason. A cause that another launch fixes points to the launch. */
    unsigned costs;
    const char *const *stalls;
    bool is_in_instructions; /* without costly ones, its lines are those that issue the most */
    bool is_in_host_code;    /* its lines are where the CPU works between calls */

    enum check check; /* what confirms it; 0 for its counters if it has any, and else a trace */
    const char *experiment; /* the fixes of `umprof try` for it, with commas between; or NULL */
    /* Where causes share a fix: whether a gain of it can mean this one. NULL says that it does.
     * `changed` is the kernel's row with the fix, which may be blank. */
    bool (*may_have)(const struct kernel_facts *kernel, const struct activity *changed);
    const struct fix *otherwise; /* the advice once those have failed; NULL keeps the finding's */

    /* For the contrast. All are optional. */
    unsigned fixed_by;    /* VARY_*: how a study's point that has the fix differs */
    const char *fix_mode; /* the memory mode that has the fix */
    bool needs_blocks;    /* refuted where more blocks are no faster */
    bool needs_edit;      /* a faster launch that a sweep found is not its fix */
    bool saves_no_time;   /* the fix corrects a result or a measurement */
    /* A sentence to follow the measured gain, or NULL. */
    const char *(*describe_change)(const struct run_facts *before, const struct run_facts *after,
                                   struct arena *arena);
    /* May restate `found` for the `count` runs that have it, out of `of`. Returns whether it did.
     */
    bool (*describe_runs)(const struct run_facts *const *runs, size_t count, size_t of,
                          struct finding *found, struct arena *arena);
};

/* The lists of a descriptor. */
#define EXPLAINS(...)                         \
    .explains = (const struct cause *const[]) \
    {                                         \
        __VA_ARGS__, NULL                     \
    }
#define COUNTERS(...)                 \
    .counters = (const char *const[]) \
    {                                 \
        __VA_ARGS__, NULL             \
    }
#define STALLS(...)                 \
    .stalls = (const char *const[]) \
    {                               \
        __VA_ARGS__, NULL           \
    }
#define FIXES(...)                       \
    .fixes = (const struct fix *const[]) \
    {                                    \
        __VA_ARGS__, NULL                \
    }

#define CAUSE(identifier) extern const struct cause cause_##identifier;
#include "diagnose/causes/list.def"
#undef CAUSE

/* All of them in the order of the list, and then NULL. */
extern const struct cause *const causes[];

/* The counters of all causes, each once, with commas between. */
const char *cause_counters(struct arena *arena);

/* Gives the finding the remedy that fits the program, and on->kernel if there is one. A
 * kernel's finding without sites gets its lines too. */
void set_fix(const struct subject *on, struct finding *found, const struct fix *fix);
/* Sets the stake and both gains for a fix that leaves `remaining` of the time that on->kernel did
 * not spend waiting for pages. */
void set_kernel_gain(const struct subject *on, struct finding *found, enum gain_kind kind,
                     double remaining);
/* Sets the gain over the working span for a fix that saves this much elapsed time. */
void set_total_gain(const struct subject *on, struct finding *found, enum gain_kind kind,
                    double saved_ns);
/* A finding for a cause that only a contrast shows, with the descriptor's words and first fix. The
 * caller adds the evidence. */
struct finding finding_from_effect(const struct cause *cause, const struct subject *on);

/* What is left of a time after a saving: never less than a launch's latency, or than all of a
 * shorter time. */
double time_left(double now_ns, double saved_ns);
bool cause_explains(const struct cause *cause, const struct cause *symptom);

#endif
