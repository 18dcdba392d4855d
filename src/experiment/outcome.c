#include "experiment/outcome.h"

#include "base/text.h"

void side_settle(struct contest *contest, struct contender *side, const char *outcome,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    side->outcome = outcome;
    side->check = arena_vprintf(&contest->experiment->arena, format, arguments);
    va_end(arguments);
}

struct rounding rounding_of_rival(const struct profile *trace)
{
    struct rounding rounding = {WIDE_FLOATS, 1};
    FOR_EACH (row, trace->activities)
        if (row->kind == ACTIVITY_KERNEL)
            rounding.formats |=
                (has_mark(row->name, "__half|c10::Half") ? 1U << FORMAT_FP16 : 0) |
                (has_mark(row->name, "__nv_bfloat16|c10::BFloat16") ? 1U << FORMAT_BF16 : 0);
    return rounding;
}

struct result_comparison compare_results(const struct contender *side,
                                         const struct contest_run *expected,
                                         const struct contest_run *again,
                                         const struct contest_run *found, struct rounding rounding)
{
    bool is_timed = found != &side->checked;
    struct result_comparison result = {0};
    /* A sample says too little about the size of rounding errors, or about another order. */
    if (!is_timed || side->agreement.kind == AGREE_EXACTLY)
        result.data =
            copy_logs_compare(&expected->logs, again ? &again->logs : NULL, &found->logs, rounding);
    else
        result.data = (struct data_comparison){side->agreement, true};
    if (!result.data.same_sizes && !side->program)
        result.data.agreement = (struct agreement){DISAGREE, INFINITY};
    struct product_rules rules = {rounding, result.data.agreement.kind == AGREE_ROUNDED,
                                  side->program != NULL};
    result.products =
        products_compare(&expected->execution.products, again ? &again->execution.products : NULL,
                         &found->execution.products, rules);
    result.agreement = result.data.agreement.kind == AGREE_UNKNOWN
                           ? result.data.agreement
                           : agreement_worse(result.data.agreement, result.products.agreement);
    return result;
}

const char *name_of_data(const struct contest *contest)
{
    return contest->whole_log.last_launch ? "the data that is left on the GPU"
                                          : "the data that comes back from the GPU";
}

void settle_difference(struct contest *contest, struct contender *side,
                       const struct result_comparison *found)
{
    side->agreement = found->agreement;
    if (found->data.agreement.kind != DISAGREE)
        side_settle(contest, side, OUTCOME_DIFFERS, "%s, %s is different.", side->name,
                    found->products.differing);
    else if (side->plan.rounding.on_purpose > 0 && isfinite(found->data.agreement.error))
        side_settle(contest, side, OUTCOME_DIFFERS,
                    "%s, some results move by %.2g of their size, which is more than rounding.",
                    side->name, found->data.agreement.error);
    else
        side_settle(contest, side, OUTCOME_DIFFERS, "%s, %s is different.%s", side->name,
                    name_of_data(contest),
                    side->plan.adds_in_another_order
                        ? " A long sum of floats loses the most digits when they come one by one, "
                          "so the new result may be the better one."
                        : "");
}

static int64_t returned_bytes(const struct profile *run)
{
    int64_t bytes = 0;
    FOR_EACH (copy, run->activities)
        if (copy->kind == ACTIVITY_COPY && copy->direction == DIRECTION_DTOH)
            bytes = add_known(bytes, copy->bytes);
    return bytes;
}

void settle_agreement(struct contest *contest, struct contender *side,
                      const struct result_comparison *found)
{
    struct arena *arena = &contest->experiment->arena;
    int64_t returned = returned_bytes(side->checked.trace), bytes = found->data.bytes;
    int files = found->products.files;
    /* Output alone shows nothing unless the GPU's data reaches the host. */
    if (!(bytes > 0 && bytes >= returned / 2) &&
        !(returned && (files || found->products.has_numbers))) {
        side_settle(contest, side, OUTCOME_UNCHECKED, "%s",
                    returned ? "Most of the data comes back from the GPU in ways that umprof "
                               "cannot compare, and the output does not show it."
                             : "No data comes back from the GPU, so nothing could be compared. "
                               "Make the program copy its result back.");
        return;
    }
    const char *what =
        bytes ? arena_printf(arena, "%s from the GPU", format_bytes(bytes).text) : NULL;
    if (files)
        what = arena_printf(arena, "%s%s%d file%s", what ? what : "", what ? ", " : "", files,
                            PLURAL(files));
    if (found->products.has_numbers)
        what = what ? arena_printf(arena, "%s and the output", what) : "the output";
    const char *how =
        found->agreement.kind == AGREE_EXACTLY ? "are the same, bit for bit"
        : found->agreement.kind == AGREE_IN_ANY_ORDER
            ? "are the same, but for an order that changes from run to run"
        : side->plan.rounding.on_purpose > 0
            ? arena_printf(arena, "move by up to %.2g of their size", found->agreement.error)
            : arena_printf(arena,
                           "are the same within a relative error of %.2g (the tolerance is %.2g)",
                           found->agreement.error, found->agreement.tolerance);
    side_settle(contest, side, OUTCOME_CHECKED, "The results (%s) %s.", what, how);
}
