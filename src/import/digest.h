/* A fast 128-bit fingerprint, by which repeated content is known. It is not cryptographic. Digests
 * are stored, so the arithmetic must never change. */
#ifndef UMPROF_IMPORT_DIGEST_H
#define UMPROF_IMPORT_DIGEST_H

#include <stddef.h>
#include <stdint.h>

#include "base/units.h"
#include "model/row.h"

/* Zero-initialise it. */
struct digest {
    uint64_t high, low;
};

static inline void digest_integer(struct digest *digest, int64_t value)
{
    uint64_t low = (digest->low ^ (uint64_t)value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    low ^= low >> 32;
    uint64_t high = (digest->high + low) * UINT64_C(0xbf58476d1ce4e5b9);
    digest->low = low + digest->high;
    digest->high = high ^ high >> 29;
}

void digest_bytes(struct digest *digest, const void *bytes, size_t length);
/* NULL differs from "". */
void digest_text(struct digest *digest, const char *text);
/* Only the known fields count, so that a field added to the model changes no digest. */
void digest_row(struct digest *digest, const struct row_type *type, const void *row);
/* The digest in the shape of a version 8 UUID. */
struct label digest_uuid(struct digest digest);

#endif
