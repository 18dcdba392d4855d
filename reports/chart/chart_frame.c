/* What surrounds a chart's plot: margins, title and legend, in a page or in an SVG file. */
#include <string.h>

#include "reports/chart/chart.h"
#include "reports/doc/glyphs.h"

extern const char *const asset_chart_css[];

enum {
    FILE_WIDTH = 760,
    FILE_PADDING = 16,
    TITLE_HEIGHT = 30,
    LONGEST_TITLE = 90, /* columns that fit a file's width */
    KEY_WIDTH = 24,
    KEY_HEIGHT = 20,
    KEY_GAP = 12,
    COLUMN_WIDTH = 7, /* pixels that a letter of a legend takes at most, on average */
};

struct margins {
    int top, right, bottom, left;
};

static struct margins margins_of(const struct chart *chart)
{
    static const struct margins with_axis = {28, 20, 44, 64}, with_rows = {2, 20, 44, 12};
    return chart->rows ? with_rows : with_axis;
}

void chart_add_symbols(struct buffer *out)
{
    static const char *const outlines[SERIES_COUNT + 1] = {
        "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
        "M-3.6-3.6h7.2v7.2h-7.2z",
        "M0-4.4L4.8 4.4H-4.8z",
        "M0-5L5 0 0 5-5 0z",
        "M0 4.4L4.8-4.4H-4.8z",
        "M-1.6-5h3.2v3.4H5v3.2H1.6V5h-3.2V1.6H-5v-3.2h3.4z",
        "M-4.5-2.5l2-2L0-2l2.5-2.5 2 2L2 0l2.5 2.5-2 2L0 2l-2.5 2.5-2-2L-2 0z",
        "M4.4 0L-4.4 4.8V-4.8z",
        "M-4.4 0L4.4 4.8V-4.8z",
        "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0z",
    };
    buffer_add(out, "<defs>");
    for (size_t i = 0; i < COUNT_OF(outlines); i++)
        buffer_printf(out, "<path id=\"m%zu\" d=\"%s\"/>", i, outlines[i]);
    buffer_add(out, "</defs>");
}

/* Draws a key's sign in a box of 20 by 12 pixels. */
static void add_sign(struct buffer *out, const struct key *key)
{
    switch (key->shape) {
    case KEY_SYMBOL:
        buffer_printf(out, "<use class=\"s%d\" href=\"#m%d\" x=\"12\" y=\"6\"/>", key->series,
                      key->series);
        break;
    case KEY_DASHES:
        buffer_printf(out, "<path class=\"guide s%d\" d=\"M0 6h19\"/>", key->series);
        break;
    case KEY_BOX:
    case KEY_SHADE:
        buffer_printf(out, "<rect class=\"%c%d\" x=\"6\" width=\"12\" height=\"12\" rx=\"2\"/>",
                      key->shape == KEY_BOX ? 's' : 'h', key->series);
        break;
    }
}

void chart_add_html(struct buffer *out, const struct chart *chart)
{
    buffer_printf(out, "<figure class=\"chart %s%s\">\n<h4>", chart->kind,
                  chart->half ? " half" : "");
    add_markup_text(out, chart->title);
    buffer_add(out, " <small>");
    add_markup_text(out, chart->subject ? chart->subject : "");
    buffer_add(out, "</small></h4>\n<div class=\"legend\">");
    FOR_EACH (key, chart->legend) {
        buffer_add(out, "<span><svg width=\"20\" height=\"12\" aria-hidden=\"true\">");
        add_sign(out, key);
        buffer_add(out, "</svg>");
        add_markup_text(out, key->text);
        buffer_add(out, "</span>");
    }
    struct margins margins = margins_of(chart);
    buffer_printf(out,
                  "</div>\n<div class=\"frame\" style=\"padding:%dpx %dpx %dpx %dpx\">"
                  "<svg class=\"plot\" width=\"100%%\" height=\"%d\" role=\"img\" aria-label=\"",
                  margins.top, margins.right, margins.bottom, margins.left, chart->height);
    add_markup_text(out, chart->title);
    buffer_add(out, "\">\n");
    buffer_add(out, buffer_text(&chart->body));
    buffer_add(out, "</svg></div>\n");
    if (chart->caption) {
        buffer_add(out, "<figcaption>");
        add_markup_text(out, chart->caption);
        buffer_add(out, "</figcaption>\n");
    }
    buffer_add(out, "</figure>\n");
}

/* Lays the keys out in lines from `top`, and returns where they end. */
static int add_file_legend(struct buffer *out, const struct chart *chart, int top)
{
    int x = FILE_PADDING, y = top;
    FOR_EACH (key, chart->legend) {
        int width = KEY_WIDTH + COLUMN_WIDTH * (int)text_width(key->text, strlen(key->text));
        if (x > FILE_PADDING && x + width > FILE_WIDTH - FILE_PADDING) {
            x = FILE_PADDING;
            y += KEY_HEIGHT;
        }
        buffer_printf(out, "<g transform=\"translate(%d %d)\">", x, y);
        add_sign(out, key);
        buffer_printf(out, "<text x=\"%d\" y=\"10\">", KEY_WIDTH);
        add_markup_text(out, key->text);
        buffer_add(out, "</text></g>\n");
        x += width + KEY_GAP;
    }
    return chart->legend.count ? y + KEY_HEIGHT : top;
}

static void add_file_title(struct buffer *out, const struct chart *chart)
{
    struct buffer whole = {0}, title = {0};
    add_harmless(&whole, chart->title, BREAKS_AS_SPACES);
    if (chart->subject && *chart->subject) {
        buffer_add(&whole, ": ");
        add_harmless(&whole, chart->subject, BREAKS_AS_SPACES);
    }
    add_shortened(&title, buffer_text(&whole), LONGEST_TITLE);
    buffer_free(&whole);
    buffer_printf(out, "<text class=\"title\" x=\"%d\" y=\"%d\">", FILE_PADDING,
                  FILE_PADDING + TITLE_HEIGHT / 2);
    add_markup_text(out, buffer_text(&title));
    buffer_add(out, "</text>\n");
    buffer_free(&title);
}

void chart_add_svg(struct buffer *out, const struct chart *chart)
{
    struct margins margins = margins_of(chart);
    struct buffer legend = {0};
    int top = add_file_legend(&legend, chart, FILE_PADDING + TITLE_HEIGHT) + margins.top;
    int height = top + chart->height + margins.bottom + FILE_PADDING;
    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"chart %s\" width=\"%d\" "
                  "height=\"%d\" viewBox=\"0 0 %d %d\">\n<style>%s</style>\n",
                  chart->kind, FILE_WIDTH, height, FILE_WIDTH, height, asset_chart_css[0]);
    chart_add_symbols(out);
    buffer_add(out, "\n<rect class=\"paper\" width=\"100%\" height=\"100%\" rx=\"6\"/>\n");
    add_file_title(out, chart);
    buffer_add(out, buffer_text(&legend));
    buffer_printf(out, "<svg class=\"plot\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\">\n",
                  FILE_PADDING + margins.left, top,
                  FILE_WIDTH - 2 * FILE_PADDING - margins.left - margins.right, chart->height);
    buffer_add(out, buffer_text(&chart->body));
    buffer_add(out, "</svg>\n</svg>\n");
    buffer_free(&legend);
}
