#include "diagnose/source_names.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "db/source_text.h"

#define MOST_ARRAYS 3
#define BLANKS " \t"
#define SHARED_MARK "__shared__"
#define PAGEABLE_MARKS "[ =)]malloc(|[ =)]calloc(|[ =]new |[ :]vector<"

struct text {
    struct source_files files;
    const struct site *site;
    struct arena *arena;
};

struct names {
    LIST_OF(const char *);
};

static bool in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Without its comment. Empty if there is none. */
static const char *code_of(struct text *text, int64_t number)
{
    const char *line = source_line(&text->files, text->site, number);
    const char *comment = line ? strstr(line, "//") : NULL;
    if (!line || has_mark(line + strspn(line, BLANKS), "^/[*]|^[*] "))
        return "";
    return comment ? arena_strndup(&text->files.arena, line, (size_t)(comment - line)) : line;
}

static void add_name(struct text *text, struct names *names, const char *start, const char *end)
{
    const char *name = arena_strndup(&text->files.arena, start, (size_t)(end - start));
    FOR_EACH (other, *names)
        if (text_equal(*other, name))
            return;
    *LIST_PUSH(&text->files.arena, *names) = name;
}

static struct names indexed_names(struct text *text)
{
    const char *line = code_of(text, text->site->line);
    struct names names = {0};
    int depth = 0;
    for (const char *at = line; *at; at++) {
        const char *start = at;
        while (*at == '[' && !depth && start > line && in_name(start[-1]))
            start--;
        depth += (*at == '[') - (*at == ']');
        if (start < at)
            add_name(text, &names, start, at);
    }
    return names;
}

/* Those of the first two arguments, from `at` on, that are plain names. */
static struct names first_arguments(struct text *text, const char *at)
{
    struct names names = {0};
    for (int number = 0; at && number < 2; number++) {
        const char *start = at + strspn(at, BLANKS), *end = start;
        while (in_name(*end))
            end++;
        at = end + strspn(end, BLANKS);
        if (end > start && !isdigit((unsigned char)*start) && (*at == ',' || *at == '>'))
            add_name(text, &names, start, end);
        for (int depth = 0; *at && (depth || *at != ','); at++)
            depth += (*at == '(') - (*at == ')');
        at = *at ? at + 1 : NULL;
    }
    return names;
}

/* Whether the name between `start` and `end` is given a value or declared there. */
static bool is_set(const char *line, const char *start, const char *end)
{
    const char *before = start, *after = end + strspn(end, BLANKS);
    while (before > line && strchr(BLANKS, before[-1]))
        before--;
    char last = before > line ? before[-1] : ';';
    if (in_name(*end) || (start > line && in_name(start[-1])) || last == '.' ||
        (last == '>' && before - line > 1 && before[-2] == '-'))
        return false;
    if (text_starts(after, ".x")) /* of a dim3 */
        after += strlen(".x") + strspn(after + strlen(".x"), BLANKS);
    if (*after == '=')
        return after[1] != '=';
    if (has_mark(line, "^#*define"))
        return (size_t)(before - line) <= strlen("# define") && in_name(last);
    /* A declaration has a type before the name, or an earlier name and a comma. */
    return *after && strchr("[({", *after) && !memchr(line, '=', (size_t)(start - line)) &&
           (last == ',' ? has_mark(line, SHARED_MARK "|dim3 ")
                        : (in_name(last) || last == '>') && !has_mark(line, "return |else "));
}

/* The nearest line above that sets the name: in the same function, or else outside any. 0 for none.
 * A function is taken to end with a brace in the first column. */
static int64_t line_that_sets(struct text *text, const char *name)
{
    bool outside = false;
    for (int64_t number = text->site->line - 1; number > 0; number--) {
        const char *line = code_of(text, number);
        outside |= *line == '}';
        if (outside && strchr(BLANKS, *line))
            continue;
        for (const char *at = line; (at = strstr(at, name)); at++)
            if (is_set(line, at, at + strlen(name)))
                return number;
    }
    return 0;
}

/* Frees the text. `marks` may be NULL. */
static struct sites definitions_of(struct text *text, struct names names, const char *marks)
{
    struct sites lines = {0};
    FOR_EACH (name, names) {
        int64_t number = line_that_sets(text, *name);
        if (!number || (marks && !has_mark(code_of(text, number), marks)))
            continue;
        struct site *site = arena_alloc(text->arena, 1, sizeof *site);
        *site = site_blank();
        site->file = text->site->file;
        site->file_hash = text->site->file_hash;
        site->line = number;
        *LIST_PUSH(text->arena, lines) =
            (struct ranked_site){site, NAN, arena_strdup(text->arena, *name)};
    }
    source_files_free(&text->files);
    return lines;
}

const char *arrays_on(const struct site *site, enum array_kind kind, struct arena *arena)
{
    struct text text = {.site = site, .arena = arena};
    struct names all = indexed_names(&text), names = {0};
    FOR_EACH (name, all) {
        bool shared = has_mark(code_of(&text, line_that_sets(&text, *name)), SHARED_MARK);
        if (kind == ANY_ARRAYS || shared == (kind == SHARED_ARRAYS))
            *LIST_PUSH(&text.files.arena, names) = *name;
    }
    const char *words = NULL;
    for (size_t i = 0; i < names.count && names.count <= MOST_ARRAYS; i++)
        words = arena_printf(arena, "%s%s%s", i ? words : "",
                             !i                    ? ""
                             : i + 1 < names.count ? ", "
                                                   : " and ",
                             names.items[i]);
    source_files_free(&text.files);
    return words;
}

struct sites shared_definitions(const struct site *site, struct arena *arena)
{
    struct text text = {.site = site, .arena = arena};
    return definitions_of(&text, indexed_names(&text), SHARED_MARK);
}

static struct names shape_names(struct text *text, int64_t number)
{
    const char *shape = strstr(code_of(text, number), "<<<");
    return first_arguments(text, shape ? shape + strlen("<<<") : NULL);
}

/* A change to a name that others use too would change what was not checked. */
static bool serves_one_launch(struct text *text, const char *name)
{
    int64_t number = line_that_sets(text, name);
    if (!strchr(BLANKS, *code_of(text, number)))
        return false;
    for (number++; source_line(&text->files, text->site, number) && *code_of(text, number) != '}';
         number++) {
        struct names others =
            number == text->site->line ? (struct names){0} : shape_names(text, number);
        FOR_EACH (other, others)
            if (text_equal(*other, name))
                return false;
    }
    return true;
}

struct sites launch_definitions(const struct site *site, struct arena *arena)
{
    struct text text = {.site = site, .arena = arena};
    struct names all = shape_names(&text, site->line), own = {0};
    FOR_EACH (name, all)
        if (serves_one_launch(&text, *name))
            *LIST_PUSH(&text.files.arena, own) = *name;
    return definitions_of(&text, own, NULL);
}

struct sites buffer_definitions(const struct site *site, struct arena *arena)
{
    struct text text = {.site = site, .arena = arena};
    const char *call = strstr(code_of(&text, site->line), "Memcpy");
    const char *arguments = call ? strchr(call, '(') : NULL;
    return definitions_of(&text, first_arguments(&text, arguments ? arguments + 1 : NULL),
                          PAGEABLE_MARKS);
}

static void add_new(struct sites *sites, const struct ranked_site *ranked, struct arena *arena)
{
    if (!ranked->site->file || !sites_have_line(*sites, ranked->site))
        *LIST_PUSH(arena, *sites) = *ranked;
}

struct sites sites_inserted(struct sites sites, size_t at, struct sites more, struct arena *arena)
{
    struct sites all = {0};
    for (size_t i = 0; i <= sites.count; i++) {
        for (size_t j = 0; i == at && j < more.count; j++)
            add_new(&all, &more.items[j], arena);
        if (i < sites.count)
            add_new(&all, &sites.items[i], arena);
    }
    return all;
}
