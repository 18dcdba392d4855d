/* Reads a cubin, which is an ELF file, in memory. Any bytes are safe to give: what lies outside
 * them reads as empty or as zeros. */
#ifndef UMPROF_GPU_CUBIN_ELF_H
#define UMPROF_GPU_CUBIN_ELF_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    const char *data;
    size_t size;
};

struct bytes bytes_part(struct bytes whole, uint64_t offset, uint64_t size);
/* False if it does not lie inside. */
bool bytes_read(struct bytes from, uint64_t offset, void *to, size_t size);
const char *bytes_string(struct bytes table, uint64_t offset);

struct elf {
    struct bytes file, headers, section_names, symbols, symbol_names;
    size_t section_count;
};

/* False if it is no 64-bit ELF file. `data` may be NULL. */
bool elf_open(struct elf *elf, const char *data, size_t size);
const char *elf_section_name(const struct elf *elf, size_t index);
struct bytes elf_contents(const struct elf *elf, size_t index);
/* The index of the section or the symbol with this name, or 0. */
size_t elf_find_section(const struct elf *elf, const char *name);
size_t elf_find_symbol(const struct elf *elf, const char *name);
Elf64_Sym elf_symbol(const struct elf *elf, size_t index);

#endif
