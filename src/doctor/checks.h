/* What `doctor` and `selftest` share: a list of checks, and a small study that is not kept. */
#ifndef UMPROF_DOCTOR_CHECKS_H
#define UMPROF_DOCTOR_CHECKS_H

#include "db/profile.h"
#include "reports/doc/doc.h"
#include "study/run/gpus.h"

enum check_status {
    CHECK_PASSED,
    CHECK_SKIPPED, /* nothing was shown either way */
    CHECK_LIMITED, /* umprof works, but with less */
    CHECK_FAILED,
    CHECK_STATUS_COUNT,
};

struct check {
    const char *subject; /* may be NULL */
    const char *name;
    enum check_status status;
    const char *detail; /* what was seen, and the fix */
};

struct checks {
    struct arena *arena;
    LIST(struct check) list;
    size_t counts[CHECK_STATUS_COUNT];
    const char *subject; /* of those added from now on */
};

void check_add(struct checks *checks, const char *name, enum check_status status,
               const char *format, ...) PRINTF_LIKE(4, 5);
/* Appends their table, and sets "checks" in the document's JSON. */
void checks_show(struct doc *doc, const struct checks *checks, const char *subject_title);

/* Why the run does not have that signal in full, or NULL if it does. */
const char *signal_trouble(const struct profile *profile, enum signal_kind kind);

/* Measures a study file's text on the GPUs, into a temporary store. NULL on failure. */
struct profile *rehearsal_run(const char *study, struct gpus gpus, int64_t managed_limit,
                              struct error *err);
/* Frees the profile and its store. NULL is allowed. */
void rehearsal_free(struct profile *profile);

#endif
