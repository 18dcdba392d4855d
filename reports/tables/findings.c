#include "reports/tables/findings.h"

#include <string.h>

#include "base/name_list.h"
#include "base/text.h"
#include "diagnose/thresholds.h"
#include "reports/tables/excerpt.h"

#define MOST_RUNS_NAMED 8
#define LINES_ABOVE 1

const struct brevity in_full = {SIZE_MAX, SIZE_MAX, SIZE_MAX, 3, 3, true};

static bool lacks_evidence(const struct finding *finding)
{
    return finding->cause->kind == KIND_VERDICT && finding->confidence == CONFIDENCE_LOW;
}

const char *finding_title(const struct finding *finding, struct arena *arena)
{
    if (lacks_evidence(finding))
        return finding->cause->name;
    return arena_printf(arena, "%s%s (%s confidence)", finding->cause->name,
                        finding->mended ? ", fixed" : "",
                        enum_name(confidence_names, finding->confidence));
}

const char *finding_runs_text(const struct finding *finding, size_t most, struct arena *arena)
{
    struct name_list names = {0};
    FOR_EACH (run, finding->runs)
        *LIST_PUSH(arena, names) = profile_name(*run, arena);
    return names_joined(arena, names, most);
}

const char *finding_run_names(const struct finding *finding, struct arena *arena)
{
    const char *names = finding_runs_text(finding, MOST_RUNS_NAMED, arena);
    return finding->gpu ? arena_printf(arena, "%s on %s", names, finding->gpu) : names;
}

const char *first_sentences(const char *text, size_t count, struct arena *arena)
{
    for (const char *end = text; (end = strstr(end, ". ")); end++)
        if (!--count)
            return arena_strndup(arena, text, (size_t)(end + 1 - text));
    return text;
}

bool advises_nothing(const struct diagnosis *diagnosis)
{
    const struct finding *top = diagnosis->findings.items;
    return diagnosis->worth_changing == WORTH_NOTHING && diagnosis->groups == 1 && !top->mended;
}

const char *verdict_of(const struct diagnosis *diagnosis, struct arena *arena)
{
    return arena_printf(arena, "%s%s",
                        advises_nothing(diagnosis) ? "Nothing is worth changing. " : "",
                        diagnosis->findings.items->headline);
}

void finding_add_evidence(struct doc *doc, const struct finding *finding, struct brevity shown)
{
    if (shown.evidence && finding->evidence)
        doc_paragraph(doc, "%s",
                      first_sentences(finding->evidence, shown.evidence, doc_arena(doc)));
    for (size_t i = 0; i < finding->details.count && i < shown.details; i++)
        doc_item(doc, "%s", finding->details.items[i]);
}

/* "a.cu:9 in flux (41% of its time: 6 divisions; stall wait)" */
static const char *describe(const struct ranked_site *ranked, bool is_alone, struct arena *arena)
{
    const struct site *site = ranked->site;
    const char *costs =
        ranked->name ? arena_printf(arena, "sets %s", ranked->name) : site_remark(site, arena);
    struct buffer facts = {0};
    if (ranked->share > 0 && (site->kernel || !is_alone))
        buffer_printf(&facts, "%s%s", SHARE(ranked->share), site->kernel ? " of its time" : "");
    if (costs)
        buffer_printf(&facts, "%s%s", facts.length ? ": " : "", costs);
    const char *text = buffer_keep(&facts, arena);
    return arena_printf(arena, *text ? "%s (%s)" : "%s%s", site_text(site, arena), text);
}

/* The lines to edit may all be the host's. A kernel's costliest line then follows them. */
static const struct ranked_site *hidden_hot_line(const struct finding *finding, size_t shown)
{
    FOR_EACH (line, finding->sites)
        if (line->site->kernel && line->share >= MAJOR_SHARE)
            return (size_t)(line - finding->sites.items) < shown ? NULL : line;
    return NULL;
}

static bool is_outdated(const struct finding *finding, struct source_files *files)
{
    const struct site *site = finding->sites.items->site;
    return finding->runs.items[finding->runs.count - 1]->run.origin == ORIGIN_TRACE &&
           source_has_changed(files, site);
}

void finding_add_sites(struct doc *doc, const struct finding *finding, struct brevity shown)
{
    struct arena *arena = doc_arena(doc);
    struct source_files files = {0};
    for (size_t i = 0; i < finding->sites.count && i < shown.sites; i++) {
        const struct ranked_site *ranked = &finding->sites.items[i];
        const char *source = i < shown.excerpts
                                 ? excerpt_of(&files, ranked->site, i ? 0 : LINES_ABOVE, arena)
                                 : NULL;
        doc_fact(doc, i ? "" : "Where:", "%s", describe(ranked, finding->sites.count == 1, arena));
        if (source)
            doc_code(doc, NULL, source);
    }
    if (shown.excerpts && finding->sites.count && is_outdated(finding, &files))
        doc_fact(doc, "",
                 "The file may have changed since the program was built, so it is not shown.");
    source_files_free(&files);
    const struct ranked_site *hot = shown.sites > 1 ? hidden_hot_line(finding, shown.sites) : NULL;
    if (hot)
        doc_fact(doc, "", "%s", describe(hot, false, arena));
    const char *advice = lines_advice(finding->runs.items[finding->runs.count - 1], finding->sites);
    if (advice)
        doc_fact(doc, "", "%s", advice);
}

static void add_gain(struct doc *doc, const struct finding *finding, struct brevity shown)
{
    if (finding->outlook)
        doc_fact(doc, "Gain:", "%s", first_sentences(finding->outlook, shown.gain, doc_arena(doc)));
}

void finding_add_remedy(struct doc *doc, const struct finding *finding, struct brevity shown)
{
    bool asks = lacks_evidence(finding) && finding->gain_kind != GAIN_MEASURED;
    const char *label = finding->code || finding->cause->kind != KIND_VERDICT ? "Fix:" : "Next:";
    bool advises = finding->code || (!asks && !finding->mended);
    if (advises && shown.omits_fix)
        doc_fact(doc, label, "Its steps are too long for one screen. Read them with --all.");
    else if (advises)
        doc_fact(doc, label, "%s", finding->advice);
    if (finding->code && !shown.omits_fix)
        doc_code(doc, finding->language, finding->code);
    add_gain(doc, finding, shown);
    if (advises && finding->sequel && !shown.omits_fix)
        doc_fact(doc, "Then:", "%s", finding->sequel);
    if (!finding->confirm || !(asks || shown.check))
        return;
    if (asks)
        doc_fact(doc, "Next:", "This command gets the evidence. %s",
                 finding->expect ? finding->expect : "");
    else
        doc_fact(doc, "Check:", "%s", finding->expect ? finding->expect : "Run this command.");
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

void findings_add(struct doc *doc, const struct diagnosis *diagnosis, size_t whole)
{
    struct arena *arena = doc_arena(doc);
    LIST(const char *) shown = {0};
    size_t place = 0;
    FOR_EACH (finding, diagnosis->findings) {
        bool is_first = finding == diagnosis->findings.items;
        const char *title = finding_title(finding, arena);
        place = is_first || finding->group != finding[-1].group ? 1 : place + 1;
        if (whole && place > whole) {
            doc_fact(doc, place == whole + 1 ? "Also:" : "", "%s: %s", title, finding->headline);
            continue;
        }
        if (diagnosis->groups > 1)
            title = arena_printf(arena, "%s: %s", finding_run_names(finding, arena), title);
        doc_verdict(doc, is_first ? verdict_of(diagnosis, arena) : finding->headline, title);
        finding_add_evidence(doc, finding, in_full);
        finding_add_sites(doc, finding, in_full);
        if (repeats_fix(finding, shown.items, shown.count)) {
            doc_fact(doc, "Fix:", "As above.");
            add_gain(doc, finding, in_full);
            continue;
        }
        finding_add_remedy(doc, finding, in_full);
        if (shown.count < MOST_CONTRASTED)
            *LIST_PUSH(arena, shown) = finding->advice;
    }
    FOR_EACH (fix, diagnosis->tried)
        doc_paragraph(doc, "Tried: %s", fix->summary);
    FOR_EACH (note, diagnosis->notes)
        doc_paragraph(doc, "Note: %s", *note);
}
