#include "experiment/ptx/unroll.h"

#include <string.h>

#include "base/text.h"

static bool is_entered_within(const struct ptx_function *function, size_t first, size_t last)
{
    for (size_t i = 0; i < function->instructions.count; i++) {
        const struct ptx_instruction *one = &function->instructions.items[i];
        if (ptx_is(one->opcode, "brx") ||
            ((i < first || i > last) && one->target > first && one->target <= last))
            return true;
    }
    return false;
}

/* INT32_MAX if it closes a block that it does not open, or the reverse. */
static int64_t statements_in(const char *text)
{
    int64_t depth = 0, count = 0;
    for (; *text && depth >= 0; text++) {
        depth += (*text == '{') - (*text == '}');
        count += *text == ';';
    }
    return depth ? INT32_MAX : count;
}

static const char *edited_part(struct arena *arena, const struct ptx *ptx, struct ptx_span part,
                               struct ptx_edits all)
{
    struct ptx_edits within = {0};
    FOR_EACH (edit, all)
        if (edit->span.start >= part.start && edit->span.end <= part.end)
            *LIST_PUSH(arena, within) = (struct ptx_edit){
                {edit->span.start - part.start, edit->span.end - part.start}, edit->text};
    const char *text = arena_strndup(arena, ptx->text + part.start, part.end - part.start);
    return ptx_edited(arena, &(struct ptx){text}, within);
}

bool change_unroll(struct arena *arena, const struct ptx *ptx, const struct ptx_function *function,
                   const struct ptx_instruction *last, int64_t copies, int64_t most,
                   struct ptx_change *change)
{
    size_t end = (size_t)(last - function->instructions.items);
    if (last->target >= end || copies < 1)
        return false;
    const struct ptx_instruction *first = &function->instructions.items[last->target];
    struct ptx_span span = {first->span.start, last->span.end + 1};
    const char *body = edited_part(arena, ptx, span, change->edits), *head = ptx_operand(last, 0);
    if (first->predicate || is_entered_within(function, last->target, end) ||
        copies * statements_in(body) > most)
        return false;
    /* In a block, a label hides one outside. So each copy's branch back leads on to the next. */
    struct buffer text = {0};
    buffer_add(&text, "{\n");
    for (int64_t i = 0; i < copies; i++)
        buffer_printf(&text, "{ %s bra umprof_left; %s: }\n", body, head);
    buffer_printf(&text, "{ %s: %s } umprof_left: }\n", head, body);
    struct ptx_edits others = {0};
    FOR_EACH (edit, change->edits)
        if (edit->span.start < span.start || edit->span.end > span.end)
            *LIST_PUSH(arena, others) = *edit;
    change->edits = others;
    change_replace(arena, change, span, buffer_keep(&text, arena));
    return true;
}
