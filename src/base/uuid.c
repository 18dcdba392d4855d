#include "base/uuid.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/system.h"

struct label uuid_text(const void *bytes)
{
    struct label label;
    char *end = label.text;
    for (size_t i = 0; i < UUID_BYTES; i++) {
        bool starts_group = i >= 4 && i <= 10 && i % 2 == 0;
        end += sprintf(end, "%s%02x", starts_group ? "-" : "", ((const unsigned char *)bytes)[i]);
    }
    return label;
}

struct label uuid_of_bits(uint64_t high, uint64_t low, unsigned version)
{
    uint64_t words[] = {htobe64((high & ~UINT64_C(0xf000)) | version << 12),
                        htobe64((low & UINT64_MAX >> 2) | UINT64_C(1) << 63)};
    unsigned char bytes[UUID_BYTES];
    memcpy(bytes, words, sizeof bytes);
    return uuid_text(bytes);
}

struct label uuid_random(void)
{
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != (ssize_t)sizeof bits) {
        bits[0] = (uint64_t)realtime_ns();
        bits[1] = (uint64_t)monotonic_ns() << 22 ^ (uint64_t)getpid();
    }
    return uuid_of_bits(bits[0], bits[1], 4);
}
