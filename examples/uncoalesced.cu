/* Neighbouring threads take neighbouring rows of a row-major matrix, so each of a warp's accesses
 * needs a sector of its own. Fixed: they take neighbouring columns. */
#include "example.cuh"

constexpr unsigned SIDE = 4096, N = SIDE * SIDE, ROUNDS = 10;

__global__ void advance(unsigned *matrix, bool mended)
{
    unsigned fast = thread_index() % SIDE, slow = thread_index() / SIDE;
    unsigned row = mended ? slow : fast, column = mended ? fast : slow;

    matrix[row * SIDE + column] = mix(matrix[row * SIDE + column], 1);
}

int main(int argc, char **argv)
{
    bool mended = is_mended(argc, argv);
    unsigned *matrix = counting_array(N);

    for (unsigned round = 0; round < ROUNDS; round++)
        advance<<<N / BLOCK, BLOCK>>>(matrix, mended);
    return check_array(matrix, N, [](unsigned i) { return mix(i, ROUNDS); });
}
