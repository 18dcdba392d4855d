#include "diagnose/judge.h"

#include "base/text.h"

static bool is_explained(const struct findings *found, const struct cause *cause,
                         const char *kernel)
{
    FOR_EACH (other, *found) {
        if (other->confidence == CONFIDENCE_LOW || (kernel && !text_equal(other->kernel, kernel)))
            continue;
        for (const struct cause *const *symptom = other->cause->explains; symptom && *symptom;
             symptom++) {
            if (*symptom == cause)
                return true;
        }
    }
    return false;
}

/* Runs the tests of the subject's scope, but for causes that `earlier` findings explain. */
static struct findings run_tests(const struct subject *on, const struct findings *earlier)
{
    struct findings all = {0};
    const char *kernel = on->kernel ? on->kernel->name : NULL;
    for (const struct cause *const *row = causes; *row; row++) {
        const struct cause *cause = *row;
        cause_test *test = on->kernel ? cause->test_kernel : cause->test_run;
        if (!test || cause->kind == KIND_VERDICT || is_explained(&all, cause, NULL) ||
            is_explained(earlier, cause, kernel))
            continue;
        struct finding found = finding_blank(cause, on->run->profile, on->arena);
        found.kernel = kernel;
        if (!test(on, &found))
            continue;
        if (on->kernel && !found.sites.count)
            found.sites = sites_in_kernel(on->run->profile, on->arena, kernel, LINES_BY_STALLS);
        if (on->kernel)
            add_figure(on->arena, &found, "kernel_ns", on->kernel->total_ns);
        if (on->kernel && cause->kind == KIND_LIMIT && !known(found.extent_ns))
            found.extent_ns = integer_of(on->kernel->total_ns * on->kernel->in_span);
        *LIST_PUSH(on->arena, all) = found;
    }
    return all;
}

enum standing {
    STANDING_FAILURE, /* no time means anything until this is fixed */
    STANDING_MAJOR,
    STANDING_VERDICT,
    STANDING_MINOR,
    STANDING_SUSPICION,
    STANDING_NEGLIGIBLE,
};

/* The share of the run that a finding is about; NAN if the run has no times. */
static double weight_of(const struct run_facts *run, const struct finding *found)
{
    double ns = real_of(known(found->extent_ns) ? found->extent_ns : found->stake_ns);
    /* A kernel's finding counts against the kernels, so that copies do not hide it. */
    bool in_kernels = found->cause->scope == SCOPE_KERNEL || found->kernel_gain.ratio != 1;
    return share_of(ns, in_kernels ? run->kernel_ns : run->span_ns);
}

static enum standing standing_of(const struct run_facts *run, const struct finding *found)
{
    if (found->cause->kind == KIND_FAILURE)
        return STANDING_FAILURE;
    if (found->cause->kind == KIND_VERDICT)
        return STANDING_VERDICT;
    double weight = weight_of(run, found);
    if (weight < NOTABLE_SHARE)
        return STANDING_NEGLIGIBLE;
    if (found->confidence == CONFIDENCE_LOW)
        return STANDING_SUSPICION;
    return weight < MAJOR_SHARE ? STANDING_MINOR : STANDING_MAJOR;
}

/* By standing, then by the time at stake; equals keep the order of the causes. */
static void rank(const struct run_facts *run, struct findings *all)
{
    for (size_t i = 1; i < all->count; i++) {
        struct finding moved = all->items[i];
        enum standing standing = standing_of(run, &moved);
        size_t at = i;
        for (; at > 0; at--) {
            enum standing before = standing_of(run, &all->items[at - 1]);
            if (before < standing ||
                (before == standing && all->items[at - 1].stake_ns >= moved.stake_ns))
                break;
            all->items[at] = all->items[at - 1];
        }
        all->items[at] = moved;
    }
}

struct findings judge_kernel(const struct subject *on)
{
    struct findings all = run_tests(on, &(struct findings){0});
    rank(on->run, &all);
    return all;
}

/* A kernel's shapes come longest first, so the first finding speaks for the later ones. */
static void merge_finding(struct findings *all, const struct finding *found, struct arena *arena)
{
    FOR_EACH (same, *all) {
        if (same->cause == found->cause && text_equal(same->kernel, found->kernel)) {
            same->stake_ns = add_known(same->stake_ns, found->stake_ns);
            same->extent_ns = add_known(same->extent_ns, found->extent_ns);
            return;
        }
    }
    *LIST_PUSH(arena, *all) = *found;
}

static bool has_answer(const struct run_facts *run, const struct findings *all)
{
    FOR_EACH (found, *all) {
        enum standing standing = standing_of(run, found);
        if (standing <= STANDING_MAJOR)
            return true;
    }
    return false;
}

struct finding judge_verdict(const struct run_facts *run, struct arena *arena)
{
    struct finding found = {0};
    for (const struct cause *const *cause = causes; *cause; cause++) {
        if ((*cause)->kind != KIND_VERDICT)
            continue;
        found = finding_blank(*cause, run->profile, arena);
        if ((*cause)->test_run(&(struct subject){run, NULL, arena}, &found))
            break;
    }
    return found;
}

struct findings judge_run(const struct run_facts *run, struct arena *arena)
{
    struct subject on = {run, NULL, arena};
    struct findings of_run = run_tests(&on, &(struct findings){0}), all = of_run;
    FOR_EACH (kernel, run->kernels) {
        struct findings own = run_tests(&(struct subject){run, kernel, arena}, &of_run);
        FOR_EACH (found, own)
            merge_finding(&all, found, arena);
    }
    rank(run, &all);
    while (all.count && standing_of(run, &all.items[all.count - 1]) == STANDING_NEGLIGIBLE)
        all.count--;
    if (has_answer(run, &all))
        return all;
    struct finding verdict = judge_verdict(run, arena);
    /* "Nothing is wrong" cannot stand above something that is or may be. */
    if (verdict.confidence == CONFIDENCE_LOW || !all.count) {
        *LIST_PUSH(arena, all) = verdict;
        rank(run, &all);
    }
    return all;
}
