#include "import/refusals.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"

#define UNPACKED_BYTES ((size_t)1 << 20)
#define GZIP_ONLY 16 /* added to inflate's window bits */

#define TRACE_SCRIPT "Trace the script with umprof instead:\n  umprof trace -- python SCRIPT.py"
#define PYTORCH_TRACE \
    "it is a trace from PyTorch's profiler, which umprof does not read. " TRACE_SCRIPT

static bool holds(const char *bytes, size_t length, const char *text)
{
    return memmem(bytes, length, text, strlen(text)) != NULL;
}

static const char *advice_for_json(const char *bytes, size_t length)
{
    static const char *const pytorch_marks[] = {
        "\"deviceProperties\"", "\"cpu_op\"",          "\"aten::",           "\"CPU functions\"",
        "\"distributedInfo\"",  "\"python_function\"", "\"PyTorch Profiler",
    };
    size_t start = 0;
    while (start < length && bytes[start] && strchr(" \t\r\n\xef\xbb\xbf", bytes[start]))
        start++;
    if (start == length || (bytes[start] != '{' && bytes[start] != '['))
        return NULL;
    /* In a notebook, which is read as a log, the quotes of such text are escaped. */
    bool is_trace = holds(bytes, length, "\"traceEvents\"") || holds(bytes, length, "\"ph\":");
    if (!is_trace && !holds(bytes, length, "\"schemaVersion\""))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(pytorch_marks); i++)
        if (holds(bytes, length, pytorch_marks[i]))
            return PYTORCH_TRACE;
    return is_trace ? "it is a trace in Chrome's JSON format, as the profilers of PyTorch and JAX "
                      "write, which umprof does not read. " TRACE_SCRIPT
                    : NULL;
}

const char *advice_for_file(const struct source *source)
{
    if (!source_starts(source, "\x1f\x8b")) {
        const char *advice = advice_for_json((const char *)source->head, source->head_length);
        return advice || !strstr(source->path, ".pt.trace.json.") ? advice : PYTORCH_TRACE;
    }
    char *unpacked = xrealloc(NULL, UNPACKED_BYTES, 1);
    z_stream stream = {.next_in = source->head,
                       .avail_in = (uInt)source->head_length,
                       .next_out = (Bytef *)unpacked,
                       .avail_out = UNPACKED_BYTES};
    if (inflateInit2(&stream, MAX_WBITS + GZIP_ONLY) == Z_OK) {
        inflate(&stream, Z_SYNC_FLUSH);
        inflateEnd(&stream);
    }
    const char *advice = advice_for_json(unpacked, stream.total_out);
    free(unpacked);
    return advice;
}

const char *advice_for_line(const char *line)
{
    if (strstr(line, "Self CPU") || strstr(line, "Self CUDA") || strstr(line, "CUDA time avg"))
        return "it is a table from PyTorch's profiler, which umprof does not read. " TRACE_SCRIPT;
    if (text_starts(line, "Profiler Command Line") || text_starts(line, "Launch Attribute") ||
        (text_starts(line, "Address ") && strstr(line, " Source ")))
        return "it is the session or source page of Nsight Compute, which has no metrics of whole "
               "kernels. Import the details page or the raw page:\n"
               "  ncu --page raw --import REPORT.ncu-rep | umprof import -";
    if (strstr(line, "NVIDIA-SMI "))
        return "it is the output of nvidia-smi, which holds no profile. To profile a program:\n"
               "  umprof trace -- PROGRAM";
    return NULL;
}
