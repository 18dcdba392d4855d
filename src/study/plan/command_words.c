#include "study/plan/command_words.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

struct splitter {
    const char *at;
    unsigned flags;
    struct command_lines *lines;
};

/* Word processors and web pages turn quotes into the last two pairs. */
static const struct quote {
    const char *opening, *closing, *escaped;
} quotes[] = {{"'", "'", ""}, {"\"", "\"", "\"\\"}, {"“", "”", ""}, {"‘", "’", ""}};

static bool is_escape(const char *at, const char *escaped)
{
    return at[0] == '\\' && at[1] && strchr(escaped, at[1]);
}

static bool at_list_comma(const struct splitter *splitter)
{
    const char *at = splitter->at;
    return (splitter->flags & SPLIT_LISTS) && *at == ',' &&
           (!at[1] || isblank((unsigned char)at[1]));
}

static bool read_quoted(struct splitter *splitter, const struct quote *quote, struct buffer *word,
                        struct error *err)
{
    const char *at = splitter->at + strlen(quote->opening);
    for (; *at && !text_starts(at, quote->closing); at++) {
        at += is_escape(at, quote->escaped);
        buffer_append(word, at, 1);
    }
    if (!*at)
        return FAIL(err, ERROR_INPUT, "the quote is not closed in: %.200s", splitter->at);
    splitter->at = at + strlen(quote->closing);
    return true;
}

static bool read_word(struct splitter *splitter, struct buffer *word, struct error *err)
{
    while (*splitter->at && !isblank((unsigned char)*splitter->at) && !at_list_comma(splitter)) {
        const struct quote *quote = NULL;
        for (size_t i = 0; i < COUNT_OF(quotes); i++)
            quote = text_starts(splitter->at, quotes[i].opening) ? &quotes[i] : quote;
        if (quote) {
            if (!read_quoted(splitter, quote, word, err))
                return false;
            continue;
        }
        splitter->lines->has_inner_comma |= *splitter->at == ',';
        splitter->at += is_escape(splitter->at, "'\"\\ ,#;");
        buffer_append(word, splitter->at++, 1);
    }
    return true;
}

bool command_lines_split(const char *text, unsigned flags, struct arena *arena,
                         struct command_lines *lines, struct error *err)
{
    struct splitter splitter = {text, flags, lines};
    struct words *line = NULL;
    *lines = (struct command_lines){0};
    while (*(splitter.at += strspn(splitter.at, " \t"))) {
        if ((flags & SPLIT_COMMENTS) && strchr("#;", *splitter.at))
            break;
        if (at_list_comma(&splitter)) {
            splitter.at++;
            line = NULL;
            continue;
        }
        struct buffer word = {0};
        bool ok = read_word(&splitter, &word, err);
        line = line ? line : LIST_PUSH(arena, *lines);
        *LIST_PUSH(arena, *line) = buffer_keep(&word, arena);
        if (!ok)
            return false;
    }
    return true;
}

const char *command_words_text(struct words words, struct arena *arena)
{
    struct buffer text = {0};
    FOR_EACH (word, words) {
        const char *written = shell_word(arena, *word);
        const char *quote = *written != '\'' && strchr(written, ',') ? "'" : "";
        buffer_printf(&text, "%s%s%s%s", text.length ? " " : "", quote, written, quote);
    }
    return buffer_keep(&text, arena);
}
