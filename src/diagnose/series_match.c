/* Which runs belong together, and the one cause that only two runs can show. */
#include <string.h>

#include "base/text.h"
#include "diagnose/series.h"

/* Where a log gives no bytes, copy times this far apart mean other data. */
#define SAME_COPY_RATIO 1.8

static bool same_but_for_spaces(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

const struct kernel_facts *kernel_named(const struct run_facts *run, const char *name)
{
    FOR_EACH (kernel, run->kernels) {
        if (name && same_but_for_spaces(kernel->name, name))
            return kernel;
    }
    return NULL;
}

static bool differ(double a, double b, double ratio)
{
    return a > 0 && b > 0 && (a > b * ratio || b > a * ratio);
}

/* Logs cut device names short, and drivers add or drop the maker's. */
static bool same_gpu(const char *a, const char *b)
{
    return !a || !b || strstr(a, b) || strstr(b, a);
}

static double allocated_bytes(const struct run_facts *run)
{
    return fmax(run->device_bytes, fmax(run->managed_bytes, run->pinned_bytes));
}

/* What reached the GPU; NAN where pages went back and forth, which hides it. */
static double input_bytes(const struct run_facts *run)
{
    const struct unified_facts *unified = &run->unified;
    if (unified->thrashes > 0 || unified->evicted_bytes > 0)
        return NAN;
    return fmax(sum_known(run->transfers.htod_bytes, unified->paging.bytes), unified->remote_bytes);
}

static const char *arguments_of(const struct run_facts *run)
{
    return run->program + strcspn(run->program, " ");
}

/* A fix may add a copy of the data in another kind of memory, so one large kind is enough. */
static bool same_allocations(const struct run_facts *a, const struct run_facts *b)
{
    const double kinds[][2] = {{allocated_bytes(a), allocated_bytes(b)},
                               {a->device_bytes, b->device_bytes},
                               {a->managed_bytes, b->managed_bytes},
                               {a->pinned_bytes, b->pinned_bytes}};
    double least = fmax(allocated_bytes(a), allocated_bytes(b)) * MAJOR_SHARE;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i][0] > least && kinds[i][1] > least &&
            !differ(kinds[i][0], kinds[i][1], SAME_DATA_RATIO))
            return true;
    }
    return false;
}

static bool shows_data(const struct run_facts *a, const struct run_facts *b)
{
    return (allocated_bytes(a) > 0 && allocated_bytes(b) > 0) ||
           (input_bytes(a) > 0 && input_bytes(b) > 0);
}

static bool data_differs(const struct run_facts *a, const struct run_facts *b)
{
    if (allocated_bytes(a) > 0 && allocated_bytes(b) > 0)
        return !same_allocations(a, b);
    if (shows_data(a, b))
        return differ(input_bytes(a), input_bytes(b), SAME_DATA_RATIO);
    return !text_equal(arguments_of(a), arguments_of(b)) &&
           differ(a->transfers.total_ns, b->transfers.total_ns, SAME_COPY_RATIO);
}

static bool runs_top_kernel_of(const struct run_facts *run, const struct run_facts *other)
{
    return other->kernels.count && kernel_named(run, other->kernels.items[0].name);
}

/* A fix may rename the main kernel. The program, its other kernels and its data then tell. */
static bool is_renamed(const struct run_facts *a, const struct run_facts *b)
{
    if (!text_equal(a->profile->run.title, b->profile->run.title) || !same_allocations(a, b))
        return false;
    FOR_EACH (kernel, a->kernels) {
        if (kernel_named(b, kernel->name) ||
            (b->kernels.count && text_equal(kernel->short_name, b->kernels.items[0].short_name)))
            return true;
    }
    return false;
}

const char *why_unrelated(const struct run_facts *a, const struct run_facts *b)
{
    const struct run *one = &a->profile->run, *other = &b->profile->run;
    if (one->job && text_equal(one->job, other->job) && one->rank != other->rank)
        return "they are ranks of one job";
    if (!runs_top_kernel_of(a, b) && !runs_top_kernel_of(b, a) && !is_renamed(a, b))
        return "they do not share their main kernel";
    if (!same_gpu(a->device.name, b->device.name))
        return "they ran on different GPUs";
    return data_differs(a, b) ? "they worked on different amounts of data" : NULL;
}

static bool waits_for_link(const struct judged_run *run)
{
    FOR_EACH (found, run->findings) {
        if (found->cause == &cause_page_faults || found->cause == &cause_thrashing ||
            found->cause == &cause_host_memory)
            return true;
    }
    const struct unified_facts *unified = &run->facts.unified;
    return unified->used && isnan(unified->paging.fault_ns);
}

struct grid_pair {
    const struct judged_run *few_run, *many_run;
    const struct kernel_facts *few, *many;
};

static struct grid_pair widest_grids(const struct series *series, const char *name)
{
    struct grid_pair pair = {0};
    for (size_t i = 0; i < series->count; i++) {
        const struct kernel_facts *kernel = kernel_named(&series->items[i]->facts, name);
        if (!kernel || !(kernel->blocks > 0))
            continue;
        if (!pair.few || kernel->blocks < pair.few->blocks) {
            pair.few = kernel;
            pair.few_run = series->items[i];
        }
        if (!pair.many || kernel->blocks > pair.many->blocks) {
            pair.many = kernel;
            pair.many_run = series->items[i];
        }
    }
    return pair;
}

bool contrast_grids(const struct series *series, struct arena *arena, struct finding *found)
{
    const struct run_facts *last = &series->items[series->count - 1]->facts;
    FOR_EACH (kernel, last->kernels) {
        struct grid_pair pair = widest_grids(series, kernel->name);
        if (!pair.few || !pair.many ||
            pair.many->total_ns < pair.many_run->facts.kernel_ns * MAJOR_SHARE)
            continue;
        if (!shows_data(&pair.few_run->facts, &pair.many_run->facts) ||
            waits_for_link(pair.few_run) || waits_for_link(pair.many_run))
            continue;
        for (const struct cause *const *cause = causes; *cause; cause++) {
            if (!(*cause)->test_grids)
                continue;
            *found = finding_blank(*cause, pair.few_run->facts.profile, arena);
            *LIST_PUSH(arena, found->runs) = pair.many_run->facts.profile;
            found->kernel = pair.many->name;
            if ((*cause)->test_grids(&(struct subject){&pair.few_run->facts, pair.few, arena},
                                     &(struct subject){&pair.many_run->facts, pair.many, arena},
                                     found))
                return true;
        }
    }
    return false;
}
