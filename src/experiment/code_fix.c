#include "experiment/code_fix.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "diagnose/line_costs.h"
#include "experiment/ptxas.h"
#include "gpu/metrics_filter.h"
#include "gpu/module_image.h"
#include "model/kernel_name.h"

#define MOST_KERNELS 32
#define MOST_NAMED 4
/* A kernel with less of the changed kernels' time is not worth an edit. */
#define LEAST_EDITED_SHARE 0.02
/* A small gain on the rest must not pass for the gain of a fix that the main kernels were refused.
 */
#define MOST_REFUSED_RATIO 3

/* In the order in which a set applies them. */
static const struct code_fix *const code_fixes[] = {
    &code_optimize,  &code_float,       &code_fast_math,   &code_mask,      &code_registers,
    &code_swap_xy,   &code_grid_stride, &code_warp_stride, &code_local_sum, &code_pad,
    &code_aggregate, &code_privatize,   &code_pack,        &code_coarsen,   &code_specialize};

static int by_falling_time(const void *left, const void *right)
{
    const struct code_kernel *a = left, *b = right;
    return a->ns != b->ns ? (a->ns < b->ns ? 1 : -1) : strcmp(a->facts->name, b->facts->name);
}

/* Thrust's and CUB's kernels are compiled with the program, and hold its functors. */
static bool is_built_by_user(const struct evidence *evidence, const struct kernel_facts *facts)
{
    return !is_library_kernel(facts) ||
           (!evidence->facts->is_python && kernel_ptx(evidence->experiment, facts->name).ptx);
}

static struct code_kernels own_kernels(const struct evidence *evidence, double least_share)
{
    struct code_kernels kernels = {0};
    struct metric_filter filter = {0};
    struct error ignored; /* the command has checked it */
    if (evidence->experiment->request.kernels)
        metric_filter_parse(&filter, evidence->experiment->request.kernels, &ignored);
    double all_ns = 0;
    FOR_EACH (facts, evidence->facts->kernels) {
        if (!facts->name || !metric_filter_name(&filter, facts->name))
            continue;
        struct code_kernel *kernel = NULL;
        double ns = fmax(facts->total_ns * facts->in_span, 0);
        all_ns += ns;
        FOR_EACH (other, kernels)
            kernel = text_equal(other->facts->name, facts->name) ? other : kernel;
        if (!kernel && (kernels.count == MOST_KERNELS || !is_built_by_user(evidence, facts)))
            continue;
        if (!kernel)
            *(kernel = LIST_PUSH(evidence->arena, kernels)) = (struct code_kernel){facts};
        kernel->ns += ns;
        kernel->most_threads = integer_of(fmax((double)kernel->most_threads, facts->threads));
    }
    metric_filter_free(&filter);
    if (kernels.count)
        qsort(kernels.items, kernels.count, sizeof *kernels.items, by_falling_time);
    while (kernels.count && kernels.items[kernels.count - 1].ns < least_share * all_ns)
        kernels.count--;
    return kernels;
}

const char *code_place(struct arena *arena, const struct ptx_instruction *instruction)
{
    return instruction && instruction->file
               ? arena_printf(arena, " (%s:%" PRId64 ")", basename(instruction->file),
                              instruction->line)
               : "";
}

static const char *refusal_of(struct arena *arena, const struct code_kernel *kernel)
{
    if (kernel->code.absent)
        return arena_printf(arena, "%s cannot be changed. %s", kernel->facts->short_name,
                            kernel->code.absent);
    return arena_printf(arena, "%s was left alone, because %s%s.", kernel->facts->short_name,
                        kernel->change.refusal, code_place(arena, kernel->change.reason));
}

double code_kernels_ns(struct code_kernels kernels)
{
    double ns = 0;
    FOR_EACH (kernel, kernels)
        ns += kernel->ns;
    return ns;
}

struct activities code_launches(const struct evidence *evidence, struct code_kernels changed)
{
    struct activities own = {0};
    struct activities all = profile_group(evidence->experiment->trace, evidence->arena,
                                          KIND(ACTIVITY_KERNEL), BY_NAME | BY_LAUNCH);
    FOR_EACH (kernel, changed)
        FOR_EACH (launch, all)
            if (text_equal(launch->name, kernel->facts->name))
                *LIST_PUSH(evidence->arena, own) = *launch;
    return own;
}

/* Without the last ones, whose time is not worth an edit. */
static struct code_kernels worth_editing(struct code_kernels changed)
{
    double least_ns = LEAST_EDITED_SHARE * code_kernels_ns(changed);
    while (changed.count && changed.items[changed.count - 1].ns < least_ns)
        changed.count--;
    return changed;
}

static bool is_users_cuda(const struct code_kernel *kernel)
{
    return code_language(kernel) == CODE_CUDA && !is_library_kernel(kernel->facts);
}

static struct ptx_change change_of(const struct evidence *evidence, const struct code_fix *fix,
                                   const struct code_kernel *kernel)
{
    return fix->edit ? fix->edit(evidence->arena, kernel->code.ptx, kernel->code.function)
                     : fix->change(evidence, kernel);
}

static bool is_spared(const struct experiment *experiment, enum fix_id id, const char *kernel)
{
    FOR_EACH (spared, experiment->spared)
        if (spared->fix == FIX_BIT(id) && text_equal(spared->kernel, kernel))
            return true;
    return false;
}

struct code_plan code_plan_of(const struct evidence *evidence, const struct code_fix *fix)
{
    struct arena *arena = evidence->arena;
    struct code_plan plan = {0};
    struct code_kernels kernels = own_kernels(evidence, fix->least_share);
    FOR_EACH (kernel, kernels) {
        if ((fix->for_debug && kernel->facts->row.debug_build == 0) ||
            is_spared(evidence->experiment, fix->id, kernel->facts->name))
            continue;
        kernel->code = kernel_ptx(evidence->experiment, kernel->facts->name);
        if (kernel->code.ptx && kernel->code.ptx->debug && !fix->for_debug)
            kernel->change.refusal = "it was built with -G. Remove that first";
        else if (kernel->code.ptx && (!fix->needs_source || is_users_cuda(kernel)))
            kernel->change = change_of(evidence, fix, kernel);
        if (kernel->code.absent || kernel->change.refusal)
            *LIST_PUSH(arena, plan.refused) = *kernel;
        else if (kernel->change.edits.count)
            *LIST_PUSH(arena, plan.changed) = *kernel;
    }
    if (plan.refused.count &&
        code_kernels_ns(plan.refused) >= MOST_REFUSED_RATIO * code_kernels_ns(plan.changed))
        plan.obstacle = refusal_of(arena, plan.refused.items);
    else if (!kernels.count)
        plan.obstacle = "No kernel of the program's own takes much time, and a library's code is "
                        "not changed.";
    else if (!plan.changed.count)
        plan.obstacle = fix->nothing;
    else if (!ptxas_find(arena))
        plan.obstacle = NO_PTXAS;
    return plan;
}

static struct site *line_of(struct arena *arena, struct sites *lines,
                            const struct code_kernel *kernel, const struct ptx_instruction *one)
{
    FOR_EACH (line, *lines)
        if (line->site->line == one->line && text_equal(line->site->file, one->file))
            return (struct site *)line->site;
    struct site *site = arena_alloc(arena, 1, sizeof *site);
    *site = site_blank();
    site->kernel = site->function = kernel->facts->name;
    site->file = one->file;
    site->line = one->line;
    LIST_PUSH(arena, *lines)->site = site;
    return site;
}

/* The lines of the changed instructions: by their samples if there are any, else by their number.
 */
static struct sites changed_lines(const struct evidence *evidence, const struct code_fix *fix,
                                  const struct code_kernel *kernel)
{
    struct arena *arena = evidence->arena;
    const struct profile *run = evidence->facts->profile;
    struct sites lines = {0};
    FOR_EACH (one, kernel->change.changed) {
        struct site *site = (*one)->file ? line_of(arena, &lines, kernel, *one) : NULL;
        unsigned costs = fix->costs & ptx_costs((*one)->opcode, "");
        for (enum line_cost cost = 0; site && cost < LINE_COSTS; cost++)
            if (costs & COST(cost))
                site_set_cost(site, cost, add_known(site_cost(site, cost), 1));
    }
    if (!lines.count && fix->costs && !kernel->change.reason) /* a cubin's PTX has no .loc */
        return sites_with_costs(run, arena, kernel->facts->name, fix->costs);
    double samples = 0;
    FOR_EACH (site, run->sites) {
        if (site->samples <= 0 || !text_equal(site->kernel, kernel->facts->name))
            continue;
        samples += (double)site->samples;
        FOR_EACH (line, lines)
            if (fix->costs && site->file && site->line == line->site->line &&
                text_equal(basename(site->file), basename(line->site->file)))
                *line = (struct ranked_site){site, line->share + (double)site->samples};
    }
    FOR_EACH (line, lines)
        for (enum line_cost cost = 0; samples == 0 && cost < LINE_COSTS; cost++)
            line->share += fmax(real_of(site_cost(line->site, cost)), 0);
    lines_sort(lines);
    FOR_EACH (line, lines)
        line->share = samples > 0 && fix->costs ? line->share / samples : NAN;
    return lines;
}

/* The plan must be that of one of code_fixes. */
static const struct code_fix *fix_of(const struct fix_plan *plan)
{
    for (size_t i = 0; i < COUNT_OF(code_fixes); i++)
        if (plan->alteration.fixes == FIX_BIT(code_fixes[i]->id))
            return code_fixes[i];
    abort();
}

/* Floats, or bounds for a small block, could spoil another instance of a template. */
static void warn_of_shared_source(const struct evidence *evidence, struct fix_plan *plan)
{
    struct kernel_names tried = {plan->kernels.items, plan->kernels.count};
    const char *names[] = {kernel_sharing_source(evidence->experiment, tried, plan->sites),
                           tried.items[0]};
    if (!names[0])
        return;
    const char *name =
        kernel_short_names(evidence->arena, (struct kernel_names){names, COUNT_OF(names)})[0];
    const char *parameters = strstr(name, ">(");
    add_sentence(evidence->arena, &plan->remark,
                 "Make any edit in a copy: the same code serves %.*s, which was not tried.",
                 (int)(parameters ? (size_t)(parameters + 1 - name) : strlen(name)), name);
}

const char *code_make_plan(const struct evidence *evidence, struct fix_plan *plan)
{
    const struct code_fix *fix = fix_of(plan);
    struct code_plan code = code_plan_of(evidence, fix);
    if (!code.obstacle && fix->objection)
        code.obstacle = fix->objection(evidence, code.changed);
    if (code.obstacle)
        return code.obstacle;
    struct arena *arena = evidence->arena;
    struct code_kernels edited = worth_editing(code.changed);
    FOR_EACH (kernel, code.changed)
        *LIST_PUSH(arena, plan->kernels) = kernel->facts->name;
    FOR_EACH (kernel, edited) {
        struct sites lines = changed_lines(evidence, fix, kernel);
        FOR_EACH (line, lines)
            if (plan->sites.count < MOST_FIX_LINES)
                *LIST_PUSH(arena, plan->sites) = *line;
    }
    if (code.refused.count &&
        code.refused.items->ns * MOST_REFUSED_RATIO > code_kernels_ns(code.changed))
        add_sentence(arena, &plan->remark, "%s", refusal_of(arena, code.refused.items));
    if (!fix->for_debug && !is_library_kernel(code.changed.items->facts))
        warn_of_shared_source(evidence, plan);
    fix->describe(evidence, code.changed, plan);
    return NULL;
}

const char *code_plan_words(const struct evidence *evidence, struct code_kernels changed,
                            const struct fix_plan *plan)
{
    struct buffer text = {0};
    changed = worth_editing(changed);
    size_t named = changed.count <= MOST_NAMED ? changed.count : MOST_NAMED - 1;
    for (size_t i = 0; i < named; i++) {
        const struct code_kernel *kernel = &changed.items[i];
        const char *lines =
            sites_listed(changed_lines(evidence, fix_of(plan), kernel), evidence->arena);
        buffer_printf(&text, "%s%s",
                      !i                       ? ""
                      : i + 1 == changed.count ? " and "
                                               : ", ",
                      kernel->facts->short_name);
        if (lines)
            buffer_printf(&text, " (%s)", lines);
    }
    if (changed.count > named)
        buffer_printf(&text, " and %zu lesser kernels", changed.count - named);
    return buffer_keep(&text, evidence->arena);
}

void code_allow_other_order(struct code_kernels changed, struct fix_plan *plan)
{
    FOR_EACH (kernel, changed)
        FOR_EACH (one, kernel->change.changed)
            plan->adds_in_another_order |= ptx_has((*one)->opcode, "f32 f64");
    if (plan->adds_in_another_order)
        plan->rounding = (struct rounding){WIDE_FLOATS, MOST_SLACK};
}

double code_plan_promise_ns(const struct code_plan *plan, const struct code_fix *fix, double ns)
{
    if (plan->obstacle == fix->nothing)
        return -1;
    return plan->obstacle ? 0 : ns;
}

double code_promise_ns(const struct evidence *evidence, const struct code_fix *fix, double weight)
{
    struct code_plan plan = code_plan_of(evidence, fix);
    double ns = 0;
    FOR_EACH (kernel, plan.changed) {
        double changed = weight * (double)kernel->change.changed.count;
        double share = changed / (changed + (double)kernel->code.function->instructions.count);
        double in_code = fmax(0, 1 - or_zero(KERNEL_FLOOR_NS / kernel->facts->mean_ns));
        struct sites lines = changed_lines(evidence, fix, kernel);
        double sampled = lines.count ? 0 : NAN;
        FOR_EACH (line, lines)
            sampled += line->share;
        ns += kernel->ns * in_code * fmin(share, sampled);
    }
    return plan.obstacle ? 0 : ns;
}

static bool suits_first_finding(const struct evidence *evidence, const struct code_kernel *kernel,
                                enum fix_id id)
{
    FOR_EACH (found, evidence->findings)
        if (is_about(found, kernel->facts->name) && found->cause->scope == SCOPE_KERNEL)
            return (found->cause->kind == KIND_LIMIT ||
                    fixes_named(found->cause->experiment) & FIX_BIT(id)) &&
                   found->worth != WORTH_NOTHING && !is_too_short(kernel->facts);
    return false;
}

double code_suited_ns(const struct evidence *evidence, const struct code_fix *fix)
{
    struct code_kernels own = own_kernels(evidence, fix->least_share);
    bool suits_any = false; /* the plan takes far longer */
    FOR_EACH (kernel, own)
        suits_any |= suits_first_finding(evidence, kernel, fix->id);
    struct code_plan plan = suits_any ? code_plan_of(evidence, fix) : (struct code_plan){0};
    double ns = 0;
    FOR_EACH (kernel, plan.changed)
        ns += suits_first_finding(evidence, kernel, fix->id) ? kernel->ns : 0;
    return plan.obstacle ? 0 : ns;
}

struct changed_module {
    const struct code_module *module;
    const char *text;
    const struct ptx *ptx; /* of the text, while one fix is being applied */
    struct ptx_edits edits;
};

struct changed_modules {
    LIST_OF(struct changed_module);
};

static struct changed_module *module_among(struct arena *arena, struct changed_modules *modules,
                                           const struct code_module *module)
{
    FOR_EACH (one, *modules)
        if (one->module == module)
            return one;
    struct changed_module *one = LIST_PUSH(arena, *modules);
    *one = (struct changed_module){module, ptx_bare(arena, module->ptx)};
    return one;
}

static void apply(const struct evidence *evidence, const struct code_fix *fix,
                  struct changed_modules *modules)
{
    struct arena *arena = evidence->arena;
    struct code_plan plan = code_plan_of(evidence, fix);
    FOR_EACH (kernel, plan.changed) {
        struct kernel_copies copies = kernel_copies(evidence->experiment, kernel->facts->name);
        FOR_EACH (copy, copies) {
            struct changed_module *module = module_among(arena, modules, copy->module);
            module->ptx = module->ptx ? module->ptx : ptx_parse(arena, module->text);
            kernel->code = (struct kernel_ptx){
                module->ptx, ptx_function_named(module->ptx, copy->function->name), copy->module};
            if (!kernel->code.function)
                continue;
            struct ptx_change change = change_of(evidence, fix, kernel);
            for (size_t i = 0; !change.refusal && i < change.edits.count; i++)
                *LIST_PUSH(arena, module->edits) = change.edits.items[i];
        }
    }
    FOR_EACH (module, *modules)
        if (module->ptx)
            *module = (struct changed_module){module->module,
                                              ptx_edited(arena, module->ptx, module->edits)};
}

static const char *cubin_path(const struct evidence *evidence, const struct code_module *module,
                              unsigned fixes)
{
    return arena_printf(evidence->arena, CHANGED_IMAGE, evidence->experiment->code_folder,
                        module->key, fixes);
}

void code_spare(const struct evidence *evidence, unsigned fix, const char *kernel)
{
    struct experiment *experiment = evidence->experiment;
    struct kernel_copies copies = kernel_copies(experiment, kernel);
    *LIST_PUSH(&experiment->arena, experiment->spared) = (struct spared){fix, kernel};
    FOR_EACH (copy, copies)
        unlink(cubin_path(evidence, copy->module, fix));
}

const char *code_prepare(const struct evidence *evidence, const struct fix_plan *sum)
{
    struct changed_modules modules = {0};
    for (size_t i = 0; i < COUNT_OF(code_fixes); i++)
        if (sum->alteration.fixes & FIX_BIT(code_fixes[i]->id))
            apply(evidence, code_fixes[i], &modules);
    FOR_EACH (one, modules) {
        const char *cubin = cubin_path(evidence, one->module, sum->alteration.fixes);
        const char *problem =
            access(cubin, F_OK) == 0
                ? NULL
                : ptxas_compile(evidence->experiment, one->module, one->text, cubin);
        if (problem)
            return problem;
    }
    return NULL;
}

const char *code_took_effect(const struct evidence *evidence, const struct profile *before,
                             const struct profile *after, struct fix_plan *plan)
{
    struct code_plan code = code_plan_of(evidence, fix_of(plan));
    (void)before;
    FOR_EACH (kernel, code.changed) {
        struct kernel_copies copies = kernel_copies(evidence->experiment, kernel->facts->name);
        FOR_EACH (copy, copies)
            if (!fix_recorded(
                     after, arena_printf(evidence->arena, OVERHEAD_CHANGED_CODE, copy->module->key))
                     .calls)
                return arena_printf(evidence->arena,
                                    "The changed code of %s was not loaded: the driver refused it, "
                                    "or the program makes other code in each run.",
                                    kernel->facts->short_name);
    }
    return NULL;
}

const char *code_and_launch_took_effect(const struct evidence *evidence,
                                        const struct profile *before, const struct profile *after,
                                        struct fix_plan *plan)
{
    const char *problem = code_took_effect(evidence, before, after, plan);
    return problem ? problem : fix_launch.took_effect(evidence, before, after, plan);
}

enum code_language code_language(const struct code_kernel *kernel)
{
    if (has_mark(kernel->facts->name, "cudapy::|abi:v[0-9]"))
        return CODE_NUMBA;
    return ptx_has_directive(kernel->code.ptx, kernel->code.function, "reqntid") ? CODE_TRITON
                                                                                 : CODE_CUDA;
}
