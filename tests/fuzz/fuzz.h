/* What the fuzz targets share. Each is one file that defines LLVMFuzzerTestOneInput. */
#ifndef UMPROF_TESTS_FUZZ_H
#define UMPROF_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Ends the process, as a finding, unless the condition holds. */
void insist(bool condition, const char *claim);
/* Appends a file's bytes. */
void read_whole(const char *path, struct buffer *bytes);

/* Imports the bytes as a file, and checks what must hold for any input: a refusal names its cause
 * and stores nothing, and what is stored can be shown and is not stored twice. */
void import_bytes(const void *data, size_t size);

#endif
