#include "gpu/cubin_elf.h"

#include <string.h>

struct bytes bytes_part(struct bytes whole, uint64_t offset, uint64_t size)
{
    if (offset >= whole.size || size > whole.size - offset)
        return (struct bytes){"", 0};
    return (struct bytes){whole.data + offset, size};
}

bool bytes_read(struct bytes from, uint64_t offset, void *to, size_t size)
{
    struct bytes found = bytes_part(from, offset, size);
    memset(to, 0, size);
    memcpy(to, found.data, found.size);
    return found.size != 0;
}

const char *bytes_string(struct bytes table, uint64_t offset)
{
    if (offset >= table.size || !memchr(table.data + offset, '\0', table.size - offset))
        return "";
    return table.data + offset;
}

static Elf64_Shdr section(const struct elf *elf, size_t index)
{
    Elf64_Shdr header;
    bytes_read(elf->headers, index * sizeof header, &header, sizeof header);
    return header;
}

struct bytes elf_contents(const struct elf *elf, size_t index)
{
    Elf64_Shdr header = section(elf, index);
    return bytes_part(elf->file, header.sh_offset, index ? header.sh_size : 0);
}

bool elf_open(struct elf *elf, const char *data, size_t size)
{
    Elf64_Ehdr header;
    *elf = (struct elf){.file = {data, data ? size : 0}};
    if (!bytes_read(elf->file, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    elf->headers = bytes_part(elf->file, header.e_shoff, size - header.e_shoff);

    /* Numbers too large for the file's header are in the first section's. */
    Elf64_Shdr first = section(elf, 0);
    elf->section_count = header.e_shnum ? header.e_shnum : first.sh_size;
    elf->section_names =
        elf_contents(elf, header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link);
    if (elf->section_count > elf->headers.size / sizeof first)
        return false;
    size_t table = elf_find_section(elf, ".symtab");
    elf->symbols = elf_contents(elf, table);
    elf->symbol_names = elf_contents(elf, table ? section(elf, table).sh_link : 0);
    return true;
}

const char *elf_section_name(const struct elf *elf, size_t index)
{
    return bytes_string(elf->section_names, section(elf, index).sh_name);
}

size_t elf_find_section(const struct elf *elf, const char *name)
{
    for (size_t i = 1; i < elf->section_count; i++)
        if (strcmp(elf_section_name(elf, i), name) == 0)
            return i;
    return 0;
}

Elf64_Sym elf_symbol(const struct elf *elf, size_t index)
{
    Elf64_Sym symbol;
    bytes_read(elf->symbols, index * sizeof symbol, &symbol, sizeof symbol);
    return symbol;
}

size_t elf_find_symbol(const struct elf *elf, const char *name)
{
    for (size_t i = 1; i < elf->symbols.size / sizeof(Elf64_Sym); i++)
        if (strcmp(bytes_string(elf->symbol_names, elf_symbol(elf, i).st_name), name) == 0)
            return i;
    return 0;
}
