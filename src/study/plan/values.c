#include "study/plan/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "kernels/catalog/catalog.h"

#define DIGITS "0123456789"
#define GROUP_DIGITS 3
#define MULTIPLE_SCALE 1000

const char *unquoted(const char *text, struct arena *arena)
{
    static const char *const pairs[][2] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    size_t length = strlen(text);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        size_t mark = strlen(pairs[i][0]);
        if (length >= 2 * mark && text_starts(text, pairs[i][0]) &&
            strstr(text + mark, pairs[i][1]) == text + length - mark)
            return text_trim(arena_strndup(arena, text + mark, length - 2 * mark));
    }
    return text;
}

struct words words_of(const char *list, struct arena *arena)
{
    struct words words = {0};
    char *rest = arena_strdup(arena, unquoted(list, arena));
    for (char *c = rest; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    while (rest) {
        const char *word = unquoted(text_trim(strsep(&rest, ",")), arena);
        if (*word)
            *LIST_PUSH(arena, words) = word;
    }
    return words;
}

/* A copy without white space, and with "x" for a multiplication sign. NULL where a space stands
 * between two digits, because "128 256" is not 128256. */
static char *compact(const char *text, struct arena *arena)
{
    char *copy = arena_alloc(arena, strlen(text) + 1, 1), *out = copy;
    bool after_space = false;
    for (const char *c = text; *c; c++) {
        if (isspace((unsigned char)*c)) {
            after_space = true;
            continue;
        }
        if (after_space && out > copy && isdigit((unsigned char)out[-1]) &&
            isdigit((unsigned char)*c))
            return NULL;
        after_space = false;
        bool times = text_starts(c, "×");
        *out++ = times ? 'x' : *c;
        c += times ? strlen("×") - 1 : 0;
    }
    return copy;
}

static bool parse_count(const char *text, int64_t *value)
{
    bool in_bytes = false;
    return parse_size(text, value, &in_bytes) && !in_bytes;
}

static bool is_multiple(enum term_form form)
{
    return form == TERM_SMS || form == TERM_WAVES;
}

static bool is_word(enum term_form form)
{
    return form == TERM_AUTO || form == TERM_COVER;
}

static bool parse_grid(const char *text, struct term *term)
{
    static const enum term_form forms[] = {[GRID_BLOCKS] = TERM_NUMBER,
                                           [GRID_AUTO] = TERM_AUTO,
                                           [GRID_COVER] = TERM_COVER,
                                           [GRID_SMS] = TERM_SMS,
                                           [GRID_WAVES] = TERM_WAVES};
    struct grid_rule rule;
    struct error unused;
    if (!grid_rule_parse(text, &rule, &unused))
        return false;
    *term = (struct term){.form = forms[rule.unit]};
    if (!is_word(term->form)) {
        term->first = integer_of(rule.count * (is_multiple(term->form) ? MULTIPLE_SCALE : 1));
        term->second = rule.extra;
    }
    return true;
}

/* Cuts `text` up. */
static bool parse_term(char *text, struct term *term)
{
    *term = (struct term){0};
    bool in_bytes = false;
    if (parse_size(text, &term->first, &in_bytes)) {
        term->form = in_bytes ? TERM_BYTES : TERM_NUMBER;
        return true;
    }
    if (parse_grid(text, term))
        return true;
    char *times = strchr(text, 'x');
    if (!times)
        return false;
    *times = '\0';
    term->form = TERM_PAIR;
    return parse_count(text, &term->first) && parse_count(times + 1, &term->second);
}

struct list_reader {
    const struct term_rules *rules;
    size_t limit;
    struct arena *arena;
    struct terms *terms;
    const char *item; /* being read, as the user wrote it */
};

static bool read_term(const struct list_reader *reader, char *text, struct term *term,
                      struct error *err)
{
    const struct term_rules *rules = reader->rules;
    if (!parse_term(text, term) || !(rules->forms & FORM(term->form)))
        return FAIL(err, ERROR_INPUT, "cannot read \"%.60s\"; write, for example, %s", reader->item,
                    rules->examples);
    if (is_word(term->form))
        return true;
    bool pair = term->form == TERM_PAIR;
    if (term->first < rules->least || (pair && term->second < rules->least))
        return FAIL(err, ERROR_INPUT, "\"%.60s\" is too small: the least is %" PRId64, reader->item,
                    rules->least);
    if (term->first > rules->most / (pair && term->second > 0 ? term->second : 1) ||
        imaxabs(term->second) > rules->most)
        return FAIL(err, ERROR_INPUT, "\"%.60s\" is too large: the most is %s", reader->item,
                    format_count(rules->most).text);
    return true;
}

static bool add_term(const struct list_reader *reader, struct term term, struct error *err)
{
    if (reader->terms->count >= reader->limit)
        return FAIL(err, ERROR_INPUT,
                    "\"%.60s\" takes the list past %s values, the cap on a study's points; give "
                    "a range a step, as in 32..1024:32 or 1..1M:x2",
                    reader->item, format_count((int64_t)reader->limit).text);
    *LIST_PUSH(reader->arena, *reader->terms) = term;
    return true;
}

struct step {
    bool multiplies;
    int64_t size;
};

/* Takes one step toward `end`; false if that would pass it. */
static bool advance(int64_t *value, int64_t end, struct step step)
{
    bool room = step.multiplies ? *value <= end / step.size : end - *value >= step.size;
    if (room)
        *value = step.multiplies ? *value * step.size : *value + step.size;
    return room;
}

static bool read_step(const struct list_reader *reader, const char *text, enum term_form form,
                      struct step *step, struct error *err)
{
    *step = (struct step){.size = 1};
    if (!text && form != TERM_BYTES)
        return true;
    step->multiplies = text && (*text == 'x' || *text == '*');
    bool in_bytes = false;
    if (!text || !parse_size(text + step->multiplies, &step->size, &in_bytes) ||
        step->size < 1 + step->multiplies || step->size > MAX_ELEMENTS)
        return FAIL(err, ERROR_INPUT,
                    "\"%.60s\" needs a step such as :32, or a whole factor such as :x2",
                    reader->item);
    return true;
}

/* Steps each part in which the two ends differ, until one of them would pass its end. */
static bool read_range(const struct list_reader *reader, char *text, char *dots, struct error *err)
{
    char *rest = dots + strlen(".."), *last = strsep(&rest, ":");
    *dots = '\0';
    struct term term, end;
    struct step step;
    if (!read_term(reader, text, &term, err) || !read_term(reader, last, &end, err))
        return false;
    if (term.form != end.form || is_word(term.form))
        return FAIL(err, ERROR_INPUT, "the two ends of \"%.60s\" must be of one kind",
                    reader->item);
    if (term.first > end.first || term.second > end.second)
        return FAIL(err, ERROR_INPUT, "\"%.60s\" must go from the smaller to the larger",
                    reader->item);
    if (!read_step(reader, rest, term.form, &step, err))
        return false;
    bool moves_first = term.first != end.first, moves_second = term.second != end.second;
    if (step.multiplies && ((moves_first && term.first < 1) || (moves_second && term.second < 1)))
        return FAIL(err, ERROR_INPUT, "\"%.60s\" has a factor, so it must start at 1 or more",
                    reader->item);
    struct step first_step = step;
    if (is_multiple(term.form) && !step.multiplies)
        first_step.size *= MULTIPLE_SCALE;
    do {
        if (!add_term(reader, term, err))
            return false;
    } while ((moves_first || moves_second) &&
             (!moves_first || advance(&term.first, end.first, first_step)) &&
             (!moves_second || advance(&term.second, end.second, step)));
    return true;
}

/* Whether a comma of the list looks like the one in 10,000. */
static bool has_digit_groups(const char *list, bool often_grouped)
{
    for (const char *comma = strchr(list, ','); comma; comma = strchr(comma + 1, ',')) {
        const char *start = comma;
        while (start > list && isdigit((unsigned char)start[-1]))
            start--;
        bool before = start < comma && comma - start <= GROUP_DIGITS;
        bool after = strspn(comma + 1, DIGITS) == GROUP_DIGITS;
        if (before && after &&
            (comma[1] == '0' ||
             (often_grouped && !isalpha((unsigned char)comma[1 + GROUP_DIGITS]))))
            return true;
    }
    return false;
}

bool terms_parse(const char *list, const struct term_rules *rules, size_t limit,
                 struct arena *arena, struct terms *terms, struct error *err)
{
    *terms = (struct terms){0};
    if (has_digit_groups(list, rules->often_grouped))
        return FAIL(err, ERROR_INPUT,
                    "\"%.60s\" could be one number or a list; write one number as 65536 or "
                    "65_536, and a list with a space after each comma",
                    list);
    struct list_reader reader = {.rules = rules, .limit = limit, .arena = arena, .terms = terms};
    struct words words = words_of(list, arena);
    FOR_EACH (word, words) {
        reader.item = *word;
        char *text = compact(*word, arena);
        if (!text)
            return FAIL(err, ERROR_INPUT, "cannot read \"%.60s\"; put commas between values",
                        *word);
        char *dots = strstr(text, "..");
        struct term term;
        if (dots ? !read_range(&reader, text, dots, err)
                 : !read_term(&reader, text, &term, err) || !add_term(&reader, term, err))
            return false;
    }
    return terms->count ||
           FAIL(err, ERROR_INPUT, "no value; write, for example, %s", rules->examples);
}

struct label term_format(struct term term)
{
    struct label label = {"auto"};
    size_t size = sizeof label.text;
    if (term.form == TERM_NUMBER || term.form == TERM_BYTES) {
        snprintf(label.text, size, "%" PRId64 "%s", term.first, term.form == TERM_BYTES ? "B" : "");
    } else if (term.form == TERM_PAIR) {
        snprintf(label.text, size, "%" PRId64 "x%" PRId64, term.first, term.second);
    } else if (term.form == TERM_COVER) {
        snprintf(label.text, size, "cover");
    } else if (is_multiple(term.form)) {
        const char *unit = term.form == TERM_SMS ? "sm" : "wave";
        int length =
            snprintf(label.text, size, "%.10g%s", (double)term.first / MULTIPLE_SCALE, unit);
        if (term.second)
            snprintf(label.text + length, size - (size_t)length, "%+" PRId64, term.second);
    }
    return label;
}
