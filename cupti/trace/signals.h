/* What the trace says about its own completeness. */
#ifndef UMPROF_CUPTI_TRACE_SIGNALS_H
#define UMPROF_CUPTI_TRACE_SIGNALS_H

#include <cupti_result.h>

#include "model/model.h"

/* Says that the signal is collected if CUPTI agreed to it, and otherwise why not. */
void signals_report(enum signal_kind kind, CUptiResult result);
/* Marks all that is being collected as truncated. `dropped` may be UNKNOWN. */
void signals_truncate(int64_t dropped, const char *detail);

struct reason_text {
    enum signal_state state;
    char text[256];
};

/* Why CUPTI gave this error, and what to do. */
struct reason_text signals_reason(CUptiResult result);

#endif
