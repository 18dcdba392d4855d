/* The values of a study's keys: lists, ranges, shapes and grids. */
#ifndef UMPROF_STUDY_PLAN_VALUES_H
#define UMPROF_STUDY_PLAN_VALUES_H

#include "base/memory.h"
#include "base/units.h"

enum term_form {
    TERM_NUMBER, /* 4096, 1M */
    TERM_BYTES,  /* 64MiB */
    TERM_PAIR,   /* 32x8 */
    TERM_SMS,    /* 2sm+1 */
    TERM_WAVES,  /* 1wave-1 */
    TERM_AUTO,
    TERM_COVER,
};

#define FORM(form) (1u << (form))

/* One value of a numeric axis. */
struct term {
    enum term_form form;
    int64_t first;  /* the number, or the multiple in thousandths */
    int64_t second; /* after the "x", or the offset; else 0 */
};

struct terms {
    LIST_OF(struct term);
};

struct words {
    LIST_OF(const char *);
};

/* What an axis accepts. */
struct term_rules {
    unsigned forms;     /* FORM(a) | FORM(b) */
    bool often_grouped; /* "65,536" is more likely one number than two, and so is refused */
    int64_t least, most;
    const char *examples; /* for messages */
};

/* The text without the quotes around it, if it has any. */
const char *unquoted(const char *text, struct arena *arena);
/* The items between commas: trimmed, unquoted and in lower case, and none empty. */
struct words words_of(const char *list, struct arena *arena);
/* Reads a list and expands its ranges, to `limit` terms at most. */
bool terms_parse(const char *list, const struct term_rules *rules, size_t limit,
                 struct arena *arena, struct terms *terms, struct error *err);
/* The one way in which a term is written; terms_parse reads it back. */
struct label term_format(struct term term);

#endif
