/* Compares the results of a contest's runs, and words the outcome for a side. It runs nothing. */
#ifndef UMPROF_EXPERIMENT_OUTCOME_H
#define UMPROF_EXPERIMENT_OUTCOME_H

#include "experiment/contest.h"
#include "experiment/products.h"

struct result_comparison {
    struct data_comparison data;
    struct product_comparison products;
    struct agreement agreement;
};

/* `found` is a run of the side, and the others are plain runs. `again` may be NULL. */
struct result_comparison compare_results(const struct contender *side,
                                         const struct contest_run *expected,
                                         const struct contest_run *again,
                                         const struct contest_run *found, struct rounding rounding);
/* What the contest compares of the GPU's data, in words. */
const char *name_of_data(const struct contest *contest);

void settle_difference(struct contest *contest, struct contender *side,
                       const struct result_comparison *found);
/* The side stays unchecked if too little was compared. */
void settle_agreement(struct contest *contest, struct contender *side,
                      const struct result_comparison *found);
/* Another program may round floats and doubles otherwise, and 16-bit floats if this one's kernels
 * take them. */
struct rounding rounding_of_rival(const struct profile *trace);

#endif
