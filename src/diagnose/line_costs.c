#include "diagnose/line_costs.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

#define MOST_LINES 5
#define LEAST_SHARE 0.02 /* for all but the first */

static int64_t count_of(const struct site *site, unsigned costs)
{
    int64_t sum = UNKNOWN;
    for (enum line_cost cost = 0; cost < LINE_COSTS; cost++)
        if (costs & COST(cost))
            sum = add_known(sum, site_cost(site, cost));
    return sum;
}

static bool is_in(const struct site *site, const char *kernel)
{
    return site->kernel && text_equal(site->kernel, kernel);
}

int64_t kernel_cost(const struct profile *profile, const char *kernel, unsigned costs)
{
    int64_t sum = UNKNOWN;
    FOR_EACH (site, profile->sites)
        if (is_in(site, kernel))
            sum = add_known(sum, count_of(site, costs));
    return sum;
}

/* With no costs, of all its lines. */
static double samples_of(const struct profile *profile, const char *kernel, unsigned costs)
{
    double sum = 0;
    FOR_EACH (site, profile->sites)
        if (is_in(site, kernel) && site->samples > 0 && (!costs || count_of(site, costs) > 0))
            sum += (double)site->samples;
    return sum;
}

double kernel_cost_share(const struct profile *profile, const char *kernel, unsigned costs)
{
    double all = samples_of(profile, kernel, 0);
    return all > 0 && known(kernel_cost(profile, kernel, costs))
               ? samples_of(profile, kernel, costs) / all
               : NAN;
}

static int by_falling_share(const void *left, const void *right)
{
    const struct ranked_site *a = left, *b = right;
    if (a->share != b->share)
        return a->share < b->share ? 1 : -1;
    return (a->site->line > b->site->line) - (a->site->line < b->site->line);
}

void lines_sort(struct sites lines)
{
    if (lines.count)
        qsort(lines.items, lines.count, sizeof *lines.items, by_falling_share);
}

struct sites sites_with_costs(const struct profile *profile, struct arena *arena,
                              const char *kernel, unsigned costs)
{
    struct sites lines = {0}, best = {0};
    /* A warp stalls where it needs the result of a wasteful access, which may be another line. */
    bool by_count = !(costs & ~TRAFFIC_COSTS) || samples_of(profile, kernel, costs) == 0;
    double all = samples_of(profile, kernel, 0), sum = 0;
    FOR_EACH (site, profile->sites) {
        if (!is_in(site, kernel) || !site->file || count_of(site, costs) <= 0)
            continue;
        struct ranked_site *line = NULL; /* each process has its own row */
        FOR_EACH (other, lines)
            if (other->site->line == site->line && text_equal(other->site->file, site->file))
                line = other;
        if (!line)
            *(line = LIST_PUSH(arena, lines)) = (struct ranked_site){site};
        double weight = by_count ? (double)count_of(site, costs) : fmax(real_of(site->samples), 0);
        line->share += weight;
        sum += weight;
    }
    lines_sort(lines);
    FOR_EACH (line, lines) {
        if (best.count == MOST_LINES || (best.count && line->share < LEAST_SHARE * sum))
            break;
        double samples = by_count ? fmax(real_of(line->site->samples), 0) : line->share;
        *LIST_PUSH(arena, best) = (struct ranked_site){line->site, all > 0 ? samples / all : NAN};
    }
    return best;
}

const char *site_costs_text(const struct site *site, struct arena *arena)
{
    struct buffer text = {0};
    for (enum line_cost cost = 0; cost < LINE_COSTS; cost++) {
        int64_t count = site_cost(site, cost);
        if (count > 0)
            buffer_printf(&text, "%s%s %s%s", text.length ? ", " : "", format_count(count).text,
                          line_cost_name(cost), count == 1 ? "" : "s");
    }
    return text.length ? buffer_keep(&text, arena) : NULL;
}
