/* Loading a run, and finding things in it. */
#include "db/profile.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "base/text.h"
#include "db/store_private.h"
#include "model/experiment.h"

#define OF_RUN "WHERE run_id = ?1 ORDER BY "

/* Shards and resumed studies can meet several GPU models. Their points are then several series. */
static void mark_gpu_models(struct profile *profile)
{
    static const char mixed[] = "SELECT 1 FROM point JOIN device ON device.id = device_id"
                                " WHERE point.run_id = ?1 AND status <> 'skipped'"
                                " GROUP BY replica HAVING min(name) <> max(name)";
    if (!profile->points.count || !known(store_run(profile->store, mixed, profile->run.id)))
        return;
    FOR_EACH (point, profile->points) {
        const struct device *device = profile_point_device(profile, point);
        point->gpu = device ? device->name : NULL;
    }
}

static bool load(struct profile *p, int64_t id)
{
    struct store *store = p->store;
    struct arena *arena = &p->arena;
    struct rows runs = store_select(store, arena, &run_type, "WHERE id = ?1", id);
    if (!runs.count)
        return false;
    p->run = *(struct run *)runs.items;
    STORE_SELECT(p->devices, store, arena, &device_type, OF_RUN "id", id);
    STORE_SELECT(p->signals, store, arena, &signal_type, OF_RUN "kind", id);
    STORE_SELECT(p->notes, store, arena, &note_type, OF_RUN "rowid", id);
    STORE_SELECT(p->properties, store, arena, &property_type, OF_RUN "name", id);
    STORE_SELECT(p->points, store, arena, &point_type, OF_RUN "position, key", id);
    mark_gpu_models(p);
    STORE_SELECT(p->measures, store, arena, &measure_type,
                 "WHERE point_id IN (SELECT id FROM point WHERE run_id = ?1) ORDER BY point_id",
                 id);
    STORE_SELECT(p->rounds, store, arena, &timed_round_type, OF_RUN "position, side DESC", id);
    STORE_SELECT(p->activities, store, arena, &activity_type, OF_RUN "id", id);
    /* Earlier releases stored the names that they could not demangle as they were. */
    FOR_EACH (activity, p->activities)
        if (activity->kind == ACTIVITY_KERNEL)
            activity->name = demangle(arena, activity->name);
    STORE_SELECT(p->counters, store, arena, &counter_type, OF_RUN "point_id, rowid", id);
    STORE_SELECT(p->sites, store, arena, &site_type, OF_RUN "id", id);
    FOR_EACH (counter, p->counters)
        counter->kernel = demangle(arena, counter->kernel);
    FOR_EACH (site, p->sites)
        site->kernel = demangle(arena, site->kernel);
    /* Only a study's serial numbers can have gaps, where a merge replaced a point. Elsewhere the
     * last one gives the count without a scan. */
    p->event_count = store_run(store,
                               p->run.origin == ORIGIN_STUDY
                                   ? "SELECT count(*) FROM event WHERE " EVENTS_OF_RUN
                                   : "SELECT coalesce(max(id) + 1 - (?1 << " EVENT_ID_SHIFT
                                     "), 0) FROM event WHERE " EVENTS_OF_RUN,
                               id);
    return true;
}

struct profile *profile_load(struct store *store, int64_t run_id, struct error *err)
{
    struct profile *profile = xcalloc(1, sizeof *profile);
    profile->store = store;
    /* One snapshot, although a study may be adding points meanwhile. */
    store_run(store, "SAVEPOINT loading", 0);
    bool found = load(profile, run_id);
    sqlite3_exec(store->db, "RELEASE loading", NULL, NULL, NULL);
    if (store_ok(store, err) &&
        (found || FAIL(err, ERROR_INPUT, "there is no run %" PRId64, run_id)))
        return profile;
    profile_free(profile);
    return NULL;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    arena_free(&profile->arena);
    event_log_free(&profile->log);
    free(profile);
}

void profile_take_log(struct profile *profile, struct event_log *log)
{
    profile->log = *log;
    *log = (struct event_log){0};
    event_log_sort(&profile->log);
}

static const char *plain_name(const struct profile *profile, struct arena *arena)
{
    const struct run *run = &profile->run;
    if (run->label)
        return run->label;
    if (run->source) {
        const char *slash = strrchr(run->source, '/');
        return slash && slash[1]              ? slash + 1
               : text_equal(run->source, "-") ? "standard input"
                                              : run->source;
    }
    return arena_printf(arena, "run %" PRId64, run->id);
}

const char *profile_name(const struct profile *profile, struct arena *arena)
{
    const char *name = plain_name(profile, arena), *fix = profile_property(profile, PROPERTY_FIX);
    return fix ? arena_printf(arena, "%s [fix %s]", name, fix) : name;
}

const char *profile_reference(const struct profile *profile, struct arena *arena)
{
    if (profile->reference)
        return shell_word(arena, profile->reference);
    if (!store_path(profile->store) && profile->run.source)
        return shell_word(arena, profile->run.source);
    return arena_printf(arena, "%" PRId64, profile->run.id);
}

enum signal_state profile_signal(const struct profile *profile, enum signal_kind kind)
{
    FOR_EACH (signal, profile->signals)
        if (signal->kind == kind && signal->state)
            return signal->state;
    return STATE_ABSENT;
}

const struct device *profile_device(const struct profile *profile, int64_t ordinal)
{
    FOR_EACH (device, profile->devices)
        if (!known(ordinal) || device->ordinal == ordinal)
            return device;
    return NULL;
}

/* The first of the rows, sorted by an id that is their first field, whose id is at least `id`. */
static size_t lower_bound(const void *rows, size_t count, size_t size, int64_t id)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const int64_t *)((const char *)rows + middle * size) < id)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

const struct device *profile_point_device(const struct profile *profile, const struct point *point)
{
    const struct device *devices = profile->devices.items;
    size_t i = lower_bound(devices, profile->devices.count, sizeof *devices, point->device_id);
    return i < profile->devices.count && devices[i].id == point->device_id ? &devices[i] : NULL;
}

const struct activity *profile_activity(const struct profile *profile, int64_t id)
{
    const struct activity *activities = profile->activities.items;
    size_t i = lower_bound(activities, profile->activities.count, sizeof *activities, id);
    return i < profile->activities.count && activities[i].id == id ? &activities[i] : NULL;
}

const struct site *profile_site(const struct profile *profile, int64_t id)
{
    const struct site *sites = profile->sites.items;
    size_t i = lower_bound(sites, profile->sites.count, sizeof *sites, id);
    return i < profile->sites.count && sites[i].id == id ? &sites[i] : NULL;
}

const char *profile_property(const struct profile *profile, const char *name)
{
    FOR_EACH (property, profile->properties)
        if (text_equal(property->name, name))
            return property->value;
    return NULL;
}

bool profile_has_role(const struct profile *profile, const char *role)
{
    return text_equal(profile_property(profile, PROPERTY_ROLE), role);
}

struct measures profile_measures(const struct profile *profile, int64_t point_id)
{
    const struct measure *all = profile->measures.items;
    size_t first = lower_bound(all, profile->measures.count, sizeof *all, point_id), end = first;
    while (end < profile->measures.count && all[end].point_id == point_id)
        end++;
    return (struct measures){end > first ? all + first : NULL, end - first};
}

double profile_measure(const struct profile *profile, int64_t point_id, const char *name)
{
    struct measures measures = profile_measures(profile, point_id);
    FOR_EACH (measure, measures)
        if (text_equal(measure->name, name))
            return measure->value;
    return NAN;
}

struct samples profile_samples(const struct profile *profile, struct arena *arena, int64_t point_id)
{
    struct samples samples;
    STORE_SELECT(samples, profile->store, arena, &sample_type,
                 "WHERE point_id = ?1 ORDER BY CASE pass WHEN 'first' THEN 1 WHEN 'timed' THEN 2"
                 " WHEN 'traced' THEN 3 ELSE 4 END, trial",
                 point_id);
    return samples;
}

double profile_kernel_mean_ns(const struct profile *run, const char *kernel)
{
    struct activity sum = activity_blank(ACTIVITY_KERNEL);
    FOR_EACH (row, run->activities)
        if (row->kind == ACTIVITY_KERNEL && text_equal(row->name, kernel))
            activity_add(&sum, row);
    return real_of(sum.total_ns) / real_of(sum.calls);
}

struct activity profile_kernel_row(const struct profile *run, const char *kernel)
{
    FOR_EACH (row, run->activities)
        if (row->kind == ACTIVITY_KERNEL && text_equal(row->name, kernel))
            return *row;
    return activity_blank(ACTIVITY_KERNEL);
}
