/* A cubin is an ELF file. Each kernel has a section of attributes, one of which lists the symbols
 * of the driver's functions that it calls, directly or not. */
#include "cupti/cubin.h"

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

#define ATTRIBUTES_PREFIX ".nv.info."
#define PRINTF_SYMBOL "vprintf"
#define FORMAT_WITH_PAYLOAD 4
#define ATTRIBUTE_EXTERNS 15

struct attribute {
    uint8_t format, kind;
    uint16_t value; /* FORMAT_WITH_PAYLOAD: the bytes that follow */
};

struct bytes {
    const char *data;
    size_t size;
};

struct elf {
    struct bytes file, headers;
    size_t section_count, names_section;
};

/* Empty if it does not lie inside. */
static struct bytes part(struct bytes whole, uint64_t offset, uint64_t size)
{
    if (offset > whole.size || size > whole.size - offset)
        return (struct bytes){"", 0};
    return (struct bytes){whole.data + offset, size};
}

/* What is missing reads as zeros. */
static bool read_at(struct bytes from, uint64_t offset, void *to, size_t size)
{
    struct bytes found = part(from, offset, size);

    memset(to, 0, size);
    memcpy(to, found.data, found.size);
    return found.size != 0;
}

static const char *string_at(struct bytes table, uint32_t offset)
{
    if (offset >= table.size || !memchr(table.data + offset, '\0', table.size - offset))
        return "";
    return table.data + offset;
}

static Elf64_Shdr section(const struct elf *elf, size_t index)
{
    Elf64_Shdr header;

    read_at(elf->headers, index * sizeof header, &header, sizeof header);
    return header;
}

static struct bytes contents(const struct elf *elf, size_t index)
{
    Elf64_Shdr header = section(elf, index);

    return part(elf->file, header.sh_offset, header.sh_size);
}

static bool open_elf(struct elf *elf, struct bytes file)
{
    Elf64_Ehdr header;

    if (!read_at(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    elf->file = file;
    elf->headers = part(file, header.e_shoff, file.size - header.e_shoff);

    /* Numbers too large for the file's header are in the first section's. */
    Elf64_Shdr first = section(elf, 0);
    elf->section_count = header.e_shnum ? header.e_shnum : first.sh_size;
    elf->names_section = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link;
    return elf->section_count <= elf->headers.size / sizeof first;
}

/* The symbol's index, or 0. */
static uint32_t find_printf(const struct elf *elf)
{
    for (size_t i = 0; i < elf->section_count; i++) {
        if (section(elf, i).sh_type != SHT_SYMTAB)
            continue;

        struct bytes symbols = contents(elf, i), names = contents(elf, section(elf, i).sh_link);
        Elf64_Sym symbol;
        for (uint32_t at = 1; read_at(symbols, at * sizeof symbol, &symbol, sizeof symbol); at++) {
            if (strcmp(string_at(names, symbol.st_name), PRINTF_SYMBOL) == 0)
                return at;
        }
    }
    return 0;
}

static bool lists(struct bytes symbols, uint32_t wanted)
{
    uint32_t symbol;

    for (size_t at = 0; read_at(symbols, at, &symbol, sizeof symbol); at += sizeof symbol) {
        if (symbol == wanted)
            return true;
    }
    return false;
}

static bool calls(struct bytes attributes, uint32_t symbol)
{
    struct attribute attribute;

    for (size_t at = 0; read_at(attributes, at, &attribute, sizeof attribute);) {
        size_t payload = attribute.format == FORMAT_WITH_PAYLOAD ? attribute.value : 0;

        at += sizeof attribute;
        if (attribute.kind == ATTRIBUTE_EXTERNS && lists(part(attributes, at, payload), symbol))
            return true;
        at += payload;
    }
    return false;
}

void cubin_find_printing(const char *cubin, size_t size, void (*visit)(const char *kernel))
{
    struct elf elf;
    uint32_t symbol = cubin && open_elf(&elf, (struct bytes){cubin, size}) ? find_printf(&elf) : 0;

    for (size_t i = 0; symbol && i < elf.section_count; i++) {
        const char *name = string_at(contents(&elf, elf.names_section), section(&elf, i).sh_name);

        if (text_starts(name, ATTRIBUTES_PREFIX) && calls(contents(&elf, i), symbol))
            visit(name + strlen(ATTRIBUTES_PREFIX));
    }
}
