/* What the fixes that change a kernel's PTX share. The command changes and compiles the module, and
 * cupti/alter/fixes/code.c loads it in place of the program's. */
#ifndef UMPROF_EXPERIMENT_CODE_FIX_H
#define UMPROF_EXPERIMENT_CODE_FIX_H

#include "experiment/fix.h"
#include "experiment/program_code.h"
#include "experiment/ptx/change.h"

/* One of the program's own kernels, with all its launch shapes. */
struct code_kernel {
    const struct kernel_facts *facts; /* of the shape with the most time */
    double ns;                        /* in the judged span */
    int64_t most_threads;             /* in a block */
    struct kernel_ptx code;
    struct ptx_change change;
};

enum code_language {
    CODE_CUDA,
    CODE_NUMBA,
    CODE_TRITON,
};

/* In which the user wrote it. */
enum code_language code_language(const struct code_kernel *kernel);

/* For the advice of the fixes that share a loop's rounds. */
#define SHARED_LOOP_RULES                                                                       \
    "Work out from the counter all else that changes in each round, and set anew what is used " \
    "after the loop. No arrays may overlap, and no stride be 0."

struct code_kernels {
    LIST_OF(struct code_kernel); /* by falling time */
};

struct code_fix {
    enum fix_id id;
    /* Gives the plan its words and its rounding. It has its kernels and lines already. */
    void (*describe)(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan);
    /* It has one of these. They get code that earlier fixes of a set may have changed. */
    struct ptx_change (*edit)(struct arena *arena, const struct ptx *ptx,
                              const struct ptx_function *kernel);
    struct ptx_change (*change)(const struct evidence *evidence, const struct code_kernel *kernel);
    /* Returns NULL, or why the kernels that it can change cannot be tried. May be NULL. */
    const char *(*objection)(const struct evidence *evidence, struct code_kernels changed);
    double least_share;  /* of the kernels' time; lesser kernels are left alone */
    bool for_debug;      /* it is for kernels that were built with -G, and the others are not */
    bool needs_source;   /* it is only for CUDA C++ that the user can edit */
    unsigned costs;      /* of the lines that it changes; see gpu/line_cost.h */
    const char *nothing; /* a sentence, for when no kernel has anything to change */
};

extern const struct code_fix code_optimize, code_float, code_fast_math, code_mask, code_registers,
    code_swap_xy, code_grid_stride, code_warp_stride, code_aggregate, code_privatize,
    code_local_sum, code_pad, code_pack, code_coarsen, code_specialize;

double code_kernels_ns(struct code_kernels kernels);
/* A row for each shape in which the trace has them. */
struct activities code_launches(const struct evidence *evidence, struct code_kernels changed);

struct code_plan {
    struct code_kernels changed, refused;
    const char *obstacle; /* for struct outside_fix's plan to return */
};

struct code_plan code_plan_of(const struct evidence *evidence, const struct code_fix *fix);
/* "flux (a.cu:20, 23) and step (a.cu:41)", with every line that was changed. */
const char *code_plan_words(const struct evidence *evidence, struct code_kernels changed,
                            const struct fix_plan *plan);
/* For a fix that regroups the additions that it changes, if any are of floats. */
void code_allow_other_order(struct code_kernels changed, struct fix_plan *plan);
/* " (a.cu:20)", or "" without a line. */
const char *code_place(struct arena *arena, const struct ptx_instruction *instruction);

/* For struct outside_fix's promise_ns: `ns`, unless the plan has an obstacle. */
double code_plan_promise_ns(const struct code_plan *plan, const struct code_fix *fix, double ns);
/* The time that the changed instructions may take, if each is worth `weight` others. */
double code_promise_ns(const struct evidence *evidence, const struct code_fix *fix, double weight);
/* The time of the changed kernels whose first finding is a limit or names the fix, and is worth a
 * change. Under any other problem of a kernel, a small gain would only hide that one. */
double code_suited_ns(const struct evidence *evidence, const struct code_fix *fix);
/* From now on, the fix with that FIX_BIT leaves the kernel as it is. */
void code_spare(const struct evidence *evidence, unsigned fix, const char *kernel);
/* For struct outside_fix: */
const char *code_make_plan(const struct evidence *evidence, struct fix_plan *plan);
const char *code_prepare(const struct evidence *evidence, const struct fix_plan *sum);
const char *code_took_effect(const struct evidence *evidence, const struct profile *before,
                             const struct profile *after, struct fix_plan *plan);
const char *code_and_launch_took_effect(const struct evidence *evidence,
                                        const struct profile *before, const struct profile *after,
                                        struct fix_plan *plan);

#endif
