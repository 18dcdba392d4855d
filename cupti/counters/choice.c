#include "cupti/counters/choice.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <cupti_activity.h>

#include "base/demangle.h"
#include "base/text.h"
#include "cupti/counters/worth.h"
#include "cupti/sink.h"
#include "cupti/table.h"
#include "gpu/kernel_family.h"
#include "gpu/metrics_filter.h"

/* At this launch of a kernel that has no time yet, the GPU is waited for to get one. A program can
 * queue all of its work before the first record arrives. */
#define LAUNCH_TO_WAIT_AT 3

/* The launches of a kernel, or those with one shape on one device. */
struct tally {
    int64_t seen, counted, passed_over;
    bool selected; /* by the filter's name, or for a shape by its list */
    bool library;  /* the kernel is a library's */
    bool prints;   /* its code can call printf */
    bool spared;   /* its first launch was left alone, and no other has come */
};

static struct metric_filter filter;
static const char *filter_text; /* NULL if there is no filter */
static int64_t limit;           /* of counted launches for each shape */
static bool spare_first_if_managed;
static bool by_worth; /* only the kernels that hold the time are counted */
static atomic_bool has_managed;

static pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;
static struct table kernels = TABLE_OF(struct tally), shapes = TABLE_OF(struct tally);
static bool any_seen, any_matched, any_too_small;
static int64_t spared_count;

bool choice_start(const struct capture *capture, bool diagnose, struct error *err)
{
    bool by_default = capture->metric_launches <= 0;

    limit = !by_default ? capture->metric_launches : diagnose ? 1 : INT64_MAX;
    spare_first_if_managed = by_default && diagnose;
    filter_text = capture->kernels;
    by_worth = by_default && diagnose && !filter_text;
    worth_start();
    return !filter_text || metric_filter_parse(&filter, filter_text, err);
}

bool choice_counts_all(void)
{
    return limit == INT64_MAX && !filter_text;
}

void choice_saw_managed(void)
{
    has_managed = true;
}

static bool name_selected(const char *mangled)
{
    /* NCCL's kernels wait for their peers, which would not take part in a replay. */
    if (strstr(mangled, "ncclDevKernel") || strstr(mangled, "ncclKernel")) {
        sink_note(NOTE_INFO, "NCCL's kernels cannot be replayed, so they have no counters");
        return false;
    }
    return metric_filter_symbol(&filter, mangled);
}

/* NULL if memory ran out. */
static struct tally *tally_of_shape(const struct counter *row)
{
    return table_add(&shapes, SHAPE_KEY(row->kernel, row));
}

static bool place_matches(const struct launch *launch)
{
    uint32_t id;

    if (filter.given[FILTER_CONTEXT] && (cuptiGetContextId(launch->context, &id) != CUPTI_SUCCESS ||
                                         !metric_filter_number(&filter, FILTER_CONTEXT, id)))
        return false;
    return !filter.given[FILTER_STREAM] ||
           (cuptiGetStreamIdEx(launch->context, launch->stream, launch->per_thread_stream, &id) ==
                CUPTI_SUCCESS &&
            metric_filter_number(&filter, FILTER_STREAM, id));
}

static bool kernel_matches(const char *name)
{
    struct tally *kernel = table_add(&kernels, hash_text(0, name));

    if (!kernel)
        return false;
    if (kernel->seen++ == 0)
        kernel->selected = name_selected(name);
    return kernel->selected && metric_filter_number(&filter, FILTER_INVOCATION, kernel->seen);
}

static bool shape_matches(struct tally *shape, const struct counter *row)
{
    if (shape->seen == 0) {
        char *plain = demangled(row->kernel);
        const char *name = plain ? plain : row->kernel;

        shape->selected = metric_filter_launch(&filter, LAUNCH_HASH(name, row));
        shape->passed_over = metric_filter_passed_over(&filter, LAUNCH_HASH(name, row));
        shape->library = kernel_kind_of(name).library != NULL;
        free(plain);
        shape->seen += !shape->selected;
    }
    return shape->selected;
}

static bool may_be_worth_it(const struct tally *shape, const struct counter *row)
{
    enum worth worth = by_worth ? worth_of(row, shape->seen, shape->library) : WORTH_YES;

    any_too_small |= worth != WORTH_YES;
    return worth == WORTH_YES || (worth == WORTH_UNKNOWN && shape->seen == LAUNCH_TO_WAIT_AT);
}

/* A replay would hide the page faults of a first launch, which are the better evidence. */
static bool take_turn(struct tally *shape, const struct counter *row)
{
    bool spare = shape->seen++ == 0 && spare_first_if_managed && has_managed &&
                 !filter.given[FILTER_INVOCATION];

    spared_count += (int)spare - (int)shape->spared;
    shape->spared = spare;
    if (spare || shape->seen <= shape->passed_over || shape->counted >= limit ||
        !may_be_worth_it(shape, row))
        return false;
    shape->counted++;
    return true;
}

bool choice_wants(const struct launch *launch)
{
    bool placed = place_matches(launch);

    pthread_mutex_lock(&tally_lock);
    bool matched = kernel_matches(launch->row.kernel) && placed;
    struct tally *shape = matched ? tally_of_shape(&launch->row) : NULL;
    matched = shape && shape_matches(shape, &launch->row);
    bool wanted = matched && take_turn(shape, &launch->row);
    any_seen = true;
    any_matched |= matched;
    pthread_mutex_unlock(&tally_lock);
    return wanted;
}

void choice_saw_printing(const char *kernel)
{
    pthread_mutex_lock(&tally_lock);
    struct tally *tally = table_add(&kernels, hash_text(0, kernel));
    if (tally)
        tally->prints = true;
    pthread_mutex_unlock(&tally_lock);
}

static void note_printing(const char *kernel, bool counted)
{
    char *plain = demangled(kernel);

    sink_note(NOTE_WARNING,
              counted ? "%.200s can call printf, and each replay repeats what it prints"
                      : "%.200s has no counters: it can call printf, and a replay would repeat "
                        "its output; name it in --kernels to count it anyway",
              plain ? plain : kernel);
    free(plain);
}

bool choice_still_wants(const struct launch *launch)
{
    pthread_mutex_lock(&tally_lock);
    struct tally *kernel = table_add(&kernels, hash_text(0, launch->row.kernel));
    if (kernel && kernel->prints) {
        kernel->prints = false; /* said once is enough */
        /* Only an experiment lists launches, and it does not show that run's output. */
        kernel->selected = filter.given[FILTER_NAME] || filter.listed_count;
        note_printing(launch->row.kernel, kernel->selected);
    }
    struct tally *shape = tally_of_shape(&launch->row);
    bool wanted = kernel && kernel->selected && shape;
    if (wanted && by_worth && worth_of(&launch->row, shape->seen, shape->library) != WORTH_YES) {
        shape->counted--;
        wanted = false;
    }
    pthread_mutex_unlock(&tally_lock);
    return wanted;
}

void choice_give_back(const struct launch *launch)
{
    pthread_mutex_lock(&tally_lock);
    struct tally *shape = tally_of_shape(&launch->row);
    if (shape)
        shape->counted--;
    pthread_mutex_unlock(&tally_lock);
}

void choice_finish(bool any_replayed)
{
    pthread_mutex_lock(&tally_lock);
    if (filter_text && any_seen && !any_matched)
        sink_note(NOTE_WARNING, "--kernels '%s' matched no launch, so nothing was counted",
                  filter_text);
    if (any_too_small)
        sink_note(NOTE_INFO, "the program has many kernels, so only the first few and those that "
                             "take the most time were counted; --metric-launches 1 counts all");
    if (spared_count > 0)
        sink_note(NOTE_INFO, "kernels that ran only once have no counters, since a replay would "
                             "hide their page faults; --metric-launches 1 counts them instead");
    if (has_managed && any_replayed)
        sink_note(NOTE_WARNING, "a replay can move managed pages, so faults and migrations after "
                                "the first may differ from those of a trace without --metrics");
    pthread_mutex_unlock(&tally_lock);
}
