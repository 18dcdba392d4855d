/* Loops that several threads can share, and loops that they cannot. Each thread has row() to
 * itself: ROW floats of both arrays. The input holds small whole numbers, so sums are exact in any
 * order. */
#include <cuda_fp16.h>

#define KERNEL(name) extern "C" __global__ void name(const float *in, float *out, int n)

constexpr int ROW = 4096;

__device__ __forceinline__ int row()
{
    return (blockIdx.x * blockDim.x + threadIdx.x) * ROW;
}

KERNEL(dot)
{
    float sum = in[row()];
    for (int i = 0; i < n; i++)       /* @dot-loop */
        sum += in[row() + i] * in[i]; /* @dot-sum */
    out[row()] += sum;
}

KERNEL(sum_in_memory)
{
    for (int i = 0; i < n; i++)
        out[row()] += in[row() + i];
}

KERNEL(normalise)
{
    const float *x = in + row();
    float top = -1, low = 99, sum = 0;
    for (int i = 0; i < n; i++) {
        if (x[i] > top)
            top = x[i];
        low = fminf(low, x[i]);
    }
    for (int i = 0; i < n; i++)
        sum += out[row() + i] = x[i] - top;
    for (int i = n - 1; i >= 0; i--)
        out[row() + i] = out[row() + i] * sum + low;
}

KERNEL(sparse_rows)
{
    for (int part = 0; part < 3; part++) {
        double sum = 0;
        for (int i = in [row() + part] * 3; i < n; i++)
            sum += in[row() + i] * in[(int)in[i]];
        out[row() + part] = sum;
    }
}

KERNEL(ragged_row)
{
    float sum = 0;
    for (int i = in [row()]; i < n; i++)
        sum += in[i] * in[(int)in[i]];
    out[row()] = sum;
}

KERNEL(counts)
{
    unsigned long long odd = 0;
    int most = 0;
    size_t i = 1;
    for (; i <= (size_t)n; i += 3) {
        int value = in[row() + i];
        odd += value % 2;
        most = max(most, value - (int)i);
    }
    out[row() + 2] = odd + 1000 * most;
    atomicAdd(&out[1], i);
}

KERNEL(some)
{
    float sum = 0;
    for (int i = 0; i < n; i++) {
        if (in[row() + i] > 3) {
            sum -= in[i];
            out[row() + i + 1] = i;
        }
    }
    out[row()] = sum;
}

KERNEL(columns)
{
    int step = n % 3 + 1;
    for (int i = 0; i < n; i++)
        out[row() + i * step] += in[i * step];
}

KERNEL(fixed_count)
{
    float sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += __half2float(__float2half(in[row() + i]));
    out[row()] = sum + n;
}

KERNEL(pairs)
{
    for (int i = 0; i < n; i++) {
        out[row() + 2 * i] = fminf(in[2 * i], 3);
        out[row() + 2 * i + 1] = fmaxf(in[2 * i + 1], 3);
    }
}

KERNEL(tally)
{
    for (const float *x = in + row(); x < in + row() + n; x++)
        atomicAdd(&out[(int)*x], 1);
}

KERNEL(serial)
{
    for (int i = 0; i < 50 * n; i++) /* @serial */
        out[i] += 2 * in[i];
}

KERNEL(serial_fixed)
{
    for (int i = 0; i < 5000; i++)
        out[i] = in[i] + n;
}

KERNEL(serial_sum)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += in[i];
    *out = sum;
}

KERNEL(serial_twice)
{
    for (int i = 0; i < n; i++)
        out[i] = in[i];
    for (int i = 0; i < n; i++)
        out[ROW + i] = out[n - 1 - i];
}

KERNEL(serial_then_one)
{
    for (int i = 0; i < n; i++)
        out[i] = in[i];
    out[0] = in[1];
}

KERNEL(serial_steps)
{
    for (int step = 0; step < n; step++)
        for (int i = 0; i < n; i++)
            out[step + i] += in[i];
}

KERNEL(prefix)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        out[row() + i] = sum += in[i];
}

KERNEL(decay)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum = sum * 0.5F + in[row() + i];
    out[row()] = sum;
}

KERNEL(restarts)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum = in[row() + i] > 0 ? sum + 1 : 0;
    out[row()] = sum;
}

KERNEL(clamped_sum)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum = fmaxf(sum + in[row() + i], 0);
    out[row()] = sum;
}

KERNEL(compensated)
{
    float sum = 0, lost = 0;
    for (int i = 0; i < n; i++) {
        float term = in[row() + i] - lost, next = sum + term;
        lost = next - sum - term;
        sum = next;
    }
    out[row()] = sum;
}

KERNEL(place_of_max)
{
    float top = 0;
    int place = 0;
    for (int i = 0; i < n; i++) {
        if (in[row() + i] > top) {
            top = in[row() + i];
            place = i;
        }
    }
    out[row()] = place;
}

KERNEL(from_previous)
{
    float previous;
    for (int i = 0; i < n; i++) {
        float value = in[row() + i];
        if (i)
            out[row() + i] = value - previous;
        previous = value;
    }
}

KERNEL(last_value)
{
    float value = 0;
    for (int i = 0; i < n; i++)
        out[row() + i + 1] = value = in[i] * 2;
    out[row()] = value;
}

KERNEL(shift)
{
    for (int i = 0; i < n; i++)
        out[row() + i] = out[row() + i + 1] + in[i];
}

KERNEL(shift_by)
{
    for (int i = 0; i < n; i++)
        out[row() + i] = out[row() + i + (int)*in];
}

KERNEL(scatter)
{
    for (int i = 0; i < n; i++)
        out[row() + (int)in[i]] = i;
}

KERNEL(clamped_index)
{
    for (int i = 0; i < n; i++)
        out[row() + min(i, 9)] = in[i];
}

KERNEL(search)
{
    int i = 0;
    while (in[row() + i] != 7)
        i++;
    out[row()] = i + n;
}

KERNEL(doubling)
{
    for (int i = 1; i < n; i *= 2)
        out[row() + i] = in[i];
}

KERNEL(settles)
{
    float sum = 0;
    do {
        for (int i = 0; i < 1024; i++)
            sum += in[row() + i];
        out[row() + n] = ++sum;
    } while (sum < 100);
}

KERNEL(together)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += in[row() + i];
    out[row()] = __shfl_xor_sync(~0U, sum, 1);
}

KERNEL(bound_in_memory)
{
    const unsigned char *bytes = (const unsigned char *)(in + row());
    for (int i = bytes[3]; i < bytes[2] + n; i++)
        out[row()] += in[i];
}

KERNEL(serial_pivot)
{
    float pivot = out[0];
    for (int i = 0; i < n; i++)
        out[i] -= pivot * in[i];
}

__device__ __forceinline__ void add_to(float *to, const float *from, int n)
{
    for (int i = 0; i < n; i++)
        to[i] += from[i];
}

KERNEL(serial_calls)
{
    add_to(out, in, n);
    add_to(out + n / 2, in, n);
}

KERNEL(tank)
{
    float level = 0;
    for (int i = 0; i < n; i++)
        level = 50 - fmaxf(50 - level - in[i], 0);
    out[row()] = level;
}

KERNEL(rises)
{
    float top = 0;
    for (int i = 0; i < n; i++) {
        float next = fmaxf(top, in[i]);
        out[row() + i] = next - top;
        top = next;
    }
}

KERNEL(alternates)
{
    float sum = n;
    for (int i = 0; i < 1024; i++)
        sum = in[i] - sum;
    out[row()] = sum;
}

KERNEL(two_atomics)
{
    for (int i = 0; i < n; i++) {
        atomicAdd((int *)out, (int)in[i] - 4);
        atomicMax((int *)out, 0);
    }
}

KERNEL(polls)
{
    unsigned seen = 0;
    for (int turn = 0; turn < 3 && !seen; turn++) {
        add_to(out + row(), in, n);
        asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(in));
    }
}

extern "C" __global__ void loaded_twice(float **rows, float *flag, int n)
{
    float *to = rows[threadIdx.x];
    *(char *)flag = 1;
    const float *from = rows[threadIdx.x] + n / 3;
    for (int i = 0; i < n; i++)
        to[i] = from[i];
}

KERNEL(given_step)
{
    int step = n % 5 + 1;
    for (int i = n % 3; i < n; i += step)
        out[row()] += in[i];
    for (int i = n; i >= 1; i -= step)
        out[row() + i] = in[i] + i;
}
