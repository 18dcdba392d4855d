/* Changes to a kernel's PTX, and to all that it calls. Each says where it would not be valid. */
#ifndef UMPROF_EXPERIMENT_PTX_CHANGE_H
#define UMPROF_EXPERIMENT_PTX_CHANGE_H

#include "gpu/ptx.h"
#include "model/alteration.h"
#include "model/run_log.h"

struct padding {
    const char *array; /* mangled */
    int64_t row_bytes, added_bytes, total_bytes;
    int64_t element_bytes; /* of its narrowest access, which need not be a whole element */
};

/* An integer among a kernel's arguments, and the value that it is given. */
struct fixed_argument {
    int64_t parameter, offset, bytes, value;
    bool is_member; /* of a struct */
};

struct argument_words {
    LIST_OF(struct logged_word);
};

enum combining {
    COMBINES_NOTHING,
    COMBINES_SUM,
    COMBINES_MAX,
    COMBINES_MIN,
    COMBININGS
};

/* With no refusal and no edits, there is nothing to change. */
struct ptx_change {
    struct ptx_edits edits;
    LIST(const struct ptx_instruction *) changed;
    const char *refusal;                   /* a clause about "it"; the edits then do not count */
    const struct ptx_instruction *reason;  /* for the refusal, or else one that was left as it is */
    bool rounds_arguments;                 /* of ptx_narrow */
    LIST(struct padding) paddings;         /* of ptx_pad */
    LIST(struct fixed_argument) arguments; /* of ptx_specialize */
    /* For each total of the loops that are shared, and so `changed`: where it is updated. */
    LIST(const struct ptx_instruction *) updates[COMBININGS];
};

/* Exact divisions and roots of floats become approximate, and approximate functions take denormal
 * numbers as 0, as with --use_fast_math. Those whose result is cut to a whole number stay. */
struct ptx_change ptx_approximate(struct arena *arena, const struct ptx *ptx,
                                  const struct ptx_function *kernel);
/* Whether such a change is only about denormal numbers, so that -ftz=true gives it. */
bool ptx_only_flushes(const struct ptx_change *change);
/* An instruction of the module that --use_fast_math would change and ptx_approximate would not, or
 * NULL. The flag makes powf of a negative number NaN, and sinf of a large one wrong. */
const struct ptx_instruction *ptx_beyond_approximation(struct arena *arena, const struct ptx *ptx);
/* Arithmetic on doubles becomes arithmetic on floats, if no double is in memory. */
struct ptx_change ptx_narrow(struct arena *arena, const struct ptx *ptx,
                             const struct ptx_function *kernel);
/* A remainder by a register that can only hold a power of two becomes a mask. */
struct ptx_change ptx_mask(struct arena *arena, const struct ptx *ptx,
                           const struct ptx_function *kernel);
/* The arguments that never change become constants, if they are divisors or count a short loop.
 * `words` are those of this kernel. With NULL, it shows whether any values would allow a change. */
struct ptx_change ptx_specialize(struct arena *arena, const struct ptx *ptx,
                                 const struct ptx_function *kernel,
                                 const struct argument_words *words);
/* Of the threads of a warp that add to one address, one adds the sum. Atomics whose result is used
 * stay, and so do those on integers in shared memory. */
struct ptx_change ptx_aggregate(struct arena *arena, const struct ptx *ptx,
                                const struct ptx_function *kernel);
#define PRIVATE_ELEMENTS 1024
/* Atomic additions to the first so many elements of an array go to shared memory, and each block
 * adds its sums to the array as it ends. */
struct ptx_change ptx_privatize(struct arena *arena, const struct ptx *ptx,
                                const struct ptx_function *kernel);
/* A loop that stores to one address in global memory in each round does so once, at its end. */
struct ptx_change ptx_keep_sums(struct arena *arena, const struct ptx *ptx,
                                const struct ptx_function *kernel);
/* The arrays in shared memory whose columns neighbouring threads walk down get longer rows. */
struct ptx_change ptx_pad(struct arena *arena, const struct ptx *ptx,
                          const struct ptx_function *kernel);
/* As if threadIdx and blockDim had x and y exchanged, and the launch had too. */
struct ptx_change ptx_swap_xy(struct arena *arena, const struct ptx *ptx,
                              const struct ptx_function *kernel);
/* A kernel that steps by its block's size, and ignores which block it is, takes the grid for one
 * block. */
struct ptx_change ptx_stride_over_grid(struct arena *arena, const struct ptx *ptx,
                                       const struct ptx_function *kernel);
/* The threads of the grid share the loop of a kernel that was written for a single thread. */
struct ptx_change ptx_share_with_grid(struct arena *arena, const struct ptx *ptx,
                                      const struct ptx_function *kernel);
/* Each thread becomes a warp, whose lanes share its innermost loops. With w warps in a block, the
 * launch must be <<<dim3(blocks, threads / w), dim3(32, w)>>>. */
struct ptx_change ptx_share_with_warp(struct arena *arena, const struct ptx *ptx,
                                      const struct ptx_function *kernel);
/* The launch for the next two, in which a block stands for `factor` of those along the axis. `own`
 * must have no dynamic shared memory. */
struct shape merged_shape(struct shape own, enum axis axis, uint32_t factor);
/* Blocks that follow each other along x become the layers of one, whose size along z is the factor.
 */
struct ptx_change ptx_pack(struct arena *arena, const struct ptx *ptx,
                           const struct ptx_function *kernel);
#define COARSE_BLOCKS 4
/* Each thread does its work in so many blocks along the axis, side by side. */
struct ptx_change ptx_coarsen(struct arena *arena, const struct ptx *ptx,
                              const struct ptx_function *kernel, enum axis axis);
/* The whole module is no longer for debugging. What the kernel can call also gets its short loops
 * unrolled, and multiplies to divide by a constant. */
struct ptx_change ptx_optimize(struct arena *arena, const struct ptx *ptx,
                               const struct ptx_function *kernel);
/* As __launch_bounds__(threads, blocks), in place of the kernel's own limits. `fewer_blocks` says
 * that an SM may then hold fewer than before. */
struct ptx_change ptx_bound(struct arena *arena, const struct ptx *ptx,
                            const struct ptx_function *kernel, int64_t threads, int64_t blocks,
                            bool fewer_blocks);

/* Whether the kernel has one of these directives, such as "maxntid maxnreg". */
bool ptx_has_directive(const struct ptx *ptx, const struct ptx_function *kernel, const char *names);
/* The text without its line information, which a cubin's copy has only in part. */
const char *ptx_bare(struct arena *arena, const struct ptx *ptx);

#endif
