/* The CPU draws each frame with two calls to libm for every pixel, and the GPU waits for it.
 * Fixed: one call for each row and each column. */
#include <cmath>

#include "examples/example.cuh"

constexpr unsigned SIDE = 512, N = SIDE * SIDE, FRAMES = 40, STEPS = 8000;

__global__ void expose(unsigned *film, const unsigned *frame)
{
    film[thread_index()] += mix(frame[thread_index()], STEPS);
}

__attribute__((noinline)) static unsigned wave(unsigned position)
{
    return (unsigned)(100 + 100 * sin(0.01 * position));
}

static void draw(unsigned *frame, unsigned time, bool mended)
{
    unsigned waves[SIDE];

    for (unsigned i = 0; i < SIDE; i++)
        waves[i] = wave(i + time);
    for (unsigned y = 0; y < SIDE; y++)
        for (unsigned x = 0; x < SIDE; x++)
            frame[y * SIDE + x] = mended ? waves[x] * waves[y] : wave(x + time) * wave(y + time);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *film = counting_array(N), *frame = device_array(N), *drawn[2];
    cudaEvent_t uploaded[2];

    for (unsigned i = 0; i < 2; i++) {
        CHECK(cudaMallocHost(&drawn[i], N * sizeof *frame));
        CHECK(cudaEventCreateWithFlags(&uploaded[i], cudaEventDisableTiming));
    }
    for (unsigned time = 0; time < FRAMES; time++) {
        CHECK(cudaEventSynchronize(uploaded[time % 2]));
        draw(drawn[time % 2], time, mended);
        CHECK(cudaMemcpyAsync(frame, drawn[time % 2], N * sizeof *frame, cudaMemcpyHostToDevice));
        CHECK(cudaEventRecord(uploaded[time % 2]));
        expose<<<N / BLOCK, BLOCK>>>(film, frame);
    }
    return check_array(film, N, [](unsigned i) {
        unsigned sum = i;
        for (unsigned time = 0; time < FRAMES; time++)
            sum += mix(wave(i % SIDE + time) * wave(i / SIDE + time), STEPS);
        return sum;
    });
}
