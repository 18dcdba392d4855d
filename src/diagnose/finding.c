/* Building findings. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/cause.h"
#include "model/kernel_name.h"

/* Smaller shares keep a decimal, so that an eighth reads 12.5%. */
#define FINE_SHARE 0.15

const char *const confidence_names[] = {"", "low", "medium", "high", NULL};

struct label format_share(double share)
{
    double percent = round(share * 100);
    if (!isfinite(percent) || share < FINE_SHARE || (percent == 100 && share < 1))
        return format_percent(share);
    struct label label;
    snprintf(label.text, sizeof label.text, "%.6g%%", percent);
    return label;
}

struct label format_rough_ratio(double ratio)
{
    double unit = pow(10, floor(log10(ratio)) - 1), rough = round(ratio / unit) * unit;
    struct label label;
    if (!(rough > 0 && isfinite(rough)))
        return format_ratio(ratio);
    if (rough < 10)
        snprintf(label.text, sizeof label.text, "%.1fx", rough);
    else
        snprintf(label.text, sizeof label.text, "%.26sx", format_count(integer_of(rough)).text);
    return label;
}

struct gain gain_of(double now_ns, double best_ns)
{
    return (struct gain){integer_of(now_ns), integer_of(best_ns), share_of(now_ns, best_ns), NAN,
                         NAN};
}

struct finding finding_blank(const struct cause *cause, const struct profile *run,
                             struct arena *arena)
{
    static const struct gain unknown = {UNKNOWN, UNKNOWN, NAN, NAN, NAN};
    struct finding found = {
        .cause = cause,
        .confidence = CONFIDENCE_LOW,
        .stake_ns = UNKNOWN,
        .extent_ns = UNKNOWN,
        .clause = cause->clause,
        .kernel_gain = unknown,
        .total_gain = unknown,
        .costs = cause->costs,
        .check = cause->check      ? cause->check
                 : cause->counters ? CHECK_COUNTERS
                                   : CHECK_TRACE,
        .experiment = cause->experiment,
    };
    *LIST_PUSH(arena, found.runs) = run;
    return found;
}

static void *copy_items(struct arena *arena, const void *items, size_t count, size_t size)
{
    return count ? memcpy(arena_alloc(arena, count, size), items, count * size) : NULL;
}

#define COPY_LIST(arena, list)                                                  \
    ((list).items = copy_items(arena, (const void *)(list).items, (list).count, \
                               sizeof(__typeof__(*(list).items))),              \
     (list).room = NULL)

struct finding finding_copy(const struct finding *found, struct arena *arena)
{
    struct finding copy = *found;
    const char **texts[] = {&copy.kernel,      &copy.headline, &copy.clause,  &copy.evidence,
                            &copy.advice,      &copy.sequel,   &copy.code,    &copy.gain_source,
                            &copy.gain_remark, &copy.expect,   &copy.confirm, &copy.brief};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(arena, *texts[i]);
    COPY_LIST(arena, copy.runs);
    COPY_LIST(arena, copy.details);
    COPY_LIST(arena, copy.figures);
    COPY_LIST(arena, copy.sites);
    FOR_EACH (ranked, copy.sites) {
        ranked->name = arena_strdup(arena, ranked->name);
        ranked->site = copy_items(arena, ranked->site, 1, sizeof *ranked->site);
    }
    COPY_LIST(arena, copy.joined);
    FOR_EACH (name, copy.joined)
        *name = arena_strdup(arena, *name);
    FOR_EACH (line, copy.details)
        *line = arena_strdup(arena, *line);
    FOR_EACH (figure, copy.figures)
        figure->name = arena_strdup(arena, figure->name);
    return copy;
}

void set_advice(struct finding *found, const char *advice)
{
    found->advice = advice;
    found->code = found->sequel = NULL;
}

bool is_about(const struct finding *found, const char *kernel)
{
    bool is_joined = false;
    FOR_EACH (name, found->joined)
        is_joined |= text_equal(*name, kernel);
    return is_joined || text_equal(found->kernel, kernel);
}

double time_explained(const struct finding *found)
{
    return or_zero(fmax(real_of(found->extent_ns), real_of(found->stake_ns)));
}

enum worth worth_of(const struct finding *found)
{
    bool measured = found->gain_kind == GAIN_MEASURED;
    double ratio = or_else(found->total_gain.ratio, found->kernel_gain.ratio);
    if (found->cause->kind == KIND_FAILURE)
        return WORTH_CHANGING;
    if (found->fix_lost || (found->confidence == CONFIDENCE_LOW && !measured))
        return WORTH_UNKNOWN;
    if (found->is_progress || !found->gain_kind || isnan(ratio) ||
        (found->worth == WORTH_CHANGING &&
         (!measured || found->kernel_gain.ratio >= WORTHWHILE_RATIO)))
        return found->worth;
    if (ratio < WORTHWHILE_RATIO)
        /* One fix that gains little does not show that a limit has no other. */
        return measured && found->cause->kind != KIND_PROBLEM && found->worth != WORTH_NOTHING
                   ? WORTH_UNKNOWN
                   : WORTH_NOTHING;
    return found->gain_kind == GAIN_BOUND ? found->worth : WORTH_CHANGING;
}

bool same_problem(const struct finding *a, const struct finding *b)
{
    return a->cause == b->cause && (a->cause->scope == SCOPE_RUN || !a->kernel || !b->kernel ||
                                    same_kernel(a->kernel, b->kernel));
}

void add_sentence(struct arena *arena, const char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *sentence = arena_vprintf(arena, format, args);
    va_end(args);
    *text = *text ? arena_printf(arena, "%s %s", *text, sentence) : sentence;
}

void add_figure(struct arena *arena, struct finding *found, const char *name, double value)
{
    if (isfinite(value))
        *LIST_PUSH(arena, found->figures) = (struct figure){name, value};
}

double figure_of(const struct finding *found, const char *name)
{
    FOR_EACH (figure, found->figures) {
        if (text_equal(figure->name, name))
            return figure->value;
    }
    return NAN;
}
