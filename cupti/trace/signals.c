#include "cupti/trace/signals.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/memory.h"
#include "cupti/sink.h"

/* The headers of CUDA 12.6 and earlier have no names for these results. */
#define ERROR_MIG 43
#define ERROR_SLI 44
#define ERROR_WSL 45

struct refusal {
    unsigned result;
    enum signal_state state;
    const char *detail;
};

static const struct refusal refusals[] = {
    {CUPTI_ERROR_NOT_INITIALIZED, STATE_UNSUPPORTED,
     "CUPTI could not start, which means that the NVIDIA driver is older than this CUPTI. Update "
     "the driver, or build umprof with the CUDA version that nvidia-smi shows."},
    {CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED, STATE_UNSUPPORTED,
     "This operating system or CPU architecture has no Unified Memory counters."},
    {CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_DEVICE, STATE_UNSUPPORTED,
     "This GPU does not have these Unified Memory counters."},
    {CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_NON_P2P_DEVICES, STATE_UNSUPPORTED,
     "Unified Memory counters need peer access between all visible GPUs. Run again with "
     "CUDA_VISIBLE_DEVICES naming one GPU."},
    {CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_WITH_MPS, STATE_UNSUPPORTED,
     "Unified Memory counters do not work under MPS. Run outside MPS."},
    {CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED, STATE_UNSUPPORTED,
     "This virtual GPU does not offer it. Ask for enable_profiling to be set in the hypervisor."},
    {CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES, STATE_DENIED,
     "This virtual GPU does not permit it. Ask for enable_profiling to be set in the hypervisor."},
    {CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, STATE_DENIED,
     "The driver does not let this user profile. Run as root, or see "
     "https://developer.nvidia.com/ERR_NVGPUCTRPERM."},
    {CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, STATE_DENIED,
     "Another profiler is attached, and CUPTI serves only one. Run without nsys, ncu, cuda-gdb, "
     "compute-sanitizer or a profiler inside the program, such as torch.profiler."},
    {CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED, STATE_UNSUPPORTED,
     "CUPTI refuses it in confidential computing mode. Use a GPU without that mode."},
    {CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED, STATE_UNSUPPORTED,
     "CUPTI refuses it on crypto-mining (CMP) cards. Use another GPU."},
    {ERROR_MIG, STATE_UNSUPPORTED, "CUPTI refuses it on a MIG instance. Use a whole GPU."},
    {ERROR_SLI, STATE_UNSUPPORTED, "CUPTI refuses it with SLI. Turn SLI off."},
    {ERROR_WSL, STATE_UNSUPPORTED, "CUPTI refuses it under WSL. Run on Linux itself."},
};

static atomic_uint collected; /* a bit for each kind of signal */

struct reason_text signals_reason(CUptiResult result)
{
    struct reason_text reason = {STATE_UNSUPPORTED};
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (refusals[i].result == result) {
            reason.state = refusals[i].state;
            snprintf(reason.text, sizeof reason.text, "%s", refusals[i].detail);
            return reason;
        }
    }
    const char *name = NULL;
    if (cuptiGetResultString(result, &name) != CUPTI_SUCCESS)
        name = "an unknown error";
    snprintf(reason.text, sizeof reason.text,
             "CUPTI refused it with %s (%d). `umprof doctor` may say why.", name, (int)result);
    return reason;
}

void signals_report(enum signal_kind kind, CUptiResult result)
{
    if (result == CUPTI_SUCCESS) {
        collected |= 1U << kind;
        sink_signal(kind, STATE_COLLECTED, NULL);
        return;
    }
    struct reason_text reason = signals_reason(result);
    sink_signal(kind, reason.state, reason.text);
}

void signals_truncate(int64_t dropped, const char *detail)
{
    /* CUPTI does not say which records it lost, so their number goes with the first signal. */
    for (enum signal_kind kind = SIGNAL_KERNELS; kind <= SIGNAL_REMOTE_MAPS; kind++) {
        if (!(collected & (1U << kind)))
            continue;
        struct signal signal = signal_blank(kind, STATE_TRUNCATED);
        signal.dropped = dropped;
        signal.detail = detail;
        sink_row(&signal_type, &signal);
        dropped = UNKNOWN;
    }
}
