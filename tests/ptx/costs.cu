/* Kernels whose code the tests read. A comment that begins with "@" marks a line. */
extern "C" __global__ void mixed(float *x, int *counts, int n)
{
    __shared__ float tile[32];
    float value = x[0] / x[1] + 1 / x[2];         /* @divisions */
    value = sqrtf(value);                         /* @roots */
    value = value * 0.3 + 0.1;                    /* @doubles */
    int bin = threadIdx.x % n;                    /* @modulo */
    atomicAdd(counts + bin + threadIdx.x / 7, 1); /* @atomic */
    tile[threadIdx.x] = value;
    __syncthreads(); /* @barrier */
    x[threadIdx.x] = tile[n];
}

extern "C" __global__ void indexed(float *x, int pick)
{
    float slots[64];
    for (int i = 0; i < 64; i++)
        slots[(i * pick) % 64] = x[i];
    x[0] = slots[pick]; /* @local */
}

extern "C" __global__ void wave(float *x)
{
    x[0] = sinf(x[0] / x[1]);
}

extern "C" __global__ void power(float *x)
{
    x[0] = powf(x[0], 2);
}

extern "C" __global__ void logarithm(float *x)
{
    x[0] = logf(x[0]);
}

extern "C" __global__ void inverse_root(float *x)
{
    x[0] = rsqrtf(x[0]); /* @inverse */
}

extern "C" __global__ void cell(float *x, int *where)
{
    /* NOLINTNEXTLINE(bugprone-incorrect-roundings): as programs write it */
    where[0] = (int)(x[0] / x[1] + 0.5F); /* @cell */
}

__device__ __noinline__ void keep(double *to, float value)
{
    *to = value * 0.1; /* @kept */
}

extern "C" __global__ void stores_through_call(double *to, float *x)
{
    x[0] = x[1] * 0.3 + 0.1;
    keep(to, x[2]);
}

extern "C" __global__ void takes_double(float *x, double step)
{
    x[0] = x[1] * step;
}

extern "C" __global__ void counts_by_double(float *x, double count)
{
    x[(int)(count / 3)] = 0;
}

__device__ __noinline__ float narrowed(double value)
{
    return value * 0.7;
}

extern "C" __global__ void passes_double(float *x)
{
    x[0] = narrowed(x[1] * 0.3);
}

extern "C" __global__ void calls_pow(float *x)
{
    x[0] = pow(x[1], 0.3);
}

extern "C" __global__ void calls_exp(float *x)
{
    x[0] = exp(x[1] * 0.3);
}

extern "C" __global__ void converges(float *x)
{
    double root = x[0];
    float single = x[1];
    while (fabs(root * root - x[0]) > 1e-12)
        root = 0.5 * (root + x[0] / root);
    while (single * single != x[2])
        single = 0.5F * (single + x[2] / single);
    x[0] = root + single;
}

extern "C" __global__ void escapes(float *x, int most)
{
    double z = 0;
    for (int i = 0; i < most && z * z < 4.0; i++)
        z = z * z + x[0];
    x[0] = z;
}

extern "C" __global__ void __launch_bounds__(1024, 2) waits(volatile int *arrived)
{
    atomicAdd((int *)arrived, 1);
    for (int tries = 0; tries < 1000 && *arrived < gridDim.x; tries++)
        continue;
}

extern "C" __global__ void squares(float *x)
{
    x[1] = x[2] * 0.3 + 0.1;
    x[0] = pow(x[0], 2); /* @square */
}

extern "C" __global__ void sums(float *x, double *y, unsigned long long *z, int *n)
{
    atomicAdd(x + threadIdx.x / 8 + 1, x[0]);
    atomicAdd(y, 0.5);
    atomicAdd(z, 1ULL << 40);
    n[atomicAdd(n, threadIdx.x)] = 1; /* @ticket */
}

extern "C" __global__ void tickets(int *n)
{
    n[atomicAdd(n, threadIdx.x)] = 1;
}

extern "C" __global__ void totals(int *n, float *x, int *extremes)
{
    atomicAdd(n, 1); /* @counter */
    atomicAdd(x, 2);
    atomicAdd(extremes, 1);
    atomicMax(extremes + 1, threadIdx.x);
}

extern "C" __global__ void signals(float *x, int *done)
{
    x[threadIdx.x] = 1;
    __threadfence(); /* @fence */
    atomicAdd(done + threadIdx.x / 8, 1);
}

extern "C" __global__ void rows_along_x(float *x, int width)
{
    x[(blockIdx.x * blockDim.x + threadIdx.x) * width + threadIdx.y] *= 2; /* @rows */
}

extern "C" __global__ void sums_a_row(float *x)
{
    x[threadIdx.y] = __shfl_down_sync(~0U, x[threadIdx.x], 1); /* @shuffle */
}

extern "C" __global__ void one_block(float *x, const float *y, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x) /* @block-loop */
        x[i] = 2 * y[i];
}

extern "C" __global__ void partial_sums(float *x, const float *y, int n)
{
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        sum += y[i];
    x[threadIdx.x] = sum;
}

extern "C" __global__ void running_sums(float *x, const float *y, int n)
{
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        x[i] = sum += y[i];
}

extern "C" __global__ void two_passes(float *x, float *y, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        y[i] = x[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        x[i] = y[n - 1 - i];
}

extern "C" __global__ void whole_rounds(float *x, int rounds)
{
    for (int k = 0; k < rounds; k++)
        x[k * blockDim.x + threadIdx.x] *= 2;
}

extern "C" __global__ void some_threads(float *x, int rounds, unsigned width)
{
    if (threadIdx.x < width)
        for (int k = 0; k < rounds; k++)
            x[k * blockDim.x + threadIdx.x] *= 2;
}

/* For Blackwell, nvcc makes this of a loop whose bound is a large constant. */
extern "C" __global__ void tests_last(float *x, int n)
{
    int i = threadIdx.x;
    do
        x[i] *= 2;
    while ((i += blockDim.x) < n);
}

extern "C" __global__ void short_index(float *x, unsigned short n)
{
    for (unsigned short i = threadIdx.x; i < n; i += blockDim.x)
        x[i] = 1;
}

extern "C" __global__ void divides_by_pivot(float *x, int n, int row)
{
    float pivot = x[row * n + row]; /* @pivot */
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        x[row * n + i] /= pivot;
}

__device__ float total;

extern "C" __global__ void clears_its_sum(const float *x, int n)
{
    if (threadIdx.x == 0)
        total = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        atomicAdd(&total, x[i]);
}

extern "C" __global__ void times_vector(short *x, const short *matrix, const short *vector, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        for (int k = 0; k < n; k++)
            x[i] += matrix[i * n + k] * vector[k] * total;
}

template <class T> __global__ void third(T *x)
{
    x[threadIdx.x] *= 0.3; /* @third */
}

template __global__ void third(float *);
template __global__ void third(double *);

extern "C" __global__ void stored_sums(const float *in, const int *starts, float *out)
{
#pragma unroll 1
    for (int k = starts[threadIdx.x]; k < starts[threadIdx.x + 1]; k++) {
        out[2 * threadIdx.x] += in[k]; /* @stored-sum */
        out[2 * threadIdx.x + 1] += 1;
    }
}

extern "C" __global__ void stored_halves(const long long *in, int *out, int n)
{
    for (int k = 0; k < n; k++)
        out[threadIdx.x] = (int)(in[k] / 3);
}

extern "C" __global__ void raises_a_flag(const float *in, int *flag, int n)
{
    for (int k = 0; k < n; k++)
        if (in[k] < 0)
            *flag = k;
}

extern "C" __global__ void counts_until_told(const int *flag, int *out)
{
    for (int k = 0; !*flag; k++)
        *out = k;
}

extern "C" __global__ void sums_with_next(const float *in, float *out, int n)
{
    for (int k = 0; k < n; k++)
        out[threadIdx.x] += in[k] * out[threadIdx.x + 1] + ((float2 *)out)[threadIdx.x].y;
}

extern "C" __global__ void sums_in_place(const int *neighbours, float *out, int n)
{
    for (int k = 0; k < n; k++)
        out[threadIdx.x] += out[neighbours[k]];
}

extern "C" __global__ void sums_in_turn(const float *in, float *out, int n)
{
    for (int k = 0; k < n; k++) {
        out[threadIdx.x] += in[k];
        __syncthreads();
    }
}

extern "C" __global__ void shared_sums(const float *in, float *out)
{
    __shared__ float sums[4], total;
    __shared__ int counts[4];
    atomicAdd(&sums[threadIdx.x % 4], in[threadIdx.x]);
    atomicAdd(&total, in[threadIdx.x]);
    atomicAdd(&counts[threadIdx.x % 4], 2);
    __syncthreads();
    out[threadIdx.x] = sums[threadIdx.x % 4] / total + counts[threadIdx.x % 4];
}

extern "C" __global__ void turned_tile(const float *in, float *out)
{
    __shared__ float tile[32][32], rows[32][32];
    tile[threadIdx.y][threadIdx.x] = rows[threadIdx.y][threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    float turned = tile[threadIdx.x][threadIdx.y]; /* @column */
    out[threadIdx.x] = turned + rows[31 - threadIdx.y][threadIdx.x];
}

extern "C" __global__ void either_tile(const float *in, float *out, int side)
{
    __shared__ float left[32][32], right[32][32];
    left[threadIdx.x][threadIdx.y] = right[threadIdx.y][threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = (side ? left : right)[threadIdx.y][3];
}

extern "C" __global__ void launched_tile(const float *in, float *out)
{
    extern __shared__ float sized[];
    sized[threadIdx.x * 32 + threadIdx.y] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = sized[threadIdx.x];
}

extern "C" __global__ void tile_or_scalar(const float *in, float *out, unsigned n)
{
    __shared__ float tile[32][32], edge;
    tile[threadIdx.x][threadIdx.y] = edge = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = *(threadIdx.x < n ? &tile[threadIdx.x][threadIdx.y] : &edge);
}

extern "C" __global__ void largest_tile(const float *in, float *out)
{
    __shared__ float tile[192][64];
    tile[min(threadIdx.x, 191)][threadIdx.y] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.y][threadIdx.x];
}

__device__ double weights[64];

extern "C" __global__ void counts(const int *keys, int *bins, float *total, int n)
{
    if (threadIdx.x >= n)
        return;
    atomicAdd(&bins[keys[threadIdx.x] + 2], 1); /* @count */
    atomicAdd(&weights[keys[threadIdx.x]], 0.5);
    atomicAdd(total, 1.0F);
}

extern "C" __global__ void counts_and_reads(const int *keys, int *bins)
{
    if (bins[keys[0]] < 255) /* @saturate */
        atomicAdd(&bins[keys[threadIdx.x]], 1);
}

extern "C" __global__ void counts_in_either(const int *keys, int *low, int *high)
{
    atomicAdd((keys[0] ? low : high) + keys[threadIdx.x], 1);
}

extern "C" __global__ void counts_in_turns(const int *keys, int *bins, int n)
{
    if (threadIdx.x >= n)
        return;
    __syncthreads();
    atomicAdd(&bins[keys[threadIdx.x]], 1);
}

extern "C" __global__ void counts_and_waits(int *bins, const int *seen, int n)
{
    atomicAdd(&bins[blockIdx.x], 1);
    for (int tries = 0, done = 0; tries < n && !done; tries++)
        asm volatile("ld.global.cv.s32 %0, [%1];" : "=r"(done) : "l"(seen));
}

extern "C" __global__ void counts_for_the_host(const int *keys, int *bins)
{
    atomicAdd_system(&bins[keys[threadIdx.x]], 1);
}

__device__ __noinline__ double weight_of(int key)
{
    return weights[key];
}

extern "C" __global__ void counts_and_asks(const int *keys, double *out)
{
    atomicAdd(&weights[keys[threadIdx.x]], 0.5);
    out[threadIdx.x] = weight_of(keys[0]);
}

struct window {
    int rows, columns, step;
};

/* The head is spread out, as its parameters are read from the source. */
extern "C" __global__ void __launch_bounds__(256)
    filtered(float *x, long taps /* of (a, b) */, // and a comment
             window shape, size_t length, int shift)
{
    float sum = 0;
    for (long k = 0; k < taps; k++) /* @taps */
        sum += x[threadIdx.x + k * shape.step + shift];
    x[(int)threadIdx.x % (2 * shape.columns)] = sum; /* @wrap */
    x[(size_t)x[0] / length] = shape.rows;
}
