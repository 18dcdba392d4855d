/* Which runs are runs of one program, on one kind of GPU and with as much data. */
#include <ctype.h>
#include <string.h>

#include "base/index.h"
#include "base/text.h"
#include "diagnose/contrast/contrast.h"
#include "model/experiment.h"
#include "model/invocation.h"
#include "model/kernel_name.h"
#include "timeline/data_mode.h"

/* Where a log gives no bytes, copy times this far apart mean other data. */
#define SAME_COPY_RATIO 1.8
/* Managed outputs move to the GPU too, and only the touched parts of an array move at all. */
#define OTHER_MODE_RATIO 4.0
/* A grid with more blocks than this for each SM follows the size of its data. */
#define SIZED_GRID_BLOCKS 32.0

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

static const char *arguments_of(const struct observation *run, struct arena *arena)
{
    const char *program = program_of(run->profile, arena);
    return program + strcspn(program, " ");
}

/* The main kernel of `a` in `b`, if it has as many launches there and no other grid; else NULL. */
static const struct launch_summary *launched_alike(const struct observation *a,
                                                   const struct observation *b)
{
    const struct launch_summary *one = a->kernels.items,
                                *other = a->kernels.count ? observed_kernel(b, one->name) : NULL;
    return other && one->calls == other->calls && !differ(one->blocks, other->blocks, 1) ? other
                                                                                         : NULL;
}

/* A fix may move or allocate other bytes. The arguments, or the main kernel's time or grid, then
 * show the same work. */
static bool data_differs(const struct observation *a, const struct observation *b)
{
    struct arena arena = {0};
    const char *arguments = arguments_of(a, &arena);
    bool same_arguments = text_equal(arguments, arguments_of(b, &arena));
    bool same_input = same_arguments && *arguments;
    arena_free(&arena);
    const struct launch_summary *twin = launched_alike(a, b);
    if (same_input ||
        (twin && twin->mean_ns >= SHORT_KERNEL_NS && a->paging.wait_ns == 0 &&
         same_time(timed_once(twin->mean_ns), timed_once(a->kernels.items[0].mean_ns))))
        return false;
    bool allocate = allocated_bytes(&a->data) > 0 && allocated_bytes(&b->data) > 0;
    if (allocate ? same_allocations(&a->data, &b->data)
        : shows_data(a, b)
            ? !differ(a->data.input_bytes, b->data.input_bytes, SAME_DATA_RATIO)
            : !differ(a->data.transfer_ns, b->data.transfer_ns, SAME_COPY_RATIO) || same_arguments)
        return false;
    bool sized_grid = twin && twin->blocks > a->sm_count * SIZED_GRID_BLOCKS;
    if (!sized_grid && data_mode_of(a->profile) == data_mode_of(b->profile))
        return true;
    return allocate ? differ(allocated_bytes(&a->data), allocated_bytes(&b->data), OTHER_MODE_RATIO)
                    : differ(a->data.input_bytes, b->data.input_bytes, OTHER_MODE_RATIO);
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

/* The file that the user edits or builds, without its folder and its ending. */
static const char *stem_of(const struct observation *run, struct arena *arena)
{
    const char *program = program_of(run->profile, arena), *end = strstr(program, ".py");
    if (!end && is_python_run(run->profile))
        return NULL;
    end = end ? end : program + strcspn(program, " ");
    const char *start = end;
    while (start > program && !strchr(" /", start[-1]))
        start--;
    return run->profile->run.title ? arena_strndup(arena, start, (size_t)(end - start)) : NULL;
}

/* "solver" is also "solver-opt" and "solver2". */
static bool extends(const char *name, const char *stem)
{
    return name && stem && text_starts(name, stem) && !isalpha((unsigned char)name[strlen(stem)]);
}

/* The source file that launches its main kernel, or NULL. */
static const char *file_of(const struct observation *run)
{
    FOR_EACH (row, run->profile->activities) {
        const struct site *site = profile_site(run->profile, row->site_id);
        if (site && site->file && text_equal(row->name, run->kernels.items[0].name))
            return site->file;
    }
    return NULL;
}

/* A fix may rename the main kernel. The program's name, source or other kernels, and its data, then
 * show it. */
static bool is_renamed(const struct observation *a, const struct observation *b)
{
    if (!a->kernels.count || !b->kernels.count)
        return false;
    bool allocate = allocated_bytes(&a->data) > 0 && allocated_bytes(&b->data) > 0;
    if (allocate ? !same_allocations(&a->data, &b->data)
                 : !shows_data(a, b) || a->kernels.items[0].calls != b->kernels.items[0].calls)
        return false;
    struct arena arena = {0};
    const int64_t *partners = kernels_pair(&arena, names_of(a, &arena), names_of(b, &arena));
    bool shared = text_equal(kernel_short_name(&arena, a->kernels.items[0].name),
                             kernel_short_name(&arena, b->kernels.items[0].name));
    for (size_t i = 0; i < a->kernels.count; i++)
        shared |= partners[i] >= 0;
    const char *one = stem_of(a, &arena), *other = stem_of(b, &arena);
    bool named =
        profile_property(a->profile, "program") && (extends(one, other) || extends(other, one));
    const char *file = is_python_run(a->profile) ? NULL : file_of(a);
    bool edited = file && text_equal(file, file_of(b));
    bool renamed =
        named || edited || (shared && text_equal(a->profile->run.title, b->profile->run.title));
    arena_free(&arena);
    return renamed;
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
