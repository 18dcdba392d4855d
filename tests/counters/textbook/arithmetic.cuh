/* Arithmetic. */
template <typename T, typename Literal> __device__ void pull(float *out, const float *in, int n)
{
    __shared__ T tile[256][4];
    T x = in[4 * INDEX], y = in[4 * INDEX + 1], z = in[4 * INDEX + 2], fx = 0, fy = 0, fz = 0;
    for (int base = 0; base < n; base += 256) {
        for (int c = 0; c < 4; c++)
            tile[threadIdx.x][c] = in[4 * (base + threadIdx.x) + c];
        __syncthreads();
        for (int j = 0; j < 256; j++) {
            T dx = tile[j][0] - x, dy = tile[j][1] - y, dz = tile[j][2] - z;
            T inverse = rsqrt(dx * dx + dy * dy + dz * dz + Literal(1e-9));
            T force = inverse * inverse * inverse;
            fx += dx * force, fy += dy * force, fz += dz * force;
        }
        __syncthreads();
    }
    out[INDEX] = fx + fy + fz;
}
KERNEL nbody_float(ARGS)
{
    pull<float, float>(out, in, n);
}
KERNEL nbody_double(ARGS)
{
    pull<double, double>(out, in, n);
}
KERNEL nbody_literal(ARGS)
{
    pull<float, double>(out, in, n);
}
template <typename T> __device__ float option(float u)
{
    T price = 10 + 90 * u, years = T(0.25) + u, root = T(0.3) * sqrt(years);
    T d = (log(price / 50) + T(0.065) * years) / root;
    return price * erfc(-d * T(0.7071)) / 2 -
           25 * exp(T(-0.02) * years) * erfc((root - d) * T(0.7071));
}
KERNEL option_float(ARGS)
{
    out[INDEX] = option<float>(in[INDEX]);
}
KERNEL option_double(ARGS)
{
    out[INDEX] = option<double>(in[INDEX]);
}
#define REPEAT(name, type, step)     \
    KERNEL name(ARGS)                \
    {                                \
        type x = in[INDEX] * 100;    \
        for (int k = 1; k <= n; k++) \
            x = step;                \
        out[INDEX] = x;              \
    }
REPEAT(wave_float, float, sinf(x) * 0.5f + expf(-x * x));
REPEAT(wave_double, float, sin((double)x) * 0.5 + exp(-1.0 * x * x));
REPEAT(wave_fast, float, __sinf(x) * 0.5f + __expf(-x * x));
REPEAT(poly_literal, float, x * 0.3 + 0.1);
REPEAT(poly_float, float, x * 0.3f + 0.1f);
REPEAT(power_call, float, powf(x, 0.5f) + 1);
REPEAT(power_root, float, sqrtf(x) + 1);
REPEAT(integer_division, unsigned long long,
       (x * 6364136223846793005ULL + 1) % (n * 1000003ULL + k));
REPEAT(integer_hash, unsigned, scramble(x + k));
REPEAT(integer_multiply, unsigned, x *x + k);

KERNEL half_pairs(ARGS)
{
    __half2 x = __float2half2_rn(in[INDEX]), y = x, c = __float2half2_rn(0.25f);
    for (int k = 0; k < n; k++)
        x = __hfma2(x, x, c), y = __hfma2(y, c, x);
    out[INDEX] = __low2float(x + y);
}

/* Local memory and registers. */
KERNEL local_counts(ARGS)
{
    int counts[64] = {};
    unsigned x = words[INDEX];
    for (int k = 0; k < n; k++)
        counts[(x = x * 1664525 + 1013904223) >> 26]++;
    out[INDEX] = counts[x % 64];
}
KERNEL local_scratch(ARGS)
{
    float scratch[256];
    for (int k = 0; k < n; k++)
        scratch[k] = in[INDEX] + k;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += scratch[k] * scratch[n - 1 - k];
    out[INDEX] = sum;
}
KERNEL local_small(ARGS)
{
    float c[8];
    for (int k = 0; k < 8; k++)
        c[k] = in[INDEX] * k;
    out[INDEX] = iterate(c[words[INDEX] % 8], n);
}
template <int SIZE> __device__ void many_values(float *out, const float *in, int n)
{
    float v[SIZE], sum = 0;
#pragma unroll
    for (int k = 0; k < SIZE; k++)
        v[k] = in[INDEX + k * 32];
    for (int step = 0; step < n; step++) {
#pragma unroll
        for (int k = 0; k < SIZE; k++)
            v[k] = v[k] * 0.5f + v[(k + 7) % SIZE];
    }
#pragma unroll
    for (int k = 0; k < SIZE; k++)
        sum += v[k];
    out[INDEX] = sum;
}
KERNEL __launch_bounds__(256, 8) spill_capped(ARGS)
{
    many_values<48>(out, in, n);
}
KERNEL spill_free(ARGS)
{
    many_values<48>(out, in, n);
}
KERNEL registers_many(ARGS)
{
    many_values<200>(out, in, n);
}

/* Waiting. */
#define CHASE(name, span)                  \
    KERNEL name(ARGS)                      \
    {                                      \
        unsigned at = INDEX;               \
        for (int k = 0; k < n; k++)        \
            at = (words[at] + k) % (span); \
        out[INDEX] = at;                   \
    }
CHASE(chase_full, WORDS);
CHASE(chase_some, WORDS);
CHASE(chase_cached, MEGA);
KERNEL chase_together(ARGS)
{
    unsigned at = INDEX / 32;
    for (int k = 0; k < n; k++)
        at = (words[at] + k + INDEX / 32) % WORDS;
    out[INDEX] = at;
}
KERNEL binary_search(ARGS)
{
    unsigned low = 0, high = WORDS, key = words[INDEX];
    while (low + 1 < high) {
        unsigned middle = (low + high) / 2;
        if ((words[middle] ^ key) >> (high - low) % 31 & 1)
            low = middle;
        else
            high = middle;
    }
    out[INDEX] = low;
}
KERNEL one_load_at_a_time(ARGS)
{
    float sum = 0;
#pragma unroll 1
    for (int i = INDEX; i < n; i += THREADS)
        sum += in[i];
    out[INDEX] = sum;
}
KERNEL shared_hog(ARGS)
{
    __shared__ float tile[12000];
    tile[threadIdx.x] = in[INDEX];
    __syncthreads();
    out[INDEX] = tile[threadIdx.x ^ 1];
}
