#include "reports/tables/rivalry.h"

#include "base/text.h"
#include "diagnose/cause.h"
#include "model/experiment.h"
#include "model/kernel_name.h"
#include "reports/tables/comparison.h"
#include "reports/tables/json_fields.h"

struct wording {
    const char *key, *title;
};

static const struct wording times[RIVALRY_TIMES] = {{"end_to_end", "End to end"},
                                                    {"kernels", "Kernels"},
                                                    {"copies", "Copies"},
                                                    {"whole_program", "Whole program"}};
static const struct wording fates[FATES] = {
    {"gone", "Gone:"}, {"remaining", "Remains:"}, {"unknown", "Unknown:"}, {"new", "New:"}};

static const char *speed_in_words(const struct change *change, struct arena *arena)
{
    if (isnan(change->ratio))
        return "B could not be timed in turns with A";
    if (isnan(change->low))
        return arena_printf(arena,
                            "In the one round that there was time for, B took %s as long as A",
                            RATIO(change->ratio));
    if (change->verdict == VERDICT_SAME)
        return "B takes as long as A";
    if (change->verdict == VERDICT_INCONCLUSIVE)
        return arena_printf(
            arena,
            "B took %s as long as A, but the runs are too few or too noisy to tell them apart",
            RATIO(change->ratio));
    return change->ratio < 1 ? arena_printf(arena, "B is %s as fast as A", RATIO(1 / change->ratio))
                             : arena_printf(arena, "B takes %s as long as A", RATIO(change->ratio));
}

static void add_times(struct doc *doc, const struct rivalry *rivalry)
{
    static const struct column columns[] = {
        {"Time", NULL, COLUMN_TEXT, 0},
        {"A", NULL, COLUMN_TIME, 0},
        {"B", NULL, COLUMN_TIME, 0},
        {"B/A", NULL, COLUMN_RATIO, 0},
        {"95% interval", NULL, COLUMN_TEXT, 0},
        {"Verdict", NULL, COLUMN_TEXT, 0},
    };
    const struct change *whole = &rivalry->times[RIVALRY_WHOLE];
    if (isnan(whole->ratio))
        return;
    struct table *table = doc_table(
        doc,
        arena_printf(doc_arena(doc), "Medians of %s and %s runs in turns",
                     format_count(whole->a.count).text, format_count(whole->b.count).text),
        columns, COUNT_OF(columns));
    for (size_t i = 0; i < RIVALRY_TIMES; i++) {
        if (isnan(rivalry->times[i].ratio))
            continue;
        cell_text(table, times[i].title);
        change_add_cells(table, &rivalry->times[i]);
    }
}

void rivalry_add(struct doc *doc, const struct rivalry *rivalry)
{
    struct arena *arena = doc_arena(doc);
    const char *speed = speed_in_words(&rivalry->times[RIVALRY_END_TO_END], arena);
    bool is_timed = !isnan(rivalry->times[RIVALRY_END_TO_END].ratio);
    if (text_equal(rivalry->outcome, OUTCOME_DIFFERS))
        doc_warning(doc, "The results differ. %s %s.", rivalry->check, speed);
    else if (text_equal(rivalry->outcome, OUTCOME_CHECKED))
        doc_paragraph(doc, "%s%s. %s", speed, is_timed ? ", end to end" : "", rivalry->check);
    else
        doc_paragraph(doc, "%s, %s the results are unchecked. %s", speed, is_timed ? "but" : "and",
                      rivalry->check ? rivalry->check : "");
    for (size_t fate = 0; fate < FATES; fate++) {
        const struct findings *findings = &rivalry->findings[fate];
        FOR_EACH (finding, *findings) {
            bool of_kernel = finding->kernel && finding->cause->scope == SCOPE_KERNEL;
            doc_fact(doc, finding == findings->items ? fates[fate].title : "", "%s%s%s",
                     finding->cause->name, of_kernel ? " in " : "",
                     of_kernel ? kernel_short_name(arena, finding->kernel) : "");
        }
    }
    add_times(doc, rivalry);
    /* The measured times take the place of the traces' single ones. */
    struct comparison traces = rivalry->traces;
    traces.whole_times.count = 0;
    doc_heading(doc, 3, "One trace of each");
    comparison_add_verdict(doc, &traces);
    comparison_add_tables(doc, &traces);
}

void rivalry_add_csv(struct doc *doc, const struct rivalry *rivalry)
{
    static const struct column columns[] = {
        {"A", "a", COLUMN_TEXT, 0},
        {"B", "b", COLUMN_TEXT, 0},
        {"Time", "time", COLUMN_TEXT, 0},
        {"A", "a_ns", COLUMN_TIME, 0},
        {"B", "b_ns", COLUMN_TIME, 0},
        {"B/A", "ratio", COLUMN_RATIO, 0},
        {"Low", "low", COLUMN_RATIO, 0},
        {"High", "high", COLUMN_RATIO, 0},
        {"Verdict", "verdict", COLUMN_TEXT, 0},
        {"Results", "results", COLUMN_TEXT, 0},
    };
    struct table *table = doc_table(doc, NULL, columns, COUNT_OF(columns));
    for (size_t i = 0; i < RIVALRY_TIMES; i++) {
        const struct change *change = &rivalry->times[i];
        cell_text(table, rivalry->traces.parties[SIDE_A].name);
        cell_text(table, rivalry->traces.parties[SIDE_B].name);
        cell_text(table, times[i].key);
        const double values[] = {change->a.typical, change->b.typical, change->ratio, change->low,
                                 change->high};
        for (size_t k = 0; k < COUNT_OF(values); k++)
            cell_real(table, values[k]);
        cell_text(table, enum_name(verdict_names, change->verdict));
        cell_text(table, rivalry->outcome);
    }
}

json_t *rivalry_json(const struct rivalry *rivalry)
{
    json_t *measured = json_object(), *findings = json_object();
    for (size_t i = 0; i < RIVALRY_TIMES; i++)
        json_object_set_new(measured, times[i].key, change_json(&rivalry->times[i]));
    for (size_t fate = 0; fate < FATES; fate++)
        SET_ARRAY(findings, fates[fate].key, finding, rivalry->findings[fate],
                  OBJECT(FIELD("cause", finding->cause->name), FIELD("kernel", finding->kernel)));
    json_t *results =
        OBJECT(FIELD("outcome", rivalry->outcome ? rivalry->outcome : OUTCOME_UNCHECKED),
               FIELD("check", rivalry->check));
    return SET_FIELDS(comparison_json(&rivalry->traces), FIELD("measured", measured),
                      FIELD("results", results), FIELD("findings", findings));
}
