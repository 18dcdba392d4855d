/* Each block multiplies a 32 x 32 tile by its transpose. A warp reads down a column of the tile,
 * all of which lies in one bank of shared memory. Fixed: each row is padded by one word. */
#include "example.cuh"

constexpr unsigned SIDE = 32, TILE = SIDE * SIDE, N = 16 * MEGA, ROUNDS = 10;

template <unsigned PADDING> __global__ void square_tiles(unsigned *output, const unsigned *input)
{
    __shared__ unsigned tile[SIDE][SIDE + PADDING];
    unsigned row = threadIdx.x / SIDE, column = threadIdx.x % SIDE, sum = 0;

    tile[row][column] = input[thread_index()];
    __syncthreads();
    for (unsigned k = 0; k < SIDE; k++)
        sum += tile[row][k] * tile[column][k];
    output[thread_index()] = sum;
}

static unsigned expected(unsigned i)
{
    unsigned first = i - i % TILE, row = i % TILE / SIDE, column = i % SIDE, sum = 0;

    for (unsigned k = 0; k < SIDE; k++)
        sum += (first + row * SIDE + k) * (first + column * SIDE + k);
    return sum;
}

int main(int argc, char **argv)
{
    auto kernel = is_mended(argc, argv) ? square_tiles<1> : square_tiles<0>;
    unsigned *input = counting_array(N), *output = device_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        kernel<<<N / TILE, TILE>>>(output, input);
    return check_array(output, N, expected);
}
