/* The command table. */
#include <string.h>

#include "base/text.h"
#include "cli/command.h"

extern const struct command cmd_why, cmd_sweep, cmd_try, cmd_study, cmd_run, cmd_trace, cmd_import,
    cmd_list, cmd_show, cmd_diagnose, cmd_compare, cmd_report, cmd_export, cmd_label, cmd_delete,
    cmd_submit, cmd_status, cmd_merge, cmd_devices, cmd_doctor, cmd_selftest, cmd_help;

const struct command *const commands[] = {
    &cmd_why,     &cmd_sweep,  &cmd_try,      &cmd_study,    &cmd_run,     &cmd_trace,
    &cmd_import,  &cmd_list,   &cmd_show,     &cmd_diagnose, &cmd_compare, &cmd_report,
    &cmd_export,  &cmd_label,  &cmd_delete,   &cmd_submit,   &cmd_status,  &cmd_merge,
    &cmd_devices, &cmd_doctor, &cmd_selftest, &cmd_help,     NULL,
};

const struct command *command_find(const char *name, struct error *err)
{
    struct nearest nearest = {.word = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (text_equal((*command)->name, name))
            return *command;
        nearest_offer(&nearest, (*command)->name);
    }
    if (*name == '-')
        error_set(
            err, ERROR_INPUT,
            "%s must follow a command: umprof COMMAND %s. `umprof --help` lists the commands.",
            name, name);
    else if (strchr(name, '/'))
        error_set(err, ERROR_INPUT, "%s is not a command. To profile a program: umprof trace %s",
                  name, name);
    else if (nearest_is_close(&nearest))
        error_set(err, ERROR_INPUT, "unknown command '%s'. Did you mean '%s'?", name, nearest.best);
    else
        error_set(err, ERROR_INPUT, "unknown command '%s'. `umprof --help` lists the commands.",
                  name);
    return NULL;
}
