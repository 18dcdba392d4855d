#include "diagnose/places.h"

#include <string.h>

#include "base/text.h"
#include "diagnose/source_names.h"
#include "model/user_code.h"

#define MOST_PLACES 5

static double time_of_launches(const struct activity *row, const void *kernel)
{
    return row->kind == ACTIVITY_KERNEL && text_equal(row->name, kernel) ? real_of(row->total_ns)
                                                                         : 0;
}

static double is_row(const struct activity *row, const void *wanted)
{
    return row == wanted;
}

/* Where kernels have no lines, their launch calls may. A lone call is every kernel's. Of the calls
 * and kernels that occur equally often, the first belongs to the first. */
static const struct activity *launch_call_of(const struct subject *on)
{
    const struct activity *own = NULL, *match = NULL;
    LIST(const struct activity *) calls = {0};
    FOR_EACH (row, on->run->profile->activities) {
        if (row_calls(row, CALL_LAUNCHES_KERNEL))
            *LIST_PUSH(on->arena, calls) = row;
        if (calls.count > MOST_CONTRASTED)
            return NULL;
    }
    if (calls.count < 2)
        return calls.count ? calls.items[0] : NULL;
    struct activities kernels =
        profile_group(on->run->profile, on->arena, KIND(ACTIVITY_KERNEL), BY_NAME);
    FOR_EACH (row, kernels)
        own = text_equal(row->name, on->kernel->name) ? row : own;
    if (!own)
        return NULL;
    size_t earlier = 0, alike = 0;
    FOR_EACH (row, kernels) {
        alike += row->calls == own->calls;
        earlier += row->calls == own->calls && row->first_start_ns < own->first_start_ns;
    }
    FOR_EACH (call, calls) {
        size_t before = 0, peers = 0;
        FOR_EACH (other, calls) {
            peers += (*other)->calls == own->calls;
            before +=
                (*other)->calls == own->calls && (*other)->first_start_ns < (*call)->first_start_ns;
        }
        match = (*call)->calls == own->calls && peers == alike && before == earlier ? *call : match;
    }
    return match;
}

struct sites launch_lines(const struct subject *on)
{
    const struct profile *run = on->run->profile;
    struct sites lines = sites_on_host(run, on->arena, time_of_launches, on->kernel->name);
    if (!lines.count && run->sites.count)
        lines = sites_on_host(run, on->arena, is_row, launch_call_of(on));
    struct sites inside = sites_in_kernel(run, on->arena, on->kernel->name);
    const struct site *written = lines.count && inside.count
                                     ? written_launch(lines.items->site, inside.items->site,
                                                      on->kernel->short_name, on->arena)
                                     : NULL;
    if (written) {
        lines.items->site = written;
        lines.count = 1;
    }
    if (lines.count == 1)
        lines.items[0].share = NAN;
    return lines;
}

struct sites launch_places(const struct subject *on, const struct finding *found)
{
    const struct point *own = on->kernel->others.own, *best = on->kernel->others.best;
    bool of_grid = found->cause->needs_edit || on->kernel->blocks == 1, of_block = !of_grid;
    of_grid |= on->kernel->blocks < real_of(on->kernel->device.sm_count);
    if (best && !found->cause->needs_edit) {
        of_block = best->block_x != own->block_x || best->block_y != own->block_y;
        of_grid = !of_block || best->grid_x != own->grid_x || best->grid_y != own->grid_y;
    }
    struct sites lines = launch_lines(on);
    if (!lines.count)
        return lines;
    bool is_uneven =
        best && (best->block_y > 1 || own->block_y > 1) && best->block_x != best->block_y;
    struct sites none = {0}, block = {0};
    if (of_block)
        block =
            (is_uneven ? uneven_block_definition : block_definition)(lines.items->site, on->arena);
    struct sites grid = of_grid ? grid_definition(lines.items->site, on->arena) : none;
    /* A measured shape's grid follows from its block. */
    struct sites both = best ? sites_inserted(grid, 0, block, on->arena)
                             : sites_inserted(block, 0, grid, on->arena);
    return sites_inserted(lines, 1, both, on->arena);
}

static bool has_stall(const struct site *site, const char *const *stalls)
{
    while (stalls && *stalls && !text_equal(*stalls, site->stall))
        stalls++;
    return stalls && *stalls;
}

/* The lines whose main stall is one of these, by the samples with it. */
static struct sites lines_with_stalls(const struct subject *on, const struct cause *cause)
{
    struct sites lines = {0};
    double all = 0;
    FOR_EACH (site, on->run->profile->sites) {
        if (!(site->samples > 0) || !text_equal(site->kernel, on->kernel->name))
            continue;
        all += real_of(site->samples);
        if (!site->file || !has_stall(site, cause->stalls))
            continue;
        struct ranked_site *place = LIST_PUSH(on->arena, lines);
        for (; place > lines.items && place[-1].site->stall_samples < site->stall_samples; place--)
            *place = place[-1];
        *place = (struct ranked_site){site, real_of(site->samples)};
        lines.count -= lines.count > MOST_PLACES;
    }
    /* Every kernel has some lines with each stall. Only costly instructions take their time
     * without stalling much. */
    while (lines.count && !(cause->costs & ~TRAFFIC_COSTS) &&
           real_of(lines.items[lines.count - 1].site->stall_samples) < NOTABLE_SHARE * all)
        lines.count--;
    FOR_EACH (line, lines)
        line->share /= all;
    return lines;
}

static struct sites marked_lines(const struct subject *on, const struct finding *found)
{
    const struct profile *run = on->run->profile;
    const char *name = on->kernel->name;
    if (found->cause->fixed_by == VARY_LAUNCH && !found->costs)
        return launch_places(on, found);
    struct sites lines = sites_with_costs(run, on->arena, name, found->costs);
    if (!lines.count && found->cause->is_in_instructions)
        return sites_by_issue(run, on->arena, name);
    return lines.count || !found->cause->stalls ? lines : lines_with_stalls(on, found->cause);
}

struct sites places_of(const struct subject *on, const struct finding *found)
{
    struct sites places = marked_lines(on, found);
    struct sites hottest = sites_in_kernel(on->run->profile, on->arena, on->kernel->name);
    FOR_EACH (line, hottest)
        if (!sites_have_line(places, line->site) && places.count < MOST_PLACES)
            *LIST_PUSH(on->arena, places) = *line;
    /* A library's headers are no place to edit, but a functor that it calls is. */
    struct sites own = {0};
    FOR_EACH (line, places)
        if (!is_library_kernel(on->kernel) || !line->site->file || is_user_source(line->site->file))
            *LIST_PUSH(on->arena, own) = *line;
    return own.count ? own : launch_lines(on);
}

const char *advice_with_names(const struct subject *on, const struct finding *found,
                              const char *advice)
{
    if (!strchr(advice, '{'))
        return advice;
    const char *kernel =
        on->kernel && on->kernel->short_name ? on->kernel->short_name : "the kernel";
    struct sites marked =
        found->sites.count && on->kernel ? marked_lines(on, found) : (struct sites){0};
    const struct site *line =
        marked.count && marked.items[0].site->kernel ? marked.items[0].site : NULL;
    enum array_kind kind = found->costs & COST(COST_BANK_CONFLICTS)   ? SHARED_ARRAYS
                           : found->costs & COST(COST_WASTED_SECTORS) ? OTHER_ARRAYS
                                                                      : ANY_ARRAYS;
    const char *arrays = line && strstr(advice, "{data}") ? arrays_on(line, kind, on->arena) : NULL;
    const char *structs =
        line && strstr(advice, "{structs}") ? arrays_on(line, STRUCT_ARRAYS, on->arena) : NULL;
    struct buffer text = {0};
    const char *const names[][2] = {{"{kernel}", kernel},
                                    {"{structs}", structs ? structs : "the data"},
                                    {"{data}", arrays ? arrays : "the data"},
                                    {"{where}", line && known(line->line)
                                                    ? arena_printf(on->arena, "in %s at line %lld",
                                                                   kernel, (long long)line->line)
                                                    : arena_printf(on->arena, "in %s", kernel)}};
    for (const char *at = advice; *at;) {
        size_t i = 0;
        while (i < COUNT_OF(names) && !text_starts(at, names[i][0]))
            i++;
        if (i == COUNT_OF(names)) {
            buffer_append(&text, at++, 1);
            continue;
        }
        buffer_add(&text, names[i][1]);
        at += strlen(names[i][0]);
    }
    return buffer_keep(&text, on->arena);
}
