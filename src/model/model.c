#include "model/model.h"

#define DEFINE_BLANK(name)             \
    struct name name##_blank(void)     \
    {                                  \
        struct name row;               \
        row_blank(&name##_type, &row); \
        return row;                    \
    }

DEFINE_BLANK(run)
DEFINE_BLANK(device)
DEFINE_BLANK(point)
DEFINE_BLANK(sample)
DEFINE_BLANK(timed_round)
DEFINE_BLANK(counter)
DEFINE_BLANK(site)

struct signal signal_blank(enum signal_kind kind, enum signal_state state)
{
    return (struct signal){.run_id = UNKNOWN, .kind = kind, .state = state, .dropped = UNKNOWN};
}

struct activity activity_blank(enum activity_kind kind)
{
    struct activity activity;
    row_blank(&activity_type, &activity);
    activity.kind = kind;
    return activity;
}

struct event event_blank(void)
{
    return (struct event){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

/* A shape may leave out its y and z. */
static int64_t volume(int64_t x, int64_t y, int64_t z)
{
    int64_t area, product;
    if (!known(x) || __builtin_mul_overflow(x, known(y) ? y : 1, &area) ||
        __builtin_mul_overflow(area, known(z) ? z : 1, &product))
        return UNKNOWN;
    return product;
}

int64_t activity_blocks(const struct activity *activity)
{
    return volume(activity->grid_x, activity->grid_y, activity->grid_z);
}

int64_t activity_threads(const struct activity *activity)
{
    return volume(activity->block_x, activity->block_y, activity->block_z);
}

int64_t point_blocks(const struct point *point)
{
    return volume(point->grid_x, point->grid_y, point->grid_z);
}

int64_t point_threads(const struct point *point)
{
    return volume(point->block_x, point->block_y, point->block_z);
}

double point_all_threads(const struct point *point)
{
    return real_of(point_blocks(point)) * real_of(point_threads(point));
}

int64_t event_duration(const struct event *event)
{
    int64_t duration;
    if (!known(event->start_ns) || event->end_ns < event->start_ns ||
        __builtin_sub_overflow(event->end_ns, event->start_ns, &duration))
        return UNKNOWN;
    return duration;
}

static int64_t timed_calls(const struct activity *activity)
{
    if (!known(activity->total_ns))
        return 0;
    return known(activity->timed_calls) ? activity->timed_calls : activity->calls;
}

int64_t activity_mean_ns(const struct activity *activity)
{
    return integer_of(real_of(activity->total_ns) / real_of(timed_calls(activity)));
}

static int64_t least(int64_t a, int64_t b)
{
    return !known(a) || (known(b) && b < a) ? b : a;
}

/* UNKNOWN is below every value, so it loses by itself. */
static int64_t greatest(int64_t a, int64_t b)
{
    return b > a ? b : a;
}

void activity_add(struct activity *sum, const struct activity *part)
{
    sum->timed_calls = add_known(timed_calls(sum), timed_calls(part));
    sum->calls = add_known(sum->calls, part->calls);
    if (!known(sum->calls))
        sum->timed_calls = UNKNOWN;
    sum->total_ns = add_known(sum->total_ns, part->total_ns);
    sum->min_ns = least(sum->min_ns, part->min_ns);
    sum->max_ns = greatest(sum->max_ns, part->max_ns);
    bool earlier = least(sum->first_start_ns, part->first_start_ns) != sum->first_start_ns;
    if (earlier || (!known(sum->first_start_ns) && !known(sum->first_ns))) {
        sum->first_start_ns = part->first_start_ns;
        sum->first_ns = part->first_ns;
    }
    sum->last_end_ns = greatest(sum->last_end_ns, part->last_end_ns);
    sum->bytes = add_known(sum->bytes, part->bytes);
    sum->min_bytes = least(sum->min_bytes, part->min_bytes);
    sum->max_bytes = greatest(sum->max_bytes, part->max_bytes);
    sum->faults = add_known(sum->faults, part->faults);
}

void activity_add_event(struct activity *sum, const struct event *event)
{
    int64_t duration = sum->replayed == 1 ? UNKNOWN : event_duration(event);
    struct activity one; /* only its totals are read */
    one.calls = 1;
    one.timed_calls = UNKNOWN;
    one.total_ns = one.min_ns = one.max_ns = one.first_ns = duration;
    one.first_start_ns = event->start_ns;
    one.last_end_ns = greatest(event->start_ns, event->end_ns);
    one.bytes = one.min_bytes = one.max_bytes = event->bytes;
    one.faults = event->faults;
    activity_add(sum, &one);
}
