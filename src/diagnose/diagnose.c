/* Sorts runs into studies and series of one program, and gathers their findings. */
#include "diagnose/diagnose.h"

#include "base/text.h"
#include "diagnose/series.h"
#include "diagnose/study.h"
#include "diagnose/wording.h"

static void add_note(struct diagnosis *diagnosis, struct arena *arena, const char *note)
{
    FOR_EACH (old, diagnosis->notes) {
        if (text_equal(*old, note))
            return;
    }
    *LIST_PUSH(arena, diagnosis->notes) = note;
}

/* What a reader of the run would otherwise misread. */
static void add_run_notes(struct diagnosis *diagnosis, const struct run_facts *run,
                          struct arena *arena)
{
    const struct profile *profile = run->profile;
    if (profile->run.status == RUN_TRUNCATED || profile->run.status == RUN_PARTIAL)
        add_note(
            diagnosis, arena,
            arena_printf(arena, "%s is incomplete, so its totals are lower bounds.", run->name));
    const struct unified_facts *unified = &run->unified;
    if (unified->matched && unified->all_fault_ns >= run->kernel_ns * MAJOR_SHARE &&
        unified->paging.wait_ns < run->kernel_ns * NOTABLE_SHARE)
        add_note(diagnosis, arena,
                 arena_printf(arena,
                              "The GPU page faults of %s add up to %s, but only %s of that "
                              "overlaps a kernel, and it delays the kernels by about %s.",
                              run->name, TIME(unified->all_fault_ns),
                              TIME(unified->paging.fault_ns), TIME(unified->paging.wait_ns)));
    if (run->api.context_call && run->api.context_ns > run->busy_ns && !run->startup.what &&
        profile->run.origin == ORIGIN_IMPORT)
        add_note(diagnosis, arena,
                 arena_printf(arena,
                              "The long first call of %s is CUDA starting up, and is not "
                              "the program's problem.",
                              run->api.context_call));
}

struct group {
    const struct profile *study; /* or NULL, for a series */
    struct series series;
};

struct groups {
    LIST_OF(struct group);
    const char *why_apart; /* a reason why a run joined no series */
};

static void place_run(struct groups *groups, const struct judged_run *run, struct arena *arena)
{
    FOR_EACH (group, *groups) {
        const char *why = group->study ? "a study is judged by itself" : NULL;
        for (size_t i = 0; !why && i < group->series.count; i++)
            why = why_unrelated(&group->series.items[i]->facts, &run->facts);
        if (!why) {
            *LIST_PUSH(arena, group->series) = run;
            return;
        }
        if (!groups->why_apart)
            groups->why_apart = why;
    }
    struct group *group = LIST_PUSH(arena, *groups);
    *LIST_PUSH(arena, group->series) = run;
}

static struct findings judge_group(const struct group *group, struct diagnosis *diagnosis,
                                   struct arena *arena)
{
    if (group->study)
        return judge_study(group->study, diagnosis, arena);
    if (group->series.count == 1)
        return group->series.items[0]->findings;
    return judge_series(&group->series, arena);
}

struct diagnosis diagnose(const struct profiles *runs, struct arena *arena)
{
    struct diagnosis diagnosis = {0};
    struct groups groups = {0};
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i]->run.origin == ORIGIN_STUDY) {
            LIST_PUSH(arena, groups)->study = runs->items[i];
            continue;
        }
        struct judged_run *run = arena_alloc(arena, 1, sizeof *run);
        run->facts = facts_gather(runs->items[i], arena);
        run->findings = judge_run(&run->facts, arena);
        add_run_notes(&diagnosis, &run->facts, arena);
        place_run(&groups, run, arena);
    }
    diagnosis.groups = groups.count;
    FOR_EACH (group, groups) {
        struct findings found = judge_group(group, &diagnosis, arena);
        FOR_EACH (finding, found) {
            finding->group = (size_t)(group - groups.items);
            word_finding(finding, arena);
            *LIST_PUSH(arena, diagnosis.findings) = *finding;
        }
    }
    if (groups.count > 1)
        add_note(&diagnosis, arena,
                 arena_printf(arena, "%s compared with each other: %s.",
                              groups.count == runs->count ? "These runs are not"
                                                          : "Not all of these runs are",
                              groups.why_apart ? groups.why_apart : "a study is judged by itself"));
    return diagnosis;
}
