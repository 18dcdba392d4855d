#include "diagnose/source_names.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "db/source_text.h"

#define MOST_ARRAYS 3
#define MOST_MORE_LINES 3
#define LONGEST_TREE_LINES 8
#define LONGEST_HEAD_LINES 40
#define BLANKS " \t"
#define MOST_BUFFERS 8
#define LONGEST_EXPRESSION 40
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

/* The next place from `at` on where the code has that whole name, or NULL. */
static const char *find_name(const char *code, const char *at, const char *name)
{
    while ((at = strstr(at, name)) && ((at > code && in_name(at[-1])) || in_name(at[strlen(name)])))
        at++;
    return at;
}

/* Editors that know only C++ turn "<<<" into "<< <". */
static const char *with_whole_chevrons(struct text *text, const char *code)
{
    char *copy = arena_strdup(&text->files.arena, code);
    for (char *at = copy; (at = strstr(at, "<< <"));)
        memmove(at + 2, at + 3, strlen(at + 3) + 1);
    return copy;
}

/* Without its comment, or the indent of a directive. Empty if there is none. */
static const char *code_of(struct text *text, int64_t number)
{
    const char *line = source_line(&text->files, text->site, number);
    const char *comment = line ? strstr(line, "//") : NULL;
    if (!line || has_mark(line + strspn(line, BLANKS), "^/[*]|^[*] "))
        return "";
    if (line[strspn(line, BLANKS)] == '#')
        line += strspn(line, BLANKS);
    line = comment ? arena_strndup(&text->files.arena, line, (size_t)(comment - line)) : line;
    return strstr(line, "<< <") ? with_whole_chevrons(text, line) : line;
}

/* A call inside a macro has the line on which the macro starts. */
static const char *statement_of(struct text *text, int64_t number)
{
    const char *code = code_of(text, number);
    for (int more = 1; more <= MOST_MORE_LINES && *code && !strchr(code, ';'); more++)
        code = arena_printf(&text->files.arena, "%s %s", code, code_of(text, number + more));
    return code;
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

/* Past so many arguments and their commas, from `at` on. */
static const char *after_arguments(const char *at, int number)
{
    for (int depth = 0; at && *at && number; at++) {
        depth += (*at == '(') - (*at == ')');
        number -= !depth && *at == ',';
    }
    return at;
}

/* The argument with that number from `at` on, if it is a plain name. Else NULL. */
static const char *named_argument(struct text *text, const char *at, int number)
{
    at = after_arguments(at, number);
    if (!at)
        return NULL;
    const char *start = at + strspn(at, BLANKS), *end = start;
    while (in_name(*end))
        end++;
    at = end + strspn(end, BLANKS);
    return end > start && !isdigit((unsigned char)*start) && strchr(",>)};", *at)
               ? arena_strndup(&text->files.arena, start, (size_t)(end - start))
               : NULL;
}

/* Whether the name between `start` and `end` is given a value or declared there. */
static bool is_set(const char *line, const char *start, const char *end)
{
    const char *before = start, *after = end + strspn(end, BLANKS);
    while (before > line && strchr(BLANKS, before[-1]))
        before--;
    char last = before > line ? before[-1] : ';';
    if (last == '.' || (last == '>' && before - line > 1 && before[-2] == '-'))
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

struct setting {
    int64_t line;      /* 0 for none */
    const char *value; /* the rest of that line after the name */
};

/* The nearest line above `below` that sets the name: in the same function, or else outside any. A
 * function is taken to end with a brace in the first column. */
static struct setting setting_of(struct text *text, const char *name, int64_t below)
{
    bool outside = false;
    for (int64_t number = below - 1; number > 0; number--) {
        const char *line = code_of(text, number);
        outside |= *line == '}';
        if (outside && strchr(BLANKS, *line))
            continue;
        for (const char *at = line; (at = find_name(line, at, name)); at++)
            if (is_set(line, at, at + strlen(name)))
                return (struct setting){number, at + strlen(name)};
    }
    return (struct setting){0, ""};
}

static int64_t line_that_sets(struct text *text, const char *name)
{
    return setting_of(text, name, text->site->line).line;
}

static void add_definition(struct text *text, struct sites *lines, int64_t number, const char *name)
{
    struct site *site = arena_alloc(text->arena, 1, sizeof *site);
    *site = site_blank();
    site->file = text->site->file;
    site->file_hash = text->site->file_hash;
    site->line = number;
    *LIST_PUSH(text->arena, *lines) =
        (struct ranked_site){site, NAN, arena_strdup(text->arena, name)};
}

/* Frees the text. */
static struct sites definitions_of(struct text *text, struct names names, const char *marks)
{
    struct sites lines = {0};
    FOR_EACH (name, names) {
        int64_t number = line_that_sets(text, *name);
        if (number && has_mark(code_of(text, number), marks))
            add_definition(text, &lines, number, *name);
    }
    source_files_free(&text->files);
    return lines;
}

static bool is_shared(struct text *text, const char *name)
{
    return has_mark(code_of(text, line_that_sets(text, name)), SHARED_MARK);
}

static bool has_field(struct text *text, const char *name)
{
    const char *line = code_of(text, text->site->line);
    for (const char *at = line; (at = find_name(line, at, name));) {
        at += strlen(name);
        for (int depth = 0; *at && (depth || *at == '['); at++)
            depth += (*at == '[') - (*at == ']');
        if (at[-1] == ']' && *at == '.')
            return true;
    }
    return false;
}

/* "a, b and c". NULL if there are none, or too many. */
static const char *listed(struct names names, size_t most, struct arena *arena)
{
    const char *words = NULL;
    for (size_t i = 0; i < names.count && names.count <= most; i++)
        words = arena_printf(arena, "%s%s%s", i ? words : "",
                             !i                    ? ""
                             : i + 1 < names.count ? ", "
                                                   : " and ",
                             names.items[i]);
    return words;
}

const char *arrays_on(const struct site *site, enum array_kind kind, struct arena *arena)
{
    struct text text = {.site = site, .arena = arena};
    struct names all = indexed_names(&text), names = {0};
    FOR_EACH (name, all)
        if (kind == STRUCT_ARRAYS
                ? has_field(&text, *name)
                : kind == ANY_ARRAYS || is_shared(&text, *name) == (kind == SHARED_ARRAYS))
            *LIST_PUSH(&text.files.arena, names) = *name;
    const char *words = listed(names, MOST_ARRAYS, arena);
    source_files_free(&text.files);
    return words;
}

const char *array_added_to(const struct site *site, struct arena *arena)
{
    struct text text = {.site = site, .arena = arena};
    struct names names = indexed_names(&text);
    const char *name = names.count && has_mark(code_of(&text, site->line), "]+=|] +=|]-=|] -=") &&
                               !is_shared(&text, names.items[0])
                           ? arena_strdup(arena, names.items[0])
                           : NULL;
    source_files_free(&text.files);
    return name;
}

const char *parameter_name(const struct site *head, int64_t number, struct arena *arena)
{
    struct text text = {.site = head};
    const char *code = "";
    for (int more = 0; more < LONGEST_HEAD_LINES && !strchr(code, '{'); more++)
        code = arena_printf(&text.files.arena, "%s %s", code, code_of(&text, head->line + more));
    const char *start = NULL, *end = NULL, *at = strchr(code, '(');
    if (at &&
        has_mark(arena_strndup(&text.files.arena, code, (size_t)(at - code)), "__launch_bounds__"))
        at = strchr(at + 1, '(');
    for (int depth = 0; at && *++at && depth >= 0 && number >= 0;) {
        if (text_starts(at, "/*") && !(at = strstr(at, "*/")))
            break;
        depth += (strchr("(<[", *at) != NULL) - (strchr(")>]", *at) != NULL);
        if (!depth && !number && in_name(*at)) {
            start = in_name(at[-1]) ? start : at;
            end = at + 1;
        }
        number -= !depth && *at == ',';
    }
    const char *name = start && !isdigit((unsigned char)*start)
                           ? arena_strndup(arena, start, (size_t)(end - start))
                           : NULL;
    source_files_free(&text.files);
    return name;
}

static const char *without_tabs(const char *code, struct arena *arena)
{
    char *copy = arena_strdup(arena, code);
    for (char *at = copy; (at = strchr(at, '\t'));)
        *at = ' ';
    return copy;
}

const char *code_at(const struct site *site, struct arena *arena)
{
    struct text text = {.site = site};
    const char *code = without_tabs(code_of(&text, site->line), arena);
    source_files_free(&text.files);
    return code;
}

static bool is_changed(const char *code, const char *at, const char *name)
{
    const char *after = at + strlen(name) + strspn(at + strlen(name), BLANKS);
    while (at > code && strchr(BLANKS, at[-1]))
        at--;
    return has_mark(code, "swap*(") || has_mark(after, "^++|^--|^=[!=]|^[-+*/%&^]=|^<<=|^>>=") ||
           (at - code > 1 && has_mark(at - 2, "^++|^--|^[(,]&|^ &"));
}

bool changes_after(const struct site *site, const char *rest, const char *name)
{
    struct text text = {.site = site};
    const char *code = rest;
    bool changes = false;
    for (int64_t number = site->line; source_line(&text.files, site, number) && *code != '}';
         code = code_of(&text, ++number)) {
        /* A later loop may have a counter of that name. */
        if (has_mark(code, arena_printf(&text.files.arena, "for*(*[a-z] %s =|for*(*[a-z] %s=", name,
                                        name)))
            continue;
        for (const char *at = code; (at = find_name(code, at, name)); at++)
            changes |= is_changed(code, at, name);
    }
    source_files_free(&text.files);
    return changes;
}

const char *last_mention(const struct site *site, const char *name, struct arena *arena)
{
    struct text text = {.site = site};
    const char *found = "";
    for (int64_t number = site->line - 1; number > 0 && !*found; number--) {
        const char *code = code_of(&text, number);
        if (find_name(code, code, name))
            found = without_tabs(code, arena);
    }
    source_files_free(&text.files);
    return found;
}

bool line_calls(const struct site *site, const char *functions)
{
    struct text text = {.site = site};
    const char *code = code_of(&text, site->line);
    char *rest = arena_strdup(&text.files.arena, functions);
    bool found = false;
    for (const char *name; (name = strsep(&rest, "|"));)
        for (const char *at = code; !found && (at = find_name(code, at, name)); at++)
            found = at[strlen(name)] == '(';
    source_files_free(&text.files);
    return found;
}

bool line_lacks(const struct site *site, const char *marks)
{
    struct text text = {.site = site};
    const char *code = statement_of(&text, site->line);
    bool lacks = *code && !has_mark(code, marks);
    source_files_free(&text.files);
    return lacks;
}

bool is_whole_body(const struct site *site)
{
    struct text text = {.site = site};
    const char *above = code_of(&text, site->line - 1), *below = code_of(&text, site->line + 1);
    if (above[strspn(above, BLANKS)] == '{')
        above = arena_printf(&text.files.arena, "%s%s", code_of(&text, site->line - 2), above);
    const char *end = strrchr(above, '{');
    bool is_whole = end && !end[1 + strspn(end + 1, BLANKS)] && strchr(above, ')') &&
                    below[strspn(below, BLANKS)] == '}';
    static const char *const controls[] = {"if", "else", "for", "while", "switch", "catch"};
    for (size_t i = 0; i < COUNT_OF(controls); i++)
        is_whole &= !find_name(above, above, controls[i]);
    /* The last line of a long condition has no keyword, but only a function's has no indent
     * beyond that of its closing brace. */
    is_whole &= strspn(above, BLANKS) <= strspn(below, BLANKS);
    source_files_free(&text.files);
    return is_whole;
}

static bool starts_halving_loop(struct text *text, int64_t number)
{
    const char *code = code_of(text, number);
    if (!has_mark(code, "for(|for ("))
        return false;
    if (!strchr(code, '{'))
        code = arena_printf(&text->files.arena, "%s%s", code, code_of(text, number + 1));
    return has_mark(code, ";*;*/= 2|;*;*/=2|;*;*[*]= 2|;*;*[*]=2|;*;*>>=|;*;*<<=");
}

/* As in "a[i] += a[i + step]", and nothing else. A prefix sum looks back instead. */
static bool adds_a_later_element(struct text *text, int64_t number)
{
    struct site line = *text->site;
    struct text of_line = {.site = &line};
    line.line = number;
    size_t arrays = indexed_names(&of_line).count;
    source_files_free(&of_line.files);
    const char *code = code_of(text, number);
    return arrays == 1 && has_mark(code, "] +=*[[]*+*]|]+=*[[]*+*]|] =*] +*[[]*+*]") &&
           !has_mark(code, "][[]|;*=");
}

struct line_range tree_sum_around(const struct site *site)
{
    struct text text = {.site = site};
    struct line_range loop = {site->line};
    while (loop.first > 0 && loop.first > site->line - LONGEST_TREE_LINES &&
           !starts_halving_loop(&text, loop.first))
        loop.first--;
    bool is_loop = starts_halving_loop(&text, loop.first), adds = false, waits = false;
    int depth = 0;
    for (int64_t number = loop.first;
         is_loop && !loop.last && number < loop.first + 2 * LONGEST_TREE_LINES; number++) {
        const char *code = code_of(&text, number);
        if (has_mark(code, "]=[!=]|] =[!=]|][-+*]=|] [-+*]=")) {
            adds = adds_a_later_element(&text, number);
            is_loop = adds;
        }
        waits |= has_mark(code, "__syncthreads|__syncwarp|sync(");
        for (; *code && !loop.last; code++) {
            depth += (*code == '{') - (*code == '}');
            loop.last = *code == '}' && depth <= 0 ? number : 0;
        }
    }
    source_files_free(&text.files);
    return adds && waits && loop.last >= site->line ? loop : (struct line_range){0};
}

static bool launches(const char *code, const char *kernel)
{
    const char *shape = strstr(code, "<<<"), *name = shape ? find_name(code, code, kernel) : NULL;
    return name && name < shape;
}

const struct site *written_launch(const struct site *call, const struct site *inside,
                                  const char *kernel, struct arena *arena)
{
    struct text caller = {.site = call, .arena = arena}, own = {.site = inside, .arena = arena};
    struct sites found = {0};
    const char *code = statement_of(&caller, call->line);
    /* A call over several lines may have any of them. */
    bool is_elsewhere =
        !call->file || (*code && !has_mark(code, "<<<|>>>|Launch") && !strstr(code, kernel) &&
                        !strstr(code_of(&caller, call->line - 1), "<<<"));
    for (int64_t number = 1; is_elsewhere && source_line(&own.files, inside, number); number++)
        if (launches(code_of(&own, number), kernel))
            add_definition(&own, &found, number, kernel);
    source_files_free(&caller.files);
    source_files_free(&own.files);
    return found.count == 1 ? found.items->site : NULL;
}

struct sites shared_definitions(const struct site *site, struct arena *arena)
{
    struct text text = {.site = site, .arena = arena};
    return definitions_of(&text, indexed_names(&text), SHARED_MARK);
}

static const char *shape_name(struct text *text, int64_t number, int argument)
{
    const char *shape = strstr(code_of(text, number), "<<<");
    return named_argument(text, shape ? shape + strlen("<<<") : NULL, argument);
}

static bool serves_one_launch(struct text *text, const char *name, int64_t number)
{
    if (!strchr(BLANKS, *code_of(text, number)))
        return false;
    for (number++; source_line(&text->files, text->site, number) && *code_of(text, number) != '}';
         number++)
        if (number != text->site->line && (text_equal(shape_name(text, number, 0), name) ||
                                           text_equal(shape_name(text, number, 1), name)))
            return false;
    return true;
}

/* The name that a value merely repeats, as in "= size;" or "(size, size)". Else NULL. */
static const char *repeated_name(struct text *text, const char *value)
{
    value += text_starts(value, ".x") ? strlen(".x") : 0;
    value += strspn(value, BLANKS "=");
    value += text_starts(value, "dim3") ? strlen("dim3") : 0;
    return named_argument(text, value + strspn(value, BLANKS "({"), 0);
}

/* Follows an argument of the launch back to the line with its number or its formula. */
static struct sites shape_definition(const struct site *site, int argument, bool is_one_number,
                                     struct arena *arena)
{
    struct text text = {.site = site, .arena = arena};
    struct sites lines = {0};
    const char *found = NULL;
    int64_t number = site->line;
    bool is_own = true;
    for (const char *name = shape_name(&text, number, argument); name;) {
        struct setting setting = setting_of(&text, name, number);
        if (!setting.line)
            break;
        found = name;
        number = setting.line;
        is_own &= serves_one_launch(&text, name, number);
        name = is_one_number ? repeated_name(&text, setting.value) : NULL;
    }
    /* A change to a name that others use too would change what was not checked. */
    if (found)
        add_definition(&text, &lines, number,
                       is_own ? found : arena_printf(arena, "%s; check its other uses", found));
    source_files_free(&text.files);
    return lines;
}

struct sites grid_definition(const struct site *site, struct arena *arena)
{
    return shape_definition(site, 0, true, arena);
}

struct sites block_definition(const struct site *site, struct arena *arena)
{
    return shape_definition(site, 1, true, arena);
}

struct sites uneven_block_definition(const struct site *site, struct arena *arena)
{
    return shape_definition(site, 1, false, arena);
}

struct sites buffer_definitions(const struct site *site, struct arena *arena)
{
    struct text text = {.site = site, .arena = arena};
    const char *call = strstr(statement_of(&text, site->line), "Memcpy");
    const char *arguments = call ? strchr(call, '(') : NULL;
    struct names names = {0};
    for (int number = 0; number < 2 && arguments; number++) {
        const char *name = named_argument(&text, arguments + 1, number);
        if (name)
            add_name(&text, &names, name, name + strlen(name));
    }
    return definitions_of(&text, names, PAGEABLE_MARKS);
}

/* The host's side of the line's copy, as it is written. False if the line does not show it. */
static bool add_host_buffer(struct text *text, struct names *names)
{
    const char *call = strstr(statement_of(text, text->site->line), "cudaMemcpy");
    const char *open = call ? strchr(call, '(') : NULL;
    bool uploads = has_mark(open, "HostToDevice");
    if (!open || uploads == has_mark(open, "DeviceToHost") ||
        memmem(call, (size_t)(open - call), "Array", strlen("Array")))
        return false;
    int source = text_starts(call, "cudaMemcpy2D") ? 2 : 1; /* after the pitch */
    const char *start = after_arguments(open + 1, uploads ? source : 0);
    start += strspn(start, BLANKS);
    const char *end = after_arguments(start, 1);
    if (!*end || end - start < 2 || end - start > LONGEST_EXPRESSION)
        return false;
    add_name(text, names, start, end - 1);
    return true;
}

const char *host_buffers_of(struct sites copies, struct arena *arena)
{
    struct text text = {0};
    struct names names = {0};
    bool are_all = true;
    FOR_EACH (copy, copies) {
        text.site = copy->site;
        are_all &= add_host_buffer(&text, &names);
    }
    const char *list = are_all ? listed(names, MOST_BUFFERS, arena) : NULL;
    source_files_free(&text.files);
    return list;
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
