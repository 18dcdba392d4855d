#include "import/text/wrap.h"

#include <ctype.h>
#include <string.h>

#include "import/limits.h"

#define BLANKS " \t"
#define SURVEYED_LINES 300
#define MAX_WASTED_BYTES ((int64_t)8 << 20)
#define BYTES_PER_TRIAL 256 /* what one costs apart from its length */
#define MAX_JOINED_BYTES (2 * MAX_NAME_BYTES)
#define AHEAD_BYTES 600
#define NARROWEST 5 /* a shorter line does not show a width */
#define MAX_END_WORDS 3
#define USUAL_GAP 2 /* between two cells */

/* How the end of a piece relates to the width. */
enum fullness {
    HAS_ROOM,
    NO_ROOM_FOR_WORD, /* the next piece's first word would not have fitted */
    FULL,
};

static const char *text_at(const struct wrapping *wrapping, size_t index)
{
    return block_text(wrapping->block, index);
}

static bool is_blank_line(const char *text)
{
    return text[strspn(text, BLANKS)] == '\0';
}

/* `fold` counts bytes, and others count characters. */
static size_t columns_of(const struct wrapping *wrapping, size_t index)
{
    size_t columns = wrapping->block->pieces[index].width;
    for (const char *at = text_at(wrapping, index); *at; at++)
        columns -= ((unsigned char)*at & 0xc0) == 0x80;
    return columns;
}

static enum fullness fullness_of(const struct wrapping *wrapping, size_t index)
{
    const struct piece *piece = &wrapping->block->pieces[index];
    const char *text = text_at(wrapping, index), *next = text_at(wrapping, index + 1);
    size_t columns = columns_of(wrapping, index), width = wrapping->width;
    if (width < NARROWEST)
        return HAS_ROOM;
    if (columns == width || piece->width == width)
        return FULL;
    if (piece->length == 0 || columns > width)
        return HAS_ROOM;
    bool ends_in_space = isblank((unsigned char)text[piece->length - 1]);
    size_t word = strcspn(next, BLANKS), needed = word + (ends_in_space ? 1 : USUAL_GAP);
    /* An editor fills the line with a word that it has to break anyway. */
    if (!ends_in_space && word >= width && columns + USUAL_GAP < width && !has_open_quote(text))
        return HAS_ROOM;
    bool may_break_here = ends_in_space || !wrapping->keeps_spaces || wrapping->drops_spaces ||
                          columns + USUAL_GAP >= width;
    return may_break_here && columns + needed > width ? NO_ROOM_FOR_WORD : HAS_ROOM;
}

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static struct span last_word(const struct buffer *text, bool (*belongs)(char c))
{
    size_t start = text->length;
    while (start > 0 && belongs(text->data[start - 1]))
        start--;
    return (struct span){text->data + start, text->length - start};
}

static bool is_visible(char c)
{
    return !isblank((unsigned char)c);
}

/* Whether C++ has a space between the end of `text` and the start of `next`. */
static bool name_has_space(const struct buffer *text, const char *next)
{
    static const char *const keywords[] = {"void",     "const", "unsigned",  "signed",
                                           "volatile", "long",  "short",     "struct",
                                           "class",    "enum",  "anonymous", "instance"};
    struct span before = last_word(text, is_word_byte), after = {next, 0};
    while (is_word_byte(next[after.length]))
        after.length++;
    bool joins_words = before.length > 0 && after.length > 0;
    for (size_t i = 0; i < COUNT_OF(keywords) && joins_words; i++)
        if (span_is(before, keywords[i]) || span_is(after, "const"))
            return true;
    if (span_is(before, "void") && (*next == '<' || *next == '('))
        return true;
    if (before.length > 0 && (*next == '*' || *next == '&'))
        return strstr(text->data, " *") || strstr(next, " *");
    return text_ends(text->data, ",") && bracket_depth(buffer_span(text)) > 0 &&
           (strstr(text->data, ", ") || strstr(next, ", "));
}

/* Whether the text ends in a name of C++, as the name of a range or a copy is not. */
static bool is_in_function(const struct buffer *text, const char *next)
{
    if (strstr(text->data, " ["))
        return false;
    struct span before = last_word(text, is_word_byte);
    while (is_word_byte(*next))
        next++;
    return bracket_depth(buffer_span(text)) > 0 || memchr(before.text, '_', before.length) ||
           *next == '(' || *next == '<';
}

/* Whether C++ decides if a space stands between them. */
static bool is_settled(const struct buffer *text, const char *next)
{
    return (is_word_byte(text->data[text->length - 1]) && is_word_byte(*next) &&
            is_in_function(text, next)) ||
           *next == ')' || *next == ',';
}

/* Whether a space was probably lost between the text and the next piece. */
static bool lost_space(const struct wrapping *wrapping, const struct buffer *text, const char *next,
                       enum fullness fullness, bool in_name)
{
    const char *end = text->data + text->length;
    if (text->length < 2 || !is_visible(end[-1]) || !is_visible(*next))
        return false;
    bool is_editor = wrapping->drops_spaces && !wrapping->keeps_spaces;
    if (wrapping->drops_spaces && name_has_space(text, next))
        return true;
    /* Editors also break after a hyphen, and inside a word that is longer than the line. */
    if ((end[-1] == '-' && isalnum((unsigned char)end[-2])) || text_ends(text->data, "::") ||
        (fullness == FULL &&
         last_word(text, is_visible).length + strcspn(next, BLANKS) > wrapping->width))
        return false;
    if (in_name && is_settled(text, next))
        return !(fullness == FULL && wrapping->keeps_spaces) && name_has_space(text, next);
    if (fullness == FULL)
        return is_editor || (!wrapping->keeps_spaces && name_has_space(text, next));
    return fullness == NO_ROOM_FOR_WORD || wrapping->drops_spaces || !in_name ||
           name_has_space(text, next);
}

static void add_piece(const struct wrapping *wrapping, struct buffer *text, size_t index,
                      bool space)
{
    buffer_add(text, space ? " " : "");
    buffer_append(text, text_at(wrapping, index), wrapping->block->pieces[index].length);
}

static struct form form_of_text(struct wrapping *wrapping, const struct buffer *text)
{
    wrapping->wasted += (int64_t)text->length + BYTES_PER_TRIAL;
    return form_of(wrapping->forms, text->data, text->length);
}

static bool is_whole(struct form form)
{
    return form.kind != FORM_OTHER && !form.is_open;
}

/* What the piece starts, with as many of the next as that takes. */
static struct form form_ahead(struct wrapping *wrapping, size_t index)
{
    struct buffer *text = &wrapping->ahead;
    buffer_clear(text);
    add_piece(wrapping, text, index, false);
    struct form form = form_of_text(wrapping, text);
    for (; !form.kind && index + 1 < wrapping->block->count && text->length < AHEAD_BYTES;
         index++) {
        enum fullness fullness = fullness_of(wrapping, index);
        const char *next = text_at(wrapping, index + 1);
        if (!*next || (fullness == HAS_ROOM && !(form.cells > 0 && wrapping->drops_spaces)))
            break;
        /* A message or a launch may follow anything, so it says nothing about this piece. */
        add_piece(wrapping, text, index + 1, lost_space(wrapping, text, next, fullness, false));
        form = form_of_text(wrapping, text);
        if (form.kind == FORM_LAUNCH || form.kind == FORM_MESSAGE) {
            struct form alone = form_of(wrapping->forms, next, strlen(next));
            if (alone.kind == FORM_MESSAGE || (form.kind == FORM_LAUNCH && is_visible(*text->data)))
                return (struct form){FORM_OTHER};
        }
    }
    return form;
}

/* One line, while its pieces are being tried. */
struct attempt {
    struct form kept, form;          /* of wrapping->line, and of wrapping->trial */
    bool keeps_spaces, drops_spaces; /* what the breaks in the trial show */
    bool has_guess;                  /* a name may have gained or lost a space */
    size_t word_break;               /* the width of a piece that ended inside a word */
};

static bool is_header_start(const struct attempt *attempt)
{
    return attempt->kept.kind == FORM_HEADER ||
           (!attempt->kept.kind && attempt->form.starts_header);
}

/* "ize" after a full line that ends in "cudaDeviceSynchron", or a few words after a range. */
static bool may_end_name(const struct wrapping *wrapping, const struct attempt *attempt,
                         size_t index)
{
    const struct piece *before = &wrapping->block->pieces[index - 1];
    const char *text = text_at(wrapping, index), *at = text;
    if (before->length == 0 || fullness_of(wrapping, index - 1) != FULL || is_blank_line(text))
        return false;
    if (attempt->form.kind == FORM_ROW && attempt->form.has_name &&
        !isupper((unsigned char)*text) && is_word_byte(text[*text == ' '])) {
        for (int i = 0; i < MAX_END_WORDS; i++)
            next_word(&at);
        if (is_blank_line(at))
            return true;
    }
    at = text;
    while (is_word_byte(*at) || (*at && strchr(".:%/", *at)) ||
           (*at == ',' && (at == text || isdigit((unsigned char)at[-1]) || !is_word_byte(at[1]))))
        at++;
    return at > text && !at[strspn(at, BLANKS "|")] &&
           is_visible(text_at(wrapping, index - 1)[before->length - 1]);
}

/* Whether the piece cannot be the rest of the line so far. */
static bool starts_line(struct wrapping *wrapping, const struct attempt *attempt, size_t index,
                        enum fullness fullness)
{
    const char *text = text_at(wrapping, index);
    if (attempt->kept.kind == FORM_RULER)
        return text[strspn(text, "-+|: \t")] != '\0';
    if (text_starts(text, "~~~") && is_whole(attempt->form))
        return true;
    if (is_blank_line(text) || (attempt->form.kind == FORM_LAUNCH && fullness != HAS_ROOM &&
                                text_starts(text + (*text == ' '), "Device ")))
        return false;
    struct form form = form_ahead(wrapping, index);
    bool is_broken = !is_whole(attempt->form);
    bool in_quotes = attempt->form.is_open && has_open_quote(wrapping->trial.data);
    if (form.kind == FORM_HEADER)
        return !is_header_start(attempt) && form.starts_header &&
               !(attempt->form.kind == FORM_MESSAGE && *wrapping->trial.data == '"' &&
                 fullness != HAS_ROOM);
    if (in_quotes && fullness != HAS_ROOM && *text != '=' && form.kind != FORM_RULER)
        return false;
    /* The end of a long name of a metric looks like another. */
    if (attempt->form.kind == FORM_ROW && !attempt->form.cells && fullness == FULL &&
        is_word_byte(*text))
        return false;
    /* The unit of a row's last cell looks like a row of units. */
    if (form.kind == FORM_MESSAGE && attempt->form.kind == FORM_ROW && !attempt->form.has_name &&
        may_end_name(wrapping, attempt, index))
        return false;
    /* Where cells may be blank, the end of a row may look like a whole one. */
    if (form.kind == FORM_ROW && !attempt->form.kind && attempt->form.cells > 0 &&
        wrapping->is_known)
        return false;
    /* ncu indents the line of a launch, whose end may look like a whole one. */
    if (form.kind == FORM_LAUNCH)
        return !is_broken || (!attempt->form.is_open && !form.is_open &&
                              (fullness == HAS_ROOM || text_starts(text, "  ")));
    /* The type of nvprof's row may be all of its first piece. */
    if (form.kind == FORM_ROW && (text_ends(wrapping->trial.data, "activities:") ||
                                  (fullness != HAS_ROOM && !attempt->form.cells &&
                                   (strstr(wrapping->trial.data, "GPU activities:") ||
                                    strstr(wrapping->trial.data, "API calls:")))))
        return false;
    return form.kind != FORM_OTHER;
}

static int rank_of(struct form form)
{
    enum {
        MORE_THAN_CELLS = 2 * MAX_COLUMNS
    };
    return form.cells + MORE_THAN_CELLS * ((form.kind != FORM_OTHER) + is_whole(form) +
                                           (is_whole(form) && form.is_plausible));
}

/* Adds a piece to the trial, with a space or without, whichever reads better. */
static void extend(struct wrapping *wrapping, struct attempt *attempt, size_t index,
                   enum fullness fullness)
{
    struct buffer *trial = &wrapping->trial;
    const char *next = text_at(wrapping, index);
    size_t length = trial->length;
    bool is_tight = length > 0 && is_visible(trial->data[length - 1]) && is_visible(*next);
    bool space = lost_space(wrapping, trial, next, fullness, attempt->form.has_name);
    bool is_lossless = wrapping->keeps_spaces && !wrapping->drops_spaces;
    bool is_in_text = attempt->form.has_name || attempt->form.ends_output;
    bool is_unsettled = is_tight && fullness == FULL && !is_lossless &&
                        !(is_in_text && (is_settled(trial, next) || name_has_space(trial, next)));
    add_piece(wrapping, trial, index, space);
    struct form form = form_of_text(wrapping, trial);
    attempt->keeps_spaces |= !is_tight && fullness != HAS_ROOM;
    if (is_tight && !(fullness == FULL && wrapping->keeps_spaces)) {
        trial->length = length;
        add_piece(wrapping, trial, index, !space);
        struct form other = form_of_text(wrapping, trial);
        /* Prose makes a better name without its space, so a name proves nothing. */
        bool is_proof =
            rank_of(other) != rank_of(form) && (!attempt->form.has_name || attempt->form.is_open);
        is_in_text |= rank_of(other) == rank_of(form) && form.kind != FORM_HEADER && form.cells > 0;
        if (rank_of(other) > rank_of(form) && (is_proof || !form.kind || fullness == FULL)) {
            space = !space;
            form = other;
        } else {
            trial->length = length;
            add_piece(wrapping, trial, index, space);
        }
        attempt->drops_spaces |= space && fullness != FULL;
        attempt->drops_spaces |= space && is_proof;
        if (!space && is_proof && is_word_byte(trial->data[length - 1]) && is_word_byte(*next))
            attempt->word_break = wrapping->block->pieces[index - 1].width;
    }
    attempt->has_guess |=
        is_unsettled && is_in_text && (wrapping->drops_spaces || attempt->drops_spaces);
    attempt->form = form;
}

/* Whether a piece is more like a row, or a row of units, than the end of a header. */
static bool has_figures(const char *piece)
{
    bool has_title = false;
    for (const char *at = piece; *at; at++) {
        if (isdigit((unsigned char)*at) && (at == piece || !is_word_byte(at[-1])))
            return true;
        has_title |= isalpha((unsigned char)at[0]) && islower((unsigned char)at[1]) &&
                     isalpha((unsigned char)at[2]);
    }
    return !has_title && strpbrk(piece, ",;%") && !strpbrk(piece, "\")");
}

/* Whether the pieces in the trial certainly belong together. */
static bool is_proven(const struct attempt *attempt, const char *piece)
{
    struct form kept = attempt->kept, form = attempt->form;
    if (!is_whole(form))
        return false;
    switch (form.kind) {
    case FORM_HEADER:
        return form.starts_header && (kept.kind != FORM_HEADER || form.cells > kept.cells);
    case FORM_ROW:
        return form.is_plausible &&
               (!is_whole(kept) || (form.is_closed && !kept.is_closed) || form.cells > kept.cells ||
                (form.is_closed && piece[strspn(piece, BLANKS)] == '['));
    case FORM_RULER:
        return false;
    default:
        return kept.is_open ||
               (form.kind == FORM_LAUNCH && (!kept.kind || form.cells > kept.cells));
    }
}

/* After a line that had no room: whether nothing else could stand where this piece does. */
static bool must_go_on(const struct attempt *attempt, const char *piece, enum fullness fullness)
{
    struct form kept = attempt->kept, form = attempt->form;
    if (is_blank_line(piece))
        return false;
    if (kept.kind == FORM_HEADER)
        return form.kind == FORM_HEADER && !form.is_open && form.cells >= kept.cells;
    bool is_kernel_line = kept.kind == FORM_MESSAGE && kept.has_name && strchr(piece, '(');
    return kept.ends_output || ((form.kind == FORM_RULER || is_kernel_line) && fullness == FULL);
}

/* In a log that is wrapped: whether the trial is at least as good as the line so far. */
static bool is_acceptable(const struct attempt *attempt)
{
    if (attempt->kept.kind == FORM_HEADER && attempt->form.kind == FORM_HEADER)
        return attempt->form.cells >= attempt->kept.cells;
    if (!is_whole(attempt->kept) || attempt->kept.kind == FORM_MESSAGE)
        return true;
    return attempt->form.kind == attempt->kept.kind &&
           (attempt->form.kind != FORM_ROW || attempt->form.is_plausible);
}

static bool may_go_on(const struct wrapping *wrapping, const struct attempt *attempt,
                      const char *next, enum fullness fullness)
{
    struct form form = attempt->form;
    if (!*next || wrapping->trial.length > MAX_JOINED_BYTES || wrapping->wasted > MAX_WASTED_BYTES)
        return false;
    if (form.kind == FORM_HEADER && !form.is_open && has_figures(next))
        return false;
    /* A field of a CSV is followed by a delimiter. */
    if (is_whole(form) && text_ends(wrapping->trial.data, "\"") &&
        (*next == '"' || fullness != FULL))
        return false;
    /* A row in a box ends with its border. */
    if (form.kind == FORM_ROW && form.has_name && text_starts(wrapping->trial.data, "|") &&
        text_ends(wrapping->trial.data, " |"))
        return false;
    if (form.kind == FORM_ROW && form.is_closed)
        return fullness == FULL || (next[0] == '[' && isdigit((unsigned char)next[1]));
    if (form.kind == FORM_ROW && !form.is_open && text_ends(wrapping->trial.data, "  "))
        return fullness != HAS_ROOM && wrapping->is_known;
    if (fullness != HAS_ROOM || form.kind == FORM_HEADER || form.has_name)
        return true;
    /* Only a line that is known to lack its end takes pieces of any length. */
    return form.is_open ? form.kind || form.cells > 0 || attempt->kept.kind || wrapping->is_known
                        : is_header_start(attempt);
}

static void learn(struct wrapping *wrapping, const struct attempt *attempt)
{
    wrapping->is_known = true;
    wrapping->keeps_spaces |= attempt->keeps_spaces || attempt->word_break;
    wrapping->drops_spaces |= attempt->drops_spaces;
    /* Longer lines, such as the question around the paste, were not wrapped with the log. */
    if (attempt->word_break >= NARROWEST)
        wrapping->width = attempt->word_break;
}

static bool is_crowded(const struct wrapping *wrapping, size_t index)
{
    return wrapping->is_known &&
           ((index > 0 && fullness_of(wrapping, index - 1) != HAS_ROOM) ||
            (index + 1 < wrapping->block->count && fullness_of(wrapping, index) != HAS_ROOM));
}

struct joined wrapping_join(struct wrapping *wrapping, size_t index)
{
    struct joined joined = {.pieces = 1, .is_crowded = is_crowded(wrapping, index)};
    buffer_clear(&wrapping->line);
    buffer_clear(&wrapping->trial);
    add_piece(wrapping, &wrapping->line, index, false);
    add_piece(wrapping, &wrapping->trial, index, false);
    if (wrapping->wasted > MAX_WASTED_BYTES || wrapping->line.length == 0)
        return joined;
    struct attempt attempt = {.form = form_of_text(wrapping, &wrapping->trial)};
    attempt.kept = attempt.form;
    bool all_full = true;
    for (size_t next = index + 1; next < wrapping->block->count && next < index + MAX_PIECES;
         next++) {
        enum fullness fullness = fullness_of(wrapping, next - 1);
        const char *piece = text_at(wrapping, next);
        if (!may_go_on(wrapping, &attempt, piece, fullness) ||
            starts_line(wrapping, &attempt, next, fullness))
            break;
        all_full &= fullness != HAS_ROOM;
        extend(wrapping, &attempt, next, fullness);
        bool is_sure =
            is_proven(&attempt, piece) || (all_full && must_go_on(&attempt, piece, fullness));
        bool follows_width = wrapping->is_known && all_full && is_acceptable(&attempt);
        bool is_doubtful = !is_sure && !follows_width && next == index + 1 &&
                           is_whole(attempt.kept) && is_acceptable(&attempt) &&
                           !attempt.kept.is_closed && may_end_name(wrapping, &attempt, next);
        if (!is_sure && !follows_width && !is_doubtful)
            continue;
        if (is_sure)
            learn(wrapping, &attempt);
        joined.pieces = next + 1 - index;
        joined.is_doubtful = is_doubtful;
        joined.has_guess = attempt.has_guess;
        attempt.kept = attempt.form;
        all_full = true;
        buffer_clear(&wrapping->line);
        buffer_append(&wrapping->line, wrapping->trial.data, wrapping->trial.length);
    }
    return joined;
}

void wrapping_survey(struct wrapping *wrapping)
{
    const struct block *block = wrapping->block;
    if (wrapping->is_known)
        return;
    for (size_t i = block->next; i < block->count; i++)
        if (block->pieces[i].width > wrapping->width && columns_of(wrapping, i) > wrapping->width)
            wrapping->width = columns_of(wrapping, i);

    int word_ends = 0;
    size_t end =
        block->count - block->next < SURVEYED_LINES ? block->count : block->next + SURVEYED_LINES;
    for (size_t i = block->next; i + 1 < end;) {
        if (!wrapping->is_known && fullness_of(wrapping, i) == HAS_ROOM) {
            i++;
            continue;
        }
        struct joined joined = wrapping_join(wrapping, i);
        word_ends += joined.is_doubtful;
        i += joined.pieces;
    }
    /* One word after the longest line may be chance, but not two. */
    if (word_ends >= 2)
        wrapping->is_known = wrapping->keeps_spaces = true;
    wrapping->wasted = 0;
}

void wrapping_free(struct wrapping *wrapping)
{
    buffer_free(&wrapping->line);
    buffer_free(&wrapping->trial);
    buffer_free(&wrapping->ahead);
}
