#include "gpu/ptx.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/index.h"
#include "base/text.h"
#include "model/user_code.h"

#define SPACE " \t\r\n"

/* A .loc: a file's number, a line and a column. */
struct place {
    long file, line, column;
};

struct inlining {
    struct place place, shown; /* the second is the line that an instruction there is given */
};

struct jump_label {
    const char *name;
    size_t instruction;
};

struct source_file {
    long number;
    const char *path;
    bool is_users;
};

struct parser {
    struct arena *arena;
    struct ptx *ptx;
    const char *start, *at; /* in a copy without comments */
    LIST(struct source_file) files;
    LIST(struct inlining) places; /* of the current function */
    LIST(struct jump_label) labels;
    struct place shown;
};

static bool in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (in_name(text[length]))
        length++;
    return length;
}

static bool in_list(const char *word, size_t length, const char *list)
{
    for (size_t size; *list; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        if (size == length && strncmp(list, word, length) == 0)
            return true;
    }
    return false;
}

bool ptx_is(const char *opcode, const char *names)
{
    return in_list(opcode, strcspn(opcode, "." SPACE), names);
}

bool ptx_has(const char *opcode, const char *modifiers)
{
    for (opcode += strcspn(opcode, "." SPACE); *opcode == '.';) {
        size_t length = strcspn(++opcode, "." SPACE);
        if (in_list(opcode, length, modifiers))
            return true;
        opcode += length;
    }
    return false;
}

const char *ptx_operand(const struct ptx_instruction *instruction, size_t number)
{
    return number < instruction->operands.count ? instruction->operands.items[number] : "";
}

size_t ptx_next_name(const char **rest, const char **name)
{
    while (**rest) {
        size_t length = name_length(*name = *rest);
        *rest += length ? length : 1;
        if (length && !isdigit((unsigned char)**name))
            return length;
    }
    return 0;
}

/* Keeps every offset. */
static char *without_comments(struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text);
    for (char *at = copy; *(at += strcspn(at, "\"/"));) {
        const char *close = text_starts(at, "/*") ? strstr(at + 2, "*/") : NULL;
        size_t length = close ? (size_t)(close + 2 - at) : 0;
        if (text_starts(at, "//"))
            length = strcspn(at, "\n");
        memset(at, ' ', length);
        if (*at == '"')
            at += 1 + strcspn(at + 1, "\"\n");
        at += length ? length : *at != '\0';
    }
    return copy;
}

static bool at_directive(const char *at, const char *names)
{
    return *at == '.' && in_list(at + 1, name_length(at + 1), names);
}

/* Moves to the first of these characters, or to the end, and gives what was passed. */
static struct ptx_span pass_until(struct parser *parser, const char *stops)
{
    size_t start = (size_t)(parser->at - parser->start), length = strcspn(parser->at, stops);
    parser->at += length;
    return (struct ptx_span){start, start + length};
}

static void step(struct parser *parser)
{
    parser->at += *parser->at != '\0';
}

static bool skip_space(struct parser *parser)
{
    parser->at += strspn(parser->at, SPACE);
    return *parser->at;
}

/* They follow the code that refers to them. */
static void read_files(struct parser *parser)
{
    for (const char *at = parser->start; (at = strstr(at, ".file")); at++) {
        char *rest;
        long number = strtol(at + strlen(".file"), &rest, 10);
        rest += strspn(rest, SPACE);
        if (*rest++ != '"')
            continue;
        const char *path = arena_strndup(parser->arena, rest, strcspn(rest, "\"\n"));
        *LIST_PUSH(parser->arena, parser->files) =
            (struct source_file){number, path, is_user_source(path)};
    }
}

static struct source_file file_numbered(const struct parser *parser, long number)
{
    FOR_EACH (file, parser->files)
        if (file->number == number)
            return *file;
    return (struct source_file){0};
}

static struct place read_place(const char *text)
{
    char *rest;
    struct place place = {.file = strtol(text, &rest, 10)};
    place.line = strtol(rest, &rest, 10);
    place.column = strtol(rest, &rest, 10);
    return place;
}

/* Inlined code names its caller, whose own .loc came before and names the next. */
static void read_location(struct parser *parser, struct ptx_span span)
{
    static const char inlined[] = "inlined_at";
    const char *text = parser->start + span.start;
    const char *call = memmem(text, span.end - span.start, inlined, strlen(inlined));
    struct place place = read_place(text + strlen(".loc")), shown = place;
    if (call && !file_numbered(parser, place.file).is_users) {
        struct place caller = shown = read_place(call + strlen(inlined));
        for (size_t i = parser->places.count; i--;) {
            if (memcmp(&parser->places.items[i].place, &caller, sizeof caller) == 0) {
                shown = parser->places.items[i].shown;
                break;
            }
        }
    }
    *LIST_PUSH(parser->arena, parser->places) = (struct inlining){place, shown};
    if (shown.line > 0)
        parser->shown = shown;
}

static void read_operands(struct arena *arena, char *text, struct ptx_instruction *instruction)
{
    int depth = 0;
    for (char *at = text; text; at++) {
        depth += *at && strchr("([{", *at) ? 1 : *at && strchr(")]}", *at) ? -1 : 0;
        if (*at && (*at != ',' || depth > 0))
            continue;
        char *next = *at ? at + 1 : NULL;
        *at = '\0';
        if (*(text = text_trim(text)))
            *LIST_PUSH(arena, instruction->operands) = text;
        text = next;
    }
}

static void read_instruction(struct parser *parser, struct ptx_function *function)
{
    struct arena *arena = parser->arena;
    struct ptx_instruction *instruction = LIST_PUSH(arena, function->instructions);
    if (*parser->at == '@') {
        parser->at += strspn(parser->at, "@ ");
        instruction->is_negated = *parser->at == '!';
        parser->at += strspn(parser->at, "! ");
        instruction->predicate = arena_strndup(arena, parser->at, name_length(parser->at));
        parser->at += name_length(parser->at);
        skip_space(parser);
    }
    const char *opcode = parser->at;
    size_t length = strcspn(opcode, SPACE ";%({[");
    instruction->span = pass_until(parser, ";");
    instruction->opcode = arena_strndup(arena, opcode, length);
    read_operands(arena,
                  arena_strndup(arena, opcode + length, (size_t)(parser->at - opcode) - length),
                  instruction);
    instruction->target = NO_TARGET;
    instruction->file = file_numbered(parser, parser->shown.file).path;
    instruction->line = instruction->file ? parser->shown.line : 0;
}

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

/* Inline assembly repeats a label in each of its blocks, so the nearest is taken. */
static void link_branches(const struct parser *parser, struct ptx_function *function)
{
    struct index index = {0};
    for (size_t i = 0; i < parser->labels.count; i++)
        if (!index_add(&index, hash_text(0, parser->labels.items[i].name), i))
            out_of_memory();
    for (size_t at = 0; parser->labels.count && at < function->instructions.count; at++) {
        struct ptx_instruction *branch = &function->instructions.items[at];
        if (!ptx_is(branch->opcode, "bra"))
            continue;
        FOR_CANDIDATES (i, &index, hash_text(0, ptx_operand(branch, 0))) {
            const struct jump_label *label = &parser->labels.items[i];
            if (text_equal(label->name, ptx_operand(branch, 0)) &&
                distance(label->instruction, at) < distance(branch->target, at))
                branch->target = label->instruction;
        }
        if (branch->target <= at)
            function->instructions.items[branch->target].starts_loop = true;
    }
    index_free(&index);
}

/* False if the text ends first. */
static bool read_body(struct parser *parser, struct ptx_function *function)
{
    parser->places.count = parser->labels.count = 0;
    parser->shown = (struct place){0};
    int depth = 1;
    for (; depth && skip_space(parser); step(parser)) {
        const char *at = parser->at;
        size_t length = name_length(at);
        const char *after = at + length + strspn(at + length, SPACE);
        if (strchr("{};", *at)) {
            depth += (*at == '{') - (*at == '}');
        } else if (at_directive(at, "loc")) {
            struct ptx_span span = pass_until(parser, "\n");
            *LIST_PUSH(parser->arena, parser->ptx->line_information) = span;
            read_location(parser, span);
        } else if (length && *after == ':') {
            *LIST_PUSH(parser->arena, parser->labels) = (struct jump_label){
                arena_strndup(parser->arena, at, length), function->instructions.count};
            parser->at = after;
        } else if (at_directive(at, "reg")) {
            *LIST_PUSH(parser->arena, function->declarations) = pass_until(parser, ";");
        } else if (*at == '.') {
            pass_until(parser, ";");
        } else {
            read_instruction(parser, function);
        }
    }
    link_branches(parser, function);
    return !depth;
}

static void skip_parentheses(struct parser *parser)
{
    if (skip_space(parser) && *parser->at == '(') {
        pass_until(parser, ")");
        step(parser);
    }
}

/* At .entry or .func. */
static void read_function(struct parser *parser)
{
    struct ptx_function function = {.is_kernel = at_directive(parser->at, "entry")};
    pass_until(parser, SPACE "(");
    skip_parentheses(parser); /* what it returns */
    skip_space(parser);
    function.name = arena_strndup(parser->arena, parser->at, name_length(parser->at));
    parser->at += strlen(function.name);
    skip_parentheses(parser);
    function.directives = pass_until(parser, ";{");
    while (*parser->at == ';' && parser->at[-1] == '"') { /* of a .pragma */
        step(parser);
        function.directives.end = pass_until(parser, ";{").end;
    }
    if (*parser->at != '{')
        return;
    step(parser);
    if (read_body(parser, &function))
        *LIST_PUSH(parser->arena, parser->ptx->functions) = function;
}

struct ptx *ptx_parse(struct arena *arena, const char *text)
{
    struct ptx *ptx = arena_alloc(arena, 1, sizeof *ptx);
    struct parser parser = {arena, ptx, without_comments(arena, text)};
    ptx->text = text;
    parser.at = parser.start;
    read_files(&parser);
    while (skip_space(&parser)) {
        const char *at = parser.at;
        if (at_directive(at, "entry func")) {
            read_function(&parser);
        } else if (at_directive(at, "target")) {
            ptx->target = pass_until(&parser, "\n");
            ptx->debug = memmem(at, (size_t)(parser.at - at), "debug", strlen("debug"));
        } else if (at_directive(at, "file section")) {
            struct ptx_span span = pass_until(&parser, at_directive(at, "file") ? "\n" : "}");
            span.end += *parser.at == '}';
            step(&parser);
            *LIST_PUSH(arena, ptx->line_information) = span;
        } else {
            step(&parser);
            pass_until(&parser, SPACE ";");
        }
    }
    return ptx;
}

const struct ptx_function *ptx_function_named(const struct ptx *ptx, const char *name)
{
    FOR_EACH (function, ptx->functions)
        if (text_equal(function->name, name))
            return function;
    return NULL;
}

struct ptx_functions ptx_reach(struct arena *arena, const struct ptx *ptx,
                               const struct ptx_function *function)
{
    static const char drivers_own[] = "vprintf malloc free __assertfail";
    struct ptx_functions reach = {0};
    *LIST_PUSH(arena, reach) = function;
    for (size_t i = 0; i < reach.count; i++) {
        const struct ptx_function *caller = reach.items[i];
        FOR_EACH (call, caller->instructions) {
            if (!ptx_is(call->opcode, "call"))
                continue;
            const char *name = ptx_operand(call, *ptx_operand(call, 0) == '(');
            const struct ptx_function *called = ptx_function_named(ptx, name);
            reach.open |= !called && !in_list(name, strlen(name), drivers_own);
            FOR_EACH (seen, reach)
                called = *seen == called ? NULL : called;
            if (called)
                *LIST_PUSH(arena, reach) = called;
        }
    }
    return reach;
}

static int by_place(const void *left, const void *right)
{
    const struct ptx_span *a = &((const struct ptx_edit *)left)->span;
    const struct ptx_span *b = &((const struct ptx_edit *)right)->span;
    if (a->start != b->start)
        return a->start > b->start ? 1 : -1;
    return (a->end > b->end) - (a->end < b->end);
}

const char *ptx_edited(struct arena *arena, const struct ptx *ptx, struct ptx_edits edits)
{
    struct buffer text = {0};
    size_t copied = 0;
    if (edits.count)
        qsort(edits.items, edits.count, sizeof *edits.items, by_place);
    FOR_EACH (edit, edits) {
        if (edit->span.start < copied || (edit > edits.items && by_place(edit - 1, edit) == 0))
            continue;
        buffer_append(&text, ptx->text + copied, edit->span.start - copied);
        buffer_add(&text, edit->text);
        copied = edit->span.end;
    }
    buffer_add(&text, ptx->text + copied);
    return buffer_keep(&text, arena);
}
