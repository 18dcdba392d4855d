#include "base/interrupt.h"
#include "cli/command.h"
#include "doctor/doctor.h"

static const struct option_spec options[] = {
    {"device", "N", "The GPU to check (default: 0).", 0},
    {NULL},
};

static bool run(struct invocation *call, struct error *err)
{
    struct checks checks = {.arena = &call->arena};
    interrupt_catch();
    doctor_check_host(&checks, call->db_path);
    bool has_gpu = doctor_check_gpu(&checks, option_get(&call->arguments, "device"), err);
    if (!has_gpu && (interrupted() || err->kind == ERROR_INPUT))
        return false;

    call->doc = doc_new();
    checks_show(call->doc, &checks, "");
    if (!has_gpu) {
        doc_paragraph(call->doc, "Without a GPU these still work: import, diagnose, show, compare, "
                                 "report, export, merge, submit and `study --dry-run`.");
        return FAIL(err, ERROR_NO_GPU, "there is no usable GPU");
    }
    if (checks.counts[CHECK_FAILED])
        return FAIL(err, ERROR_FAILED, "%zu of the checks failed", checks.counts[CHECK_FAILED]);
    doc_paragraph(call->doc, "%s Next: umprof study",
                  checks.counts[CHECK_LIMITED] ? "umprof works here, within the limits above."
                                               : "Everything works.");
    return true;
}

const struct command cmd_doctor = {
    .name = "doctor",
    .summary = "Say what works on this machine, and how to fix the rest",
    .operands = "",
    .description =
        "Checks the installation, the database, the driver and the GPU, and tries a kernel, "
        "tracing "
        "and the counters. It stores nothing and allocates no managed memory. It exits with 3 if "
        "there is no usable GPU, and with 1 if another check failed.",
    .examples = "umprof doctor\numprof doctor --device 1 --format json",
    .options = {options},
    .flags = NO_OPERANDS,
    .run = run,
};
