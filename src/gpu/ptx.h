/* Reads PTX into functions and instructions, and edits its text. Any text is safe to give. */
#ifndef UMPROF_GPU_PTX_H
#define UMPROF_GPU_PTX_H

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

#define NO_TARGET SIZE_MAX

/* A part of the text. */
struct ptx_span {
    size_t start, end;
};

struct ptx_instruction {
    struct ptx_span span;        /* from its opcode to before its semicolon */
    const char *predicate;       /* "%p1", also for "@!%p1"; or NULL */
    const char *opcode;          /* "div.rn.f32" */
    LIST(const char *) operands; /* "%f3", "[%rd1+4]", "{%r1, %r2}" */
    size_t target;               /* bra: the number of the instruction that it goes to */
    bool is_negated;             /* its predicate */
    bool starts_loop;            /* a later instruction branches back to it */
    /* With -lineinfo: the innermost line of the user's code, else the outermost. Or NULL and 0. */
    const char *file;
    int64_t line;
};

struct ptx_function {
    const char *name; /* mangled */
    bool is_kernel;
    struct ptx_span directives; /* between its parameters and the brace that opens its body */
    LIST(struct ptx_instruction) instructions;
    LIST(struct ptx_span) declarations; /* of registers, each to before its semicolon */
};

struct ptx {
    const char *text;
    struct ptx_span target;                 /* the line of .target */
    bool debug;                             /* compiled with -G */
    LIST(struct ptx_function) functions;    /* those with a body */
    LIST(struct ptx_span) line_information; /* each .loc, .file and .section */
};

/* `text` must outlive the result. */
struct ptx *ptx_parse(struct arena *arena, const char *text);
/* NULL if it has no body here. */
const struct ptx_function *ptx_function_named(const struct ptx *ptx, const char *name);

struct ptx_functions {
    LIST_OF(const struct ptx_function *);
    bool open; /* it also calls through a pointer, or a function of another module */
};

/* The function, and then all that it can call. */
struct ptx_functions ptx_reach(struct arena *arena, const struct ptx *ptx,
                               const struct ptx_function *function);

/* Whether the opcode's first word is in the list, which has spaces between: "add sub". */
bool ptx_is(const char *opcode, const char *names);
/* The same for its other words: "rn rz". */
bool ptx_has(const char *opcode, const char *modifiers);
/* Empty if it has fewer. */
const char *ptx_operand(const struct ptx_instruction *instruction, size_t number);
/* Finds the next name of a register or a symbol in an operand, from *rest on. 0 at the end. */
size_t ptx_next_name(const char **rest, const char **name);

struct ptx_edit {
    struct ptx_span span;
    const char *text; /* takes its place */
};

struct ptx_edits {
    LIST_OF(struct ptx_edit);
};

/* The text with the edits, which are sorted on the way. Of those that overlap or repeat, one
 * counts. */
const char *ptx_edited(struct arena *arena, const struct ptx *ptx, struct ptx_edits edits);

#endif
