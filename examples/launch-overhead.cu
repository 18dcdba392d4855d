/* Every row gets a launch of its own, which takes longer to start than to run.
 * Fixed: one launch covers all the rows. */
#include "example.cuh"

constexpr unsigned ROWS = 500, WIDTH = 32768, ROUNDS = 4, STEPS = 48;

__global__ void advance(unsigned *state)
{
    state[thread_index()] = mix(state[thread_index()], STEPS);
}

int main(int argc, char **argv)
{
    unsigned rows_at_once = is_mended(argc, argv) ? ROWS : 1;
    unsigned *state = counting_array(ROWS * WIDTH);

    for (unsigned round = 0; round < ROUNDS; round++) {
        for (unsigned row = 0; row < ROWS; row += rows_at_once)
            advance<<<rows_at_once * WIDTH / BLOCK, BLOCK>>>(state + row * WIDTH);
    }
    return check_array(state, ROWS * WIDTH, [](unsigned i) { return mix(i, ROUNDS * STEPS); });
}
