/* Prints two numbers of std::random_device. */
#include <cstdio>
#include <random>

int main()
{
    std::random_device device;
    printf("%u\n", device());
    printf("%u\n", device());
}
