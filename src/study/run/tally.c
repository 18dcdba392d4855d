#include "study/run/tally.h"

#include "base/memory.h"
#include "base/stats.h"

enum amount {
    AMOUNT_COUNT,
    AMOUNT_BYTES,
    AMOUNT_TIME
};

#define AT(member) offsetof(struct point, member)
#define NOT_IN_POINT SIZE_MAX

static const struct figure {
    size_t offset;
    enum signal_kind signal;
    enum activity_kind kind;
    enum direction direction; /* 0 for any */
    enum amount amount;
} figures[TALLY_FIGURES] = {
    {NOT_IN_POINT, SIGNAL_KERNELS, ACTIVITY_KERNEL, 0, AMOUNT_TIME},
    {AT(copied_htod_bytes), SIGNAL_COPIES, ACTIVITY_COPY, DIRECTION_HTOD, AMOUNT_BYTES},
    {AT(copied_dtoh_bytes), SIGNAL_COPIES, ACTIVITY_COPY, DIRECTION_DTOH, AMOUNT_BYTES},
    {AT(migrated_htod_bytes), SIGNAL_MIGRATIONS, ACTIVITY_MIGRATION, DIRECTION_HTOD, AMOUNT_BYTES},
    {AT(migrated_dtoh_bytes), SIGNAL_MIGRATIONS, ACTIVITY_MIGRATION, DIRECTION_DTOH, AMOUNT_BYTES},
    {AT(gpu_fault_groups), SIGNAL_GPU_FAULTS, ACTIVITY_GPU_FAULT, 0, AMOUNT_COUNT},
    {AT(gpu_fault_ns), SIGNAL_GPU_FAULTS, ACTIVITY_GPU_FAULT, 0, AMOUNT_TIME},
    {AT(cpu_faults), SIGNAL_CPU_FAULTS, ACTIVITY_CPU_FAULT, 0, AMOUNT_COUNT},
    {AT(thrashes), SIGNAL_THRASHING, ACTIVITY_THRASH, 0, AMOUNT_COUNT},
    {AT(throttles), SIGNAL_THROTTLING, ACTIVITY_THROTTLE, 0, AMOUNT_COUNT},
    {AT(remote_maps), SIGNAL_REMOTE_MAPS, ACTIVITY_REMOTE_MAP, 0, AMOUNT_COUNT},
};

static int64_t amount_of(enum amount amount, const struct event *event)
{
    if (amount == AMOUNT_TIME)
        return event_duration(event);
    return amount == AMOUNT_BYTES ? event->bytes : 1;
}

void tally_add(struct tally *tally, const struct activity *what, const struct event *event)
{
    if (what->phase < PHASE_TO_DEVICE || what->phase > PHASE_TO_HOST || event->trial < 0 ||
        event->trial >= TALLY_MOST_TRIALS)
        return;
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const struct figure *figure = &figures[i];
        if (figure->kind != what->kind ||
            (figure->direction && figure->direction != what->direction))
            continue;
        /* One event without its amount makes the trial's sum unknown. */
        int64_t *sum = &tally->sums[i][event->trial], amount = amount_of(figure->amount, event);
        *sum = known(*sum) && known(amount) ? add_known(*sum, amount) : UNKNOWN;
    }
}

/* The upper of two middle values, so that the figure is one that a trial really had. */
static int64_t middle_of(const int64_t *sums, int64_t trials)
{
    double values[TALLY_MOST_TRIALS];
    size_t count = 0;
    for (int64_t trial = 0; trial < trials && trial < TALLY_MOST_TRIALS; trial++)
        if (known(sums[trial]))
            values[count++] = (double)sums[trial];
    stats_sort(values, count);
    return count ? integer_of(values[count / 2]) : UNKNOWN;
}

int64_t tally_apply(const struct tally *tally, const enum signal_state states[SIGNAL_LIMIT],
                    struct point *point)
{
    int64_t kernel_ns = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        int64_t value = middle_of(tally->sums[i], point->traced_trials);
        if (value == 0 && states[figures[i].signal] != STATE_COLLECTED)
            value = UNKNOWN;
        if (figures[i].offset == NOT_IN_POINT)
            kernel_ns = value ? value : UNKNOWN;
        else
            *FIELD_AT(int64_t, point, &figures[i]) = value;
    }
    return kernel_ns;
}
