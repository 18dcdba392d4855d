/* Reading runs: all of a run but its events and samples, in memory, and cursors for those. */
#ifndef UMPROF_DB_PROFILE_H
#define UMPROF_DB_PROFILE_H

#include "db/event_log.h"
#include "db/store.h"

struct profile {
    struct store *store; /* borrowed; it must outlive the profile */
    struct arena arena;
    struct run run;
    LIST(struct device) devices;
    LIST(struct signal) signals;
    LIST(struct note) notes;
    LIST(struct property) properties;
    LIST(struct point) points;        /* by position */
    LIST(struct measure) measures;    /* by point_id */
    LIST(struct timed_round) rounds;  /* by position */
    LIST(struct activity) activities; /* by id */
    LIST(struct counter) counters;
    LIST(struct site) sites; /* by id */
    int64_t event_count;
    struct event_log log;            /* where it has events, cursors read these */
    const char *reference;           /* the file that was named as its RUN, if one was */
    const struct time_account *time; /* kept here by time_account_of(), which reads all events */
    const struct profile *sampled;   /* a later run with samples of the host's code, or NULL */
};

struct profiles {
    LIST_OF(struct profile *);
};

/* NULL on failure. */
struct profile *profile_load(struct store *store, int64_t run_id, struct error *err);
void profile_free(struct profile *profile);
/* Takes over the log of all the run's events, and leaves it empty. */
void profile_take_log(struct profile *profile, struct event_log *log);

/* What to call the run in prose: its label, else its file's name, else "run 3". A run that
 * umprof changed also has the name of the fix. */
const char *profile_name(const struct profile *profile, struct arena *arena);
/* What names it as RUN on a command line, quoted for the shell. */
const char *profile_reference(const struct profile *profile, struct arena *arena);

enum signal_state profile_signal(const struct profile *profile, enum signal_kind kind);
/* NULL if there is none. An UNKNOWN ordinal gives the first device. */
const struct device *profile_device(const struct profile *profile, int64_t ordinal);
const struct device *profile_point_device(const struct profile *profile, const struct point *point);
const struct activity *profile_activity(const struct profile *profile, int64_t id);
const struct site *profile_site(const struct profile *profile, int64_t id);
/* Over all its launches; NAN if there is none. */
double profile_kernel_mean_ns(const struct profile *run, const char *kernel);
/* The first row of the kernel, or a blank one. */
struct activity profile_kernel_row(const struct profile *run, const char *kernel);
const char *profile_property(const struct profile *profile, const char *name);
/* `role` is a ROLE_ of model/experiment.h, or NULL for a run outside any experiment. */
bool profile_has_role(const struct profile *profile, const char *role);

struct measures {
    LIST_OF(const struct measure);
};

struct measures profile_measures(const struct profile *profile, int64_t point_id);
/* NAN if there is none. */
double profile_measure(const struct profile *profile, int64_t point_id, const char *name);

/* Which parts of an activity's identity keep rows apart in profile_group. The kind always does. */
enum {
    BY_NAME = 1 << 0,
    BY_DIRECTION = 1 << 1,
    BY_MEMORY = 1 << 2,
    BY_REASON = 1 << 3,
    BY_DEVICE = 1 << 4,
    BY_LAUNCH = 1 << 5, /* grid, block, registers, shared and local memory, -G */
    BY_ERROR = 1 << 6,
    BY_PROCESS = 1 << 7,
    BY_ARRAY = 1 << 8,
};

#define KIND(kind) (1u << (kind))

struct activities {
    LIST_OF(struct activity);
};

/* Sums the activities whose kind is in `kinds` (KIND(a) | KIND(b)), by falling total time. The
 * parts of the identity that are not in `by` are unknown in the result. */
struct activities profile_group(const struct profile *profile, struct arena *arena, unsigned kinds,
                                unsigned by);

/* Unified Memory totals over all devices. Each is 0 only if its signal was collected, and UNKNOWN
 * if the run does not say. */
struct unified {
    int64_t htod_bytes, htod_count, htod_ns;
    int64_t dtoh_bytes, dtoh_count, dtoh_ns;
    int64_t dtod_bytes;
    int64_t gpu_fault_groups, gpu_faults, gpu_fault_ns, cpu_faults;
    int64_t thrashes, throttles, throttle_ns, remote_maps, remote_bytes;
};

struct unified profile_unified(const struct profile *profile);

struct samples {
    LIST_OF(struct sample);
};

/* A point's samples, in the order taken. */
struct samples profile_samples(const struct profile *profile, struct arena *arena,
                               int64_t point_id);

enum event_order {
    EVENTS_AS_STORED,
    EVENTS_BY_START
};

struct event_cursor {
    const struct profile *profile;
    sqlite3_stmt *statement;
    unsigned kinds; /* these three are for the profile's log */
    enum event_order order;
    size_t position;
    const struct activity *activity; /* of the current event */
    struct event event;
};

/* Walks the events whose kind is in `kinds`, in constant memory:
 *     struct event_cursor cursor = events_open(profile, KIND(ACTIVITY_KERNEL), EVENTS_BY_START);
 *     while (events_next(&cursor)) ...
 *     events_close(&cursor);
 * A read error ends the walk and is kept by the store. */
struct event_cursor events_open(const struct profile *profile, unsigned kinds,
                                enum event_order order);
bool events_next(struct event_cursor *cursor);
void events_close(struct event_cursor *cursor);

#endif
