#include <ctype.h>

#include "base/random.h"
#include "base/text.h"
#include "compare/point_groups.h"
#include "study/plan/plan.h"
#include "tests/support/unit.h"

#define ROUNDS 150

static struct plan *parse(const char *text)
{
    struct error err;
    struct plan *plan = plan_parse("s.ini", text, strlen(text), NULL, &err);
    if (!plan)
        fail_msg("%s in:\n%s", err.text, text);
    require(plan);
    return plan;
}

static void assert_values(const char *text, unsigned axes, const char *expected)
{
    struct plan *plan = parse(text);
    struct buffer values = {0};
    FOR_EACH (planned, plan->points)
        buffer_printf(&values, "%s%s", values.length ? ", " : "",
                      point_label(&plan->arena, &planned->point, axes));
    assert_string_equal(buffer_text(&values), expected);
    buffer_free(&values);
    plan_free(plan);
}

static void assert_refused(const char *text, const char *part)
{
    struct error err;
    assert_null(plan_parse("s.ini", text, strlen(text), NULL, &err));
    assert_int_equal(err.kind, ERROR_INPUT);
    assert_contains(err.text, part);
}

static void expands_lists_and_ranges(void **state)
{
    (void)state;
    assert_values("block = 1..3, 32..100:32, 2", ON_BLOCK,
                  "block=1, block=2, block=3, block=32, block=64, block=96");
    assert_values("n = 4KiB..64 MiB:x64, 10_000, 2^20", ON_SIZE,
                  "n=1K, n=64K, n=4M, n=10000, n=1M");
    assert_values(
        "grid = 1sm-1..1sm+1, 0.5wave..2 waves:x2, AUTO", ON_GRID,
        "grid=1sm-1, grid=1sm, grid=1sm+1, grid=0.5wave, grid=1wave, grid=2wave, grid=auto");
    assert_values("kernel = matrix\nblock = 32x1..32x4:x2", ON_BLOCK,
                  "block=32, block=32x2, block=32x4");
    assert_values("kernel = matrix\nn = 2x4..8x16:x2", ON_SIZE, "n=2x4, n=4x8, n=8x16");
    assert_values("kernel = per_thread\nvariant = all", ON_VARIANT, "adjacent, strided");
}

static void pairs_the_halves_of_a_launch(void **state)
{
    (void)state;
    assert_values("launch = 1/1, <<<1, 128>>>, auto/256", ON_LAUNCH,
                  "<<<1,1>>>, <<<1,128>>>, <<<auto,256>>>");
    assert_values("launch = 1/1, 2/128\n[a]\nblock = 64", ON_LAUNCH, "<<<1,64>>>, <<<2,64>>>");
}

static void lays_flags_over_sections_over_shared_keys(void **state)
{
    (void)state;
    static const char text[] =
        "n = 1K\n[a]\nblock = 32\n[b]\nn = 2K\n[Defaults]\nmode = pinned\n[slurm]\ntime = 5";
    assert_values(text, ON_MODE | ON_SIZE | ON_BLOCK,
                  "pinned n=1K block=32, pinned n=2K block=256");

    struct option_value options[] = {{"n", "8"}, {"db", "x"}, {"n", "9"}};
    struct arguments flags = {.options = {options, COUNT_OF(options)}};
    struct error err;
    struct plan *plan = plan_parse("s.ini", text, strlen(text), &flags, &err);
    require(plan && plan->points.count == 4 && plan->slurm.count == 1);
    assert_string_equal(plan->points.items[3].point.key,
                        "kernel=add type=float mode=pinned n=9 block=256 grid=auto");
    assert_int_equal(plan->slurm.items[0].line, 9);
    plan_free(plan);
}

static void keeps_a_point_in_each_section_that_has_it(void **state)
{
    (void)state;
    struct plan *plan = parse("[a]\nn = 8, 8\n[b]\nn = 8");
    require(plan->points.count == 2);
    assert_true(text_ends(plan->points.items[0].point.key, "grid=auto"));
    assert_true(text_ends(plan->points.items[1].point.key, "grid=auto section=b"));
    plan_free(plan);
}

static void names_the_line_and_the_nearest_name(void **state)
{
    (void)state;
    assert_refused("\nblok = 1", "s.ini:2: unknown key \"blok\"; did you mean \"block\"?");
    assert_refused("size = 1", "did you mean \"n\"?");
    assert_refused("mode = pined",
                   "s.ini:1: mode: unknown mode \"pined\"; did you mean \"pinned\"?");
    assert_refused("kernel = matrx", "matrix");
    assert_refused("kernel = reduce\nvariant = shufle", "s.ini:2: variant: ");
    assert_refused("kernel = squares\ntype = float", "s.ini:2: type: ");
    assert_refused("metrics = achieved_ocupancy", "achieved_occupancy");
    assert_refused("n = 1\nn = 2", "s.ini:2: n: line 1 has already set");
    assert_refused("[a]\n[A]", "s.ini:2: line 1 already has a section");
    assert_refused("[a]\nseed = 2", "s.ini:2: seed: this belongs to the whole study");
    assert_refused("stride = 2", "s.ini:1: stride: no kernel");
    assert_refused("# nothing", "holds no study");
}

static void refuses_what_could_be_misread(void **state)
{
    (void)state;
    assert_refused("grid = 4x4", "is not a grid");
    assert_refused("n = 65,536", "one number or a list");
    assert_refused("grid = 4,096", "one number or a list");
    assert_refused("block = 128 256", "put commas between");
    assert_refused("n = 0", "too small");
    assert_refused("n = -5", "cannot read");
    assert_refused("n = 6B", "no whole number");
    assert_refused("n = 2^41", "too large");
    assert_refused("block = 8..1", "from the smaller to the larger");
    assert_refused("block = 1..8:x1", "needs a step");
    assert_refused("grid = 1..2sm", "of one kind");
    assert_refused("block =", "no value");
}

static void refuses_a_runaway_product(void **state)
{
    (void)state;
    assert_refused("n = 1..1G", "past 20,000 values");
    assert_refused("[big]\nn = 1..20000\nblock = 1..1024\ngrid = 1..20000",
                   "s.ini:1: [big]: the lists (20000 of n x 1024 of block x 20000 of grid)");
    struct plan *plan = parse("n = 1..20000");
    assert_int_equal(plan->points.count, PLAN_MAX_POINTS);
    plan_free(plan);
}

static void add_random_keys(struct buffer *text, struct random *random)
{
    static const char *const lines[][3] = {
        {"kernel = add", "kernel = add-vec, matrix", "kernel = reduce, add, access"},
        {"mode = all", "mode = managed, explicit", "mode = zero-copy"},
        {"n = 1k..64k:x8", "n = 64mib, 1000", "n = 32x48"},
        {"block = 32..96:32", "launch = 1/1, 2sm+1/128, cover/256", "block = 1, 1025"},
        {"trace = no", "metrics = ipc, gld_efficiency", "cpu = yes"},
        {"max-time = 0.25s", "precision = 0.5%", "min-trials = 7"},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (random_below(random, 2))
            buffer_printf(text, "%s\n", lines[i][random_below(random, 3)]);
}

static struct buffer random_study(struct random *random)
{
    struct buffer text = {0};
    buffer_add(&text, "title = \"1 # 2\"\n");
    add_random_keys(&text, random);
    for (uint64_t left = random_below(random, 4); left; left--) {
        buffer_printf(&text, "[%d]\n", (int)left);
        add_random_keys(&text, random);
    }
    return text;
}

static void assert_same_plan(const struct plan *a, const struct plan *b)
{
    assert_string_equal(a->text, b->text);
    assert_string_equal(a->title, b->title);
    require(a->points.count == b->points.count);
    for (size_t i = 0; i < a->points.count; i++) {
        assert_string_equal(a->points.items[i].point.key, b->points.items[i].point.key);
        assert_int_equal(a->points.items[i].cost_ns, b->points.items[i].cost_ns);
    }
}

static struct buffer untidy(const char *text, struct random *random)
{
    struct buffer out = {0};
    buffer_add(&out, "\xef\xbb\xbf");
    for (const char *c = text; *c; c++) {
        if (*c == '\n')
            buffer_add(&out, random_below(random, 2) ? " \t; note\r\n\r\n  " : "\r\n");
        else if (*c == '=' || *c == ',')
            buffer_printf(&out, "  %c\t", *c);
        else
            buffer_printf(&out, "%c", random_below(random, 2) ? toupper((unsigned char)*c) : *c);
    }
    return out;
}

static void a_plan_is_the_same_however_it_is_written(void **state)
{
    (void)state;
    struct random random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer text = random_study(&random), messy = untidy(text.data, &random);
        struct plan *plan = parse(text.data), *again = parse(plan->text),
                    *tidied = parse(messy.data);
        assert_same_plan(plan, again);
        assert_same_plan(plan, tidied);
        plan_free(plan);
        plan_free(again);
        plan_free(tidied);
        buffer_free(&text);
        buffer_free(&messy);
    }
}

static void a_damaged_file_is_refused_or_loads_again(void **state)
{
    (void)state;
    static const char noise[] = "0123456789.,:x/[]=#\"\n -+\xff";
    struct random random = {2};
    int refused = 0;
    for (int round = 0; round < 10 * ROUNDS; round++) {
        struct buffer text = random_study(&random);
        text.data[random_below(&random, text.length)] = noise[random_below(&random, sizeof noise)];
        struct error err;
        struct plan *plan = plan_parse("s.ini", text.data, text.length, NULL, &err);
        struct plan *again = plan ? parse(plan->text) : NULL;
        if (plan)
            assert_same_plan(plan, again);
        else
            assert_true(text_starts(err.text, "s.ini:"));
        refused += !plan;
        plan_free(plan);
        plan_free(again);
        buffer_free(&text);
    }
    assert_in_range(refused, ROUNDS, 10 * ROUNDS - 1);
}

static void assert_fair_split(struct plan *plan, int shard_count)
{
    const int *shards = plan_split(plan, shard_count, &plan->arena);
    int64_t *loads = arena_alloc(&plan->arena, (size_t)shard_count + 1, sizeof *loads);
    int64_t *costs = arena_alloc(&plan->arena, plan->comparison_count, sizeof *costs), dearest = 0;
    int *homes = arena_alloc(&plan->arena, plan->comparison_count, sizeof *homes);
    FOR_EACH (planned, plan->points) {
        int shard = shards[planned->point.position];
        require(shard >= 1 && shard <= shard_count);
        assert_true(!homes[planned->comparison] || homes[planned->comparison] == shard);
        homes[planned->comparison] = shard;
        loads[shard] += planned->cost_ns;
        costs[planned->comparison] += planned->cost_ns;
        dearest = costs[planned->comparison] > dearest ? costs[planned->comparison] : dearest;
    }
    for (int a = 1; a <= shard_count; a++)
        for (int b = 1; b <= shard_count; b++)
            assert_true(loads[a] - loads[b] <= dearest);
}

static void shards_are_balanced_and_keep_comparisons_whole(void **state)
{
    (void)state;
    struct plan *plan = parse("mode = all\nblock = 32, 64");
    assert_int_equal(plan->comparison_count, 2);
    plan_free(plan);
    struct random random = {3};
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer text = random_study(&random);
        plan = parse(text.data);
        assert_fair_split(plan, 1 + (int)random_below(&random, 9));
        plan_free(plan);
        buffer_free(&text);
    }
}

static void the_uuid_follows_the_plan_and_the_batch(void **state)
{
    (void)state;
    struct plan *a = parse("n = 1K\nblock = 32"), *b = parse("BLOCK=32\nn=1024\n[slurm]\ntime=1"),
                *c = parse("n = 2K\nblock = 32");
    assert_string_equal(plan_uuid(a, "x").text, plan_uuid(b, "x").text);
    assert_string_not_equal(plan_uuid(a, "x").text, plan_uuid(a, "y").text);
    assert_string_not_equal(plan_uuid(a, NULL).text, plan_uuid(c, NULL).text);
    assert_true(plan_uuid_is_shared(plan_uuid(a, NULL).text));
    plan_free(a);
    plan_free(b);
    plan_free(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expands_lists_and_ranges),
        cmocka_unit_test(pairs_the_halves_of_a_launch),
        cmocka_unit_test(lays_flags_over_sections_over_shared_keys),
        cmocka_unit_test(keeps_a_point_in_each_section_that_has_it),
        cmocka_unit_test(names_the_line_and_the_nearest_name),
        cmocka_unit_test(refuses_what_could_be_misread),
        cmocka_unit_test(refuses_a_runaway_product),
        cmocka_unit_test(a_plan_is_the_same_however_it_is_written),
        cmocka_unit_test(a_damaged_file_is_refused_or_loads_again),
        cmocka_unit_test(shards_are_balanced_and_keep_comparisons_whole),
        cmocka_unit_test(the_uuid_follows_the_plan_and_the_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
