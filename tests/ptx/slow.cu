/* For each fix that changes code: two unlike kernels that it helps, and one that it must refuse.
 * The argument chooses which run. With MENDED, the source has the fixes. */
#include <cstdio>
#include <string>
#include <vector>

#ifdef MENDED
// clang-format off
template <class T, class U> __device__ void warpAdd(T *to, U value) {
    unsigned all = __activemask(), same = __match_any_sync(all, (size_t)to), lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));  // those with one address add in pairs
    unsigned rank = __popc(same & ~(~0U << lane)), rest = same & (~1U << lane);
    bool first = !rank; T sum = value;
    for (; __any_sync(all, rest); rest &= __ballot_sync(all, rank % 2 == 0), rank /= 2) {
        T next = __shfl_sync(all, sum, __ffs(rest) - 1); if (rest) sum += next; }
    if (first) atomicAdd(to, sum); }
// clang-format on
#define ADD warpAdd
#define PADDING 1
#define ANY_BLOCK_BOUNDS __launch_bounds__(1024, 1)
#define REAL(constant) constant##F
#define TIGHT_BOUNDS __launch_bounds__(BLOCK, 1)
#define ROOMY_BOUNDS TIGHT_BOUNDS
#define ACROSS y
#define DOWN x
#define TILE(across, down) dim3(down, across)
#define FIRST (blockIdx.x * blockDim.x + threadIdx.x)
#define STRIDE (blockDim.x * gridDim.x)
#define BLOCKS(now, each) (each * sms)
#define SUM float
#define MODULO(x, d) ((x) & ((d)-1))
#define START FIRST
#define STEP STRIDE
#define ONE_THREAD 8 * sms, 256
#define OWN_ROW ((blockIdx.x * gridDim.y + blockIdx.y) * blockDim.y + threadIdx.y)
#define LANE threadIdx.x
#define LANES 32
#define ROWS(blocks, threads, warps) dim3(blocks, (threads) / (warps)), dim3(32, warps)
#define JOIN(x, how)            \
    for (int d = 16; d; d /= 2) \
    x = how(x, __shfl_xor_sync(~0U, x, d))
#define OWN_SUMS(T, own)                                                         \
    __shared__ T own[1024];                                                      \
    for (unsigned k = RANK; k < 1024; k += blockDim.x * blockDim.y * blockDim.z) \
        own[k] = 0;                                                              \
    __syncthreads()
#define RANK (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))
#define COUNT(own, array, i, value) \
    ((size_t)(i) < 1024 ? atomicAdd(&own[i], value) : atomicAdd(&(array)[i], value))
#define HAND_IN(own, array)                                                      \
    __syncthreads();                                                             \
    for (unsigned k = RANK; k < 1024; k += blockDim.x * blockDim.y * blockDim.z) \
        if (own[k])                                                              \
    atomicAdd(&(array)[k], own[k])
#define MERGED 4
#define OLD_BLOCK (blockIdx.x * blockDim.z + threadIdx.z)
#define LAYERS(layers) layers
#define USUAL(test) \
    if (!(test)) {  \
        __trap();   \
        return;     \
    }
typedef float real;
#else
#define ADD atomicAdd
#define PADDING 0
#define ANY_BLOCK_BOUNDS
#define REAL(constant) constant
#define TIGHT_BOUNDS __launch_bounds__(1024, 2)
#define ROOMY_BOUNDS
#define ACROSS x
#define DOWN y
#define TILE(across, down) dim3(across, down)
#define FIRST threadIdx.x
#define STRIDE blockDim.x
#define BLOCKS(now, each) now
#define SUM float &
#define MODULO(x, d) ((x) % (d))
#define START 0
#define STEP 1
#define ONE_THREAD 1, 1
#define OWN_ROW position()
#define LANE 0
#define LANES 1
#define ROWS(blocks, threads, warps) blocks, threads
#define JOIN(x, how)
#define OWN_SUMS(T, own)
#define COUNT(own, array, i, value) atomicAdd(&(array)[i], value)
#define HAND_IN(own, array)
#define MERGED 1
#define OLD_BLOCK blockIdx.x
#define LAYERS(layers) 1
#define USUAL(test)
typedef double real;
#endif

#define EACH_MERGED _Pragma("unroll") for (int r = 0; r < MERGED; r++)

constexpr int N = 1 << 20, LARGE = 32 * N, BLOCK = 256, SIDE = 1024, ROUNDS = 30, HELD = 48;
constexpr int FEW = 16 * BLOCK;

__constant__ float softening;
__constant__ int side = SIDE;
__device__ float gas_ratio = 1.4F;

__device__ __forceinline__ int position()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void flux(const float *in, float *out)
{
    float density = in[position()], momentum = density + 1, energy = 9;
    for (int step = 0; step < 64; step++) {
        float speed = momentum / density;                  /* @speed */
        float sound = sqrtf(gas_ratio * energy / density); /* @sound */
        density = 0.5F * density + 0.1F * (speed + sound);
    }
    out[position()] = density;
}

__global__ void potential(const float *in, float *out)
{
    __shared__ float bodies[BLOCK];
    bodies[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    float here = in[position()], sum = 0;
    for (int i = 0; i < BLOCK; i++)
        sum += 1 / sqrtf((here - bodies[i]) * (here - bodies[i]) + softening);
    out[position()] = sum;
}

__global__ void bins(const float *in, float *out)
{
    out[position()] = in[(int)(threadIdx.x * 7.0F / in[0])]; /* @bin */
}

__global__ void blur(const float *in, float *out)
{
    float sum = 0;
    for (int i = 0; i < 32; i++)
        sum = REAL(0.9) * sum + REAL(0.1) * in[(position() + i) % N]; /* @blur */
    out[position()] = sum;
}

__global__ void settle(const float *in, float *out)
{
    real place = in[position()], speed = 0;
    for (int step = 0; step < 500; step++) {
        speed = REAL(0.999) * speed - REAL(0.001) * place;
        place += REAL(0.001) * speed;
    }
    out[position()] = place;
}

__global__ void decay(const float *in, float *out, double rate)
{
    float left = in[position()];
    for (int step = 0; step < 200; step++)
        left -= left * left * (real)rate;
    out[position()] = left;
}

__device__ __noinline__ void add_to(double *total, float value)
{
    *total += 0.1 * value;
}

__global__ void totals(const float *in, float *out)
{
    add_to((double *)out + position() / 2, in[position() / 2] * 0.3 + 0.1);
}

__global__ void stencil(const float *in, float *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= SIDE && i < LARGE - SIDE)
        out[i] = 0.2F * (in[i] + in[i - 1] + in[i + 1] + in[i - SIDE] + in[i + SIDE]);
}

__global__ void mirror(const float *in, float *out)
{
    __shared__ float tile[BLOCK];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = tile[BLOCK - 1 - threadIdx.x];
}

/* A rebuild without -G unrolls this loop, which ptxas alone does not. */
__global__ void scramble(const float *in, float *out)
{
    unsigned value = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = 0; step < 200; step++)
        value = (value ^ value >> 15) * 2654435761U + 1;
    out[blockIdx.x * blockDim.x + threadIdx.x] = in[value % N];
}

__global__ void ROOMY_BOUNDS ring(const float *in, float *out)
{
    float held[HELD], sum = 0;
#pragma unroll
    for (int j = 0; j < HELD; j++)
        held[j] = in[(position() + j) % N] / 4;
#pragma unroll 1
    for (int step = 0; step < 16; step++)
#pragma unroll
        for (int j = 0; j < HELD; j++)
            held[j] = held[j] * held[(j + 1) % HELD] + 0.125F;
#pragma unroll
    for (int j = 0; j < HELD; j++)
        sum += held[j];
    out[position()] = sum;
}

__global__ void TIGHT_BOUNDS outer_products(const float *in, float *out)
{
    float sums[7][7] = {}, total = 0;
#pragma unroll 1
    for (int k = 0; k < 16; k++)
#pragma unroll
        for (int i = 0; i < 49; i++)
            sums[i / 7][i % 7] += in[threadIdx.x + k + i / 7] * in[blockIdx.x + k + i % 7];
#pragma unroll
    for (int i = 0; i < 49; i++)
        total = 0.5F * total + sums[i / 7][i % 7];
    out[position()] = total;
}

/* Its wait is bounded. */
__global__ void __launch_bounds__(1024, 2) meet(const float *in, float *out)
{
    float slots[HELD];
    for (int j = 0; j < HELD; j++)
        slots[(j + threadIdx.x) % HELD] = in[j];
    for (int tries = 0; tries < 20 && ((volatile int *)in)[0] != -1; tries++)
        continue;
    out[position()] = slots[threadIdx.x % HELD];
}

__global__ void ANY_BLOCK_BOUNDS column_products(const float *in, float *out)
{
    float sum = 0;
    for (int row = 0; row < 2048; row++)
        sum += in[(size_t)row * FEW + position()] * in[row];
    out[position()] = sum;
}

/* Its terms are whole numbers, so that any order gives the same sum. */
__global__ void residual(const float *in, float *out)
{
    if (in[position()] > 1.125F)
        ADD(out, position() % 2 ? 1.0F : -1.0F);
}

__global__ void clusters(const float *in, float *out)
{
    unsigned nearest = (position() * 2654435761U >> 20) % 3;
    ADD((unsigned long long *)out + nearest, (unsigned long long)(in[position()] * 1e9F));
    ADD((int *)out + 8 + nearest, position() % 5 - 2);
}

/* Its terms are whole numbers too. */
__global__ void block_totals(const float *in, float *out)
{
    __shared__ float totals[2];
    if (threadIdx.x < 2)
        totals[threadIdx.x] = 0;
    __syncthreads();
    ADD(&totals[threadIdx.x % 2], floorf(in[position()] * 4));
    __syncthreads();
    if (threadIdx.x < 2)
        out[2 * blockIdx.x + threadIdx.x] = totals[threadIdx.x];
}

__global__ void compact(const float *in, float *out)
{
    out[1 + atomicAdd((unsigned *)out, threadIdx.x % 3) % 1024] = in[0];
}

/* A few of its bins are past those that a block keeps. */
__global__ void histogram(const float *in, float *out)
{
    OWN_SUMS(unsigned, own);
    for (int i = position(); i < 4 * N; i += gridDim.x * blockDim.x) {
        unsigned hash = (unsigned)(i + in[i % N] * 1000) * 2654435761U;
        unsigned bin = hash % 4096 == 0 ? 1024 + (hash >> 20) : hash >> 24;
        COUNT(own, (unsigned *)out, bin, 1U);
    }
    HAND_IN(own, (unsigned *)out);
}

/* The compiler sums such a count within each warp by itself. */
__global__ void one_counter(const float *in, float *out)
{
    OWN_SUMS(unsigned, own);
    if (in[position() % N] > 1.125F)
        COUNT(own, (unsigned *)out, 0, 1U);
    HAND_IN(own, (unsigned *)out);
}

__device__ unsigned long long zone_pixels[64];

/* It has two arrays, a flat block, and threads without work. Its floats are whole numbers. */
__global__ void zones(const float *in, float *out)
{
    OWN_SUMS(float, light);
    OWN_SUMS(unsigned long long, pixels);
    int x = position();
    if (x < SIDE - 5) {
        for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < SIDE; y += gridDim.y * blockDim.y) {
            unsigned zone = (y * SIDE + x) * 2654435761U >> 26;
            COUNT(light, out, zone, floorf(in[y * SIDE + x] * 4));
            COUNT(pixels, zone_pixels, zone, 1ULL);
        }
    }
    HAND_IN(light, out);
    HAND_IN(pixels, zone_pixels);
}

__global__ void capped_counts(const float *in, float *out)
{
    if (out[position() % 64] < in[0])
        atomicAdd(&out[position() % 64], 0.0F);
}

__global__ void product(const float *in, float *out)
{
    int row = blockIdx.x * blockDim.ACROSS + threadIdx.ACROSS;
    int column = blockIdx.y * blockDim.DOWN + threadIdx.DOWN;
    float sum = 0;
    for (int k = 0; k < SIDE / 4; k++)
        sum += in[row * SIDE + k] * in[k * SIDE + column];
    out[row * SIDE + column] = sum;
}

/* Its block is not square. */
__global__ void brighten(const float *in, float *out)
{
    int line = blockIdx.x * 32 + threadIdx.ACROSS, pixel = blockIdx.y * 8 + threadIdx.DOWN;
    out[line * 4 * SIDE + pixel] = in[line * 4 * SIDE + pixel] * 2 + line;
}

__global__ void tiled_product(const float *in, float *out)
{
    __shared__ float left[32][32], right[32][32];
    int y = threadIdx.ACROSS, x = threadIdx.DOWN;
    int row = blockIdx.x * 32 + y, column = blockIdx.y * 32 + x;
    float sum = 0;
    for (int k = 0; k < SIDE / 4; k += 32) {
        left[y][x] = in[row * SIDE + k + x];
        right[y][x] = in[(k + y) * SIDE + column];
        __syncthreads();
        for (int i = 0; i < 32; i++)
            sum += left[y][i] * right[i][x];
        __syncthreads();
    }
    out[row * SIDE + column] = sum;
}

__device__ __forceinline__ void one_product(const float *in, float *out, int block)
{
    int column = position(), row = block * blockDim.y + threadIdx.y;
    if (row >= side)
        return;
    float sum = 0;
    for (int k = 0; k < side; k++)
        sum += in[row * side + k] * in[k * side + column];
    out[row * side + column] = sum;
}

__global__ void plain_product(const float *in, float *out)
{
#ifdef MENDED
    int column = position(), first = blockIdx.y * MERGED, row[MERGED];
    float sum[MERGED] = {};
    EACH_MERGED row[r] = (first + r) * blockDim.y + threadIdx.y;
    if (row[MERGED - 1] >= side) {
        for (int block = first; block < first + MERGED; block++)
            one_product(in, out, block);
        return;
    }
    for (int k = 0; k < side; k++)
        EACH_MERGED sum[r] += in[row[r] * side + k] * in[k * side + column];
    EACH_MERGED out[row[r] * side + column] = sum[r];
#else
    one_product(in, out, blockIdx.y);
#endif
}

/* Each thread has too little to do, and a test of its own. */
__global__ void shorten(const float *in, float *out)
{
    int i[MERGED];
    float length[MERGED], old[MERGED];
    EACH_MERGED i[r] = (blockIdx.x * MERGED + r) * blockDim.x + threadIdx.x;
    EACH_MERGED length[r] = in[i[r] % N] - in[i[r] / SIDE] - 2;
    EACH_MERGED old[r] = out[i[r]];
    EACH_MERGED if (length[r] < old[r]) out[i[r]] = length[r];
}

__global__ void lone_threads(const float *in, float *out)
{
    int i = OLD_BLOCK;
    for (int k = 0; k < 8; k++)
        out[i + k * N / 8] = in[i] * k + 1;
}

__global__ void small_tiles(const float *in, float *out)
{
    int x = OLD_BLOCK * 4 + threadIdx.x;
    int y = blockIdx.y * 4 + threadIdx.y;
    float value = in[y * SIDE + x];
    for (int k = 0; k < 256; k++)
        value = value * 0.5F + y;
    out[y * SIDE + x] = value;
}

__global__ void pairs(const float *in, float *out)
{
    out[threadIdx.x * SIDE + threadIdx.y] = __shfl_xor_sync(~0U, in[threadIdx.x], 1);
}

__global__ void doubled(const float *in, float *out)
{
    for (int i = FIRST; i < 4 * N; i += STRIDE)
        out[i] = 2 * in[i];
}

/* Each of its blocks does all of this. */
__global__ void powers(const float *in, float *out)
{
    for (unsigned i = FIRST; i < N; i += STRIDE) {
        unsigned value = in[i] * 1000;
        for (int step = 0; step < 100; step++)
            value = (value ^ value >> 15) * 2654435761U;
        out[i] = value >> 8;
    }
}

__global__ void tree(const float *in, float *out)
{
    __shared__ float sums[BLOCK];
    int own = threadIdx.x;
    sums[own] = in[position()];
    for (int half = 1; half < (int)blockDim.x; half *= 2) {
        __syncthreads();
        if (MODULO(own, 2 * half) == 0)
            sums[own] += sums[own + half];
    }
    if (!own)
        out[blockIdx.x] = sums[0];
}

/* Its divisor halves, and it uses the remainders. */
__global__ void levels(const float *in, float *out)
{
    unsigned key = position() * 2654435761U, mixed = 0;
    for (unsigned size = 1U << 30; size > blockDim.y; size /= 2)
        mixed = mixed * 31 + MODULO(key + mixed, size);
    out[position()] = in[position()] + (mixed >> 8);
}

__global__ void wrapped(const float *in, float *out)
{
    out[position()] = in[position() % gridDim.x];
}

__global__ void one_thread(const float *in, float *out)
{
    for (long i = START; i < N / 4; i += STEP)
        out[i] = 2 * in[i] + 1;
}

__device__ int columns = 2 * SIDE;

__global__ void softmax(const float *in, float *out)
{
    int n = columns, row = OWN_ROW * n;
    float top = 0, sum = 0;
    for (int i = LANE; i < n; i += LANES)
        top = fmaxf(top, in[row + i]);
    JOIN(top, fmaxf);
    for (int i = LANE; i < n; i += LANES)
        sum += in[row + i] - top + 2;
    JOIN(sum, __fadd_rn);
    for (int i = LANE; i < n; i += LANES)
        out[row + i] = __fdividef(in[row + i] - top + 2, sum);
}

/* Its rows differ in length, and it looks up the other factor. */
__global__ void ragged_rows(const float *in, float *out)
{
    int start = OWN_ROW * SIDE, end = start + columns / 2 - OWN_ROW % 32 * 20;
    float sum = 0;
    for (int i = start + LANE; i < end; i += LANES)
        sum += in[i] * in[i % SIDE];
    JOIN(sum, __fadd_rn);
    if (!LANE)
        out[OWN_ROW] = sum;
}

__global__ void running_sum(const float *in, float *out)
{
    float sum = 0;
    for (int i = threadIdx.x; i < N / 16; i += blockDim.x)
        out[i] = sum += in[i];
}

__global__ void dot_rows(const float *in, float *out)
{
    int row = position() / SIDE, column = position() % SIDE;
    SUM sum = out[position()];
    for (int k = 0; k < (int)gridDim.x / 16; k++)
        sum += in[row * SIDE + k] * in[k * SIDE + column];
    out[position()] = sum;
}

/* It has two sums, so the compiler also loads them in each round. */
__global__ void pulls(const float *in, float *out)
{
    SUM pull = out[2 * position()];
    SUM weight = out[2 * position() + 1];
    float here = in[position()];
    for (int other = 0; other < (int)blockDim.x; other++) {
        float gap = in[other * 4] - here;
        pull += gap;
        weight += gap * gap;
    }
    out[2 * position()] = pull;
    out[2 * position() + 1] = weight;
}

__global__ void in_place(const float *in, float *out)
{
    for (int k = 0; k < (int)blockDim.x; k++)
        out[4 * position()] += in[k] * out[4 * position() + k % 4] / 1024;
}

__global__ void turned(const float *in, float *out)
{
    __shared__ float tile[32][32 + PADDING];
    int x = threadIdx.x, y = threadIdx.y, side = 32 * gridDim.x;
    for (int row = y; row < 32; row += 8)
        tile[row][x] = in[(blockIdx.y * 32 + row) * side + blockIdx.x * 32 + x];
    __syncthreads();
    for (int row = y; row < 32; row += 8)
        out[(blockIdx.x * 32 + row) * side + blockIdx.y * 32 + x] = tile[x][row];
}

/* Its array is flat and of doubles, and each thread walks along a row. */
__global__ void distances(const float *in, float *out)
{
    __shared__ double points[32 * (64 + PADDING)];
    for (int i = threadIdx.x; i < 32 * 64; i += BLOCK)
        points[i + i / 64 * PADDING] = in[blockIdx.x * 32 + i];
    __syncthreads();
    int own = threadIdx.x % 32, other = threadIdx.x / 32;
    double sum = 0;
    for (int k = 0; k < 64; k++)
        sum += fabs(points[own * (64 + PADDING) + k] - points[other * (64 + PADDING) + k]);
    out[position()] = sum;
}

/* With constant indices, the compiler would pass the values instead of the address. */
__noinline__ __device__ float own_element(const float *tile)
{
    return tile[threadIdx.x * 32 + threadIdx.y];
}

__global__ void lent_tile(const float *in, float *out)
{
    __shared__ float tile[32][32];
    tile[threadIdx.x][threadIdx.y] = in[position()];
    __syncthreads();
    out[position()] = own_element(&tile[0][0]) + own_element(in);
}

__global__ void weighted(const float *in, float *out, int taps)
{
    USUAL(taps == 5)
    float sum = 0;
    for (int row = 0; row < taps; row++)
        for (int k = 0; k < taps; k++)
            sum += in[position() + row * SIDE + k] * (row * taps + k + 1);
    out[position()] = sum;
}

struct torus {
    int rows, columns;
};

__global__ void neighbours(const float *in, float *out, torus shape)
{
    USUAL(shape.rows == 1000 && shape.columns == 3000)
    int row = position() / shape.columns, column = position() % shape.columns;
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 9; k++)
        sum +=
            in[(row + k / 3 * 7) % shape.rows * shape.columns + (column + k * 5) % shape.columns];
    out[position()] = sum;
}

constexpr unsigned UNKNOWNS = 4096;

__global__ void relax(const float *now, float *next, float *change, int terms)
{
    unsigned row = position();
    float sum = 0;
    for (int j = 0; j < terms; j++)
        sum += now[(row * 7 + j) % UNKNOWNS];
    float value = 1.0F / (row % 9 + 1) + 0.5F * sum / terms;
    next[row] = value;
    atomicAdd(change, fabsf(value - now[row]));
}

// Its residual halves in each step, until only rounding is left of it.
static void solve(float *const arrays[3])
{
    for (int step = 0; step < 40; step++) {
        float change;
        cudaMemset(arrays[2], 0, sizeof change);
        relax<<<UNKNOWNS / BLOCK, BLOCK>>>(arrays[step % 2], arrays[1 - step % 2], arrays[2], 1000);
        cudaMemcpy(&change, arrays[2], sizeof change, cudaMemcpyDeviceToHost);
    }
}

int main(int argc, char **argv)
{
    typedef void kernel(const float *, float *);
    int sms;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    const struct {
        std::string name;
        kernel *run;
        dim3 grid = N / BLOCK, block = BLOCK;
    } kernels[] = {{"fast-math", flux},
                   {"fast-math", potential},
                   {"not-fast-math", bins},
                   {"float", blur},
                   {"float", settle},
                   {"not-float", totals},
                   {"optimize", stencil, LARGE / BLOCK},
                   {"optimize", mirror, LARGE / BLOCK},
                   {"optimize", scramble},
                   {"registers", ring},
                   {"registers", outer_products},
                   {"not-registers", meet},
                   {"few", column_products, FEW / BLOCK},
                   {"aggregate", residual},
                   {"aggregate", clusters},
                   {"shared", block_totals},
                   {"not-aggregate", compact},
                   {"privatize", histogram, 256},
                   {"privatize", zones, {SIDE / 32, 8}, {32, 8}},
                   {"counter", one_counter, LARGE / BLOCK},
                   {"not-privatize", capped_counts},
                   {"local-sum", dot_rows},
                   {"local-sum", pulls},
                   {"not-local-sum", in_place},
                   {"pad", turned, {4 * SIDE / 32, 4 * SIDE / 32}, {32, 8}},
                   {"pad", distances},
                   {"not-pad", lent_tile, 1, {32, 32}},
                   {"swap-xy", product, {SIDE / 32, SIDE / 32}, TILE(32, 32)},
                   {"swap-xy", brighten, {4 * SIDE / 32, 4 * SIDE / 8}, TILE(32, 8)},
                   {"tiles", tiled_product, {SIDE / 32, SIDE / 32}, TILE(32, 32)},
                   {"coarsen", plain_product, {SIDE / 16, SIDE / 16 / MERGED}, {16, 16}},
                   {"coarsen", shorten, LARGE / 128 / MERGED, 128},
                   {"pack", lone_threads, N / 8 / LAYERS(64), {1, 1, LAYERS(64)}},
                   {"pack", small_tiles, {SIDE / 4 / LAYERS(8), SIDE / 4}, {4, 4, LAYERS(8)}},
                   {"not-swap-xy", pairs, 1, {32, 32}},
                   {"grid-stride", doubled, BLOCKS(1, 2), 1024},
                   {"grid-stride", powers, BLOCKS(4, 2), 1024},
                   {"mask", tree, LARGE / BLOCK / 4},
                   {"mask", levels},
                   {"not-mask", wrapped},
                   {"serial", one_thread, ONE_THREAD},
                   {"not-grid-stride", running_sum, 1},
                   {"warp-stride", softmax, ROWS(64, 256, 1)},
                   {"short-rows", ragged_rows, ROWS(256, 128, 4)}};
    std::vector<float> values(N);
    for (int i = 0; i < N; i++)
        values[i] = 1 + i % 1000 * 0.001F;
    float *in, *out[3], soft = 0.01F;
    cudaMalloc(&in, LARGE * sizeof *in);
    cudaMemset(in, 0, LARGE * sizeof *in);
    cudaMemcpy(in, values.data(), N * sizeof *in, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(softening, &soft, sizeof soft);
    for (float *&one : out) {
        cudaMalloc(&one, LARGE * sizeof *one);
        cudaMemset(one, 0, LARGE * sizeof *one);
    }
    if (argc > 1 && std::string(argv[1]) == "solver")
        solve(out);
    for (int round = 0; round < ROUNDS; round++) {
        int used = 0;
        if (argc > 1 && std::string(argv[1]) == "specialize") {
            weighted<<<LARGE / 2 / BLOCK, BLOCK>>>(in, out[0], 5);
            neighbours<<<LARGE / 2 / BLOCK, BLOCK>>>(in, out[1], {1000, 3000});
        }
        if (argc > 1 && std::string(argv[1]) == "argument")
            decay<<<N / BLOCK, BLOCK>>>(in, out[0], 0.001);
        if (argc > 1 && std::string(argv[1]) == "not-specialize")
            weighted<<<N / BLOCK, BLOCK>>>(in, out[0], 5 + round % 2);
        for (const auto &one : kernels)
            for (int i = 1; i < argc; i++)
                if (one.name == argv[i])
                    one.run<<<one.grid, one.block>>>(in, out[used++ % 3]);
    }
    for (float *one : out)
        cudaMemcpy(values.data(), one, N * sizeof *one, cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(values.data(), zone_pixels, sizeof zone_pixels);
    return cudaGetLastError() != cudaSuccess;
}
