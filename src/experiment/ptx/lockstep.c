#include "experiment/ptx/lockstep.h"

#include <string.h>

#include "base/text.h"

/* Several copies of more code would not fit the instruction cache. */
#define MOST_INSTRUCTIONS 2000

/* What is known of one instruction. */
struct place {
    bool is_copied;     /* each copy has its own */
    bool must_keep;     /* a copy that waits needs the old value of its result */
    bool splits;        /* a branch or a return after which other copies may have to run */
    const char *label;  /* if copies may wait here */
    size_t waited_from; /* the first instruction that may run meanwhile */
};

struct lockstep {
    struct arena *arena;
    const char *block, *grid; /* the special registers of the axis */
    const struct ptx_instruction *all;
    size_t count;
    struct names registers;
    size_t *last_reads; /* of each register */
    bool *differs;      /* for each register, and false for any other name */
    struct place *places;
    bool grew;
};

static bool jumps(const struct ptx_instruction *one)
{
    return ptx_is(one->opcode, "bra ret exit");
}

static void mark(struct lockstep *step, bool *fact)
{
    step->grew |= !*fact;
    *fact = true;
}

static bool differs(const struct lockstep *step, const char *operand)
{
    FOR_NAMES (number, &step->registers, operand)
        if (step->differs[number])
            return true;
    return text_equal(operand, step->block);
}

static void note_wait(struct lockstep *step, size_t branch)
{
    struct place *place = &step->places[step->all[branch].target];
    if (place->label && place->waited_from <= branch + 1)
        return;
    place->waited_from = branch + 1;
    place->label = ptx_operand(&step->all[branch], 0);
    step->grew = true;
}

static void follow_instruction(struct lockstep *step, size_t at)
{
    const struct ptx_instruction *one = &step->all[at];
    struct place *place = &step->places[at];
    bool is_own = place->must_keep || ptx_is(one->opcode, "atom red") ||
                  (one->predicate && differs(step, one->predicate));
    FOR_EACH (operand, one->operands)
        is_own |= differs(step, *operand);
    if (is_own)
        mark(step, jumps(one) ? &place->splits : &place->is_copied);
    FOR_NAMES (number, &step->registers, is_own ? written_by(one) : "")
        mark(step, &step->differs[number]);
    if (place->splits && one->target != NO_TARGET)
        note_wait(step, at);
}

/* Of the instructions that may run while copies wait at this one. */
static void follow_wait(struct lockstep *step, size_t wait)
{
    for (size_t at = step->places[wait].waited_from; at < wait; at++) {
        const struct ptx_instruction *one = &step->all[at];
        if (jumps(one) && one->target > wait)
            mark(step, &step->places[at].splits);
        FOR_NAMES (number, &step->registers, written_by(one))
            if (step->last_reads[number] >= wait)
                mark(step, &step->places[at].must_keep);
    }
}

/* With `all`, every name is that of a register. */
static void add_renamed(struct buffer *code, const struct lockstep *step, const char *text,
                        int copy, bool all)
{
    const char *rest = text, *done = text, *name;
    for (size_t length; copy && (length = ptx_next_name(&rest, &name));) {
        if ((name > text && name[-1] == '.') ||
            !(all || step->differs[names_number(&step->registers, name, length)]))
            continue;
        buffer_printf(code, "%.*s%%umprof%d%s", (int)(name - done), done, copy,
                      *name == '%' ? "_" : "$");
        done = name + (*name == '%');
    }
    buffer_add(code, done);
}

/* Sets %umprof_does to whether the copy runs and the instruction's predicate holds. */
static void add_test(struct buffer *code, const struct lockstep *step,
                     const struct ptx_instruction *one, int copy)
{
    buffer_printf(code, "%s.pred %%umprof_does, ", one->is_negated ? "not" : "mov");
    add_renamed(code, step, one->predicate ? one->predicate : "1", copy, false);
    buffer_printf(code, "; and.pred %%umprof_does, %%umprof_does, %%umprof_runs%d;\n", copy);
}

static void add_copy(struct buffer *code, const struct lockstep *step, size_t at, int copy)
{
    const struct ptx_instruction *one = &step->all[at];
    const struct place *place = &step->places[at];
    /* Elsewhere, a copy that does not run only computes what nothing reads. */
    if (place->must_keep || (place->is_copied && *address_of(one))) {
        add_test(code, step, one, copy);
        buffer_add(code, "@%umprof_does ");
    } else if (one->predicate) {
        buffer_add(code, one->is_negated ? "@!" : "@");
        add_renamed(code, step, one->predicate, copy, false);
        buffer_add(code, " ");
    }
    buffer_add(code, one->opcode);
    FOR_EACH (operand, one->operands) {
        buffer_add(code, operand == one->operands.items ? " " : ", ");
        if (text_equal(*operand, step->block))
            buffer_printf(code, "%%umprof_own%d", copy);
        else if (text_equal(*operand, step->grid))
            buffer_add(code, OLD_GRID);
        else
            add_renamed(code, step, *operand, copy, false);
    }
    buffer_add(code, ";\n");
}

/* If no copy runs, goes on to the next place where some may wait. */
static void add_skip(struct buffer *code, const struct lockstep *step, size_t after)
{
    size_t next = after + 1;
    while (next < step->count && !step->places[next].label)
        next++;
    buffer_add(code, "mov.pred %umprof_does, %umprof_runs0;");
    for (int copy = 1; copy < COARSE_BLOCKS; copy++)
        buffer_printf(code, " or.pred %%umprof_does, %%umprof_does, %%umprof_runs%d;", copy);
    if (next < step->count)
        buffer_printf(code, " @!%%umprof_does bra %s;\n", step->places[next].label);
    else
        buffer_add(code, " @!%umprof_does ret;\n");
}

static void add_split(struct buffer *code, const struct lockstep *step, size_t at)
{
    const struct ptx_instruction *one = &step->all[at];
    for (int copy = 0; copy < COARSE_BLOCKS; copy++) {
        add_test(code, step, one, copy);
        if (one->target != NO_TARGET)
            buffer_printf(code,
                          "or.pred %%umprof_waits%zu_%d, %%umprof_waits%zu_%d, %%umprof_does; ",
                          one->target, copy, one->target, copy);
        buffer_printf(code, "xor.pred %%umprof_runs%d, %%umprof_runs%d, %%umprof_does;\n", copy,
                      copy);
    }
    add_skip(code, step, at);
}

static void add_join(struct buffer *code, const struct lockstep *step, size_t at)
{
    for (int copy = 0; copy < COARSE_BLOCKS; copy++)
        buffer_printf(code,
                      "or.pred %%umprof_runs%d, %%umprof_runs%d, %%umprof_waits%zu_%d; "
                      "mov.pred %%umprof_waits%zu_%d, 0;\n",
                      copy, copy, at, copy, at, copy);
    add_skip(code, step, at);
}

static void edit_instruction(const struct lockstep *step, const struct ptx *ptx, size_t at,
                             struct ptx_change *change)
{
    const struct ptx_instruction *one = &step->all[at];
    const struct place *place = &step->places[at];
    struct buffer code = {0};
    struct ptx_span span = {one->span.start, one->span.end + 1};
    while (one->predicate && ptx->text[span.start] != '@')
        span.start--;
    if (place->label)
        add_join(&code, step, at);
    if (place->splits)
        add_split(&code, step, at);
    for (int copy = 0; !place->splits && copy < (place->is_copied ? COARSE_BLOCKS : 1); copy++)
        add_copy(&code, step, at, copy);
    change_replace(step->arena, change, span, buffer_keep(&code, step->arena));
}

static void declare(const struct lockstep *step, const struct ptx *ptx,
                    const struct ptx_function *kernel, const char *start, struct ptx_change *change)
{
    struct buffer code = {0};
    buffer_printf(&code,
                  "%s .reg .pred %%umprof_does, %%umprof_runs<%d>; .reg .b32 %%umprof_own<%d>;\n",
                  start, COARSE_BLOCKS, COARSE_BLOCKS);
    for (int copy = 0; copy < COARSE_BLOCKS; copy++)
        buffer_printf(
            &code,
            "mov.u32 %%umprof_own%d, %s; mad.lo.u32 %%umprof_own%d, %%umprof_own%d, %d, %d; "
            "setp.lt.u32 %%umprof_runs%d, %%umprof_own%d, %s;\n",
            copy, step->block, copy, copy, COARSE_BLOCKS, copy, copy, copy, OLD_GRID);
    buffer_add(&code, "@!%umprof_runs0 ret;\n");
    for (size_t at = 0; at < step->count; at++)
        for (int copy = 0; step->places[at].label && copy < COARSE_BLOCKS; copy++)
            buffer_printf(&code,
                          ".reg .pred %%umprof_waits%zu_%d; mov.pred %%umprof_waits%zu_%d, 0;\n",
                          at, copy, at, copy);
    change_add_first(step->arena, change, kernel, buffer_keep(&code, step->arena));
    FOR_EACH (span, kernel->declarations) {
        const char *text =
            arena_strndup(step->arena, ptx->text + span->start, span->end - span->start);
        for (int copy = 0; copy < COARSE_BLOCKS; copy++) {
            buffer_add(&code, copy ? "; " : "");
            add_renamed(&code, step, text, copy, true);
        }
        change_replace(step->arena, change, *span, buffer_keep(&code, step->arena));
    }
}

static void refuse_unfit(const struct ptx_function *kernel, struct ptx_change *change)
{
    const struct ptx_instruction *end = kernel->instructions.items + kernel->instructions.count;
    if (kernel->instructions.count > MOST_INSTRUCTIONS)
        change_refuse(change, NULL, "it is too long");
    for (const struct ptx_instruction *one = kernel->instructions.items;
         one < end && !change->refusal; one++) {
        if (ptx_is(one->opcode, "call brx trap cp") || ptx_has(one->opcode, "local"))
            change_refuse(change, one, USES_STACK);
        /* There is one carry flag, and a label must have one meaning. */
        bool is_unclear = ptx_has(one->opcode, "cc") || (one + 1 == end && !jumps(one)) ||
                          (one + 1 == end && one->predicate) ||
                          (ptx_is(one->opcode, "bra") && one->target >= kernel->instructions.count);
        for (const struct ptx_instruction *other = one; one->target != NO_TARGET && other < end;
             other++)
            is_unclear |= other->target != one->target &&
                          text_equal(ptx_operand(other, 0), ptx_operand(one, 0));
        if (is_unclear)
            change_refuse(change, one, "it has assembly that cannot run side by side");
    }
}

/* Inside a loop, tracking which copies run costs far more than the user's own tests would. */
static void refuse_parting_in_loops(const struct lockstep *step, struct ptx_change *change)
{
    for (size_t back = 0; back < step->count; back++)
        for (size_t at = step->all[back].target; at <= back; at++)
            if (step->places[at].splits || (step->places[at].label && at > step->all[back].target))
                change_refuse(change, &step->all[at],
                              "its blocks may take different paths in a loop");
}

static void find_last_reads(struct arena *arena, struct lockstep *step)
{
    step->last_reads = arena_alloc(arena, step->registers.count + 1, sizeof *step->last_reads);
    for (size_t at = 0; at < step->count; at++) {
        const struct ptx_instruction *one = &step->all[at];
        FOR_NAMES (number, &step->registers, one->predicate)
            step->last_reads[number] = at;
        for (size_t i = *written_by(one) != '\0'; i < one->operands.count; i++)
            FOR_NAMES (number, &step->registers, one->operands.items[i])
                step->last_reads[number] = at;
    }
}

void lockstep_edit(struct arena *arena, const struct ptx *ptx, const struct ptx_function *kernel,
                   enum axis axis, const char *start, struct ptx_change *change)
{
    refuse_unfit(kernel, change);
    if (change->refusal)
        return;
    struct arena scratch = {0};
    struct lockstep step = {arena, arena_printf(arena, "%%ctaid.%c", "xyz"[axis]),
                            arena_printf(arena, "%%nctaid.%c", "xyz"[axis]),
                            kernel->instructions.items, kernel->instructions.count};
    FOR_EACH (one, kernel->instructions)
        names_add(&scratch, &step.registers, written_by(one));
    find_last_reads(&scratch, &step);
    step.differs = arena_alloc(&scratch, step.registers.count + 1, sizeof *step.differs);
    step.places = arena_alloc(&scratch, step.count, sizeof *step.places);
    do {
        step.grew = false;
        for (size_t at = 0; at < step.count; at++) {
            follow_instruction(&step, at);
            if (step.places[at].label)
                follow_wait(&step, at);
        }
    } while (step.grew);
    refuse_parting_in_loops(&step, change);
    declare(&step, ptx, kernel, start, change);
    for (size_t at = 0; at < step.count && !change->refusal; at++)
        edit_instruction(&step, ptx, at, change);
    names_free(&step.registers);
    arena_free(&scratch);
}
