/* What is read from the user's source, and the edits that are written for it. */
#include <stdio.h>
#include <time.h>

#include "base/random.h"
#include "base/system.h"
#include "db/source_text.h"
#include "diagnose/source_edits.h"
#include "diagnose/source_names.h"
#include "model/fixes.h"
#include "tests/support/unit.h"

static const char *const program[] = {
    /* 1 */ "  #define BLOCK 256",
    /* 2 */ "const int rows = 64;",
    /* 3 */ "__global__ void turn(float *out, const float *in)",
    /* 4 */ "{",
    /* 5 */ "    __shared__ float edge[32], tile[32][32];",
    /* 6 */ "    // tile = another one",
    /* 7 */ "    tile[y][x] = in[at[x]];",
    /* 8 */ "    out[x] = tile[x][y]; // not old[x]",
    /* 9 */ "    int blocks = 3;",
    /* 10 */ "}",
    /* 11 */ "void run(int blocks, float *given)",
    /* 12 */ "{",
    /* 13 */ "    dim3 grid(4, 4), block(32, 8);",
    /* 14 */ "    float *host = (float *)malloc(bytes), *pinned;",
    /* 15 */ "    cudaMallocHost(&pinned, bytes);",
    /* 16 */ "    if (grid == other) state.grid = state->block = 2;",
    /* 17 */ "    turn<<<grid, block>>>(out, in);",
    /* 18 */ "    turn<<<blocks, BLOCK, 0, stream>>>(out, in);",
    /* 19 */ "    turn<<<ceil_div(n, 2), rows>>>(out, in);",
    /* 20 */ "    CHECK(cudaMemcpy(device, host,",
    /* 21 */ "    cudaMemcpyAsync(pinned, given, bytes);",
    /* 22 */ "    block.x = 64;",
    /* 23 */ "    block.y = grid.x == 1;",
    /* 24 */ "    turn<<<1, block>>>(out, in);",
    /* 25 */ "    const int side = BLOCK;",
    /* 26 */ "    dim3 square(side, side);",
    /* 27 */ "    int tiles = rows / side;",
    /* 28 */ "    turn<<<tiles, square>>>(out, in);",
    /* 29 */ "    CHECK(",
    /* 30 */ "        cudaMemcpy(device, host, bytes));",
    /* 31 */ "    out[i] += tile[i];",
    /* 32 */ "    start_last(out);",
    /* 33 */ "    turn_last<float><<<1, 1>>>(out);",
    /* 34 */ "    turn << < 1, rows >> > (out, pow(a, 2));",
    /* 35 */ "    out[0] = powf(a, 2) + my_pow(a); // pow(a)",
    /* 36 */ "}",
};

static struct arena arena;
static const char *folder;

static struct site site_in(const char *text, int64_t line)
{
    struct source_files files = {0};
    struct site site = site_blank();
    site.file = arena_printf(&arena, "%s/a.cu", folder);
    site.line = line;
    FILE *file = fopen(site.file, "w");
    require(file);
    fputs(text, file);
    fclose(file);
    site.file_hash = arena_strdup(&arena, source_hash(&files, &site, time(NULL) + 1));
    source_files_free(&files);
    return site;
}

static struct site at(int64_t line)
{
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(program); i++)
        text = arena_printf(&arena, "%s%s\r\n", text, program[i]);
    return site_in(text, line);
}

typedef struct sites definer(const struct site *site, struct arena *arena);

static const char *defined(definer *find, int64_t line)
{
    struct site site = at(line);
    struct sites found = find(&site, &arena);
    const char *text = "";
    FOR_EACH (one, found)
        text = arena_printf(&arena, "%s%s:%d ", text, one->name, (int)one->site->line);
    return text;
}

static void arrays_are_told_apart_by_their_memory(void **state)
{
    (void)state;
    struct site store = at(7), load = at(8);
    assert_string_equal(arrays_on(&store, ANY_ARRAYS, &arena), "tile and in");
    assert_string_equal(arrays_on(&load, SHARED_ARRAYS, &arena), "tile");
    assert_string_equal(arrays_on(&load, OTHER_ARRAYS, &arena), "out");
    load.file_hash = "of another text";
    assert_null(arrays_on(&load, ANY_ARRAYS, &arena));
}

static void a_name_leads_to_the_line_that_sets_it(void **state)
{
    (void)state;
    assert_string_equal(defined(shared_definitions, 8), "tile:5 ");
    assert_string_equal(defined(grid_definition, 17), "grid:13 ");
    assert_string_equal(defined(block_definition, 17), "block; check its other uses:13 ");
    assert_string_equal(defined(grid_definition, 18), "");
    assert_string_equal(defined(block_definition, 18), "BLOCK; check its other uses:1 ");
    assert_string_equal(defined(grid_definition, 19), "");
    assert_string_equal(defined(block_definition, 24), "block:22 ");
    assert_string_equal(defined(grid_definition, 28), "tiles:27 ");
    assert_string_equal(defined(block_definition, 28), "BLOCK; check its other uses:1 ");
    assert_contains(defined(uneven_block_definition, 28), ":26 ");
    assert_string_equal(defined(block_definition, 34), "rows; check its other uses:2 ");
    assert_string_equal(defined(buffer_definitions, 20), "host:14 ");
    assert_string_equal(defined(buffer_definitions, 21), "");
    assert_string_equal(defined(buffer_definitions, 29), "host:14 ");
}

static void a_launch_without_a_frame_is_found_in_the_text(void **state)
{
    (void)state;
    struct site caller = at(32), launch = at(17), inside = at(7);
    const struct site *found = written_launch(&caller, &inside, "turn_last", &arena);
    require(found);
    assert_int_equal(found->line, 33);
    assert_null(written_launch(&caller, &inside, "turn", &arena)); /* there are several */
    assert_null(written_launch(&launch, &inside, "turn_last", &arena));
    struct site without_line = site_blank();
    found = written_launch(&without_line, &inside, "turn_last", &arena);
    assert_true(found && found->line == 33);
}

static void a_sum_in_an_array_is_told_from_a_store(void **state)
{
    (void)state;
    struct site sum = at(31), store = at(8);
    assert_string_equal(array_added_to(&sum, &arena), "out");
    assert_null(array_added_to(&store, &arena));
}

static void a_tree_sum_is_told_from_other_loops_with_barriers(void **state)
{
    static const struct {
        const char *head, *body;
        int64_t last;
    } loops[] = {{"for (int s = blockDim.x / 2; s > 0; s >>= 1) {", "a[i] += a[i + s];", 6},
                 {"for(unsigned s=1; s<n; s*=2) {", "a[i] = a[i] + a[i+s];", 6},
                 {"for (int s = n; s;\n s /= 2) {", "a[i] += a[i + s];", 7},
                 {"for (int s = 1; s < n; s *= 2) {", "a[i] += a[i - s];", 0},
                 {"for (int s = 1; s < n; s *= 2) {", "b[i] = a[i] + a[i + s];", 0},
                 {"for (int s = n; s; s /= 2) {", "a[y][x] += a[y][x + s];", 0},
                 {"for (int s = n; s; s /= 2) {", "a[i + s] = x - y;\n a[i] += a[i + s];", 0},
                 {"for (int s = n; s; s /= 2) {", "a[i] += a[i + s];\n a[i + s] = x - y;", 0},
                 {"for (int s = n; s; s /= 2) {", "a[i] += a[i + s]; a[i + s] = x - y;", 0},
                 {"for (int s = 0; s < n; s += 2) {", "a[i] += a[i + s];", 0},
                 {"for (int s = n; s; s /= 2) {", "swap(a[i], a[i + s]);", 0}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        struct site site = site_in(
            arena_printf(&arena,
                         "a[i] = x;\n%s\nif (i < s) {\n%s }\n__syncthreads();\n}\nout[0] = a[0];\n",
                         loops[i].head, loops[i].body),
            4);
        assert_int_equal(tree_sum_around(&site).last, loops[i].last);
        assert_int_equal(tree_sum_around(&site).first, loops[i].last ? 2 : 0);
        for (site.line = 1; site.line <= 8; site.line += 7)
            assert_int_equal(tree_sum_around(&site).first, 0);
    }
}

static void a_call_is_found_by_its_whole_name(void **state)
{
    (void)state;
    struct site call = at(34), others = at(35);
    assert_true(line_calls(&call, "pow"));
    assert_false(line_calls(&others, "pow"));
}

static void any_text_gives_only_earlier_lines_that_hold_the_name(void **state)
{
    static const char *const pieces[] = {
        "a",  "b", " ", "\n", "\n}", "=",   "[",      "]",       "(",        ")",          ",",
        "->", ".", "#", "//", "<<<", ">>>", "Memcpy", "malloc(", "#define ", "__shared__ "};
    definer *const finders[] = {shared_definitions, grid_definition, block_definition,
                                buffer_definitions};
    struct random random = {1};
    int found = 0;
    (void)state;
    for (int round = 0; round < 500; round++) {
        const char *text = "";
        int64_t line = 1;
        for (int i = 0; i < 60; i++) {
            const char *piece = pieces[random_below(&random, COUNT_OF(pieces))];
            text = arena_printf(&arena, "%s%s", text, piece);
            line += *piece == '\n';
        }
        struct site site =
            site_in(arena_printf(&arena, "%s\nk<<<a, b>>> Memcpy(b, a[", text), line + 1);
        struct site first = site;
        first.line = 1;
        assert_false(changes_after(&first, "", "i"));
        const char *buffers =
            host_buffers_of((struct sites){&(struct ranked_site){&site}, 1}, &arena);
        assert_true(!buffers || *buffers);
        for (size_t i = 0; i < COUNT_OF(finders); i++) {
            struct sites lines = finders[i](&site, &arena);
            const char *code = pinned_allocations(lines, &arena);
            assert_true(!code || strstr(code, "cudaMallocHost("));
            FOR_EACH (one, lines) {
                struct source_files files = {0};
                assert_in_range(one->site->line, 1, line);
                assert_contains(source_line(&files, one->site, one->site->line),
                                arena_strndup(&arena, one->name, strcspn(one->name, ";")));
                source_files_free(&files);
                found++;
            }
        }
    }
    assert_true(found > 10);
}

/* For a kernel whose second line is the head, and whose third is the body. */
static const char *shared_loop(const char *general, const char *head, const char *body)
{
    struct site site = site_in(arena_printf(&arena, "{\n\t%s\n    %s\n}\ni++;\n", head, body), 2);
    struct sites loops = {&(struct ranked_site){&site}, 1};
    return with_own_loops(general, loops, &arena);
}

static void a_plain_loop_is_shared_in_its_own_words(void **state)
{
    static const char *const others[][2] = {
        {"for (int i = 0; i != n; i++)", ""},
        {"for (int i = 0; i < n; i += 2)", ""},
        {"for (int i = 0; i < n; i += 10)", ""},
        {"for (int i = n; i > 0; i--)", ""},
        {"for (int i = 0; j < n; i++)", ""},
        {"for (int i = 0; i < n; j++)", ""},
        {"for (int i = 0, j = 0; i < n; i++)", ""},
        {"for (int i = 0; i < n && !done; i++)", ""},
        {"for (short i = 0; i < n; i++)", ""},
        {"for (i = 0; i < n; i++)", ""},
        {"for (int i = threadIdx.x * n; i < end; i++)", ""},
        {"for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)", ""},
        {"for (int i = 0; i < n; i++) x[i++] = 0;", ""},
        {"for (int i = 0; i < n; i++)", "x[++i] = 0;"},
        {"for (int i = 0; i < n; i++)", "{ x[i] = 0; i += 3; }"},
        {"for (int i = 0; i < n; i++)", "skip(x, &i);"},
        {"for (int lane = 0; lane < n; lane++)", ""},
        {"while (i < n)", ""}};
    (void)state;
    assert_string_equal(shared_loop("a\n" LOOP_FOR_WARP "\nb", "for(size_t j=s-1;j<=n/2 ; ++j){",
                                    "x[j] += j == 2; } for (int j = 0; j < n; j++) y[j] = 0;"),
                        "a\nfor (size_t j = (s-1) + lane; j<=n/2; j += 32)  // line 2\nb");
    assert_string_equal(
        shared_loop(LOOP_FOR_GRID, "for (int i = 0; i < n; i ++) // all", "x[i] = 0;"),
        "for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;\n"
        "     i += blockDim.x * gridDim.x)  // line 2");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_string_equal(shared_loop(LOOP_FOR_WARP, others[i][0], others[i][1]), LOOP_FOR_WARP);
}

static const char *loop_after(const char *declaration)
{
    struct site site = site_in(
        arena_printf(&arena, "{\n\t%s\n\tfor (i = 0; i < n; i++)\n\t\tx[i] = 0;\n}\n", declaration),
        3);
    return with_own_loops(LOOP_FOR_WARP, (struct sites){&(struct ranked_site){&site}, 1}, &arena);
}

static void a_counter_that_is_declared_above_must_be_wide(void **state)
{
    (void)state;
    assert_string_equal(loop_after("int i;"), "for (i = lane; i < n; i += 32)  // line 3");
    assert_contains(loop_after("unsigned long k, i = 0, j;"), "i = lane");
    const char *const others[] = {"short i;", "unsigned char i;", "int *i;", "int k; char i;",
                                  "int ii;"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_string_equal(loop_after(others[i]), LOOP_FOR_WARP);
}

static const char *pinned(const char *line)
{
    struct site site = site_in(line, 1);
    return pinned_allocations((struct sites){&(struct ranked_site){&site, 0, "h"}, 1}, &arena);
}

static void a_plain_allocation_is_pinned_in_its_own_words(void **state)
{
    static const char *const others[] = {
        " float *h = (float *)calloc(n, 4);", " float *h = new float[n]();",
        " Particle *h = new Particle[n];",    " float *g = 0, *h = (float *)malloc(n);",
        " h = (char *)malloc(n) + (skip);",   " static float *h = (float *)malloc(n);",
        " if (!h) h = (float *)malloc(n);",   " auto *h = new float[n];",
        "float *h = new float[n];",           " h = new int[n];\n std::swap(g, h);",
        " h = new int[n];\n t = h; h = g;",   " std::vector<float> h(n);"};
    (void)state;
    assert_string_equal(pinned("  float *h = (float*) malloc(n * sizeof(float)); // input"),
                        "float * h; cudaMallocHost((void **)&h, n * sizeof(float));  // line 1\n"
                        "cudaFreeHost(h);  // in place of its free or delete");
    assert_contains(pinned(" h = new double[n + 1];"),
                    "cudaMallocHost((void **)&h, sizeof(double) * (n + 1));");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_null(pinned(others[i]));
}

static const char *buffers_in(const char *first, const char *second)
{
    struct site site = site_in(arena_printf(&arena, "%s\n%s\n", first, second), 1), next = site;
    next.line = 2;
    return host_buffers_of((struct sites){(struct ranked_site[]){{&site}, {&next}}, 2}, &arena);
}

static void the_hosts_side_of_each_copy_is_named_as_it_is_written(void **state)
{
    static const char upload[] =
        "CHECK(cudaMemcpy(d, atom->x, n * sizeof(float), cudaMemcpyHostToDevice));";
    static const char *const unclear[] = {
        "cudaMemcpy(a, b, n, cudaMemcpyDefault);", "host = device;", "cudaMemcpyHostToDevice(;",
        "cudaMemcpy(cudaMemcpyHostToDevice",
        "cudaMemcpy2DToArray(a, 0, 0, h, p, w, n, cudaMemcpyHostToDevice);"};
    (void)state;
    assert_string_equal(buffers_in(upload, upload), "atom->x");
    assert_string_equal(
        buffers_in(upload, "cudaMemcpyAsync(at(out, 1), d, n,\n cudaMemcpyDeviceToHost, s);"),
        "atom->x and at(out, 1)");
    assert_string_equal(
        buffers_in(upload, "cudaMemcpy2D(d, pitch, image, w, w, h, cudaMemcpyHostToDevice);"),
        "atom->x and image");
    for (size_t i = 0; i < COUNT_OF(unclear); i++)
        assert_null(buffers_in(upload, unclear[i]));
}

static bool is_all_between(const char *above, const char *below)
{
    int64_t line = 2;
    for (const char *c = above; *c; c++)
        line += *c == '\n';
    struct site site =
        site_in(arena_printf(&arena, "%s\n    cudaMemcpy(a, b, n);\n%s\n", above, below), line);
    return is_whole_body(&site);
}

static void a_wrapper_has_no_other_statement(void **state)
{
    (void)state;
    assert_true(is_all_between("void upload(float *a) {", "}"));
    assert_true(is_all_between("void upload(float *a) // to the GPU\n{", "}"));
    assert_false(is_all_between("void step(float *a) {", "    scale(a);"));
    assert_false(is_all_between("void step(float *a) {\n    scale(a);", "}"));
    assert_false(is_all_between("  if (is_last) {", "  }"));
    assert_false(is_all_between("  for (i = 0; i < n; i++)\n  {", "  }"));
    assert_false(is_all_between("  if (is_last &&\n      is_wanted) {", "  }"));
}

static void a_parameter_is_named_however_it_is_declared(void **state)
{
    static const char *const forms[] = {
        "int %s",         "const float *__restrict__ %s", "pair<int, int> %s",
        "float %s[SIZE]", "int %s /* (a, b) */",          "\n  size_t %s // x, y\n"};
    struct random random = {1};
    (void)state;
    for (int round = 0; round < 200; round++) {
        const char *text =
            round % 2 ? "__global__ void k(" : "__global__ void __launch_bounds__(256, 2)\nk(";
        for (int i = 0; i < 4; i++) {
            const char *form = forms[random_below(&random, COUNT_OF(forms))],
                       *name = strstr(form, "%s");
            text = arena_printf(&arena, "%s%s%.*sp%d%s", text, i ? "," : "", (int)(name - form),
                                form, i, name + 2);
        }
        struct site head = site_in(arena_printf(&arena, "%s)\n{ f(a, b, c, d, e); }\n", text), 1);
        for (int i = 0; i < 4; i++)
            assert_string_equal(parameter_name(&head, i, &arena), arena_printf(&arena, "p%d", i));
        assert_null(parameter_name(&head, 4, &arena));
        head = site_in(arena_strndup(&arena, text, random_below(&random, strlen(text))), 1);
        assert_null(parameter_name(&head, 4, &arena));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_are_told_apart_by_their_memory),
        cmocka_unit_test(a_launch_without_a_frame_is_found_in_the_text),
        cmocka_unit_test(a_sum_in_an_array_is_told_from_a_store),
        cmocka_unit_test(a_name_leads_to_the_line_that_sets_it),
        cmocka_unit_test(a_tree_sum_is_told_from_other_loops_with_barriers),
        cmocka_unit_test(a_call_is_found_by_its_whole_name),
        cmocka_unit_test(a_parameter_is_named_however_it_is_declared),
        cmocka_unit_test(a_wrapper_has_no_other_statement),
        cmocka_unit_test(a_plain_loop_is_shared_in_its_own_words),
        cmocka_unit_test(a_counter_that_is_declared_above_must_be_wide),
        cmocka_unit_test(a_plain_allocation_is_pinned_in_its_own_words),
        cmocka_unit_test(the_hosts_side_of_each_copy_is_named_as_it_is_written),
        cmocka_unit_test(any_text_gives_only_earlier_lines_that_hold_the_name),
    };
    struct error err;
    folder = scratch_create(&arena, &err);
    int failures = folder ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    scratch_remove(folder);
    arena_free(&arena);
    return failures;
}
