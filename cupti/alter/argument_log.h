/* Which words of each kernel's arguments are the same in all its launches. It has no lock. */
#ifndef UMPROF_CUPTI_ALTER_ARGUMENT_LOG_H
#define UMPROF_CUPTI_ALTER_ARGUMENT_LOG_H

#include "cupti/alter/calls.h"
#include "model/run_log.h"

struct logged_words {
    const struct logged_word *items;
    size_t count;
};

void argument_log_add(const struct launch *launch);
/* None if a launch could not be read. They hold until the next launch is added. */
struct logged_words argument_log_words(void);

#endif
