/* Matrices. */
KERNEL matmul_naive(ARGS)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[Y * n + k] * in[n * n + k * n + X];
    out[Y * n + X] = sum;
}
KERNEL matmul_swapped(ARGS)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[X * n + k] * in[n * n + k * n + Y];
    out[X * n + Y] = sum;
}
KERNEL matmul_in_place(ARGS)
{
    for (int k = 0; k < n; k++)
        out[Y * n + X] += in[Y * n + k] * in[n * n + k * n + X];
}
KERNEL matmul_double(ARGS)
{
    const double *a = (const double *)in;
    double sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[Y * n + k] * a[n * n + k * n + X];
    out[Y * n + X] = sum;
}
KERNEL matmul_tiled(ARGS)
{
    __shared__ float a[32][32], b[32][32];
    float sum = 0;
    for (int t = 0; t < n; t += 32) {
        a[threadIdx.y][threadIdx.x] = in[Y * n + t + threadIdx.x];
        b[threadIdx.y][threadIdx.x] = in[n * n + (t + threadIdx.y) * n + X];
        __syncthreads();
        for (int k = 0; k < 32; k++)
            sum += a[threadIdx.y][k] * b[k][threadIdx.x];
        __syncthreads();
    }
    out[Y * n + X] = sum;
}
KERNEL matmul_registers(ARGS)
{
    __shared__ float a[16][132], b[16][128];
    float sum[8][8] = {};
    int t = threadIdx.y * 16 + threadIdx.x;
    for (int base = 0; base < n; base += 16) {
        for (int i = t; i < 2048; i += 256) {
            a[i % 16][i / 16] = in[(blockIdx.y * 128 + i / 16) * n + base + i % 16];
            b[i / 128][i % 128] = in[n * n + (base + i / 128) * n + blockIdx.x * 128 + i % 128];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 8; j++)
                    sum[i][j] += a[k][threadIdx.y * 8 + i] * b[k][threadIdx.x + 16 * j];
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
            out[(Y * 8 + i) * n + blockIdx.x * 128 + threadIdx.x + 16 * j] = sum[i][j];
}
KERNEL transpose_naive(ARGS)
{
    out[X * n + Y] = in[Y * n + X];
}
KERNEL transpose_reads(ARGS)
{
    out[Y * n + X] = in[X * n + Y];
}
template <int PAD> __device__ void transpose(float *out, const float *in, int n)
{
    __shared__ float tile[32][32 + PAD];
    for (int r = threadIdx.y; r < 32; r += 8)
        tile[r][threadIdx.x] = in[(blockIdx.y * 32 + r) * n + X];
    __syncthreads();
    for (int r = threadIdx.y; r < 32; r += 8)
        out[(blockIdx.x * 32 + r) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][r];
}
KERNEL transpose_tiled(ARGS)
{
    transpose<0>(out, in, n);
}
KERNEL transpose_padded(ARGS)
{
    transpose<1>(out, in, n);
}
#define BY_THREAD(name)                       \
    KERNEL name(ARGS)                         \
    {                                         \
        float sum = 0;                        \
        for (int k = 0; k < n; k++)           \
            sum += in[INDEX * n + k] * in[k]; \
        out[INDEX] = sum;                     \
    }
BY_THREAD(matvec_thread);
BY_THREAD(matvec_thread_tall);
KERNEL matvec_warp(ARGS)
{
    float sum = 0;
    for (int k = threadIdx.x % 32; k < n; k += 32)
        sum += in[INDEX / 32 * n + k] * in[k];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        out[INDEX / 32] = sum;
}
KERNEL softmax_thread(ARGS)
{
    float top = 0, sum = 0;
    for (int k = 0; k < n; k++)
        top = fmaxf(top, in[INDEX * n + k]);
    for (int k = 0; k < n; k++)
        sum += expf(in[INDEX * n + k] - top);
    for (int k = 0; k < n; k++)
        out[INDEX * n + k] = expf(in[INDEX * n + k] - top) / sum;
}

/* Stencils and filters. */
__device__ void jacobi(float *out, const float *in, int n, int x, int y)
{
    int i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}
KERNEL jacobi_rows(ARGS)
{
    jacobi(out, in, n, X, Y);
}
KERNEL jacobi_square(ARGS)
{
    jacobi(out, in, n, X, Y);
}
KERNEL jacobi_columns(ARGS)
{
    jacobi(out, in, n, Y, X);
}
KERNEL blur_9x9(ARGS)
{
    float sum = 0;
    for (int dy = 0; dy < 9; dy++)
        for (int dx = 0; dx < 9; dx++)
            sum += in[(Y + dy) * n + X + dx] * in[dy * 9 + dx];
    out[Y * n + X] = sum;
}
__constant__ float table[4096];
KERNEL constant_scattered(ARGS)
{
    float sum = 0;
    unsigned at = words[INDEX];
    for (int k = 0; k < n; k++)
        sum += table[(at + k) % 256];
    out[INDEX] = sum;
}
KERNEL median_5x5(ARGS)
{
    float window[25];
    for (int k = 0; k < 25; k++) {
        float v = in[(Y + k / 5) * n + X + k % 5];
        int at = k;
        for (; at > 0 && window[at - 1] > v; at--)
            window[at] = window[at - 1];
        window[at] = v;
    }
    out[Y * n + X] = window[12];
}
