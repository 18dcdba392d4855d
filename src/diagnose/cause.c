/* The table of causes, and what their tests call to give a fix and its gain. */
#include "diagnose/cause.h"

#include "base/text.h"
#include "diagnose/places.h"
#include "model/fixes.h"

const struct cause *const causes[] = {
#define CAUSE(identifier) &cause_##identifier,
#include "diagnose/causes/list.def"
#undef CAUSE
    NULL};

const char *cause_counters(struct arena *arena)
{
    LIST(const char *) names = {0};
    struct buffer text = {0};
    for (const struct cause *const *cause = causes; *cause; cause++) {
        for (const char *const *name = (*cause)->counters; name && *name; name++) {
            bool listed = false;
            FOR_EACH (old, names)
                listed |= text_equal(*old, *name);
            if (listed)
                continue;
            *LIST_PUSH(arena, names) = *name;
            buffer_printf(&text, "%s%s", text.length ? "," : "", *name);
        }
    }
    return buffer_keep(&text, arena);
}

static const struct remedy *remedy_for(const struct run_facts *run, bool library,
                                       const struct fix *fix)
{
    if (library && run->is_python && fix->python_library.advice)
        return &fix->python_library;
    if (library && fix->library.advice)
        return &fix->library;
    return run->is_python && fix->python.advice ? &fix->python : &fix->cuda;
}

void set_fix(const struct subject *on, struct finding *found, const struct fix *fix)
{
    bool python = on->run->is_python, library = on->kernel && is_library_kernel(on->kernel);
    const struct remedy *remedy = remedy_for(on->run, library, fix);
    found->fix = fix;
    if (on->kernel && on->run->profile && found->cause->scope == SCOPE_KERNEL &&
        !found->sites.count)
        found->sites = places_of(on, found);
    set_advice(found, advice_with_names(on, found, remedy->advice));
    found->code = python && remedy->place == IN_HOST_FUNCTION ? NULL : remedy->code;
    if (library && remedy->place == IN_KERNEL)
        set_advice(found, "This kernel is part of a library, so you cannot edit it. Change the "
                          "sizes, types or layout that you pass to it, or use a newer version.");
    /* A library chooses its own launches. */
    if (library && fixes_named(found->experiment) == FIX_BIT(FIX_LAUNCH))
        found->experiment = NULL;
    found->language = remedy->place == IN_PYTHON ? "python" : "cuda";
}

struct finding finding_from_effect(const struct cause *cause, const struct subject *on)
{
    struct finding found = finding_blank(cause, on->run->profile, on->arena);
    found.confidence = CONFIDENCE_MEDIUM;
    found.kernel = on->kernel ? on->kernel->name : NULL;
    found.headline =
        arena_printf(on->arena, "%s is slow because %s.",
                     on->kernel ? on->kernel->short_name : "The GPU's work", cause->clause);
    set_fix(on, &found, cause->fixes[0]);
    return found;
}

void set_total_gain(const struct subject *on, struct finding *found, enum gain_kind kind,
                    double saved_ns)
{
    found->gain_kind = kind;
    found->total_gain = gain_of(on->run->span_ns, time_left(on->run->span_ns, saved_ns));
}

void set_kernel_gain(const struct subject *on, struct finding *found, enum gain_kind kind,
                     double remaining)
{
    const struct kernel_facts *kernel = on->kernel;
    double now = kernel->total_ns, own = now - kernel->paging.wait_ns;
    found->gain_kind = kind;
    if (!(now > 0)) {
        found->kernel_gain.ratio = share_of(1, remaining);
        return;
    }
    double saved = fmax(0, own - KERNEL_FLOOR_NS * or_else(kernel->calls, 1)) * (1 - remaining);
    found->stake_ns = integer_of(saved * kernel->in_span);
    double part = kernel->in_span > 0 ? kernel->in_span : 1;
    found->kernel_gain = gain_of(now * part, (now - saved) * part);
    set_total_gain(on, found, kind, saved * kernel->in_span / or_else(on->run->depth, 1));
    /* The counters' clock gives ratios, but not the program's own times. */
    if (kernel->timed_by_counters)
        found->kernel_gain.now_ns = found->kernel_gain.best_ns = found->total_gain.now_ns =
            found->total_gain.best_ns = UNKNOWN;
}

double time_left(double now_ns, double saved_ns)
{
    return isnan(now_ns) ? NAN : fmax(now_ns - saved_ns, fmin(now_ns, USUAL_LAUNCH_NS));
}

bool cause_explains(const struct cause *cause, const struct cause *symptom)
{
    for (const struct cause *const *one = cause->explains; one && *one; one++)
        if (*one == symptom)
            return true;
    return false;
}
