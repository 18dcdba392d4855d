#include "reports/tables/findings.h"

#include "base/text.h"
#include "reports/tables/ranks.h"

#define MOST_SITES_SHOWN 3
#define MOST_RUNS_NAMED 8

static const char *confidence_name(const struct finding *finding)
{
    return enum_name(confidence_names, finding->confidence);
}

static bool lacks_evidence(const struct finding *finding)
{
    return finding->cause->kind == KIND_VERDICT && finding->confidence == CONFIDENCE_LOW;
}

const char *finding_title(const struct finding *finding, struct arena *arena)
{
    if (lacks_evidence(finding))
        return finding->cause->name;
    return arena_printf(arena, "%s%s (%s confidence)", finding->cause->name,
                        finding->mended ? ", fixed" : "", confidence_name(finding));
}

static const char *run_names(const struct finding *finding, size_t most, struct arena *arena)
{
    struct buffer names = {0};
    for (size_t i = 0; i < finding->runs.count && i < most; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", profile_name(finding->runs.items[i], arena));
    if (finding->runs.count > most)
        buffer_printf(&names, " and %zu more", finding->runs.count - most);
    return buffer_keep(&names, arena);
}

const char *finding_run_names(const struct finding *finding, struct arena *arena)
{
    const char *names = run_names(finding, MOST_RUNS_NAMED, arena);
    return finding->gpu ? arena_printf(arena, "%s on %s", names, finding->gpu) : names;
}

static void add_answer(struct doc *doc, const struct finding *finding)
{
    doc_paragraph(doc, "%s", finding->headline);
    doc_paragraph(doc, "%s", finding->evidence);
    FOR_EACH (line, finding->details)
        doc_item(doc, "%s", *line);
}

static void add_sites(struct doc *doc, const struct finding *finding)
{
    struct arena *arena = doc_arena(doc);
    const char *text = NULL, *advice = sites_advice(finding->sites);
    for (size_t i = 0; i < finding->sites.count && i < MOST_SITES_SHOWN; i++) {
        const struct ranked_site *ranked = &finding->sites.items[i];
        text = arena_printf(arena, "%s%s%s", i ? text : "", i ? ", " : "",
                            site_text(ranked->site, arena));
        if (finding->sites.count > 1)
            add_sentence(arena, &text, "(%s)", SHARE(ranked->share));
    }
    if (text)
        doc_paragraph(doc, "Where: %s.%s%s", text, advice ? " " : "", advice ? advice : "");
}

void finding_add_remedy(struct doc *doc, const struct finding *finding)
{
    add_sites(doc, finding);
    bool asks = lacks_evidence(finding) && !(finding->swept && finding->gain_kind == GAIN_MEASURED);
    if (finding->code) {
        doc_paragraph(doc, "Fix: %s", finding->advice);
        doc_code(doc, finding->language, finding->code);
    } else if (!asks && !finding->mended) {
        doc_paragraph(doc, "%s%s",
                      finding->cause->kind == KIND_VERDICT ? "" : "Fix: ", finding->advice);
    }
    if (finding->outlook)
        doc_paragraph(doc, "Gain: %s", finding->outlook);
    if (!finding->confirm)
        return;
    doc_paragraph(doc, "%s%s%s",
                  asks ? "The command below gets the evidence."
                       : "Check it with the command below.",
                  finding->expect ? " " : "", finding->expect ? finding->expect : "");
    doc_code(doc, "sh", finding->confirm);
}

/* Whether an earlier finding that was shown in full gave the same fix. */
static bool repeats_fix(const struct finding *finding, const char *const *shown, size_t count)
{
    for (size_t i = 0; finding->code && i < count; i++) {
        if (text_equal(shown[i], finding->advice))
            return true;
    }
    return false;
}

void findings_add(struct doc *doc, const struct diagnosis *diagnosis, size_t in_full)
{
    struct arena *arena = doc_arena(doc);
    LIST(const char *) shown = {0};
    size_t place = 0;
    FOR_EACH (finding, diagnosis->findings) {
        bool opens = finding == diagnosis->findings.items || finding->group != finding[-1].group;
        place = opens ? 1 : place + 1;
        if (in_full && place > in_full) {
            if (place == in_full + 1)
                doc_heading(doc, 2, "Also");
            doc_item(doc, "%s: %s", finding_title(finding, arena), finding->headline);
            continue;
        }
        if (diagnosis->groups > 1)
            doc_heading(doc, 2, "%s: %s", finding_run_names(finding, arena),
                        finding_title(finding, arena));
        else
            doc_heading(doc, 2, "%s", finding_title(finding, arena));
        add_answer(doc, finding);
        if (repeats_fix(finding, shown.items, shown.count)) {
            add_sites(doc, finding);
            doc_paragraph(doc, "Fix: as above.%s%s", finding->outlook ? " Gain: " : "",
                          finding->outlook ? finding->outlook : "");
            continue;
        }
        finding_add_remedy(doc, finding);
        if (shown.count < MOST_CONTRASTED)
            *LIST_PUSH(arena, shown) = finding->advice;
    }
    FOR_EACH (note, diagnosis->notes)
        doc_paragraph(doc, "Note: %s", *note);
}

void findings_add_top(struct doc *doc, const struct profiles *runs, const char *db_flag)
{
    struct arena *arena = doc_arena(doc);
    struct diagnosis diagnosis = diagnose(runs, arena);
    findings_set_json(doc_json(doc), &diagnosis);
    if (!diagnosis.findings.count)
        return;
    const struct finding *top = diagnosis.findings.items;
    doc_heading(doc, 2, "Diagnosis: %s", finding_title(top, arena));
    add_answer(doc, top);
    struct finding remedy = *top;
    if (!lacks_evidence(top) && diagnosis.findings.count > 1)
        remedy.confirm = NULL; /* end with one command, not two */
    finding_add_remedy(doc, &remedy);
    size_t more = diagnosis.findings.count - 1;
    if (!more)
        return;
    const char *command = arena_printf(arena, "umprof diagnose --all%s", db_flag ? db_flag : "");
    const struct run *first = &runs->items[0]->run;
    bool is_job = ranks_of_one_job(*runs) && !runs->items[0]->reference;
    if (is_job)
        command = arena_printf(arena, "%s %s", command,
                               shell_word(arena, arena_printf(arena, "job:%s", first->job)));
    for (size_t i = 0; !is_job && i < runs->count; i++)
        command = arena_printf(arena, "%s %s", command, profile_reference(runs->items[i], arena));
    doc_paragraph(doc, "%zu more finding%s:", more, more == 1 ? "" : "s");
    doc_code(doc, "sh", command);
}

/* The advice, and below it the code. */
static const char *fix_text(const struct finding *finding, struct arena *arena)
{
    return finding->code ? arena_printf(arena, "%s\n\n%s", finding->advice, finding->code)
                         : finding->advice;
}

static const char *evidence_text(const struct finding *finding, struct arena *arena)
{
    const char *text = finding->evidence;
    FOR_EACH (line, finding->details)
        text = arena_printf(arena, "%s\n%s", text, *line);
    return text;
}

void findings_add_table(struct doc *doc, const struct diagnosis *diagnosis)
{
    static const struct column columns[] = {
        {"Runs", "runs", COLUMN_TEXT, 0},
        {"Cause", "cause", COLUMN_TEXT, 0},
        {"Confidence", "confidence", COLUMN_TEXT, 0},
        {"Mended", "mended", COLUMN_INTEGER, 0},
        {"Kernel", "kernel", COLUMN_TEXT, COLUMN_SHRINKS},
        {"Mode", "mode", COLUMN_TEXT, COLUMN_SPARSE},
        {"At stake", "stake_ns", COLUMN_TIME, 0},
        {"Kernel now", "kernel_now_ns", COLUMN_TIME, COLUMN_CSV_ONLY},
        {"Kernel at best", "kernel_best_ns", COLUMN_TIME, COLUMN_CSV_ONLY},
        {"End to end now", "total_now_ns", COLUMN_TIME, COLUMN_CSV_ONLY},
        {"End to end at best", "total_best_ns", COLUMN_TIME, COLUMN_CSV_ONLY},
        {"Summary", "summary", COLUMN_TEXT, COLUMN_CSV_ONLY},
        {"Evidence", "evidence", COLUMN_TEXT, COLUMN_CSV_ONLY},
        {"Fix", "fix", COLUMN_TEXT, COLUMN_CSV_ONLY},
        {"Confirm", "confirm", COLUMN_TEXT, COLUMN_CSV_ONLY},
    };
    struct arena *arena = doc_arena(doc);
    struct table *table = doc_table(doc, NULL, columns, COUNT_OF(columns));
    FOR_EACH (finding, diagnosis->findings) {
        cell_text(table, run_names(finding, SIZE_MAX, arena));
        cell_text(table, finding->cause->name);
        cell_text(table, confidence_name(finding));
        cell_integer(table, finding->mended);
        cell_text(table, finding->kernel);
        cell_text(table, finding->mode);
        cell_integer(table, finding->stake_ns);
        cell_integer(table, finding->kernel_gain.now_ns);
        cell_integer(table, finding->kernel_gain.best_ns);
        cell_integer(table, finding->total_gain.now_ns);
        cell_integer(table, finding->total_gain.best_ns);
        cell_text(table, finding->headline);
        cell_text(table, evidence_text(finding, arena));
        cell_text(table, fix_text(finding, arena));
        cell_text(table, finding->confirm);
    }
}

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_of_text(text));
}

static void set_integer(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_of_integer(value));
}

static void set_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_of_real(value));
}

static json_t *gain_json(const struct finding *finding)
{
    json_t *gain = json_object();
    set_text(gain, "summary", finding->outlook);
    json_object_set_new(gain, "measured", json_boolean(finding->gain_kind == GAIN_MEASURED));
    set_integer(gain, "kernel_now_ns", finding->kernel_gain.now_ns);
    set_integer(gain, "kernel_best_ns", finding->kernel_gain.best_ns);
    set_integer(gain, "total_now_ns", finding->total_gain.now_ns);
    set_integer(gain, "total_best_ns", finding->total_gain.best_ns);
    set_real(gain, "kernel_low_ratio", finding->kernel_gain.low);
    set_real(gain, "kernel_high_ratio", finding->kernel_gain.high);
    set_real(gain, "total_low_ratio", finding->total_gain.low);
    set_real(gain, "total_high_ratio", finding->total_gain.high);
    return gain;
}

static json_t *sites_json(const struct finding *finding)
{
    json_t *sites = json_array();
    FOR_EACH (ranked, finding->sites) {
        const struct site *site = ranked->site;
        json_t *object = json_object();
        set_text(object, "file", site->file);
        set_integer(object, "line", site->line);
        set_text(object, "function", site->function);
        json_array_append_new(sites, object);
    }
    return sites;
}

static json_t *finding_json(const struct finding *finding, struct arena *arena)
{
    json_t *object = json_object(), *runs = json_array(), *figures = json_object();
    FOR_EACH (run, finding->runs)
        json_array_append_new(runs, json_of_text(profile_name(*run, arena)));
    FOR_EACH (figure, finding->figures) {
        int64_t whole = integer_of(figure->value);
        bool is_whole = real_of(whole) == figure->value || text_ends(figure->name, "_ns") ||
                        text_ends(figure->name, "_bytes");
        json_object_set_new(figures, figure->name,
                            is_whole ? json_of_integer(whole) : json_of_real(figure->value));
    }
    set_text(object, "cause", finding->cause->name);
    set_text(object, "confidence", confidence_name(finding));
    json_object_set_new(object, "mended", json_boolean(finding->mended));
    json_object_set_new(object, "runs", runs);
    set_text(object, "kernel", finding->kernel);
    set_text(object, "mode", finding->mode);
    set_text(object, "gpu", finding->gpu);
    set_text(object, "summary", finding->headline);
    set_text(object, "evidence", evidence_text(finding, arena));
    json_object_set_new(object, "figures", figures);
    json_object_set_new(object, "sites", sites_json(finding));
    set_integer(object, "stake_ns", finding->stake_ns);
    set_text(object, "fix", fix_text(finding, arena));
    set_text(object, "code", finding->code);
    json_object_set_new(object, "gain", gain_json(finding));
    set_text(object, "confirm", finding->confirm);
    return object;
}

static json_t *scaling_json(const struct scaling *scaling, struct arena *arena)
{
    json_t *object = json_object();
    set_text(object, "run", profile_name(scaling->run, arena));
    set_text(object, "kernel", scaling->knee->workload);
    set_text(object, "variant", scaling->knee->variant);
    set_text(object, "mode", scaling->knee->mode);
    set_integer(object, "n", scaling->knee->n);
    set_integer(object, "fewest_blocks", point_blocks(scaling->first));
    set_integer(object, "knee_blocks", point_blocks(scaling->knee));
    set_integer(object, "most_blocks", point_blocks(scaling->last));
    set_integer(object, "knee_kernel_ns", scaling->knee->kernel_ns);
    set_text(object, "gpu", scaling->gpu);
    set_integer(object, "threads", scaling->threads);
    set_integer(object, "best_blocks", point_blocks(scaling->best));
    set_integer(object, "best_kernel_ns", scaling->best->kernel_ns);
    json_t *cliffs = json_array();
    FOR_EACH (cliff, scaling->cliffs) {
        json_t *step = json_object();
        set_integer(step, "blocks", point_blocks(cliff->before));
        set_integer(step, "next_blocks", point_blocks(cliff->after));
        set_real(step, "ratio",
                 real_of(cliff->after->kernel_ns) / real_of(cliff->before->kernel_ns));
        json_array_append_new(cliffs, step);
    }
    json_object_set_new(object, "cliffs", cliffs);
    set_text(object, "limit", scaling->limit->name);
    set_text(object, "summary", scaling->sentence);
    return object;
}

void findings_set_json(json_t *object, const struct diagnosis *diagnosis)
{
    struct arena arena = {0};
    json_t *findings = json_array(), *scalings = json_array(), *notes = json_array();
    FOR_EACH (finding, diagnosis->findings)
        json_array_append_new(findings, finding_json(finding, &arena));
    FOR_EACH (scaling, diagnosis->scalings)
        json_array_append_new(scalings, scaling_json(scaling, &arena));
    FOR_EACH (note, diagnosis->notes)
        json_array_append_new(notes, json_of_text(*note));
    json_object_set_new(object, "findings", findings);
    json_object_set_new(object, "scaling", scalings);
    json_object_set_new(object, "notes", notes);
    arena_free(&arena);
}
