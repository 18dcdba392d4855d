/* The search behind --tune, on the times of exhaustive runs on a real GPU. */
#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "study/plan/plan.h"
#include "study/run/search.h"
#include "tests/support/unit.h"

#define TIMES_HEADING "[times]"
#define ROUNDS 100
#define NOISE 0.005
#define TOLERANCE 1.02

struct landscape {
    struct plan *plan;
    const struct point **points;
    int64_t *times, best;
    size_t count;
};

static struct landscape load(const char *name)
{
    static char text[8192];
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/fixtures/study/%s.times", getenv("UMPROF_SOURCE"), name);
    FILE *file = fopen(path, "r");
    require(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char *rest = strstr(text, TIMES_HEADING);
    require(rest);
    struct error err;
    struct plan *plan = plan_parse(name, text, (size_t)(rest - text), NULL, &err);
    require(plan);
    struct landscape land = {.plan = plan, .count = plan->points.count, .best = INT64_MAX};
    land.points = arena_alloc(&plan->arena, land.count, sizeof(const struct point *));
    land.times = arena_alloc(&plan->arena, land.count, sizeof *land.times);
    rest += strlen(TIMES_HEADING);
    for (size_t i = 0; i < land.count; i++) {
        land.points[i] = &plan->points.items[i].point;
        land.times[i] = strtoll(rest, &rest, 10);
        require(land.times[i] > 0);
        land.best = land.times[i] < land.best ? land.times[i] : land.best;
    }
    return land;
}

static struct device h200(void)
{
    struct device device = device_blank();
    device.cc_major = 9;
    device.cc_minor = 0;
    device.sm_count = 132;
    device.peak_bandwidth = 4814e9;
    return device;
}

/* The true time of the configuration that looked fastest. Every `failing`th one fails. */
static int64_t search_once(const struct landscape *land, struct random *random, size_t failing)
{
    struct arena arena = {0};
    struct device device = h200();
    struct search *search = search_begin(land->points, land->count, &device, &arena);
    bool *measured = arena_alloc(&arena, land->count, sizeof *measured);
    int64_t seen_best = INT64_MAX, truth = UNKNOWN;
    size_t count = 0;
    for (size_t next = 0; search_next(search, &next); count++) {
        require(next < land->count && !measured[next]);
        measured[next] = true;
        int64_t ns = llround((double)land->times[next] * (1 + NOISE * random_normal(random)));
        bool fails = failing && count % failing == 0;
        search_report(search, next, fails ? UNKNOWN : ns);
        if (!fails && ns < seen_best) {
            seen_best = ns;
            truth = land->times[next];
        }
    }
    assert_int_equal(count, land->count / 4);
    arena_free(&arena);
    return truth;
}

static void comes_within_2_percent_from_a_quarter(void **state)
{
    (void)state;
    const char *const names[] = {"add", "reduce", "matrix", "per-thread", "squares", "transpose"};
    struct random random = {1};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct landscape land = load(names[i]);
        int near = 0;
        for (int round = 0; round < ROUNDS; round++)
            near += (double)search_once(&land, &random, 0) <= TOLERANCE * (double)land.best;
        assert_in_range(near, 95, ROUNDS);
        plan_free(land.plan);
    }
}

static void goes_on_after_failures(void **state)
{
    (void)state;
    struct landscape land = load("add");
    struct random random = {2};
    assert_in_range(search_once(&land, &random, 3), land.best, 1.1 * (double)land.best);
    assert_false(known(search_once(&land, &random, 1)));
    plan_free(land.plan);
}

static void measures_all_of_a_few_and_a_bounded_part_of_many(void **state)
{
    (void)state;
    assert_int_equal(search_budget(15), 15);
    assert_int_equal(search_budget(16), 4);
    assert_int_equal(search_budget(PLAN_MAX_POINTS), SEARCH_MOST_MEASURED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comes_within_2_percent_from_a_quarter),
        cmocka_unit_test(goes_on_after_failures),
        cmocka_unit_test(measures_all_of_a_few_and_a_bounded_part_of_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
