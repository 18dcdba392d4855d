/* --kernels: which launches to count. As in nvprof, it is NAME or CONTEXT:STREAM:NAME:INVOCATION.
 * Each part is a POSIX extended regular expression, and an empty part matches all. NAME may match
 * anywhere in a name, as an expression or as plain text; the others must match a whole number. */
#ifndef UMPROF_GPU_METRICS_FILTER_H
#define UMPROF_GPU_METRICS_FILTER_H

#include <regex.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define FILTER_TEXT_SIZE 4096

enum filter_part {
    FILTER_CONTEXT,
    FILTER_STREAM,
    FILTER_NAME,
    FILTER_INVOCATION, /* of the kernel, from 1 */
    FILTER_PARTS
};

/* Zeroed, it matches every launch. */
struct metric_filter {
    bool given[FILTER_PARTS];
    regex_t patterns[FILTER_PARTS];
    char name[FILTER_TEXT_SIZE];
};

/* On failure there is nothing to free. */
bool metric_filter_parse(struct metric_filter *filter, const char *text, struct error *err);
void metric_filter_free(struct metric_filter *filter);
/* Only says whether the text would parse. */
bool metric_filter_check(const char *text, struct error *err);

bool metric_filter_name(const struct metric_filter *filter, const char *name);
bool metric_filter_number(const struct metric_filter *filter, enum filter_part part,
                          int64_t number);

#endif
