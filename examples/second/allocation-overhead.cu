/* Each request gets a page-locked buffer of its own for its reply. Fixed: all share one. */
#include "examples/example.cuh"

constexpr unsigned N = 2 * MEGA, REQUESTS = 30, STEPS = 300;

__global__ void answer(unsigned *values)
{
    values[thread_index()] = mix(values[thread_index()], STEPS);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv), right = true;
    unsigned *values = counting_array(N), *reply = nullptr;

    for (unsigned request = 1; request <= REQUESTS; request++) {
        if (!reply)
            CHECK(cudaMallocHost(&reply, N * sizeof *reply));
        answer<<<N / BLOCK, BLOCK>>>(values);
        CHECK(cudaMemcpy(reply, values, N * sizeof *reply, cudaMemcpyDeviceToHost));
        right = right && reply[request] == mix(request, request * STEPS);
        if (!mended) {
            CHECK(cudaFreeHost(reply));
            reply = nullptr;
        }
    }
    return verdict(right);
}
