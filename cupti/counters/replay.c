#include "cupti/counters/replay.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cupti.h>

#include "base/demangle.h"
#include "base/units.h"
#include "cupti/driver.h"
#include "cupti/sink.h"
#include "gpu/metrics.h"

/* With less memory than this, a replay takes about a second even through the host. */
#define LARGE_BYTES (INT64_C(4) << 30)
#define LESS_MEMORY                                                                          \
    "Use a smaller problem, or stop the program from reserving memory that it does not use " \
    "(for JAX, set XLA_PYTHON_CLIENT_PREALLOCATE=false; for TensorFlow, "                    \
    "TF_FORCE_GPU_ALLOW_GROWTH=true)."

static const char *folder;
static bool insisting;
static _Atomic int64_t allocated; /* ever, so no less than the program holds now */

void replay_start(const struct capture *capture, bool insists)
{
    folder = capture->folder;
    insisting = insists;
}

void replay_follow(CUpti_CallbackId id, const void *params)
{
    const cuMemAllocPitch_v2_params *pitched = params;

    if (!params)
        return;
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2:
        allocated += (int64_t)((const cuMemAlloc_v2_params *)params)->bytesize;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz:
        allocated += (int64_t)((const cuMemAllocAsync_params *)params)->bytesize;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz:
        allocated += (int64_t)((const cuMemAllocFromPoolAsync_params *)params)->bytesize;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemCreate:
        allocated += (int64_t)((const cuMemCreate_params *)params)->size;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2:
        allocated += (int64_t)(pitched->WidthInBytes * pitched->Height);
        break;
    default:
        break;
    }
}

/* One write for each line, so that those of several processes do not mix. */
static void tell(enum progress_mark mark, const char *text)
{
    char path[PATH_MAX], line[PROGRESS_LINE_SIZE];
    int length = snprintf(line, sizeof line, "%c%.*s\n", mark, PROGRESS_LINE_SIZE - 3, text);

    snprintf(path, sizeof path, "%s/" PROGRESS_FILE, folder);

    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    ssize_t written = write(file, line, (size_t)length);
    (void)written; /* the run is whole without its progress */
    close(file);
}

/* Says it once, at once and in the run. */
static void warn(bool *said, const char *text)
{
    if (*said)
        return;
    *said = true;
    tell(PROGRESS_WARNING, text);
    sink_note(NOTE_WARNING, "%s", text);
}

bool replay_is_bearable(void)
{
    static bool said_slow, said_skipped;
    __typeof__(&cuMemGetInfo) get_info = (__typeof__(&cuMemGetInfo))driver_find("cuMemGetInfo_v2");
    size_t free_bytes, total_bytes;
    char text[PROGRESS_LINE_SIZE];

    if (allocated < LARGE_BYTES || !get_info || get_info(&free_bytes, &total_bytes) != CUDA_SUCCESS)
        return true;

    /* What is in use on the GPU includes other processes' memory, which is not saved. */
    int64_t in_use = (int64_t)(total_bytes - free_bytes);
    int64_t held = allocated < in_use ? allocated : in_use;
    if (held < LARGE_BYTES || held <= (int64_t)free_bytes)
        return true;
    snprintf(text, sizeof text,
             "%s: the program holds %s of GPU memory, and only %s is free for the copy that a "
             "replay needs. Through the host, each counted launch can take minutes. " LESS_MEMORY
             "%s",
             insisting ? "Counting will be slow" : "Kernels are not counted",
             format_bytes(held).text, format_bytes((int64_t)free_bytes).text,
             insisting ? "" : " To count them anyway, add --metric-launches 1.");
    warn(insisting ? &said_slow : &said_skipped, text);
    return insisting;
}

void replay_announce(const char *mangled_name)
{
    char *plain = demangled(mangled_name);

    tell(PROGRESS_BEGIN, plain ? plain : mangled_name);
    free(plain);
}

void replay_announce_end(void)
{
    tell(PROGRESS_END, "");
}
