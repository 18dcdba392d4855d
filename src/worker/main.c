/* umprof-worker: measures points for umprof. model/protocol.h has the conversation. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "worker/describe.h"
#include "worker/measure.h"

struct worker {
    struct channel channel;
    struct gpu *gpu; /* NULL until the first point */
    struct baselines baselines;
};

static bool list_devices(struct worker *worker, struct error *err)
{
    struct arena arena = {0};
    int count = 0;
    bool ok = cuda_start(&count, err);
    for (int ordinal = 0; ok && ordinal < count; ordinal++) {
        struct device device;
        ok = describe_gpu(ordinal, &arena, &device, err);
        if (ok)
            spool_put_row(worker->channel.spool, &device_type, &device);
    }
    arena_free(&arena);
    return ok;
}

static bool lower_managed_limit(struct request *request, struct error *err)
{
    const char *text = getenv(MANAGED_LIMIT_VARIABLE);
    int64_t limit = 0;
    if (!text || !*text)
        return true;
    if (!parse_size(text, &limit, NULL))
        return FAIL(err, ERROR_INPUT, "%s is '%s', which is not a size such as 0, 512MiB or 4GiB",
                    MANAGED_LIMIT_VARIABLE, text);
    if (!known(request->managed_limit) || limit < request->managed_limit)
        request->managed_limit = limit;
    return true;
}

static bool choose_gpu(struct worker *worker, int64_t ordinal, struct error *err)
{
    if (worker->gpu && worker->gpu->device.ordinal == ordinal)
        return true;
    gpu_close(worker->gpu);
    worker->gpu = gpu_open(ordinal >= 0 && ordinal <= INT32_MAX ? (int)ordinal : -1, err);
    if (worker->gpu)
        spool_put_row(worker->channel.spool, &device_type, &worker->gpu->device);
    return worker->gpu != NULL;
}

static enum reply_kind serve(struct worker *worker, char *line, struct error *err)
{
    struct request request;
    if (!request_parse(line, &request, err))
        return REPLY_ERROR;
    if (request.kind == REQUEST_DEVICES)
        return list_devices(worker, err) ? REPLY_DONE : REPLY_ERROR;
    if (!lower_managed_limit(&request, err) || !choose_gpu(worker, request.device, err))
        return REPLY_ERROR;
    measure_point(&request, worker->gpu, &worker->baselines, &worker->channel);
    return cuda_is_spoilt() ? REPLY_SPOILT : REPLY_DONE;
}

int main(int argc, char **argv)
{
    if (argc != 2 || argv[1][0] == '-') {
        fputs("umprof-worker is started by umprof. Try `umprof study`.\n", stderr);
        return ERROR_INPUT;
    }
    /* Ctrl-C reaches the whole process group, and umprof decides what it means. */
    signal(SIGINT, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    struct worker worker = {0};
    struct error err;
    bool opened = channel_open(&worker.channel, argv[1], &err);
    char *line = NULL;
    size_t capacity = 0;
    enum reply_kind reply = REPLY_DONE;
    while (reply != REPLY_SPOILT && getline(&line, &capacity, stdin) > 0) {
        reply = opened ? serve(&worker, line, &err) : REPLY_ERROR;
        channel_finish(&worker.channel, reply, &err);
    }
    free(line);
    gpu_close(worker.gpu);
    arena_free(&worker.baselines.arena);
    channel_close(&worker.channel);
    return opened && reply != REPLY_SPOILT ? ERROR_NONE : ERROR_FAILED;
}
