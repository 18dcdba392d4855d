/* Compiles a kernel for the values that some of its arguments have in every launch. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/index.h"
#include "base/text.h"
#include "db/source_text.h"
#include "diagnose/source_names.h"
#include "experiment/code_fix.h"
#include "gpu/line_cost.h"
#include "model/kernel_name.h"

/* The instructions of a division. */
#define WEIGHT 20
#define MEMBER "AT_BYTE_"
#define LIKELY_SAVING 0.15

static struct ptx_change change(const struct evidence *evidence, const struct code_kernel *kernel)
{
    struct argument_words own = {0};
    uint64_t name = hash_text(0, kernel->facts->name);
    for (size_t i = 0; evidence->logs && i < evidence->logs->words.count; i++)
        if (evidence->logs->words.items[i].kernel == name)
            *LIST_PUSH(evidence->arena, own) = evidence->logs->words.items[i];
    return ptx_specialize(evidence->arena, kernel->code.ptx, kernel->code.function,
                          evidence->logs ? &own : NULL);
}

/* As the source has it, or NULL. */
static const char *name_in_source(const struct evidence *evidence, const struct code_kernel *kernel,
                                  int64_t parameter)
{
    const struct ptx_instruction *first = kernel->code.function->instructions.items;
    struct source_files files = {0};
    struct site site = site_blank();
    site.file = first->file;
    site.line = first->line;
    site.file_hash = source_hash(&files, &site, time(NULL));
    const char *name = parameter_name(&site, parameter, evidence->arena);
    source_files_free(&files);
    return name;
}

/* That the kernel has its usual arguments. */
static const char *test_of(const struct evidence *evidence, const struct code_kernel *kernel)
{
    struct arena *arena = evidence->arena;
    const char *test = "";
    FOR_EACH (one, kernel->change.arguments) {
        const char *name = name_in_source(evidence, kernel, one->parameter);
        if (!name)
            name = arena_printf(arena, "PARAMETER_%" PRId64, one->parameter + 1);
        if (one->is_member)
            name = arena_printf(arena, "%s." MEMBER "%" PRId64, name, one->offset);
        test =
            arena_printf(arena, "%s%s%s == %" PRId64, test, *test ? " && " : "", name, one->value);
    }
    return test;
}

static void describe(const struct evidence *evidence, struct code_kernels changed,
                     struct fix_plan *plan)
{
    struct arena *arena = evidence->arena;
    const char *where = code_plan_words(evidence, changed, plan);
    plan->change = arena_printf(arena, "Arguments that never change were compiled into %s.", where);
    plan->advice = arena_printf(
        arena,
        "In %s, a divisor or the bound of a short loop is the same in every launch, but the "
        "compiler cannot know that. Add a version for those values. Others will run as they do "
        "now.",
        where);
    plan->language = "cuda";
    plan->code =
        "template <bool Usual>  // for the kernel, before any template parameters that it has";
    plan->rounding = (struct rounding){WIDE_FLOATS, 1}; /* other pairs may be fused */
    FOR_EACH (kernel, changed) {
        const char *name = kernel_name_in_code(kernel->facts->short_name),
                   *test = test_of(evidence, kernel), *rest = strchr(name, '<') ? ", ..." : "";
        name = arena_strndup(arena, name, strcspn(name, "<"));
        plan->code = arena_printf(
            arena,
            "%s\nbool usual = %s;\n"
            "if (Usual && !usual) { __trap(); return; }  // these two lines open the kernel\n"
            "// For each launch, work out `usual` from what it passes:\n"
            "(usual ? %s<true%s> : %s<false%s>)<<<...>>>(...);",
            plan->code, test, name, rest, name, rest);
    }
    if (strstr(plan->code, MEMBER))
        add_sentence(arena, &plan->advice, "For " MEMBER "n, write the member at that offset.");
}

const struct code_fix code_specialize = {
    FIX_SPECIALIZE,
    describe,
    .change = change,
    .least_share = 0.1,
    .needs_source = true,
    .costs = COST(COST_INTEGER_DIVISIONS),
    .nothing = "No main kernel in CUDA C++ has an argument that is the same in every launch, and "
               "is a divisor or the bound of a short loop."};

static double promise_ns(const struct evidence *evidence)
{
    return fmax(code_promise_ns(evidence, &code_specialize, WEIGHT),
                LIKELY_SAVING * code_suited_ns(evidence, &code_specialize));
}

const struct outside_fix fix_specialize = {code_make_plan, code_took_effect, promise_ns,
                                           .prepare = code_prepare, .needs_promise = true};
