/* UUIDs as text. Nothing here allocates, so the injected libraries may use it. */
#ifndef UMPROF_BASE_UUID_H
#define UMPROF_BASE_UUID_H

#include <stdint.h>

#include "base/units.h"

#define UUID_BYTES 16

/* The UUID in these 16 bytes. */
struct label uuid_text(const void *bytes);
/* The UUID of that version whose other bits are the given ones. */
struct label uuid_of_bits(uint64_t high, uint64_t low, unsigned version);
struct label uuid_random(void);

#endif
