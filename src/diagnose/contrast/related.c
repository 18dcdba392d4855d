/* Which runs are runs of one program, on one kind of GPU and with as much data. */
#include <string.h>

#include "base/index.h"
#include "base/text.h"
#include "diagnose/contrast/contrast.h"
#include "model/experiment.h"
#include "model/invocation.h"
#include "model/kernel_name.h"

/* Where a log gives no bytes, copy times this far apart mean other data. */
#define SAME_COPY_RATIO 1.8

static bool differ(double a, double b, double ratio)
{
    return a > 0 && b > 0 && (a > b * ratio || b > a * ratio);
}

/* Logs cut device names short, and add or drop the maker's. The name of one model may be part of
 * another's, as with the A10 and the A100. */
static bool same_gpu(const struct observation *a, const struct observation *b)
{
    if (!a->gpu || !b->gpu || text_equal(a->gpu, b->gpu))
        return true;
    bool from_log =
        a->profile->run.origin == ORIGIN_IMPORT || b->profile->run.origin == ORIGIN_IMPORT;
    return from_log && (strstr(a->gpu, b->gpu) || strstr(b->gpu, a->gpu)) &&
           !differ(a->sm_count, b->sm_count, 1);
}

static double allocated_bytes(const struct data_summary *data)
{
    return fmax(data->device_bytes, fmax(data->managed_bytes, data->pinned_bytes));
}

/* A fix may add a copy of the data in another kind of memory, so one large kind is enough. */
static bool same_allocations(const struct data_summary *a, const struct data_summary *b)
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

bool shows_data(const struct observation *a, const struct observation *b)
{
    return (allocated_bytes(&a->data) > 0 && allocated_bytes(&b->data) > 0) ||
           (a->data.input_bytes > 0 && b->data.input_bytes > 0);
}

static bool same_arguments(const struct observation *a, const struct observation *b)
{
    struct arena arena = {0};
    const char *one = program_of(a->profile, &arena), *other = program_of(b->profile, &arena);
    bool same = text_equal(one + strcspn(one, " "), other + strcspn(other, " "));
    arena_free(&arena);
    return same;
}

static bool data_differs(const struct observation *a, const struct observation *b)
{
    if (allocated_bytes(&a->data) > 0 && allocated_bytes(&b->data) > 0)
        return !same_allocations(&a->data, &b->data);
    if (shows_data(a, b))
        return differ(a->data.input_bytes, b->data.input_bytes, SAME_DATA_RATIO);
    return differ(a->data.transfer_ns, b->data.transfer_ns, SAME_COPY_RATIO) &&
           !same_arguments(a, b);
}

static bool runs_top_kernel_of(const struct observation *run, const struct observation *other)
{
    return other->kernels.count && observed_kernel(run, other->kernels.items[0].name);
}

static struct kernel_names names_of(const struct observation *run, struct arena *arena)
{
    struct kernel_names names = {0};
    FOR_EACH (kernel, run->kernels)
        *LIST_PUSH(arena, names) = kernel->name;
    return names;
}

/* A fix may rename the main kernel. The program, its other kernels and its data then show it. */
static bool is_renamed(const struct observation *a, const struct observation *b)
{
    if (!text_equal(a->profile->run.title, b->profile->run.title) || !a->kernels.count ||
        !b->kernels.count || !same_allocations(&a->data, &b->data))
        return false;
    struct arena arena = {0};
    const int64_t *partners = kernels_pair(&arena, names_of(a, &arena), names_of(b, &arena));
    bool shared = text_equal(kernel_short_name(&arena, a->kernels.items[0].name),
                             kernel_short_name(&arena, b->kernels.items[0].name));
    for (size_t i = 0; i < a->kernels.count; i++)
        shared |= partners[i] >= 0;
    arena_free(&arena);
    return shared;
}

static bool is_batch_sweep(const struct observation *run)
{
    return profile_property(run->profile, INVOCATION_ID) &&
           profile_property(run->profile, PROPERTY_ROLE);
}

const char *why_unrelated(const struct observation *a, const struct observation *b)
{
    if (is_batch_sweep(a) || is_batch_sweep(b))
        return "each sweep of a study is judged by itself";
    if (!runs_top_kernel_of(a, b) && !runs_top_kernel_of(b, a) && !is_renamed(a, b))
        return "they do not share their main kernel";
    if (!same_gpu(a, b))
        return "they ran on different GPUs";
    return data_differs(a, b) ? "they worked on different amounts of data" : NULL;
}

uint64_t series_hash(const struct observation *run)
{
    uint64_t hash = hash_text(0, run->kernels.count ? run->kernels.items[0].name : NULL);
    double bytes = or_else(allocated_bytes(&run->data), run->data.input_bytes);
    return hash_word(hash_text(hash, run->gpu), (uint64_t)integer_of(bytes));
}
