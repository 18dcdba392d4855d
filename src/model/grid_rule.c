#include "model/grid_rule.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

/* Reads what follows the number of a multiple: "sm", "waves-1". */
static bool parse_multiple(const char *text, struct grid_rule *rule)
{
    if (text_starts(text, "sm"))
        rule->unit = GRID_SMS;
    else if (text_starts(text, "wave"))
        rule->unit = GRID_WAVES;
    else
        return false;
    text += strlen(rule->unit == GRID_SMS ? "sm" : "wave");
    text += *text == 's';
    if (!*text)
        return true;
    if ((*text != '+' && *text != '-') || !isdigit((unsigned char)text[1]) ||
        !parse_integer(text + 1, &rule->extra) || rule->extra > MAX_GRID_X)
        return false;
    if (*text == '-')
        rule->extra = -rule->extra;
    return true;
}

/* `text` is in lower case, with no spaces. */
static bool parse_rule(const char *text, struct grid_rule *rule)
{
    *rule = (struct grid_rule){.count = 1};
    int64_t blocks;
    bool in_bytes;
    if (text_equal(text, "auto") || text_equal(text, "cover")) {
        rule->unit = text_equal(text, "auto") ? GRID_AUTO : GRID_COVER;
        return true;
    }
    if (parse_size(text, &blocks, &in_bytes)) {
        rule->unit = GRID_BLOCKS;
        rule->count = (double)blocks;
        return !in_bytes;
    }
    size_t digits = strspn(text, "0123456789.");
    if (digits) {
        char *end;
        rule->count = strtod(text, &end);
        if (end != text + digits)
            return false;
    }
    return parse_multiple(text + digits, rule);
}

bool grid_rule_parse(const char *text, struct grid_rule *rule, struct error *err)
{
    struct buffer plain = {0};
    for (const char *at = text; *at; at++) {
        bool splits_digits = at > text && isdigit((unsigned char)at[-1]) &&
                             isdigit((unsigned char)at[strspn(at, " \t")]);
        if (!isblank((unsigned char)*at) || splits_digits)
            buffer_printf(&plain, "%c", tolower((unsigned char)*at));
    }
    bool parsed = parse_rule(buffer_text(&plain), rule);
    buffer_free(&plain);
    if (!parsed)
        return FAIL(err, ERROR_INPUT,
                    "\"%.80s\" is not a grid; write a number of blocks, auto, cover, or a "
                    "multiple such as 2sm+1 or 1wave-1",
                    text);
    if (rule->count <= 0 || rule->count > (double)MAX_GRID_X)
        return FAIL(err, ERROR_INPUT, "a grid has from 1 to %s blocks, not %.80s",
                    format_count(MAX_GRID_X).text, text);
    return true;
}

int64_t grid_rule_blocks(const struct grid_rule *rule, int64_t sm_count, int64_t wave)
{
    if (rule->unit == GRID_AUTO || rule->unit == GRID_COVER)
        return UNKNOWN;
    int64_t unit = rule->unit == GRID_SMS ? sm_count : rule->unit == GRID_WAVES ? wave : 1;
    double blocks = round(rule->count * (double)unit) + (double)rule->extra;
    return (int64_t)fmin(fmax(blocks, 1), (double)MAX_GRID_X);
}
