#include "diagnose/sites.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/index.h"
#include "base/text.h"

#define MOST_SITES 5
#define LEAST_SHARE 0.05 /* for all but the first */

/* Weights, summed for each line. */
struct tally {
    struct arena arena;
    struct sites lines;
    struct index index;
    double total;
};

/* Several instructions, callers and processes share one line. */
static bool same_line(const struct site *a, const struct site *b)
{
    if (a->file || b->file)
        return a->line == b->line && text_equal(a->file, b->file);
    if (a->function || b->function)
        return text_equal(a->function, b->function);
    return a->module_offset == b->module_offset && text_equal(a->module, b->module);
}

static uint64_t hash_line(const struct site *site)
{
    if (site->file)
        return hash_text((uint64_t)site->line, site->file);
    return site->function ? hash_text(0, site->function)
                          : hash_text((uint64_t)site->module_offset, site->module);
}

/* `site` may be NULL: its weight still counts in the total. */
static void add(struct tally *tally, const struct site *site, double weight)
{
    if (!(weight > 0))
        return;
    tally->total += weight;
    if (!site)
        return;
    uint64_t hash = hash_line(site);
    FOR_CANDIDATES (i, &tally->index, hash) {
        /* NOLINTNEXTLINE(*NullDereference): the index holds only what the list does */
        if (same_line(tally->lines.items[i].site, site)) {
            tally->lines.items[i].share += weight;
            return;
        }
    }
    if (!index_add(&tally->index, hash, tally->lines.count))
        out_of_memory();
    *LIST_PUSH(&tally->arena, tally->lines) = (struct ranked_site){site, weight};
}

static int by_falling_share(const void *left, const void *right)
{
    const struct ranked_site *a = left, *b = right;
    if (a->share != b->share)
        return a->share < b->share ? 1 : -1;
    return (a->site->id > b->site->id) - (a->site->id < b->site->id);
}

/* Frees the tally. */
static struct sites rank(struct tally *tally, struct arena *arena)
{
    struct sites best = {0};
    if (tally->lines.count)
        qsort(tally->lines.items, tally->lines.count, sizeof *tally->lines.items, by_falling_share);
    FOR_EACH (line, tally->lines) {
        double share = line->share / tally->total;
        if (best.count == MOST_SITES || (best.count && share < LEAST_SHARE))
            break;
        *LIST_PUSH(arena, best) = (struct ranked_site){line->site, share};
    }
    index_free(&tally->index);
    arena_free(&tally->arena);
    return best;
}

struct sites sites_on_host(const struct profile *profile, struct arena *arena, site_weight *weight,
                           const void *context)
{
    struct tally tally = {0};
    if (profile->sites.count)
        FOR_EACH (activity, profile->activities)
            add(&tally, profile_site(profile, activity->site_id), weight(activity, context));
    return rank(&tally, arena);
}

static double calls_of_kinds(const struct activity *activity, const void *kinds)
{
    return *(const unsigned *)kinds & KIND(activity->kind) ? real_of(activity->calls) : 0;
}

struct sites sites_of_kinds(const struct profile *profile, struct arena *arena, unsigned kinds)
{
    return sites_on_host(profile, arena, calls_of_kinds, &kinds);
}

struct sites sites_in_kernel(const struct profile *profile, struct arena *arena, const char *kernel)
{
    struct tally tally = {0};
    FOR_EACH (site, profile->sites)
        if (site->kernel && text_equal(site->kernel, kernel))
            add(&tally, site, real_of(site->samples));
    return rank(&tally, arena);
}

const char *site_text(const struct site *site, struct arena *arena)
{
    if (site->file) {
        const char *place = known(site->line)
                                ? arena_printf(arena, "%s:%" PRId64, site->file, site->line)
                                : site->file;
        return site->function ? arena_printf(arena, "%s in %s", place, site->function) : place;
    }
    if (site->function || !site->module)
        return site->function ? site->function : "an unknown place";
    if (!known(site->module_offset))
        return site->module;
    return arena_printf(arena, "%s+0x%" PRIx64, site->module, (uint64_t)site->module_offset);
}

const char *sites_advice(struct sites sites)
{
    FOR_EACH (ranked, sites)
        if (!ranked->site->file)
            return ranked->site->kernel ? "Compile with -lineinfo to see the kernel's lines."
                                        : "Compile with -g to see the file and line.";
    return NULL;
}
