/* What the causes of an idle GPU share. */
#ifndef UMPROF_DIAGNOSE_CAUSES_SHARED_IDLE_H
#define UMPROF_DIAGNOSE_CAUSES_SHARED_IDLE_H

#include "diagnose/cause.h"

#define PART(part) (1U << (part))

/* "the repeating phase", "the working span" or "the recorded time". */
const char *span_words(const struct run_facts *run);
/* Whether `ns` of the span is worth a finding. */
bool is_notable(const struct run_facts *run, double ns);
/* Whether something that occurs this often in the span is part of a loop. */
bool recurs(const struct run_facts *run, double occurrences);
/* Whether the program times its kernels far more often than that happens, as a benchmark does. */
bool is_outside_timers(const struct run_facts *run, double occurrences);
void set_outside_timers(const struct subject *on, struct finding *found);
/* Whether the waits must be removed before launching can be made cheaper. */
bool waits_come_first(const struct run_facts *run);
/* Whether the host waits for each launch by asking, through the API or in memory. */
bool polls_between_launches(const struct run_facts *run);
/* Sets the stake, gain and confidence of a fix that saves `saved_ns`, and starts the evidence.
 * `occurrences` is how often the problem occurs in the span. */
void weigh_idle(const struct subject *on, struct finding *found, double saved_ns,
                double occurrences);
/* "at most 1.50x" or "almost nothing": the gain end to end of saving no more than `ns`. */
const char *bound_words(const struct subject *on, double ns);
/* The API call of these parts (PART(a) | PART(b)) during which the GPU idled most. Its name is NULL
 * if there is none. */
struct main_call {
    const char *name;
    double calls, ns;
};
struct main_call main_call_of(const struct run_facts *run, unsigned parts, struct arena *arena);
/* The lines of the calls of these parts, by the time in them. */
struct sites sites_of_parts(const struct subject *on, unsigned parts);

#endif
