/* How values and control flow through one function of PTX. Registers are followed by name, without
 * regard to the order of instructions. */
#ifndef UMPROF_EXPERIMENT_PTX_FLOW_H
#define UMPROF_EXPERIMENT_PTX_FLOW_H

#include "base/index.h"
#include "experiment/ptx/change.h"

/* Zero-initialise it. */
struct names {
    LIST_OF(const char *);
    struct index index;
};

/* Adds each name in the operand. False if none was new. */
bool names_add(struct arena *arena, struct names *names, const char *operand);
/* The same for all that the instruction names, its predicate too. */
void names_add_all(struct arena *arena, struct names *names, const struct ptx_instruction *one);
/* Whether any name in the operand is there. */
bool names_meet(const struct names *names, const char *operand);
/* Whether any operand of the instruction has one of them. */
bool names_occur(const struct names *names, const struct ptx_instruction *one);
/* Its place in the list, or else the list's length. */
size_t names_find(const struct names *names, const char *name);
size_t names_number(const struct names *names, const char *name, size_t length);
void names_free(struct names *names);

/* Declares `number`, the place in the list of each name in the operand. All must be there. */
#define FOR_NAMES(number, names, operand)                                           \
    for (const char *rest_ = (operand), *name_; rest_; rest_ = NULL)                \
        for (size_t length_, (number); (length_ = ptx_next_name(&rest_, &name_)) && \
                                       ((number) = names_number((names), name_, length_), true);)

/* The operand that takes its result, and the one with its address. Empty if it has none. */
const char *written_by(const struct ptx_instruction *one);
const char *address_of(const struct ptx_instruction *one);
bool writes_memory(const struct ptx_instruction *one);
bool has_name(const char *operand, const char *name);
bool reads_register(const struct ptx_instruction *one, const char *name);

#define ADDRESS_TYPES "u64 s64 b64"
/* The names that instructions of these types compute from the operand. Arguments count as computed.
 */
struct names followers(struct arena *arena, const struct ptx_function *function,
                       const char *operand, const char *types);

/* The branch that ends a loop which holds one of the changed instructions, if only comparisons of
 * this type ("f32") can end it. With other rounding it might never end. NULL if there is none. */
const struct ptx_instruction *converging_loop(struct arena *arena,
                                              const struct ptx_function *function,
                                              const struct ptx_change *change, const char *type);

/* Whether threads can meet there: at a barrier, a fence, a flag, in their warp or in shared memory.
 */
bool joins_threads(const struct ptx_instruction *one);
/* Whether it is an atomic addition at which threads queue. In shared memory, only floats need a
 * loop in which colliding threads try again. */
bool is_costly_sum(const struct ptx_instruction *one);
/* Of such an addition: the register or symbol in its address, or "0". */
const char *sum_base(struct arena *arena, const struct ptx_instruction *sum);
/* Whether it is an atomic, and the function uses what that returns. */
bool uses_result(struct arena *arena, const struct ptx_function *function,
                 const struct ptx_instruction *atomic);

#define USES_STACK "it calls a function or uses local memory, as a thread's array or sinf does"
#define USES_ATOMIC_RESULT "it uses what an atomic returns"
#define HAS_ONE_BLOCK_SIZE "it was compiled for one size of block"
/* The first refusal stands. */
void change_refuse(struct ptx_change *change, const struct ptx_instruction *at, const char *clause);
void change_replace(struct arena *arena, struct ptx_change *change, struct ptx_span span,
                    const char *text);
void change_add_after(struct arena *arena, struct ptx_change *change,
                      const struct ptx_instruction *one, const char *code);
/* Puts the code first in the kernel's body. */
void change_add_first(struct arena *arena, struct ptx_change *change,
                      const struct ptx_function *kernel, const char *code);

#endif
