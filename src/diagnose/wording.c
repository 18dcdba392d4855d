#include "diagnose/wording.h"

#include <string.h>

#include "base/text.h"
#include "diagnose/places.h"
#include "diagnose/source_names.h"
#include "gpu/data_sheets.h"
#include "gpu/metrics.h"
#include "model/experiment.h"

/* An estimate is what the hardware's units allow. A change to a kernel seldom gets all of that, and
 * may gain in other ways too. Idle time is measured, but tracing adds to it. So a gain of r ranges
 * from r to a power up to r times a factor. */
#define LOW_POWER 0.3
#define KERNEL_HIGH_FACTOR 2.5
#define IDLE_HIGH_FACTOR 1.3
/* umprof reads counters from Turing on; nvprof reads them up to Volta. */
#define FIRST_COUNTED_CC 75
#define NVPROF_METRICS                                                          \
    "achieved_occupancy,sm_efficiency,issue_slot_utilization,dram_utilization," \
    "gld_efficiency,gst_efficiency,gld_transactions_per_request,"               \
    "shared_load_transactions_per_request"

/* "kernel time goes from 5 ms to 1 ms (5x)", or NULL if the gain is not known. */
static const char *change_words(const char *what, const struct gain *gain, struct arena *arena)
{
    if (!(gain->ratio > 0))
        return NULL;
    if (!known(gain->now_ns) || !known(gain->best_ns))
        return arena_printf(arena, "%s improves %s", what, RATIO(gain->ratio));
    if (text_equal(format_time(gain->now_ns).text, format_time(gain->best_ns).text) ||
        (gain->low <= 1 && gain->high >= 1 && gain->ratio < SAME_MEDIAN_RATIO &&
         gain->ratio > 1 / SAME_MEDIAN_RATIO))
        return arena_printf(arena, "%s stays at %s", what, format_time(gain->now_ns).text);
    const char *ratio = gain->ratio < 1 ? arena_printf(arena, "%s slower", RATIO(1 / gain->ratio))
                                        : arena_strdup(arena, RATIO(gain->ratio));
    if (gain->low > 0 && gain->ratio >= 1 && !text_equal(RATIO(gain->low), RATIO(gain->high)))
        ratio = arena_printf(arena, "%s; 95%% interval %s to %s", ratio, RATIO(gain->low),
                             RATIO(gain->high));
    return arena_printf(arena, "%s goes from %s to %s (%s)", what, format_time(gain->now_ns).text,
                        format_time(gain->best_ns).text, ratio);
}

/* The gain of the whole if the kernel gains `ratio` instead of what was estimated. */
static double whole_gain(const struct finding *found, double ratio)
{
    double share = (1 - 1 / found->total_gain.ratio) / (1 - 1 / found->kernel_gain.ratio);
    return 1 / (1 - fmin(1, share) * (1 - 1 / ratio));
}

static double low_end(double ratio)
{
    return pow(ratio, LOW_POWER);
}

static void set_ranges(struct finding *found)
{
    struct gain *kernel = &found->kernel_gain, *total = &found->total_gain;
    if (kernel->ratio > 1 && isnan(kernel->low)) {
        kernel->low = low_end(kernel->ratio);
        kernel->high = kernel->ratio * fmin(kernel->ratio * kernel->ratio, KERNEL_HIGH_FACTOR);
    }
    if (!(total->ratio >= 1) || !isnan(total->low))
        return;
    bool by_kernel = kernel->ratio > 1 && found->cause->scope == SCOPE_KERNEL;
    total->low = by_kernel ? fmin(total->ratio, whole_gain(found, kernel->low))
                           : low_end(found->least_ratio > 1 ? found->least_ratio : total->ratio);
    double bound = total->high;
    total->high = by_kernel ? fmax(total->ratio, whole_gain(found, kernel->high))
                            : fmax(total->ratio, found->most_ratio) *
                                  fmin(sqrt(total->ratio), IDLE_HIGH_FACTOR);
    total->high = fmin(total->high, bound);
}

const char *word_range(const struct gain *gain, const char *what, struct arena *arena)
{
    if (!(gain->low > 0 && gain->high > 0))
        return NULL;
    if (gain->high < WORTHWHILE_RATIO)
        return arena_printf(arena, "under %s %s", ROUGH(WORTHWHILE_RATIO), what);
    if (text_equal(ROUGH(gain->low), ROUGH(gain->high)))
        return arena_printf(arena, "about %s %s", ROUGH(gain->low), what);
    return arena_printf(arena, "%s to %s %s", ROUGH(gain->low), ROUGH(gain->high), what);
}

static void word_estimate(struct finding *found, struct arena *arena)
{
    set_ranges(found);
    const char *kernel = found->kernel_gain.ratio > 1
                             ? word_range(&found->kernel_gain, "for the kernel", arena)
                             : NULL;
    const char *total = word_range(&found->total_gain, "end to end", arena);
    if (kernel || total)
        add_sentence(arena, &found->outlook, "By estimate, %s%s%s.", kernel ? kernel : "",
                     kernel && total ? ", and " : "", total ? total : "");
}

static void word_measured(struct finding *found, struct arena *arena)
{
    struct gain of_kernels = found->kernel_gain;
    /* The sum of kernels that overlap, or that run outside the span too, can exceed the span. */
    const struct gain *all = &found->total_gain;
    if (of_kernels.ratio >= SAME_TIME_RATIO &&
        (real_of(of_kernels.now_ns) > real_of(all->now_ns) ||
         real_of(of_kernels.best_ns) > real_of(all->best_ns)))
        of_kernels.now_ns = of_kernels.best_ns = UNKNOWN;
    /* A fix of the host's code leaves the kernels as they are, which needs no words. */
    bool is_beside_point = found->cause->scope == SCOPE_RUN &&
                           (fabs(log(of_kernels.ratio)) < log(all->ratio) * NOTABLE_SHARE ||
                            (found->experiment && of_kernels.ratio < 1));
    const char *kernel = is_beside_point ? NULL : change_words("kernel time", &of_kernels, arena);
    const char *total = change_words("the time end to end", all, arena);
    if (kernel || total)
        add_sentence(arena, &found->outlook, "Measured%s%s: %s%s%s.", found->gain_source ? " " : "",
                     found->gain_source ? found->gain_source : "", kernel ? kernel : "",
                     kernel && total ? ", and " : "", total ? total : "");
}

static void word_gain(struct finding *found, struct arena *arena)
{
    found->outlook = NULL;
    if (found->gain_kind == GAIN_MEASURED)
        word_measured(found, arena);
    if (found->gain_kind == GAIN_ESTIMATE)
        word_estimate(found, arena);
    if (found->gain_kind == GAIN_BOUND && found->total_gain.ratio > 0) {
        found->total_gain.low = 1;
        found->total_gain.high = found->total_gain.ratio;
        bool is_small = found->total_gain.ratio < WORTHWHILE_RATIO;
        add_sentence(arena, &found->outlook, "%s %s end to end.", is_small ? "Under" : "At most",
                     ROUGH(is_small ? WORTHWHILE_RATIO : found->total_gain.ratio));
    }
    if (found->gain_remark)
        add_sentence(arena, &found->outlook, "%s", found->gain_remark);
    if (!found->outlook && !found->mended && !found->fix_lost &&
        found->cause->kind != KIND_VERDICT && !found->cause->saves_no_time)
        found->outlook = "No estimate: it depends on the work that the fix leaves.";
}

/* Whether umprof made the run, and not another profiler. */
static bool is_own_run(const struct profile *run)
{
    return run->run.origin != ORIGIN_IMPORT || text_equal(run->run.format, "umprof-spool");
}

/* Whether umprof has already asked for the counters of a diagnosis. */
static bool was_counted(const struct profile *run)
{
    enum signal_state state = profile_signal(run, SIGNAL_COUNTERS);
    const char *command = run->run.origin == ORIGIN_IMPORT ? NULL : run->run.command;
    if (!is_own_run(run))
        return false;
    if (state == STATE_DENIED || state == STATE_UNSUPPORTED ||
        profile_property(run, PROPERTY_MISSING ROLE_COUNTERS))
        return true;
    return command && !profile_property(run, PROPERTY_EXPERIMENT)
               ? strstr(command, "--metrics") && strstr(command, METRICS_DIAGNOSE)
               : run->counters.count > 0;
}

/* Sets the program beside a copy from before the fix. What the user edits is the script, or else
 * the first file that the command names by a path, as in "mpirun -n 2 ./solver". */
static void word_comparison(struct finding *found, const char *program, struct arena *arena)
{
    const char *script = strstr(program, ".py"), *path = strstr(program, "./");
    bool is_script = script && (!script[strlen(".py")] || script[strlen(".py")] == ' ');
    const char *word = path && !strchr("./", *program) ? path : program;
    const char *end = is_script ? script : word + strcspn(word, " ");
    const char *old = arena_printf(arena, "%.*s-old%s", (int)(end - program), program, end);
    for (word = end; word > program && word[-1] != ' ';)
        word--;
    found->confirm = arena_printf(arena, "umprof compare --run %s --run %s", shell_word(arena, old),
                                  shell_word(arena, program));
    found->expect = arena_printf(arena, "Keep a copy as %.*s-old%s, make the change, and run:",
                                 (int)(end - word), word, is_script ? ".py" : "");
}

/* The check as a command. Where that is the command which made the run, the next step is given. */
static void word_check(struct finding *found, struct arena *arena)
{
    const struct profile *run = found->runs.items[found->runs.count - 1];
    if (found->confirm && text_equal(found->confirm, run->run.command))
        found->confirm = found->expect = NULL;
    if (found->confirm || !found->check)
        return;
    struct device device = device_with_limits(profile_device(run, UNKNOWN));
    const char *program = program_of(run, arena);
    bool is_old = real_of(device.cc_major) * 10 + real_of(device.cc_minor) < FIRST_COUNTED_CC;
    bool in_experiment = profile_property(run, PROPERTY_EXPERIMENT) != NULL;
    bool asks = found->cause->kind == KIND_VERDICT, traced = is_own_run(run);
    if (asks && traced && found->kernel)
        found->check = CHECK_COUNTERS;
    found->expect = NULL;
    if (found->check == CHECK_TRACE && !traced) {
        found->confirm = arena_printf(arena, "umprof trace %s", program);
        found->expect = "A trace shows where the time goes:";
    } else if (found->check == CHECK_COUNTERS && is_old) {
        found->confirm = arena_printf(arena,
                                      "nvprof --log-file metrics.txt --metrics " NVPROF_METRICS
                                      " %s && umprof diagnose metrics.txt",
                                      program);
    } else if (found->check == CHECK_COUNTERS && !was_counted(run) &&
               found->confidence < CONFIDENCE_HIGH && found->gain_kind != GAIN_MEASURED) {
        found->confirm = arena_printf(arena, "umprof trace --metrics diagnose %s", program);
        found->expect =
            !traced && run->counters.count
                ? "Read the counters that are missing, with `ncu --set full` or with this command:"
            : asks && !in_experiment ? "Read the hardware's counters. Without permission for them, "
                                       "`umprof why` can still try other launch shapes."
                                     : "Read the hardware's counters to be sure:";
    } else if (!in_experiment && (found->check == CHECK_SWEEP || (asks && found->kernel))) {
        found->confirm = arena_printf(arena, "umprof %s %s",
                                      asks && run->counters.count ? "why" : "sweep", program);
        found->expect = "Try other launch shapes:";
    } else if (!in_experiment && found->experiment) {
        found->confirm = arena_printf(arena, "umprof try --fix %s %s", found->experiment, program);
        found->expect = "Measure the gain of this fix without changing your code:";
    } else if (found->cause->saves_no_time) {
        found->confirm = arena_printf(arena, "umprof trace --label fixed %s", program);
        found->expect = "After the fix, trace the program again:";
    } else if (!asks) {
        word_comparison(found, program, arena);
    }
}

void word_fixed(struct finding *found, const struct finding *own, const char *before,
                const char *after, struct arena *arena)
{
    found->headline = arena_printf(arena, "Fixed in %s: in %s, %s.", after, before, own->clause);
    found->evidence = arena_printf(arena, "Before: %s %s", own->headline, own->evidence);
    set_advice(found, "Nothing more: keep the change.");
    found->pattern = NULL;
    found->gain_remark = found->confirm = NULL;
    found->gain_kind = GAIN_UNKNOWN;
    found->swept = found->fix_lost = false;
    found->details.count = 0;
    found->check = CHECK_NOTHING;
}

void word_launch_fix(struct finding *found, const struct subject *on, struct launch_rule rule)
{
    const struct kernel_facts *kernel = on->kernel;
    /* A small gain leaves a limit where it is. */
    if (found->cause->kind == KIND_VERDICT ||
        (found->cause->kind == KIND_LIMIT && found->kernel_gain.ratio >= MUCH_MORE_RATIO))
        found->headline = arena_printf(on->arena, "%s is %s faster with another launch shape.",
                                       kernel->short_name, RATIO(found->kernel_gain.ratio));
    struct sites launch = launch_places(on, found);
    found->sites = sites_inserted(found->sites, 0, launch, on->arena);
    set_advice(found, rule.advice);
    found->language = "cuda";
    found->code = on->run->is_python ? NULL : rule.code;
}

void word_finding(struct finding *found, struct arena *arena)
{
    word_gain(found, arena);
    word_check(found, arena);
}
