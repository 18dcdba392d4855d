/* umprof(1), in roff. */
#include "base/system.h"
#include "cli/help.h"

/* Writes text and a newline. Lines become paragraphs, unless they are to be kept as they are. */
static void put_lines(FILE *out, const char *text, bool verbatim)
{
    fputs("\\&", out);
    for (; *text; text++) {
        if (*text == '\n' && (!text[1] || text[1] == '\n'))
            continue;
        if (*text == '\n')
            fputs(verbatim ? "\n\\&" : "\n.PP\n\\&", out);
        else if (*text == '\\')
            fputs("\\e", out);
        else if (*text == '-')
            fputs("\\-", out);
        else if (*text == '\'')
            fputs("\\(aq", out);
        else if (*text == '`')
            fputs("\\(ga", out);
        else
            fputc(*text, out);
    }
    fputc('\n', out);
}

static void put_entry(FILE *out, const char *term, const char *text)
{
    fputs(".TP\n.B ", out);
    put_lines(out, term, true);
    put_lines(out, text, true);
}

static void put_command(FILE *out, const struct command *command, struct arena *arena)
{
    fputs(".SS ", out);
    put_lines(out, arena_printf(arena, "umprof %s %s", command->name, command->operands), true);
    put_lines(out, command->description, false);
    struct option_list options = help_options(command, arena);
    FOR_EACH (option, options)
        put_entry(out, help_option_synopsis(*option, arena), (*option)->help);
    fputs(".PP\n.RS\n.nf\n", out);
    put_lines(out, command->examples, true);
    fputs(".fi\n.RE\n", out);
}

void help_manual_page(FILE *out)
{
    struct arena arena = {0};
    fprintf(out, ".TH UMPROF 1 \"\" \"umprof %s\" \"User Commands\"\n.ad l\n.nh\n", umprof_version);
    fputs(".SH NAME\numprof \\- explain why a CUDA program is slow\n"
          ".SH SYNOPSIS\n.B umprof\n.I COMMAND\n[OPTION...] [OPERAND...]\n.SH DESCRIPTION\n",
          out);
    put_lines(out, arena_printf(&arena, "%s\n%s\n%s", help_about, help_runs, help_statuses), false);
    fputs(".SH OPTIONS\nEvery command takes these after its name.\n", out);
    for (const struct option_spec *option = common_options; option->name; option++)
        put_entry(out, help_option_synopsis(option, &arena), option->help);
    fputs(".SH COMMANDS\n", out);
    for (const struct command *const *command = commands; *command; command++)
        put_command(out, *command, &arena);
    fputs(".SH ENVIRONMENT\n", out);
    put_entry(out, "UMPROF_DB", "The database, where --db is not given.");
    put_entry(out, "UMPROF_MANAGED_LIMIT", "Lowers the limit on the managed memory of a study.");
    put_entry(out, "TMPDIR", "Where recordings wait until they are stored.");
    put_entry(out, "CUDA_VISIBLE_DEVICES", "The GPUs that may be used.");
    fputs(".SH SEE ALSO\nThe manual, in share/doc/umprof below the prefix that holds umprof.\n",
          out);
    arena_free(&arena);
}
