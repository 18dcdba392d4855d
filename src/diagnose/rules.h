/* The rules: each is a pure function from facts to at most one finding. To add one, write the
 * function and give it a row in the table in rules.c. */
#ifndef UMPROF_DIAGNOSE_RULES_H
#define UMPROF_DIAGNOSE_RULES_H

#include "diagnose/diagnose.h"
#include "diagnose/facts/facts.h"
#include "diagnose/fixes.h"
#include "diagnose/thresholds.h"

struct subject {
    const struct run_facts *run;
    const struct kernel_facts *kernel; /* NULL for rules on the whole run */
    struct arena *arena;
};

/* Fills in `found`, which starts blank but for its cause, and returns true; or returns false. */
typedef bool rule(const struct subject *on, struct finding *found);

/* On the whole run. */
rule rule_launch_failed, rule_thrashing, rule_host_memory, rule_page_faults, rule_copy_dominated,
    rule_launch_overhead, rule_startup;
/* On one kernel. */
rule rule_host_counters, rule_atomic_contention, rule_bank_conflicts, rule_uncoalesced,
    rule_too_few_threads, rule_partial_warps, rule_low_occupancy, rule_tail_wave,
    rule_repeated_writes, rule_bandwidth_bound;
/* When no cause explains the time: sets the cause to none or cannot-tell. */
rule rule_verdict;

struct findings {
    LIST_OF(struct finding);
};

/* The findings of one run, the most important first; at least one. */
struct findings judge_run(const struct run_facts *run, struct arena *arena);
/* The findings of the rules on one kernel, the most important first; perhaps none. */
struct findings judge_kernel(const struct subject *on);
/* Whether a cause names something to mend, rather than a limit reached or a lack of evidence. */
bool is_fault(enum cause cause);
/* Whether a cause lies in how the data reaches the GPU, rather than in the kernel. */
bool is_movement(enum cause cause);

/* Helpers for rules. */

/* Numbers as text that lasts to the end of the full expression. */
#define TIME(ns) (format_time(integer_of(ns)).text)
#define BYTES(bytes) (format_bytes(integer_of(bytes)).text)
#define COUNT(count) (format_count(integer_of(count)).text)
#define RATE(rate) (format_rate(rate).text)
#define RATIO(ratio) (format_ratio(ratio).text)
#define NUMBER(value) (format_number(value).text)
#define SHARE(share) (format_share(share).text)
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* Whole percents, but for small shares and those that would round to 100. */
struct label format_share(double share);

struct finding finding_blank(enum cause cause, const struct profile *run, struct arena *arena);
/* Appends to *text, which may be NULL, with a space between. */
void add_sentence(struct arena *arena, const char **text, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Records a number, unless it is NAN. */
void add_figure(struct arena *arena, struct finding *found, const char *name, double value);
/* NAN if there is none of that name. */
double figure_of(const struct finding *found, const char *name);
void set_fix(struct finding *found, enum fix fix, const char *advice);
/* Sets the stake, the gains and their wording for a fix that leaves, at best, `remaining` of the
 * time that on->kernel did not spend waiting for pages. */
void set_kernel_gain(const struct subject *on, struct finding *found, double remaining);
/* Sets the confirming command: a trace of the program, or a run that reads its counters. */
void confirm_by_trace(const struct subject *on, struct finding *found, const char *expect);
void confirm_by_counters(const struct subject *on, struct finding *found, const char *expect);

/* Says how busy memory and the SMs were, if counters show it. */
void add_utilization(const struct subject *on, struct finding *found);
/* What is left of a time after a saving: never less than a launch's latency, or than all of a
 * shorter time. */
double time_left(double now_ns, double saved_ns);
/* The rate that the host link can deliver. */
double link_rate(const struct device *device);
/* Whether memory or the SMs are already at their limit, so that no other launch shape helps. */
bool is_saturated(const struct kernel_facts *kernel);
/* The kernel that waited longest for pages, or NULL. */
const struct kernel_facts *most_paged_kernel(const struct run_facts *run);
/* Whether the data came in the order of its addresses, as it does for a single block. */
bool migrated_in_order(const struct paging *paging);

#endif
