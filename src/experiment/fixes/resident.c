/* Keeps data on the GPU that the program downloads only to upload it again.
 *
 * A download is needless if the very same bytes go back, the CPU is not busy for long enough to
 * have read them, and a later download overwrites them. A step that prints may look at them too,
 * unless most steps print. Any other quick look, or one by another thread, shows only in the
 * results.
 */
#include "experiment/fix.h"
#include "model/fix_records.h"

#define FEWEST_TRIPS 3
/* A pause may be the CPU at work on the data, if it is this long, and long enough at this speed. */
#define SHORTEST_READING_NS 20000
#define MOST_BYTES_READ_A_NS 50

/* The latest download to one place on the host. */
struct trip {
    const struct logged_copy *download;
    size_t number;
    bool went_back, was_read, was_changed, has_printed;
};

struct trips {
    struct trip open[MOST_RESIDENT_BUFFERS];
    size_t open_count, downloads;
    int64_t needless, read, changed; /* of those whose place was downloaded to again */
    bool prints_data;                /* is assumed of the program */
};

static bool is_same_place(const struct logged_copy *a, const struct logged_copy *b)
{
    return a->is_plain && b->is_plain && a->address == b->address && a->bytes == b->bytes;
}

static void follow(struct trip *trip, const struct logged_copy *copy)
{
    const struct logged_copy *own = trip->download;
    trip->was_read |= copy->pause_ns >= SHORTEST_READING_NS &&
                      copy->pause_ns >= own->bytes / MOST_BYTES_READ_A_NS;
    trip->has_printed |= copy->has_printed;
    if (!is_same_place(own, copy)) {
        trip->was_read |= copy->address < own->address + own->extent &&
                          own->address < copy->address + copy->extent;
    } else if (copy->kind == ENTRY_UPLOAD) {
        trip->went_back = true;
        trip->was_changed |= copy->hash != own->hash;
    }
}

static void end(struct trips *trips, const struct trip *trip, struct alteration *alteration)
{
    if (!trip->went_back || trip->number >= MOST_PLANNED_DOWNLOADS)
        return;
    if (trip->was_changed) {
        trips->changed++;
    } else if (trip->was_read || (trip->has_printed && trips->prints_data)) {
        trips->read++;
    } else {
        trips->needless++;
        alteration->needless_downloads[trip->number / CHAR_BIT] |=
            (uint8_t)(1U << trip->number % CHAR_BIT);
    }
}

static struct trips find_trips(const struct copy_logs *logs, bool prints_data,
                               struct alteration *alteration)
{
    struct trips trips = {.prints_data = prints_data};
    FOR_EACH (entry, *logs) {
        const struct logged_copy *copy = &entry->copy;
        size_t place = trips.open_count;
        for (size_t i = 0; i < trips.open_count; i++) {
            follow(&trips.open[i], copy);
            place = is_same_place(trips.open[i].download, copy) ? i : place;
        }
        if (copy->kind != ENTRY_DOWNLOAD || copy->bytes < SMALLEST_RESIDENT_BYTES ||
            !copy->is_plain)
            continue;
        struct trip next = {copy, trips.downloads++};
        if (place < trips.open_count)
            end(&trips, &trips.open[place], alteration);
        else if (place == MOST_RESIDENT_BUFFERS)
            continue;
        trips.open_count += place == trips.open_count;
        trips.open[place] = next;
    }
    return trips;
}

static bool are_mostly_needless(const struct trips *trips)
{
    return trips->needless >= FEWEST_TRIPS && trips->needless >= trips->read + trips->changed;
}

/* A download also waits for the GPU, and other results may rely on that. */
static bool may_need_waits(const struct copy_logs *logs)
{
    FOR_EACH (entry, *logs)
        if (entry->copy.kind == ENTRY_HOST_MEMORY || entry->copy.asynchronous)
            return true;
    return false;
}

/* The plan names downloads by their order, which only one thread keeps from run to run. */
static bool copies_in_threads(const struct copy_logs *logs)
{
    const struct logged_copy *first = NULL;
    FOR_EACH (entry, *logs) {
        if (entry->copy.kind != ENTRY_UPLOAD && entry->copy.kind != ENTRY_DOWNLOAD)
            continue;
        first = first ? first : &entry->copy;
        if (entry->copy.thread != first->thread)
            return true;
    }
    return false;
}

/* Without the copies, the host also launches ahead of the GPU. */
static double promise_ns(const struct evidence *evidence)
{
    const struct run_facts *facts = evidence->facts;
    const struct transfer_facts *moved = &facts->copies;
    const struct idle_facts *idle = &facts->idle;
    double each_way = fmin(or_zero(moved->htod_bytes), or_zero(moved->dtoh_bytes));
    if (facts->is_python || !facts->time->timed || !facts->time->repeats ||
        facts->time->gpus.count != 1 || facts->time->main->streams.count > 1 ||
        each_way < SMALLEST_RESIDENT_BYTES ||
        large_copies(facts, DIRECTION_DTOH, SMALLEST_RESIDENT_BYTES) < FEWEST_TRIPS)
        return 0;
    return (moved->exposed_ns + idle->copy_ns + idle->wait_ns + idle->launch_ns) * 2 * each_way /
           (moved->htod_bytes + moved->dtoh_bytes);
}

static const char *make_plan(const struct evidence *evidence, struct fix_plan *plan)
{
    const struct copy_logs *logs = evidence->logs;
    struct arena *arena = evidence->arena;
    if (!(promise_ns(evidence) > 0))
        return "It needs a loop in C or C++ that copies arrays both ways, on one stream.";
    if (!logs)
        return NULL;
    if (logs->launching > 1 || may_need_waits(logs))
        return "The program also has asynchronous copies, kernels that use host memory, or other "
               "processes, which may rely on its downloads.";
    if (copies_in_threads(logs))
        return "Several threads make the copies, so their order may change from run to run.";
    struct trips trips = find_trips(logs, true, &plan->alteration);
    if (!are_mostly_needless(&trips))
        trips = find_trips(logs, false, &plan->alteration);
    if (!are_mostly_needless(&trips))
        return trips.read > trips.changed ? "The CPU seems to work on what it downloads."
               : trips.changed            ? "The CPU changes what it downloads."
                                          : "No cudaMemcpy uploads a buffer that one has filled.";
    plan->change = arena_printf(arena, "%s arrays that went back unchanged stayed on the GPU.",
                                format_count(trips.needless).text);
    plan->advice = "The CPU uploads the very bytes that it has just downloaded. Upload once before "
                   "the loop, and download once after it. Between steps, copy within the GPU, or "
                   "swap the pointers if each step writes every element. Keep the copies wherever "
                   "the CPU reads or changes the data.";
    if (trips.read || trips.changed)
        add_sentence(arena, &plan->advice, "The trial kept %s for that.",
                     format_count(trips.read + trips.changed).text);
    return NULL;
}

static const char *took_effect(const struct evidence *evidence, const struct profile *before,
                               const struct profile *after, struct fix_plan *plan)
{
    (void)before;
    if (!fix_recorded(after, RECORD_COPY_DROPPED).calls)
        return FIX_IGNORED;
    plan->sites = fix_recorded_sites(after, RECORD_COPY_DROPPED, evidence->arena);
    struct sites all = fix_repeated_sites(after, RECORD_COPY_DROPPED, evidence->arena);
    const char *listed = sites_listed(all, evidence->arena);
    if (listed)
        add_sentence(evidence->arena, &plan->remark, "The copies are at %s.", listed);
    add_sentence(evidence->arena, &plan->change,
                 "Each was still copied there twice, so yours may gain more.");
    return NULL;
}

const struct outside_fix fix_resident = {make_plan, took_effect, promise_ns, .needs_promise = true};
