#include "reports/tables/experiment.h"

#include "base/text.h"
#include "diagnose/contrast/contrast.h"
#include "model/experiment.h"
#include "reports/tables/summary.h"
#include "reports/tables/time.h"

void experiment_add_shapes(struct doc *doc, const struct profiles *runs)
{
    FOR_EACH (run, *runs)
        if (text_equal(profile_property(*run, PROPERTY_ROLE), ROLE_SWEEP))
            summary_add(doc, *run, 0);
}

static void add_gains(struct table *table, const struct profile *tried, struct arena *arena)
{
    static const char *const rows[][2] = {{TIMES_KERNEL, "kernels"},
                                          {TIMES_COPY, "copies"},
                                          {TIMES_SPAN, "end to end"},
                                          {TIMES_WALL, "with start-up"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct gain gain = tried_gain(tried, rows[i][0], arena);
        if (!(gain.ratio > 0))
            continue;
        cell_text(table, profile_property(tried, PROPERTY_FIX));
        cell_text(table, rows[i][1]);
        cell_integer(table, gain.now_ns);
        cell_integer(table, gain.best_ns);
        cell_real(table, gain.ratio);
        cell_printf(table, "%s to %s", format_ratio(gain.low).text, format_ratio(gain.high).text);
    }
}

void experiment_add_fixes(struct doc *doc, const struct profiles *runs)
{
    static const struct column columns[] = {{"Fix", "fix", COLUMN_TEXT, COLUMN_GROUPS},
                                            {"Time", "time", COLUMN_TEXT},
                                            {"Without", "before_ns", COLUMN_TIME},
                                            {"With", "after_ns", COLUMN_TIME},
                                            {"Gain", "ratio", COLUMN_RATIO},
                                            {"95% interval", "interval", COLUMN_TEXT}};
    struct table *table = NULL;
    FOR_EACH (run, *runs) {
        if (!text_equal(profile_property(*run, PROPERTY_FIX_OUTCOME), OUTCOME_CHECKED))
            continue;
        table = table ? table : doc_table(doc, "Medians of whole runs", columns, COUNT_OF(columns));
        add_gains(table, *run, doc_arena(doc));
    }
}

void experiment_add_time(struct doc *doc, const struct profiles *runs)
{
    time_add_split(doc, time_account_of(runs->items[0], doc_arena(doc)), SUMMARY_BRIEF_ROWS);
}
