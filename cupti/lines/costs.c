#include "cupti/lines/costs.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cupti/lines/line_table.h"
#include "gpu/line_cost.h"
#include "gpu/module_image.h"

/* From Volta on, an instruction begins with its opcode in 12 bits. nvdisasm gives these. */
#define FIRST_ARCHITECTURE 70
#define OPCODE_MASK 0xfff
#define OPCODE_LOCAL_LOAD 0x983
#define OPCODE_LOCAL_STORE 0x387
#define ABI_WITH_SHIFTED_ARCHITECTURE 8
#define ROUTINE "__cuda_sm"
#define POWER_ROUTINE "__internal_accurate_pow" /* of doubles */

struct text_line {
    const char *text;
    bool seen;
};

struct text_lines {
    struct text_line *items; /* from 1, with one of NULL at each end */
    size_t count;
};

static unsigned architecture_of(const struct elf *cubin)
{
    Elf64_Ehdr header;
    bytes_read(cubin->file, 0, &header, sizeof header);
    bool shifted = header.e_ident[EI_ABIVERSION] >= ABI_WITH_SHIFTED_ARCHITECTURE;
    return (header.e_flags >> (shifted ? 8 : 0)) & 0xff;
}

static struct text_lines split_lines(struct bytes section)
{
    struct text_lines lines = {0};
    for (size_t i = 0; i < section.size; i++)
        lines.count += section.data[i] == '\0';
    lines.items = lines.count ? calloc(lines.count + 2, sizeof *lines.items) : NULL;
    if (!lines.items)
        return (struct text_lines){0};
    for (size_t number = 1, at = 0; number <= lines.count; number++) {
        lines.items[number].text = section.data + at;
        at += strlen(section.data + at) + 1;
    }
    return lines;
}

static bool is_beside(const struct text_line *line, const char *word)
{
    for (int i = -1; i <= 1; i++)
        if (line[i].text && strstr(line[i].text, word))
            return true;
    return false;
}

static unsigned costs_of_line(const struct text_line *line)
{
    if (!line->text || is_beside(line, HUGE_ANGLE_FACTOR))
        return 0;
    const char *opcode = line->text + strspn(line->text, "{ \t");
    if (*opcode == '@')
        opcode += strcspn(opcode, " \t");
    const char *comma = strrchr(opcode, ',');
    return ptx_costs(opcode + strspn(opcode, " \t"),
                     comma ? comma + 1 + strspn(comma + 1, " \t") : "");
}

/* As in "__cuda_sm20_div_rn_f64_full" and "__cuda_sm20_rem_u64". */
static unsigned costs_of_routine(const char *name)
{
    if (text_equal(name, POWER_ROUTINE))
        return COST(COST_FP64);
    if (strstr(name, "sqrt"))
        return COST(COST_ROOTS);
    if (strstr(name, "div_s") || strstr(name, "div_u") || strstr(name, "rem_"))
        return COST(COST_INTEGER_DIVISIONS);
    return strstr(name, "div") || strstr(name, "rcp") ? COST(COST_DIVISIONS) : 0;
}

static void mark_routines(const struct elf *cubin, size_t section, struct kernel_costs *kernel)
{
    for (size_t i = 1; i < cubin->symbols.size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol = elf_symbol(cubin, i);
        const char *whole = bytes_string(cubin->symbol_names, symbol.st_name);
        const char *name = symbol.st_shndx != section ? NULL
                           : strstr(whole, ROUTINE)   ? strstr(whole, ROUTINE)
                                                      : strstr(whole, POWER_ROUTINE);
        for (uint64_t at = symbol.st_value / INSTRUCTION_BYTES;
             name && at < kernel->count &&
             at * INSTRUCTION_BYTES - symbol.st_value < symbol.st_size;
             at++)
            kernel->items[at] = (struct instruction_costs){costs_of_routine(name), 0, true};
    }
}

struct kernel_costs costs_read(const struct elf *cubin, const char *function)
{
    size_t section = elf_symbol(cubin, elf_find_symbol(cubin, function)).st_shndx;
    struct bytes code = elf_contents(cubin, section);
    struct line_table table = line_table_read_ptx(cubin, function);
    struct source_line place;
    const char *name = line_table_find(&table, 0, &place) ? place.file : PTX_SECTION;
    struct text_lines lines = split_lines(elf_contents(cubin, elf_find_section(cubin, name)));
    struct kernel_costs kernel = {0};
    if (table.count && lines.count && architecture_of(cubin) >= FIRST_ARCHITECTURE)
        kernel.items = calloc(code.size / INSTRUCTION_BYTES + 1, sizeof *kernel.items);
    kernel.count = kernel.items ? code.size / INSTRUCTION_BYTES : 0;
    mark_routines(cubin, section, &kernel);

    for (size_t i = 0; i < kernel.count; i++) {
        struct instruction_costs *one = &kernel.items[i];
        if (one->in_routine)
            continue;
        line_table_find(&table, i * INSTRUCTION_BYTES, &place);
        if (place.line > 0 && (uint64_t)place.line <= lines.count) {
            struct text_line *line = &lines.items[place.line];
            one->costs = costs_of_line(line);
            one->counted = line->seen ? 0 : one->costs;
            one->calls_power = is_beside(line, POWER_ROUTINE ",");
            line->seen = true;
        }
        uint16_t opcode;
        bytes_read(code, i * INSTRUCTION_BYTES, &opcode, sizeof opcode);
        opcode &= OPCODE_MASK;
        if (opcode == OPCODE_LOCAL_LOAD || opcode == OPCODE_LOCAL_STORE) {
            one->costs |= COST(COST_LOCAL);
            one->counted |= COST(COST_LOCAL);
        }
    }
    free(lines.items);
    line_table_free(&table);
    return kernel;
}
