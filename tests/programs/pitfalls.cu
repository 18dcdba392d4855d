// Programs on which a careless experiment advises a change that breaks them, or damages their
// files. Usage: pitfalls NAME [GRID BLOCK]. With FULL_INPUT set, the data hides nothing. Each
// writes check.txt.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define EACH_I_BELOW(n) for (unsigned i = INDEX; i < (n); i += gridDim.x * blockDim.x)
constexpr unsigned N = 1 << 20;
constexpr int STEPS = 5;

// Reads the grid's size, but has one element a thread. Most of the usual input is zero.
__global__ void no_loop(const float *x, float *y, unsigned *blocks)
{
    if (INDEX == 0)
        *blocks = gridDim.x > 0;
    if (INDEX < N)
        y[INDEX] += x[INDEX];
}

// `found` has a slot for each of 8 blocks. The usual input has no negatives, so zeros are written.
__global__ void count_negatives(const float *x, float *y, int *found)
{
    int any = 0;
    EACH_I_BELOW(N)
    {
        y[i] = 2 * x[i];
        any |= x[i] < 0;
    }
    any = __syncthreads_or(any);
    if (threadIdx.x == 0)
        found[blockIdx.x] = any;
}

// Right only for blocks of one warp. The usual input has its largest value first.
__global__ void warp_max(const float *x, int *largest)
{
    float most = 0;
    EACH_I_BELOW(N)
    most = fmaxf(most, x[i]);
    for (int step = 16; step; step /= 2)
        most = fmaxf(most, __shfl_down_sync(~0u, most, step));
    if (threadIdx.x == 0)
        atomicMax(largest, (int)most);
}

// Right only for one block. The usual input has nothing above `lowest`.
__global__ void below_peak(const float *x, float *y, int lowest)
{
    __shared__ int peak;
    int mine = peak = lowest;
    __syncthreads();
    EACH_I_BELOW(N)
    mine = max(mine, (int)x[i]);
    atomicMax(&peak, mine);
    __syncthreads();
    EACH_I_BELOW(N)
    y[i] = peak - x[i];
}

// Any other grid changes the pixels by one level.
__global__ void dither(uchar4 *pixels)
{
    EACH_I_BELOW(N)
    pixels[i] = make_uchar4(100 + (i / (gridDim.x * blockDim.x) & 1), 80, 70, 63);
}

// Each block has a fixed share of the data, and a stride that is a constant.
__global__ void fixed_stride(const float *x, float *y)
{
    for (unsigned i = INDEX; i < N; i += 8 * 256)
        y[i] = x[i] + (gridDim.x > 0);
}

template <class Body> __global__ void for_each(Body body)
{
    EACH_I_BELOW(N)
    body(i);
}

__global__ void advance(float *y, unsigned n)
{
    EACH_I_BELOW(n)
    y[i] += 1;
}

// The sum needs its doubles.
__global__ void cancel(const float *x, float *y)
{
    double sum = 1e9;
    for (int k = 0; k < 2000; k++)
        sum = sum * 1.0000000001 + x[INDEX] * 0.001;
    y[INDEX] = (float)(sum - 1e9);
}

static double sum_of(const float *device, unsigned n)
{
    std::vector<float> host(n);
    cudaMemcpy(host.data(), device, n * sizeof(float), cudaMemcpyDeviceToHost);
    double sum = 0;
    for (float value : host)
        sum += value;
    return sum;
}

static bool write_step(const char *path, const char *mode, int step)
{
    FILE *file = fopen(path, mode);
    if (!file)
        return false;
    bool written = fprintf(file, "%d\n", step) > 0;
    return !fclose(file) && written;
}

// Appends to a log, advances a checkpoint, takes a lock that it never frees, and consumes its
// input.
static bool keep_files()
{
    int step = 0;
    FILE *state = fopen("state.txt", "r");
    if (!state)
        return false;
    bool found = fscanf(state, "%d", &step) == 1;
    fclose(state);
    return found && write_step("lock", "wx", step) && write_step("state.txt", "r+", step + 1) &&
           write_step("log.txt", "a", step) && !rename("queue.txt", "done.txt");
}

int main(int argc, char **argv)
{
    std::string name = argc > 1 ? argv[1] : "";
    bool full = getenv("FULL_INPUT");
    unsigned grid = argc > 3               ? atoi(argv[2])
                    : name == "no-loop"    ? N / 4
                    : name == "below-peak" ? 1
                                           : 8;
    unsigned block = argc > 3 ? atoi(argv[3]) : name == "warp-max" ? 32 : 256;
    std::vector<float> host(N);
    for (unsigned i = 0; i < N; i++)
        host[i] = full ? (i % 4093 == 7 ? -1.0f : (float)(i % 1000)) : (float)(i < N / 8);
    host[full ? N - 3 : 0] = 5000;
    float *x, *y, *pinned;
    int *words;
    cudaMalloc(&x, N * sizeof *x), cudaMalloc(&y, N * sizeof *y),
        cudaMalloc(&words, 8 * sizeof *words);
    cudaMallocHost(&pinned, N * sizeof *pinned);
    cudaMemset(y, 0, N * sizeof *y), cudaMemset(words, 0, 8 * sizeof *words);
    cudaMemcpy(x, host.data(), N * sizeof *x, cudaMemcpyHostToDevice);
    pinned[0] = 0;
    double check = 0;

    for (int step = 0; step < STEPS; step++) {
        if (name == "no-loop")
            no_loop<<<grid, block>>>(x, y, (unsigned *)words);
        if (name == "zeros-past-the-end")
            count_negatives<<<grid, block>>>(x, y, words);
        if (name == "warp-max")
            warp_max<<<grid, block>>>(x, words);
        if (name == "below-peak")
            below_peak<<<grid, block>>>(x, y, full ? 0 : 5000);
        if (name == "dither")
            dither<<<grid, block>>>((uchar4 *)y);
        if (name == "fixed-stride")
            fixed_stride<<<grid, block>>>(x, y);
        if (name == "captured-host")
            for_each<<<grid, block>>>([=] __device__(unsigned i) { (i ? y[i] : *pinned) += 1; });
        if (name == "files")
            advance<<<grid, block>>>(y, N);
        if (name == "needs-doubles")
            cancel<<<N / 256, 256>>>(x, y);
    }
    // Reads what an asynchronous copy has brought, which is safe only while the memory is pageable.
    for (int step = 0; name == "unwaited-copy" && step < 40; step++) {
        advance<<<1024, 256>>>(y, N);
        cudaMemcpyAsync(host.data(), y, N * sizeof *y, cudaMemcpyDeviceToHost);
        check += host[N - 1];
    }
    // Each wait protects a value in mapped memory.
    for (int step = 0; name == "needed-wait" && step < 3000; step++) {
        advance<<<1, 32>>>(pinned, 1);
        cudaDeviceSynchronize();
        check += step % 1000 == 999 ? pinned[0] : 0;
    }
    // Counts on cudaFree to wait for a copy.
    for (int step = 0; name == "free-waits" && step < 200; step++) {
        float *scratch;
        cudaMalloc(&scratch, 8 * N);
        advance<<<1024, 256>>>(y, N);
        cudaMemcpyAsync(pinned, y, N, cudaMemcpyDeviceToHost);
        cudaFree(scratch);
        check += pinned[N / 4 - 1];
    }
    int first_word = 0;
    cudaMemcpy(&first_word, words, sizeof first_word, cudaMemcpyDeviceToHost);
    check += sum_of(y, N) + first_word + (name == "captured-host" ? pinned[0] : 0);
    if (name == "files" && !keep_files())
        return 1;
    FILE *result = fopen("check.txt", "w");
    return !result || fprintf(result, "%.17g\n", check) < 0 || fclose(result) || cudaGetLastError();
}
