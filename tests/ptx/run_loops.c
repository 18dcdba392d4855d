/* `run_loops loops.ptx` runs each kernel whose loops can be shared, as written and as changed, for
 * many numbers of rounds. It prints a line for each change, with the first number that differs. */
#include "base/random.h"
#include "base/text.h"
#include "experiment/ptx/change.h"
#include "tests/programs/driver_calls.h"

#define ROW 4096
#define BLOCKS 3
#define THREADS 6
#define FLOATS (BLOCKS * THREADS * ROW)
#define MOST_ROUNDS 1200
#define MOST_TEXT (1 << 20)

static float input[FLOATS];
static CUdeviceptr in, out;

static CUfunction loaded(const char *text, const char *name)
{
    CUmodule module;
    CUfunction function;
    CALL(cuModuleLoadData, &module, text);
    CALL(cuModuleGetFunction, &function, module, name);
    return function;
}

static void run(CUfunction kernel, struct shape launch, int rounds, float *results)
{
    CALL(cuMemcpyHtoD, out, input, sizeof input);
    CALL(cuLaunchKernel, kernel, launch.grid[AXIS_X], launch.grid[AXIS_Y], 1, launch.block[AXIS_X],
         launch.block[AXIS_Y], launch.block[AXIS_Z], launch.dynamic_shared, NULL,
         (void *[]){&in, &out, &rounds}, NULL);
    CALL(cuMemcpyDtoH, results, out, sizeof input);
}

/* -1 if there is none. */
static int first_difference(CUfunction written, struct shape own, CUfunction changed,
                            struct shape shared)
{
    static float expected[FLOATS], found[FLOATS];
    for (int rounds = 0; rounds <= MOST_ROUNDS; rounds += 1 + rounds / 140 * 37) {
        run(written, own, rounds, expected);
        run(changed, shared, rounds, found);
        for (int i = 0; i < FLOATS; i++)
            if (expected[i] != found[i])
                return rounds;
    }
    return -1;
}

int main(int argc, char **argv)
{
    static char text[MOST_TEXT];
    FILE *file = argc == 2 ? fopen(argv[1], "re") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file) || fclose(file))
        return 2;
    struct random random = {5};
    for (int i = 0; i < FLOATS; i++)
        input[i] = (float)random_below(&random, 8);
    CUcontext context;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuMemAlloc, &in, sizeof input);
    CALL(cuMemAlloc, &out, sizeof input);
    CALL(cuMemcpyHtoD, in, input, sizeof input);
    struct arena arena = {0};
    const struct ptx *ptx = ptx_parse(&arena, text);
    FOR_EACH (kernel, ptx->functions) {
        bool is_serial = text_starts(kernel->name, "serial");
        uint32_t blocks = is_serial ? 1 : BLOCKS, threads = is_serial ? 1 : THREADS,
                 warps = threads % 2 ? 1 : 2;
        struct shape own = {{blocks, 1, 1}, {threads, 1, 1}}, packed = merged_shape(own, AXIS_X, 2);
        packed.block[AXIS_Z] = 2;
        const struct {
            const char *team;
            struct ptx_change change;
            struct shape launch;
        } ways[] = {{"warp",
                     ptx_share_with_warp(&arena, ptx, kernel),
                     {{blocks, threads / warps, 1}, {32, warps, 1}}},
                    {"grid", ptx_share_with_grid(&arena, ptx, kernel), {{7, 1, 1}, {96, 1, 1}}},
                    {"packed", ptx_pack(&arena, ptx, kernel), packed},
                    {"coarse", ptx_coarsen(&arena, ptx, kernel, AXIS_X),
                     merged_shape(own, AXIS_X, COARSE_BLOCKS)}};
        for (size_t i = 0; i < COUNT_OF(ways) && !ways[0].change.refusal; i++) {
            if (ways[i].change.refusal || !ways[i].change.edits.count)
                continue;
            const char *changed = ptx_edited(&arena, ptx, ways[i].change.edits);
            printf("%s %s %d\n", kernel->name, ways[i].team,
                   first_difference(loaded(text, kernel->name), own, loaded(changed, kernel->name),
                                    ways[i].launch));
        }
    }
    arena_free(&arena);
    return 0;
}
