/* pack and coarsen must leave memory as the kernel does. Seeded programs with any branches run here
 * on a small interpreter; run_loops.c runs nvcc's code on a GPU. */
#include "base/random.h"
#include "base/text.h"
#include "experiment/ptx/flow.h"
#include "tests/ptx/changes.h"

#define PROGRAMS 3000
#define LENGTH 24
#define VALUES 5
#define TESTS 3
#define INPUTS 64
#define OWN_CELLS 8
#define MOST_BLOCKS 11
#define MOST_REGISTERS 512
#define MOST_STEPS 100000

static struct arena arena;

/* A cell that all add to, the input, and then those of each block. */
struct memory {
    uint32_t cells[1 + INPUTS + OWN_CELLS * MOST_BLOCKS];
};

struct thread {
    const struct names *names;
    uint32_t values[MOST_REGISTERS];
    const struct shape *shape;
    uint32_t block, layer;
};

static uint32_t *register_in(struct thread *thread, const char *operand)
{
    FOR_NAMES (number, thread->names, operand)
        return &thread->values[number];
    abort();
}

static uint32_t value_of(struct thread *thread, const char *operand)
{
    const struct {
        const char *name;
        uint32_t value;
    } specials[] = {{"%ctaid.x", thread->block},
                    {"%nctaid.x", thread->shape->grid[AXIS_X]},
                    {"%tid.z", thread->layer},
                    {"%ntid.z", thread->shape->block[AXIS_Z]},
                    {"%dynamic_smem_size", thread->shape->dynamic_shared}};
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (text_equal(operand, specials[i].name))
            return specials[i].value;
    return *operand > '9' || *operand == '%' ? *register_in(thread, operand)
                                             : (uint32_t)strtoul(operand, NULL, 0);
}

static uint32_t result_of(const char *opcode, uint32_t a, uint32_t b, uint32_t c)
{
    const struct {
        const char *opcode;
        uint32_t value;
    } results[] = {{"mov", a},         {"add", a + b},      {"sub", a - b},
                   {"and", a & b},     {"or", a | b},       {"xor", a ^ b},
                   {"not", !a},        {"mad", a * b + c},  {"selp", c ? a : b},
                   {"setp.lt", a < b}, {"setp.ge", a >= b}, {"setp.ne", a != b}};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (text_starts(opcode, results[i].opcode))
            return results[i].value;
    abort();
}

static void run_thread(const struct ptx_function *kernel, struct thread *thread,
                       struct memory *memory)
{
    for (size_t at = 0, steps = 0;; steps++) {
        require(steps < MOST_STEPS && at < kernel->instructions.count);
        const struct ptx_instruction *one = &kernel->instructions.items[at++];
        if (one->predicate && *register_in(thread, one->predicate) == one->is_negated)
            continue;
        if (ptx_is(one->opcode, "ret"))
            return;
        if (ptx_is(one->opcode, "bra")) {
            at = one->target;
            continue;
        }
        uint32_t a = value_of(thread, ptx_operand(one, 1));
        uint32_t address = *address_of(one) ? value_of(thread, address_of(one)) : 0;
        require(address < COUNT_OF(memory->cells));
        if (writes_memory(one))
            memory->cells[address] = a + (ptx_is(one->opcode, "red") ? memory->cells[address] : 0);
        else
            *register_in(thread, written_by(one)) =
                *address_of(one) ? memory->cells[address]
                                 : result_of(one->opcode, a, value_of(thread, ptx_operand(one, 2)),
                                             value_of(thread, ptx_operand(one, 3)));
    }
}

static struct memory memory_after(const char *text, struct shape shape)
{
    const struct ptx_function *kernel = ptx_parse(&arena, text)->functions.items;
    struct memory memory = {0};
    struct names names = {0};
    FOR_EACH (one, kernel->instructions)
        names_add_all(&arena, &names, one);
    require(names.count <= MOST_REGISTERS);
    for (uint32_t i = 1; i <= INPUTS; i++)
        memory.cells[i] = i * i * 37 % 101;
    for (uint32_t i = 0; i < shape.grid[AXIS_X] * shape.block[AXIS_Z]; i++)
        run_thread(kernel,
                   &(struct thread){&names, .shape = &shape, i / shape.block[AXIS_Z],
                                    i % shape.block[AXIS_Z]},
                   &memory);
    names_free(&names);
    return memory;
}

/* A branch back uses up fuel, so that every program ends. */
static void add_statement(struct buffer *text, struct random *random, int place)
{
    int to = (int)random_below(random, VALUES), from = (int)random_below(random, VALUES),
        test = (int)random_below(random, TESTS), label = (int)random_below(random, LENGTH + 1);
    const char *when = random_below(random, 4) ? "" : arena_printf(&arena, "@%%p%d ", test);
    const char *sign = random_below(random, 2) ? "!" : "";
    switch (random_below(random, 9)) {
    case 0:
        buffer_printf(text, "%smad.lo.u32 %%v%d, %%v%d, 3, %%v%d;", when, to, to, from);
        break;
    case 1:
        buffer_printf(text, "%sadd.u32 %%v%d, %%v%d, %d;", when, to, from, label);
        break;
    case 2:
        buffer_printf(text, "{ .reg .b32 t; and.b32 t, %%v%d, 7; setp.lt.u32 %%p%d, t, %d; }", from,
                      test, label % 8);
        break;
    case 3:
        buffer_printf(text, "and.b32 %%in, %%v%d, %d; add.u32 %%in, %%in, 1; ", from, INPUTS - 1);
        buffer_printf(text, "%sld.global.u32 %%v%d, [%%in];", when, to);
        break;
    case 4:
        buffer_printf(text, "add.u32 %%out, %%own, %d; %sst.global.u32 [%%out], %%v%d;",
                      label % OWN_CELLS, when, from);
        break;
    case 5:
        buffer_printf(text, "%sred.global.add.u32 [%%total], %%v%d;", when, from);
        break;
    case 6:
        buffer_printf(text, label % 4 ? "mov.u32 %%v%d, 5;" : "@%%p%d ret;", label % 4 ? to : test);
        break;
    default:
        /* Few loops are long, as most of those would be refused. */
        label = label > place ? label
                : label % 2   ? (place + LENGTH + 1) / 2
                              : place - label % 3 * (place > 1);
        test = label > place ? test : 1;
        if (label <= place)
            buffer_printf(text,
                          "add.u32 %%fuel, %%fuel, 1; setp.ge.u32 %%spent, %%fuel, 6; "
                          "@%%spent bra L%d; ",
                          place + 1);
        buffer_printf(text, "%s bra L%d;", to ? arena_printf(&arena, "@%s%%p%d", sign, test) : "",
                      label);
    }
}

static const char *any_program(struct random *random)
{
    struct buffer text = {0};
    buffer_printf(
        &text,
        ".version 7.0\n.target sm_80\n.address_size 64\n.entry k() {"
        ".reg .b32 %%v<%d>, %%in, %%out, %%own, %%fuel, %%total; .reg .pred %%p<%d>, %%spent;"
        "mov.u32 %%v0, %%ctaid.x; mov.u32 %%v1, %%nctaid.x; mad.lo.u32 %%own, %%v0, %d, %d;"
        "mov.u32 %%v2, 2; mov.u32 %%v3, 3; mov.u32 %%v4, 4; mov.u32 %%fuel, 0;"
        "mov.u32 %%total, 0; and.b32 %%out, %%v0, 1; setp.ne.u32 %%p0, %%out, 0;"
        "setp.lt.u32 %%p1, %%v1, 6; setp.lt.u32 %%p2, %%v0, 6;",
        VALUES, TESTS, OWN_CELLS, 1 + INPUTS);
    for (int place = 0; place < LENGTH; place++) {
        buffer_printf(&text, "\nL%d: ", place);
        add_statement(&text, random, place);
    }
    buffer_printf(&text, "\nL%d: st.global.u32 [%%own], %%v%d; ret; }", LENGTH,
                  (int)random_below(random, VALUES));
    return buffer_keep(&text, &arena);
}

static void assert_same_memory(const char *written, struct shape own, const char *changed,
                               struct shape merged)
{
    struct memory expected = memory_after(written, own), found = memory_after(changed, merged);
    if (memcmp(&expected, &found, sizeof found) != 0)
        fail_msg("%u blocks of\n%s", own.grid[AXIS_X], written);
}

static void merged_blocks_leave_memory_as_it_was_left(void **state)
{
    struct random random = {20};
    int refused = 0;
    (void)state;
    for (int i = 0; i < PROGRAMS; i++) {
        const struct ptx *ptx = ptx_parse(&arena, any_program(&random));
        struct shape own = {{1 + (uint32_t)random_below(&random, MOST_BLOCKS), 1, 1}, {1, 1, 1}},
                     layered = merged_shape(own, AXIS_X, 8);
        bool packs = i % 10 == 0;
        struct ptx_change change = packs ? ptx_pack(&arena, ptx, ptx->functions.items)
                                         : ptx_coarsen(&arena, ptx, ptx->functions.items, AXIS_X);
        refused += change.refusal != NULL;
        if (change.refusal) {
            assert_contains(change.refusal, "in a loop");
            continue;
        }
        layered.block[AXIS_Z] = 8;
        const char *changed = ptx_edited(&arena, ptx, change.edits);
        assert_same_memory(ptx->text, own, changed,
                           packs ? layered : merged_shape(own, AXIS_X, COARSE_BLOCKS));
        if (i % 20 < 2) /* a launch that the trace did not have */
            assert_same_memory(ptx->text, own, changed, own);
        arena_free(&arena);
    }
    assert_in_range(refused, 1, PROGRAMS * 2 / 3);
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void what_all_blocks_load_is_loaded_once(void **state)
{
    const struct ptx *ptx = ptx_parse(
        &arena, ".entry k() { mov.u32 %row, %ctaid.y; setp.ge.u32 %out, %row, %n; @%out bra end;"
                "mov.u32 %i, 0; again: add.u32 %a, %row, %i; ld.global.f32 %own, [%a];"
                "ld.global.u32 %common, [%i]; add.u32 %i, %i, 1; setp.lt.u32 %more, %i, %n;"
                "@%more bra again; end: ret; }");
    const char *changed =
        ptx_edited(&arena, ptx, ptx_coarsen(&arena, ptx, ptx->functions.items, AXIS_Y).edits);
    (void)state;
    assert_int_equal(count_of(changed, "ld.global.f32"), COARSE_BLOCKS);
    assert_int_equal(count_of(changed, "ld.global.u32"), 1);
    assert_int_equal(ptx_coarsen(&arena, ptx, ptx->functions.items, AXIS_X).edits.count, 0);
}

static void merged_code_from_nvcc_compiles(void **state)
{
    static const char *const files[] = {"loops.ptx", "lines.ptx"};
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(files); i++) {
        const struct ptx *ptx = ptx_parse(&arena, built_file(&arena, files[i / 2]).data);
        struct ptx_edits edits = {0};
        FOR_EACH (kernel, ptx->functions) {
            struct ptx_change change =
                i % 2 ? ptx_pack(&arena, ptx, kernel) : ptx_coarsen(&arena, ptx, kernel, AXIS_X);
            for (size_t k = 0; kernel->is_kernel && !change.refusal && k < change.edits.count; k++)
                *LIST_PUSH(&arena, edits) = change.edits.items[k];
        }
        require(edits.count);
        assert_compiles(ptx_edited(&arena, ptx, edits));
    }
}

static void blocks_that_could_wait_for_each_other_stay_apart(void **state)
{
    static const char *const cases[][2] = {
        {"lock: atom.global.cas.b32 %old, [%a], 0, 1; setp.ne.u32 %p, %old, 0; @%p bra lock;",
         "atomic returns"},
        {"poll: ld.volatile.global.u32 %v, [%a]; setp.eq.u32 %p, %v, 0; @%p bra poll;", "together"},
        {"st.shared.u32 [%a], %b; bar.sync 0;", "together"},
        {"mov.u32 %t, %clock;", "where or when"}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct ptx *ptx =
            ptx_parse(&arena, arena_printf(&arena, ".entry k() { mov.u32 %%b, %%ctaid.x; %s ret; }",
                                           cases[i][0]));
        assert_contains(ptx_pack(&arena, ptx, ptx->functions.items).refusal, cases[i][1]);
        assert_contains(ptx_coarsen(&arena, ptx, ptx->functions.items, AXIS_X).refusal,
                        cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_blocks_leave_memory_as_it_was_left),
        cmocka_unit_test(what_all_blocks_load_is_loaded_once),
        cmocka_unit_test(merged_code_from_nvcc_compiles),
        cmocka_unit_test(blocks_that_could_wait_for_each_other_stay_apart),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
