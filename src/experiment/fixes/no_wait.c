/* Drops the waits that protect nothing which the host can see. cupti/alter/waits.h has the rule. */
#include "base/text.h"
#include "experiment/fix.h"
#include "model/fix_records.h"
#include "timeline/calls.h"

/* One wait must stay after a loop, and its first may cover the set-up. */
#define FEWEST_WAITS 3
#define MOST_NEEDED_AT_THE_ENDS 2

static double waits_in_span(const struct evidence *evidence)
{
    double waits = 0;
    FOR_EACH (row, evidence->facts->profile->activities)
        if (row_calls(row, CALL_WAITS) && !row_calls(row, CALL_ON_EVENT))
            waits += facts_judged(evidence->facts, row)->calls;
    return waits;
}

/* Without the waits, the host's own work could also overlap the GPU's. */
static double promise_ns(const struct evidence *evidence)
{
    const struct run_facts *facts = evidence->facts;
    return waits_in_span(evidence) >= FEWEST_WAITS
               ? facts->idle.wait_ns + fmin(facts->idle.host_ns, facts->work_ns) / 2
               : 0;
}

static const char *make_plan(const struct evidence *evidence, struct fix_plan *plan)
{
    plan->change = "Needless waits were dropped.";
    if (!(waits_in_span(evidence) > 0))
        return "The program does not wait for a whole device or stream while it works, and a wait "
               "for an event or a copy is never dropped.";
    return evidence->logs && copy_logs_have(evidence->logs, ENTRY_HOST_MEMORY)
               ? "Its kernels use managed or host memory that the CPU can read at any time, so "
                 "any wait may be needed."
               : NULL;
}

/* Of the waits with that record, those on one of the lines. Waits without a line count for each. */
static double calls_on(const struct profile *run, const char *name, struct sites lines,
                       struct arena *arena)
{
    double calls = 0;
    FOR_EACH (row, run->activities) {
        if (row->kind != ACTIVITY_OVERHEAD || !text_equal(row->name, name))
            continue;
        const struct site *site = profile_site(run, row->site_id);
        bool is_there = !site;
        FOR_EACH (line, lines)
            is_there = is_there || text_equal(site_text(site, arena), site_text(line->site, arena));
        calls += is_there ? real_of(row->calls) : 0;
    }
    return calls;
}

static const char *took_effect(const struct evidence *evidence, const struct profile *before,
                               const struct profile *after, struct fix_plan *plan)
{
    (void)before;
    struct arena *arena = evidence->arena;
    int64_t dropped = fix_recorded(after, RECORD_WAIT_DROPPED).calls,
            needed = fix_recorded(after, RECORD_WAIT_NEEDED).calls;
    if (dropped < FEWEST_WAITS)
        return needed ? "Its waits protect something: a copy to or from host memory, another "
                        "stream's work, or a timer."
                      : FIX_IGNORED;
    plan->sites = fix_recorded_sites(after, RECORD_WAIT_DROPPED, arena);
    plan->change = arena_printf(arena, "%s of the program's %s waits were dropped.",
                                format_count(dropped).text, format_count(dropped + needed).text);
    struct sites all = fix_repeated_sites(after, RECORD_WAIT_DROPPED, arena);
    all = all.count ? all : plan->sites;
    double needed_there = calls_on(after, RECORD_WAIT_NEEDED, all, arena);
    const char *listed = sites_listed(all, arena);
    const char *lines = listed          ? listed
                        : all.count > 1 ? "these lines"
                        : all.count     ? "this line"
                                        : "each step";
    if (needed_there > MOST_NEEDED_AT_THE_ENDS * fmax(1, (double)all.count))
        plan->advice =
            arena_printf(arena,
                         "Make the wait on %s conditional. Only %s of its calls are needed: those "
                         "before the CPU reads a result or a clock, or another stream goes on.",
                         lines, COUNT(needed_there));
    else
        plan->advice = arena_printf(
            arena, "Delete the wait on %s%s: the stream keeps the work in order.", lines,
            needed_there ? ", and wait once before the outermost loop and once after it" : "");
    return NULL;
}

const struct outside_fix fix_no_wait = {make_plan, took_effect, promise_ns};
