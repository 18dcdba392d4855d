#include "diagnose/judge.h"

#include <stdlib.h>
#include <string.h>

#include "base/index.h"
#include "base/text.h"
#include "diagnose/causes/shared/patterns.h"
#include "diagnose/observation.h"
#include "gpu/kernel_family.h"
#include "gpu/metrics_filter.h"

/* Time at a hardware limit is ranked as if a fix saved this share of it. A problem with MAJOR_SHARE
 * of the time then comes before a limit with all the rest. */
#define LIMIT_WEIGHT 0.33
#define TRIFLING_SHARE 0.01
/* Kernels with less of the time of the host's work hardly matter, whatever their problem. */
#define DWARFED_SHARE 0.001

static bool is_explained(const struct findings *found, const struct cause *cause,
                         const char *kernel)
{
    FOR_EACH (other, *found) {
        if (other->confidence == CONFIDENCE_LOW || (kernel && !text_equal(other->kernel, kernel)))
            continue;
        if (cause_explains(other->cause, cause))
            return true;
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
    STANDING_FOUND,
    STANDING_LOST, /* its fix was measured not to help */
    STANDING_SUSPICION,
    STANDING_VERDICT,
    STANDING_NEGLIGIBLE,
};

static double saved_by(struct gain gain)
{
    return real_of(gain.now_ns) - real_of(gain.best_ns);
}

/* The elapsed time that a finding is about: never less than the gain that it promises. */
static double time_of(const struct finding *found)
{
    if (known(found->extent_ns))
        return real_of(found->extent_ns);
    return found->gain_kind == GAIN_MEASURED
               ? real_of(found->stake_ns)
               : fmax(real_of(found->stake_ns), saved_by(found->total_gain));
}

/* The share of the run that a finding is about; NAN if the run has no times. What slows kernels
 * down counts against the kernels, so that copies and gaps do not hide it. */
static double weight_of(const struct run_facts *run, const struct finding *found)
{
    double share = share_of(time_of(found), run->weighed_ns);
    bool slows_kernels = found->cause->scope == SCOPE_KERNEL || found->cause->saves_no_time ||
                         found->kernel_gain.ratio > 1 ||
                         (known(found->kernel_gain.now_ns) && !known(found->kernel_gain.best_ns));
    if (!slows_kernels)
        return share;
    return fmax(share, share_of(fmax(time_of(found), saved_by(found->kernel_gain)), run->work_ns));
}

static enum standing standing_of(const struct run_facts *run, const struct finding *found)
{
    if (found->cause->kind == KIND_FAILURE)
        return STANDING_FAILURE;
    if (found->fix_lost)
        return STANDING_LOST;
    if (found->leads)
        return STANDING_FOUND;
    if (found->cause->kind == KIND_VERDICT)
        return found->gain_kind == GAIN_MEASURED ? STANDING_FOUND : STANDING_VERDICT;
    if (weight_of(run, found) < NOTABLE_SHARE && !found->swept && found->gain_kind != GAIN_MEASURED)
        return STANDING_NEGLIGIBLE;
    return found->confidence == CONFIDENCE_LOW ? STANDING_SUSPICION : STANDING_FOUND;
}

static bool is_answer(const struct run_facts *run, const struct finding *found)
{
    enum standing standing = standing_of(run, found);
    return standing == STANDING_FAILURE || found->leads ||
           ((standing == STANDING_FOUND || standing == STANDING_LOST) &&
            !(weight_of(run, found) <
              (found->gain_kind == GAIN_MEASURED ? NOTABLE_SHARE : MAJOR_SHARE)));
}

/* A smaller problem comes before a limit if it is certain, and the limit's fix promises no more. */
static bool precedes_limit(const struct run_facts *run, const struct finding *problem,
                           const struct finding *limit)
{
    return is_answer(run, problem) ||
           (standing_of(run, problem) == STANDING_FOUND && problem->confidence == CONFIDENCE_HIGH &&
            !(real_of(limit->stake_ns) > time_of(problem)));
}

static bool is_problem(const struct finding *found)
{
    return found->cause->kind == KIND_PROBLEM || found->worth == WORTH_CHANGING;
}

/* Whoever collects a kernel's counters asks about that kernel, unless it takes next to no time and
 * has no clear problem. */
static bool is_counted(const struct run_facts *run, const struct finding *found)
{
    const struct kernel_facts *kernel =
        found->cause->scope == SCOPE_KERNEL ? kernel_in(run, found->kernel) : NULL;
    return kernel && kernel->counters.cycles > 0 &&
           (found->confidence == CONFIDENCE_HIGH ||
            !(kernel->total_ns < run->weighed_ns * TRIFLING_SHARE));
}

static bool must_follow(const struct run_facts *run, const struct finding *found,
                        const struct finding *other)
{
    /* A program that times its kernels does not care what surrounds them. */
    if (found->is_setup)
        return !other->is_setup && is_answer(run, other) &&
               (run->api.times_events && run->time->timed && !found->cause->saves_no_time
                    ? other->cause->kind != KIND_VERDICT
                    : is_problem(other) && (run->api.times_events || is_counted(run, other) ||
                                            time_of(other) >= run->weighed_ns * NOTABLE_SHARE / 2));
    /* A faster kernel does not shorten the time in which the GPU waits for the host. */
    if (found->cause->scope == SCOPE_RUN && found->cause->kind == KIND_PROBLEM)
        return false;
    return known(found->extent_ns) && other != found && other->cause->kind == KIND_PROBLEM &&
           (other->cause->scope == SCOPE_KERNEL || other->kernel_gain.ratio > 1) &&
           text_equal(other->kernel, found->kernel) && precedes_limit(run, other, found);
}

/* What a finding could gain. Without times, the ratio of the gain decides. */
static double own_priority(const struct finding *found)
{
    double ns = time_of(found);
    if (found->leads)
        return INFINITY;
    if (isnan(ns))
        return known(found->stake_ns) || !(found->kernel_gain.ratio > 1)
                   ? -1
                   : -1 / found->kernel_gain.ratio;
    if (!known(found->extent_ns))
        return ns;
    /* The user can rewrite a kernel of their own, but not a library's. */
    bool is_final = found->kernel && kernel_kind_of(found->kernel).library && !found->pattern &&
                    !found->experiment;
    return fmax(ns * (is_final ? NOTABLE_SHARE : LIMIT_WEIGHT), real_of(found->stake_ns));
}

/* A limit comes after a large problem of the same kernel, and set-up after any large problem. */
static double priority_of(const struct run_facts *run, const struct findings *all,
                          const struct finding *found)
{
    double priority = own_priority(found);
    FOR_EACH (other, *all) {
        if (!found->leads && priority > 0 && must_follow(run, found, other))
            priority = fmin(priority, own_priority(other) - 1);
    }
    return priority;
}

struct place {
    enum standing standing;
    double priority;
    const struct finding *found;
};

static int by_place(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    if (a->standing != b->standing)
        return a->standing < b->standing ? -1 : 1;
    if (a->priority != b->priority)
        return a->priority < b->priority ? 1 : -1;
    return (a->found > b->found) - (a->found < b->found);
}

/* By standing, then by what each could gain; equals keep the order of the causes. Drops those that
 * are negligible. */
static struct findings rank(const struct run_facts *run, struct findings all, struct arena *arena)
{
    struct place *places = arena_alloc(arena, all.count, sizeof *places);
    size_t count = 0;
    FOR_EACH (found, all) {
        enum standing standing = standing_of(run, found);
        if (standing != STANDING_NEGLIGIBLE)
            places[count++] = (struct place){standing, priority_of(run, &all, found), found};
    }
    qsort(places, count, sizeof *places, by_place);
    struct findings ranked = {arena_alloc(arena, count, sizeof *ranked.items), count};
    for (size_t i = 0; i < count; i++)
        ranked.items[i] = *places[i].found;
    return ranked;
}

static void add_saving(struct gain *sum, struct gain part, bool same_whole)
{
    if (known(sum->best_ns) && known(part.best_ns) && known(sum->now_ns) && known(part.now_ns)) {
        double now = real_of(sum->now_ns) + (same_whole ? 0 : real_of(part.now_ns));
        *sum = gain_of(now, time_left(now, saved_by(*sum) + saved_by(part)));
    }
}

/* Lets `sum` speak for `part` too. */
static void add_finding(struct finding *sum, const struct finding *part)
{
    sum->stake_ns = add_known(sum->stake_ns, part->stake_ns);
    sum->extent_ns = add_known(sum->extent_ns, part->extent_ns);
    add_saving(&sum->kernel_gain, part->kernel_gain, false);
    add_saving(&sum->total_gain, part->total_gain, true);
}

/* A kernel's shapes come longest first, so the first finding speaks for the later ones. */
static void add_kernel_findings(const struct run_facts *run, struct findings *all,
                                struct arena *arena)
{
    const struct findings of_run = *all;
    struct index index = {0};
    FOR_EACH (kernel, run->kernels) {
        struct findings own = run_tests(&(struct subject){run, kernel, arena}, &of_run);
        FOR_EACH (found, own) {
            if (isnan(kernel->total_ns) && run->kernel_ns > 0) {
                found->confidence = CONFIDENCE_LOW;
                add_sentence(arena, &found->evidence,
                             "Its time was not measured, so it may not matter.");
            }
            uint64_t hash = hash_text(hash_text(0, found->cause->name), found->kernel);
            struct finding *same = NULL;
            FOR_CANDIDATES (i, &index, hash) {
                if (all->items[i].cause == found->cause &&
                    text_equal(all->items[i].kernel, found->kernel))
                    same = &all->items[i];
            }
            if (same) {
                add_finding(same, found);
                continue;
            }
            if (!index_add(&index, hash, all->count))
                out_of_memory();
            *LIST_PUSH(arena, *all) = *found;
        }
    }
    index_free(&index);
}

/* Kernels that share a cause may matter together, although none does alone. Those from `first` on
 * that are too small to be the answer join the longest with that cause. */
static void join_small_kernels(const struct run_facts *run, struct findings *all, size_t first,
                               struct arena *arena)
{
    size_t kept = first;
    for (size_t i = first; i < all->count; i++) {
        const struct finding *found = &all->items[i];
        size_t lead = weight_of(run, found) < MAJOR_SHARE ? first : kept;
        while (lead < kept && (all->items[lead].cause != found->cause ||
                               (all->items[lead].confidence == CONFIDENCE_LOW) !=
                                   (found->confidence == CONFIDENCE_LOW)))
            lead++;
        if (lead == kept) {
            all->items[kept++] = *found;
            continue;
        }
        /* A kernel of the set-up has no part in the gain. */
        if (time_of(found) == 0)
            continue;
        add_finding(&all->items[lead], found);
        *LIST_PUSH(arena, all->items[lead].joined) = found->kernel;
    }
    all->count = kept;
    FOR_EACH (found, *all) {
        size_t more = found->joined.count;
        if (more)
            add_sentence(arena, &found->evidence, "The same holds for %zu more kernel%s.", more,
                         PLURAL(more));
        if (more && found->gain_kind)
            add_sentence(arena, &found->gain_remark, "That is for the %zu kernels together.",
                         more + 1);
    }
}

struct finding judge_verdict(const struct subject *on)
{
    for (const struct cause *const *cause = causes;; cause++) {
        if ((*cause)->kind != KIND_VERDICT)
            continue;
        struct finding found = finding_blank(*cause, on->run->profile, on->arena);
        /* The list ends with the verdict that holds where no other does. */
        if ((on->kernel ? (*cause)->test_kernel : (*cause)->test_run)(on, &found) || !cause[1])
            return found;
    }
}

struct finding judge_kernel(const struct subject *on)
{
    struct run_facts alone = *on->run;
    alone.work_ns = on->kernel->total_ns * on->kernel->in_span;
    struct findings own = rank(&alone, run_tests(on, &(struct findings){0}), on->arena);
    return own.count && own.items[0].confidence > CONFIDENCE_LOW ? own.items[0] : judge_verdict(on);
}

void judge_study(const struct profile *study, struct findings *all, struct arena *arena)
{
    const struct subject on = {&(struct run_facts){.profile = study}, NULL, arena};
    for (const struct cause *const *cause = causes; *cause; cause++) {
        struct finding found = finding_blank(*cause, study, arena);
        found.gpu = all->count ? all->items[all->count - 1].gpu : NULL;
        if ((*cause)->test_study && ((*cause)->kind != KIND_VERDICT || !all->count) &&
            (*cause)->test_study(&on, &found))
            *LIST_PUSH(arena, *all) = found;
    }
}

/* The longest kernel of those that the user asked about with --kernels, or NULL. */
static const struct kernel_facts *chosen_kernel(const struct run_facts *run, struct arena *arena)
{
    const char *text = profile_property(run->profile, "kernels");
    struct metric_filter *filter = text ? arena_alloc(arena, 1, sizeof *filter) : NULL;
    const struct kernel_facts *chosen = NULL;
    struct error err;
    if (!filter || !metric_filter_parse(filter, text, &err))
        return NULL;
    FOR_EACH (kernel, run->kernels)
        chosen = !chosen && metric_filter_name(filter, kernel->name) ? kernel : chosen;
    metric_filter_free(filter);
    return chosen;
}

/* Only a failure comes before the answer about that kernel, however little time it takes. */
static void put_chosen_first(const struct subject *on, struct findings *all)
{
    size_t at = 0, place = 0;
    while (at < all->count && !(text_equal(all->items[at].kernel, on->kernel->name) &&
                                (all->items[at].cause->kind == KIND_VERDICT ||
                                 (all->items[at].cause->scope == SCOPE_KERNEL &&
                                  all->items[at].confidence > CONFIDENCE_LOW))))
        at++;
    struct finding first = at < all->count ? all->items[at] : judge_kernel(on);
    if (at == all->count)
        *LIST_PUSH(on->arena, *all) = first;
    while (place < at && all->items[place].cause->kind == KIND_FAILURE)
        place++;
    memmove(all->items + place + 1, all->items + place, (at - place) * sizeof first);
    all->items[place] = first;
}

/* Without a loop or a timer, nothing shows that the user cares more for a kernel than for a set-up
 * that takes far longer. */
static void doubt_against_setup(const struct run_facts *run, struct findings *all)
{
    struct finding *first = all->items;
    if (run->time->repeats || run->api.times_events)
        return;
    FOR_EACH (found, *all) {
        bool dwarfs_limit = found->is_setup && first->cause->kind == KIND_LIMIT &&
                            time_of(first) < time_of(found) * NOTABLE_SHARE;
        bool dwarfs_kernels =
            found->cause->is_in_host_code && first->cause->scope == SCOPE_KERNEL &&
            first->gain_kind != GAIN_MEASURED && run->work_ns < time_of(found) * DWARFED_SHARE;
        if (first->confidence == CONFIDENCE_HIGH && (dwarfs_limit || dwarfs_kernels))
            first->confidence = CONFIDENCE_MEDIUM;
    }
}

/* Gaps that are short beside the kernels are the main cause only if the kernels cannot be faster,
 * which their counters seldom show. */
static void doubt_against_kernels(const struct run_facts *run, struct finding *first)
{
    if (first->cause->scope == SCOPE_RUN && first->cause->kind == KIND_PROBLEM && !run->is_python &&
        first->confidence == CONFIDENCE_HIGH && first->gain_kind == GAIN_ESTIMATE &&
        !(first->kernel_gain.ratio > 1) && time_of(first) < run->work_ns / 2)
        first->confidence = CONFIDENCE_MEDIUM;
}

/* One answer must not contradict itself: a verdict leads only where no finding is the answer, and
 * "nothing is wrong" only where there is no finding at all. Others stay for their sweeps. */
void judge_again(const struct run_facts *run, struct findings *findings, struct arena *arena)
{
    struct findings ranked = rank(run, *findings, arena), all = {0};
    bool answered = false, any = false;
    FOR_EACH (found, ranked) {
        answered |= is_answer(run, found);
        any |= standing_of(run, found) != STANDING_VERDICT;
    }
    struct finding verdict =
        answered ? (struct finding){0} : judge_verdict(&(struct subject){run, NULL, arena});
    bool leads = !answered && (verdict.confidence == CONFIDENCE_LOW || !any);
    if (leads)
        *LIST_PUSH(arena, all) = verdict;
    FOR_EACH (found, ranked) {
        if (leads && found->cause == verdict.cause && text_equal(found->kernel, verdict.kernel))
            all.items[0] = *found;
        else if (found->swept || standing_of(run, found) != STANDING_VERDICT)
            *LIST_PUSH(arena, all) = *found;
    }
    const struct subject chosen = {run, chosen_kernel(run, arena), arena};
    if (chosen.kernel)
        put_chosen_first(&chosen, &all);
    else
        doubt_against_setup(run, &all);
    doubt_against_kernels(run, all.items);
    /* A large problem is worth fixing, with or without an estimate. Where nothing repeats, the span
     * is mostly set-up and checks, so a kernel's problem counts against the kernels. */
    FOR_EACH (found, all) {
        bool once = !run->time->repeats && found->cause->scope == SCOPE_KERNEL;
        if (!found->worth && found->cause->kind == KIND_PROBLEM && !found->is_setup &&
            !(time_of(found) < (once ? run->work_ns : run->span_ns) * NOTABLE_SHARE) &&
            is_answer(run, found))
            found->worth = WORTH_CHANGING;
    }
    *findings = all;
}

struct findings judge_run(const struct run_facts *run, struct arena *arena)
{
    struct findings all = run_tests(&(struct subject){run, NULL, arena}, &(struct findings){0});
    size_t of_run = all.count;
    add_kernel_findings(run, &all, arena);
    join_small_kernels(run, &all, of_run, arena);
    patterns_refine(run, &all, arena);
    judge_again(run, &all, arena);
    return all;
}
