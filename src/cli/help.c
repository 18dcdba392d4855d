#include "cli/help.h"

#include <string.h>

#include "base/system.h"
#include "build_info.h"

#define WIDTH 80
#define OPTION_COLUMN 26
#define COMMAND_COLUMN 12

const char help_about[] =
    "umprof explains why a CUDA program is slow, or no faster with more blocks. It traces any "
    "program, names the cause, tries the fix and measures the gain. It also reads the output of "
    "nvprof, Nsight Systems and Nsight Compute, and compares Unified Memory with explicit copies.";
const char help_runs[] =
    "A RUN is an id, a label, the start of a UUID, \"last\", \"job:ID\" for every rank of a job, "
    "or the path of a database or of a file that import reads, which is then not stored.";
const char help_statuses[] =
    "Exit status: 0 done, 1 failed, 2 bad usage or input, 3 no usable GPU, 4 regression found. "
    "trace passes on the program's.";

/* Continues a line that has reached `column`, wrapping to `indent`. Newlines are kept. */
static void print_wrapped(FILE *out, const char *text, int column, int indent)
{
    for (bool line_start = true; *text; text += *text != '\0') {
        int length = (int)strcspn(text, " \n");
        if (!line_start && column + 1 + length > WIDTH) {
            column = fprintf(out, "\n%*s", indent, "") - 1;
            line_start = true;
        }
        column += fprintf(out, "%s%.*s", line_start ? "" : " ", length, text);
        text += length;
        line_start = *text == '\n' && text[1];
        if (line_start)
            column = fprintf(out, "\n%*s", indent, "") - 1;
    }
    fputc('\n', out);
}

static void print_paragraph(FILE *out, const char *text)
{
    fputc('\n', out);
    print_wrapped(out, text, 0, 0);
}

static void print_entry(FILE *out, const char *term, const char *text, int indent)
{
    int column = fprintf(out, "  %s", term);
    if (column + 2 > indent) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", indent - column, "");
    print_wrapped(out, text, indent, indent);
}

static void print_examples(FILE *out, const char *lines)
{
    fputs("\nExamples:\n", out);
    for (; *lines; lines += *lines != '\0') {
        int length = (int)strcspn(lines, "\n");
        fprintf(out, "  %.*s\n", length, lines);
        lines += length;
    }
}

void help_version(FILE *out)
{
    fprintf(out, "umprof %s (%s%s)\n", umprof_version,
            UMPROF_HAVE_CUDA ? "CUDA " UMPROF_CUDA_VERSION : "without CUDA: analysis only",
            UMPROF_NO_MANAGED ? ", no managed memory" : "");
}

void help_overview(FILE *out)
{
    fputs("Usage: umprof COMMAND [OPTION...] [OPERAND...]\n", out);
    print_paragraph(out, help_about);
    fputs("\nCommands:\n", out);
    for (const struct command *const *command = commands; *command; command++)
        print_entry(out, (*command)->name, (*command)->summary, COMMAND_COLUMN);
    print_examples(out,
                   "umprof why ./a.out                    the cause, the line and the fix\n"
                   "umprof study                          the add kernel in every memory mode\n"
                   "umprof trace ./a.out                  where the time goes, as in nvprof\n"
                   "umprof diagnose before.txt after.txt  why two logs show no speedup\n"
                   "umprof report last -o report.html     one page to send to a colleague");
    print_paragraph(out, help_runs);
    print_paragraph(out, help_statuses);
    print_paragraph(out, "`umprof COMMAND --help` has a command's options and examples, and "
                         "`umprof --version` says what this build is.");
}

struct option_list help_options(const struct command *command, struct arena *arena)
{
    struct option_list list = {0};
    for (size_t i = 0; i < COUNT_OF(command->options) && command->options[i]; i++)
        for (const struct option_spec *option = command->options[i]; option->name; option++)
            if (option->help)
                *LIST_PUSH(arena, list) = option;
    return list;
}

const char *help_option_synopsis(const struct option_spec *option, struct arena *arena)
{
    return arena_printf(arena, "%s--%s%s%s",
                        option->letter ? arena_printf(arena, "-%c, ", option->letter) : "",
                        option->name, option->value ? " " : "", option->value ? option->value : "");
}

void help_command(const struct command *command, FILE *out)
{
    struct arena arena = {0};
    fprintf(out, "Usage: umprof %s [OPTION...]%s%s\n", command->name, *command->operands ? " " : "",
            command->operands);
    print_paragraph(out, command->description);
    if (strstr(command->operands, "RUN") && (command->flags & NEEDS_RUNS))
        print_paragraph(out, help_runs);
    fputs("\nOptions:\n", out);
    struct option_list options = help_options(command, &arena);
    for (const struct option_spec *option = common_options; option->name; option++)
        *LIST_PUSH(&arena, options) = option;
    FOR_EACH (option, options)
        print_entry(out, help_option_synopsis(*option, &arena), (*option)->help, OPTION_COLUMN);
    print_examples(out, command->examples);
    arena_free(&arena);
}
