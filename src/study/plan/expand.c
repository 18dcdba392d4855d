#include "study/plan/expand.h"

#include <inttypes.h>
#include <string.h>

#include "base/index.h"
#include "kernels/catalog/catalog.h"
#include "model/axes.h"

#define DEFAULT_MODE "explicit"
#define DEFAULT_TIMEOUT_NS INT64_C(60000000000)

/* Numbers distinct strings from 0. It holds at most PLAN_MAX_POINTS, and keeps their addresses. */
struct numbering {
    const char *texts[PLAN_MAX_POINTS];
    size_t count;
    struct index index;
};

static size_t number_of(struct numbering *numbering, const char *text)
{
    uint64_t hash = hash_text(0, text);
    FOR_CANDIDATES (number, &numbering->index, hash)
        if (strcmp(numbering->texts[number], text) == 0)
            return (size_t)number;
    if (!index_add(&numbering->index, hash, numbering->count))
        out_of_memory();
    numbering->texts[numbering->count] = text;
    return numbering->count++;
}

static bool is_new(struct numbering *numbering, const char *text)
{
    size_t before = numbering->count;
    return number_of(numbering, text) == before;
}

struct expansion {
    struct plan *plan;
    size_t combinations; /* tried so far, duplicates included */
    struct numbering requests, requests_by_section, comparisons;
};

/* The section being expanded. */
struct section {
    struct expansion *expansion;
    const char *name, *where;
    struct settings *settings;
    const struct effort *effort;
    unsigned taken; /* the axes that its kernels have */
};

struct expansion *expansion_begin(struct plan *plan)
{
    struct expansion *expansion = arena_alloc(&plan->arena, 1, sizeof *expansion);
    expansion->plan = plan;
    return expansion;
}

void expansion_end(struct expansion *expansion)
{
    index_free(&expansion->requests.index);
    index_free(&expansion->requests_by_section.index);
    index_free(&expansion->comparisons.index);
}

static int64_t number_or(const struct settings *settings, enum key key, int64_t fallback)
{
    return settings->of[key] ? settings->of[key]->number : fallback;
}

static struct effort *effort_of(const struct settings *settings, struct arena *arena)
{
    struct effort *effort = arena_alloc(arena, 1, sizeof *effort);
    const struct value *metrics = settings->of[KEY_METRICS];
    effort->metrics = metrics && metrics->words.count ? metrics->text : NULL;
    effort->trace = number_or(settings, KEY_TRACE, 1);
    effort->cpu = number_or(settings, KEY_CPU, 0);
    effort->clocks = number_or(settings, KEY_CLOCKS, 0);
    effort->timeout_ns = number_or(settings, KEY_TIMEOUT, DEFAULT_TIMEOUT_NS);

    struct stopping *rule = &effort->stopping;
    *rule = stopping_default();
    rule->min_trials = number_or(settings, KEY_MIN_TRIALS, rule->min_trials);
    if (rule->max_trials < rule->min_trials)
        rule->max_trials = rule->min_trials;
    rule->max_trials = number_or(settings, KEY_MAX_TRIALS, rule->max_trials);
    rule->max_time_ns = number_or(settings, KEY_MAX_TIME, rule->max_time_ns);
    if (settings->of[KEY_PRECISION])
        rule->precision = (double)settings->of[KEY_PRECISION]->number / PARTS_PER_UNIT;
    return effort;
}

const char *plan_key(const struct plan_point *point, const char *replica, struct arena *arena)
{
    return replica ? arena_printf(arena, "%s replica=%s", point->point.key, replica)
                   : point->point.key;
}

static bool add_point(struct section *section, struct point point, struct error *err)
{
    struct expansion *expansion = section->expansion;
    struct plan *plan = expansion->plan;
    struct arena *arena = &plan->arena;
    if (!catalog_complete(&point, err))
        return FAIL(err, ERROR_INPUT, "%s%s", section->where, err->text);
    FOR_AXES (row, ON_REQUEST & ~section->taken)
        section->taken |= point_has(&point, row->axis) ? row->axis : 0;

    /* A request that an earlier section has too is told from it by the section's name. */
    const char *name = section->name ? section->name : "";
    const char *request = point_key(arena, &point, ON_REQUEST);
    const char *qualified = arena_printf(arena, "%s section=%s", request, name);
    if (!is_new(&expansion->requests_by_section, qualified))
        return true;
    point.key = is_new(&expansion->requests, request) ? request : qualified;
    point.section = section->name;
    point.position = (int64_t)plan->points.count;

    const char *comparison =
        arena_printf(arena, "%s %s", point_key(arena, &point, ON_REQUEST & ~ON_MODE), name);
    *LIST_PUSH(arena, plan->points) = (struct plan_point){
        .point = point,
        .effort = section->effort,
        .comparison = number_of(&expansion->comparisons, comparison),
        .cost_ns = point_cost_ns(&point, section->effort),
    };
    plan->comparison_count = expansion->comparisons.count;
    return true;
}

static size_t axis_length(const struct settings *settings, enum key axis)
{
    const struct value *value = settings->of[axis];
    if (!value || (axis == KEY_GRID && settings_paired(settings)))
        return 1;
    return value->words.count + value->terms.count;
}

static void set_term(struct point *point, unsigned axis, struct term term, struct arena *arena)
{
    if (axis == ON_GRID)
        point_set_text(point, axis, arena_strdup(arena, term_format(term).text));
    else
        point_set_numbers(point, axis, term.first, term.form == TERM_PAIR ? term.second : UNKNOWN);
}

/* Combination number `index` of the axes after the variant; the last axis runs fastest. */
static struct point combination(const struct section *section, const struct catalog_entry *entry,
                                size_t index)
{
    const struct settings *settings = section->settings;
    struct arena *arena = &section->expansion->plan->arena;
    struct point point = point_blank();
    point.workload = entry->workload;
    point.variant = entry->variant;
    point.mode = DEFAULT_MODE;
    for (enum key axis = AXIS_COUNT - 1; axis > KEY_VARIANT; axis--) {
        const struct value *value = settings->of[axis];
        size_t length = axis_length(settings, axis), at = index % length;
        index /= length;
        if (axis == KEY_GRID && settings_paired(settings))
            at = index % axis_length(settings, KEY_BLOCK);
        if (value && value->terms.count)
            set_term(&point, key_axis(axis), value->terms.items[at], arena);
        else if (value)
            point_set_text(&point, key_axis(axis), value->words.items[at]);
    }
    return point;
}

static bool refuse_product(const struct section *section, struct error *err)
{
    struct buffer factors = {0};
    for (enum key axis = 0; axis < AXIS_COUNT; axis++)
        if (axis_length(section->settings, axis) > 1)
            buffer_printf(&factors, "%s%zu of %s", factors.length ? " x " : " (",
                          axis_length(section->settings, axis), plan_options[axis].name);
    error_set(err, ERROR_INPUT,
              "%sthe lists%s%s take the study past the cap of %s points; shorten one, or split "
              "the study",
              section->where, buffer_text(&factors), factors.length ? ")" : "",
              format_count(PLAN_MAX_POINTS).text);
    buffer_free(&factors);
    return false;
}

static bool expand_entry(struct section *section, const struct catalog_entry *entry,
                         struct error *err)
{
    size_t count = 1;
    for (enum key axis = KEY_TYPE; axis < AXIS_COUNT && count <= PLAN_MAX_POINTS; axis++)
        count *= axis_length(section->settings, axis);
    section->expansion->combinations += count;
    if (section->expansion->combinations > PLAN_MAX_POINTS)
        return refuse_product(section, err);
    for (size_t i = 0; i < count; i++)
        if (!add_point(section, combination(section, entry, i), err))
            return false;
    return true;
}

static bool expand_kernel(struct section *section, const char *kernel, struct error *err)
{
    const struct value *variants = section->settings->of[KEY_VARIANT];
    const struct catalog_entry *first = catalog_find(kernel, NULL, err);
    if (!first || !variants || !first->variant)
        return first && expand_entry(section, first, err);
    FOR_EACH (variant, variants->words) {
        bool all = text_equal(*variant, EVERY_VARIANT);
        const struct catalog_entry *entry = all ? first : catalog_find(kernel, *variant, err);
        if (!entry)
            return FAIL(err, ERROR_INPUT, "%s: %s", variants->where, err->text);
        do {
            if (!expand_entry(section, entry, err))
                return false;
        } while (all && ++entry < catalog + catalog_count &&
                 text_equal(entry->workload, first->workload));
    }
    return true;
}

/* Finds a type that a kernel lacks here, where the message can name the line. */
static bool check_types(const struct section *section, const char *kernel, struct error *err)
{
    const struct value *types = section->settings->of[KEY_TYPE];
    if (!types)
        return true;
    FOR_EACH (type, types->words) {
        struct point point = point_blank();
        point.workload = kernel;
        point.type = *type;
        point.mode = DEFAULT_MODE;
        if (!catalog_complete(&point, err))
            return FAIL(err, ERROR_INPUT, "%s: %s", types->where, err->text);
    }
    return true;
}

bool expand_section(struct expansion *expansion, const char *name, const char *where,
                    struct settings *settings, struct error *err)
{
    struct section section = {
        .expansion = expansion, .name = name, .where = where, .settings = settings};
    section.effort = effort_of(settings, &expansion->plan->arena);
    const char *fallback = DEFAULT_KERNEL;
    struct words kernels =
        settings->of[KEY_KERNEL] ? settings->of[KEY_KERNEL]->words : (struct words){&fallback, 1};
    FOR_EACH (kernel, kernels)
        if (!check_types(&section, *kernel, err) || !expand_kernel(&section, *kernel, err))
            return false;
    for (enum key axis = 0; axis < AXIS_COUNT; axis++) {
        if (!settings->of[axis])
            continue;
        settings->of[axis]->offered = true;
        if (section.taken & key_axis(axis))
            settings->of[axis]->taken = true;
        else
            settings->of[axis] = NULL;
    }
    return true;
}
