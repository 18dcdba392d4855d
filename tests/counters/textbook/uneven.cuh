/* Histograms and sums. */
KERNEL histogram_global(ARGS)
{
    atomicAdd((unsigned *)out + words[INDEX] % 256, 1);
}
KERNEL histogram_4096(ARGS)
{
    atomicAdd((unsigned *)out + words[INDEX] % 4096, 1);
}
KERNEL histogram_wide(ARGS)
{
    atomicAdd((unsigned *)out + words[INDEX] % MEGA, 1);
}
template <typename T> __device__ void histogram(T *out, const unsigned *words, int n, unsigned bins)
{
    __shared__ T counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = INDEX; i < n; i += THREADS)
        atomicAdd(counts + words[i] % bins, (T)(words[i] >> 28));
    __syncthreads();
    atomicAdd(out + threadIdx.x, counts[threadIdx.x]);
}
KERNEL histogram_shared(ARGS)
{
    histogram((unsigned *)out, words, n, 256);
}
KERNEL histogram_shared_hot(ARGS)
{
    histogram((unsigned *)out, words, n, 2);
}
KERNEL histogram_shared_float(ARGS)
{
    histogram(out, words, n, 4);
}
KERNEL sum_atomic(ARGS)
{
    atomicAdd(out, in[INDEX]);
}
KERNEL sum_atomic_warps(ARGS)
{
    float sum = warp_sum(in[INDEX]);
    if (threadIdx.x % 32 == 0)
        atomicAdd(out, sum);
}
#define TREE(name, loop)            \
    KERNEL name(ARGS)               \
    {                               \
        __shared__ float s[1024];   \
        unsigned t = threadIdx.x;   \
        s[t] = in[INDEX];           \
        __syncthreads();            \
        loop;                       \
        if (t == 0)                 \
            out[blockIdx.x] = s[0]; \
    }
TREE(
    sum_modulo, for (unsigned d = 1; d < blockDim.x; d *= 2) {
        if (t % (2 * d) == 0)
            s[t] += s[t + d];
        __syncthreads();
    });
TREE(
    sum_strided, for (unsigned d = 1; d < blockDim.x; d *= 2) {
        if (2 * d * t < blockDim.x)
            s[2 * d * t] += s[2 * d * t + d];
        __syncthreads();
    });
TREE(
    sum_sequential, for (unsigned d = blockDim.x / 2; d > 0; d /= 2) {
        if (t < d)
            s[t] += s[t + d];
        __syncthreads();
    });
TREE(sum_by_first_thread, if (t == 0) for (unsigned k = 1; k < blockDim.x; k++) s[0] += s[k]);
TREE(
    scan_steps, for (unsigned d = 1; d < blockDim.x; d *= 2) {
        float v = t >= d ? s[t - d] : 0;
        __syncthreads();
        s[t] += v;
        __syncthreads();
    } out[INDEX] = s[t]);

KERNEL sum_shuffle(ARGS)
{
    float sum = 0;
    for (int i = INDEX; i < n / 4; i += THREADS) {
        float4 v = ((const float4 *)in)[i];
        sum += v.x + v.y + v.z + v.w;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        out[INDEX / 32] = sum;
}

/* Uneven work. */
__device__ float sparse_row(const float *in, const unsigned *words, unsigned first, unsigned end,
                            unsigned step)
{
    float sum = 0;
    for (unsigned k = first; k < end; k += step)
        sum += in[k] * in[(k / 32 + words[k] % 64) % MEGA];
    return sum;
}
KERNEL spmv_thread(ARGS)
{
    out[INDEX] = sparse_row(in, words, INDEX * 32, INDEX * 32 + 32, 1);
}
KERNEL spmv_warp(ARGS)
{
    out[INDEX / 32] = warp_sum(sparse_row(in, words, INDEX, INDEX + 1, 1));
}
KERNEL spmv_long_rows(ARGS)
{
    unsigned length = words[INDEX] % 100000 == 0 ? 20000 : 8;
    out[INDEX] = sparse_row(in, words, INDEX * 8, INDEX * 8 + length, 1);
}
KERNEL spmv_power_law(ARGS)
{
    unsigned length = min(8000.f, 2 / (in[INDEX] + 1e-6f));
    out[INDEX] = sparse_row(in, words, INDEX * 8, INDEX * 8 + length, 1);
}
__device__ float iterate(float x, int steps)
{
    for (int k = 0; k < steps; k++)
        x = x * x * 0.5f + 0.25f;
    return x;
}
KERNEL heavy_blocks(ARGS)
{
    out[INDEX] = iterate(in[INDEX], words[blockIdx.x] % 100 == 0 ? 50 * n : n);
}
KERNEL heavy_tail(ARGS)
{
    out[INDEX] = iterate(in[INDEX], blockIdx.x > gridDim.x - 4 ? 100 * n : n);
}
KERNEL heavy_warps(ARGS)
{
    out[INDEX] = iterate(in[INDEX], threadIdx.x < 32 ? 32 * n : n / 8);
}
KERNEL triangle(ARGS)
{
    out[INDEX] = iterate(in[INDEX], INDEX);
}
KERNEL even_blocks(ARGS)
{
    out[INDEX] = iterate(in[INDEX], n);
}
KERNEL chain_few_warps(ARGS)
{
    out[INDEX] = iterate(in[INDEX], n);
}
KERNEL last_wave(ARGS)
{
    out[INDEX] = iterate(in[INDEX], n);
}

/* Branches. */
__device__ float by_case(float x, unsigned which, int n)
{
    switch (which) {
    case 0:
        for (int k = 0; k < n; k++)
            x = x * x * 0.5f + 0.25f;
        return x;
    case 1:
        for (int k = 0; k < n; k++)
            x = fabsf(x - 0.3f) * 0.9f;
        return x;
    case 2:
        for (int k = 0; k < n; k++)
            x = (1 - x) * x * 3.1f;
        return x;
    default:
        for (int k = 0; k < n; k++)
            x = fminf(x + 0.1f, 2 - x);
        return x;
    }
}
KERNEL cases_mixed(ARGS)
{
    out[INDEX] = by_case(in[INDEX], words[INDEX] % 4, n);
}
KERNEL cases_odd_even(ARGS)
{
    out[INDEX] = by_case(in[INDEX], INDEX % 2, n);
}
KERNEL cases_sorted(ARGS)
{
    out[INDEX] = by_case(in[INDEX], words[INDEX / 32] % 4, n);
}
KERNEL rare_work(ARGS)
{
    if (words[INDEX] % 16 == 0)
        out[INDEX] = iterate(in[INDEX], n);
}
KERNEL collatz(ARGS)
{
    unsigned long long v = words[INDEX] | 1;
    int steps = 0;
    for (; v != 1 && steps < 2000; steps++)
        v = v % 2 ? 3 * v + 1 : v / 2;
    out[INDEX] = steps;
}
template <typename T> __device__ int escape(int n)
{
    T cx = X * T(3) / n - 2, cy = Y * T(3) / n - T(1.5), x = 0, y = 0;
    int k = 0;
    for (; k < 500 && x * x + y * y < 4; k++) {
        T next = x * x - y * y + cx;
        y = 2 * x * y + cy, x = next;
    }
    return k;
}
KERNEL mandelbrot_float(ARGS)
{
    out[Y * n + X] = escape<float>(n);
}
KERNEL mandelbrot_double(ARGS)
{
    out[Y * n + X] = escape<double>(n);
}
