#include "cupti/lines/tally.h"

#include <cupti_pcsampling.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "base/text.h"
#include "cupti/lines/line_table.h"
#include "cupti/sink.h"
#include "cupti/table.h"

#define INSTRUCTION_BYTES 16
#define DRAIN_STALL "drain"
#define STALL_NAME_SIZE 48

struct module {
    char *cubin;
    size_t size;
};

struct function {
    char *name;
    uint32_t cubin_crc;
    struct table instructions;
};

struct instruction {
    uint64_t offset;
    struct weight weight;
};

static pthread_mutex_t module_lock = PTHREAD_MUTEX_INITIALIZER;
static struct table modules = TABLE_OF(struct module), functions = TABLE_OF(struct function);
static char stall_names[MOST_STALLS][STALL_NAME_SIZE];

void tally_add_module(const char *cubin, size_t size)
{
    struct elf elf;
    CUpti_GetCubinCrcParams sum = {CUpti_GetCubinCrcParamsSize, size, cubin};
    if (!elf_open(&elf, cubin, size) || !line_table_exists(&elf) ||
        cuptiGetCubinCrc(&sum) != CUPTI_SUCCESS)
        return;
    pthread_mutex_lock(&module_lock);
    struct module *module = table_add(&modules, hash_word(0, (uint32_t)sum.cubinCrc));
    if (module && !module->cubin && (module->cubin = malloc(size))) {
        memcpy(module->cubin, cubin, size);
        module->size = size;
    }
    pthread_mutex_unlock(&module_lock);
}

int tally_stall(const char *name)
{
    for (int i = 0; i < MOST_STALLS; i++) {
        if (!stall_names[i][0])
            snprintf(stall_names[i], sizeof stall_names[i], "%s", name);
        if (strcmp(stall_names[i], name) == 0)
            return i;
    }
    return -1;
}

struct weight *tally_at(uint32_t cubin_crc, const char *name, uint64_t offset)
{
    struct function *function = name ? table_add(&functions, hash_text(cubin_crc, name)) : NULL;
    if (function && !function->name)
        *function = (struct function){strdup(name), cubin_crc, TABLE_OF(struct instruction)};
    struct instruction *instruction = function && function->name
                                          ? table_add(&function->instructions, hash_word(0, offset))
                                          : NULL;
    if (!instruction)
        return NULL;
    instruction->offset = offset;
    return &instruction->weight;
}

static void add_weight(struct weight *sum, const struct weight *part)
{
    for (size_t i = 0; i < MOST_STALLS; i++)
        sum->samples[i] += part->samples[i];
}

static void set_weight(struct site *site, const struct weight *weight)
{
    for (size_t i = 0; i < MOST_STALLS; i++) {
        if (!weight->samples[i])
            continue;
        site->samples = add_known(site->samples, weight->samples[i]);
        if (weight->samples[i] > site->stall_samples) {
            site->stall = stall_names[i];
            site->stall_samples = weight->samples[i];
        }
    }
}

static uint64_t line_key(const struct line_table *table, uint64_t offset)
{
    struct source_line source;
    return line_table_find(table, offset, &source) ? hash_text((uint64_t)source.line, source.file)
                                                   : 0;
}

/* A warp that waits for its last writes is sampled at the kernel's exit, often a closing brace. The
 * line before that made the writes. */
static uint64_t offset_of_cause(const struct line_table *table,
                                const struct instruction *instruction)
{
    struct site site = site_blank();
    set_weight(&site, &instruction->weight);
    uint64_t offset = instruction->offset, key = line_key(table, offset);
    if (!key || !text_equal(site.stall, DRAIN_STALL))
        return offset;
    while (offset >= INSTRUCTION_BYTES && line_key(table, offset) == key)
        offset -= INSTRUCTION_BYTES;
    return offset;
}

/* Gives one instruction for each line, with the weight of all. Those without a line count as one.
 */
static struct table sum_lines(const struct function *function, const struct line_table *table)
{
    struct table lines = TABLE_OF(struct instruction);
    const struct instruction *instructions = function->instructions.items;
    for (size_t i = 0; i < function->instructions.count; i++) {
        uint64_t offset = offset_of_cause(table, &instructions[i]);
        struct instruction *line = table_add(&lines, line_key(table, offset));
        if (line) {
            line->offset = offset;
            add_weight(&line->weight, &instructions[i].weight);
        }
    }
    return lines;
}

static size_t write_function(const struct function *function)
{
    const struct module *module = table_find(&modules, hash_word(0, function->cubin_crc));
    struct elf elf;
    struct line_table table = {0};
    if (module && elf_open(&elf, module->cubin, module->size))
        table = line_table_read(&elf, function->name);
    struct table lines = sum_lines(function, &table);
    size_t written = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const struct instruction *line = (const struct instruction *)lines.items + i;
        struct site site = site_blank();
        struct source_line source;
        site.kernel = site.function = function->name;
        if (line_table_find(&table, line->offset, &source)) {
            site.file = source.file;
            site.line = source.line;
        }
        set_weight(&site, &line->weight);
        if (known(site.samples)) {
            sink_row(&site_type, &site);
            written++;
        }
    }
    table_free(&lines);
    line_table_free(&table);
    return written;
}

static bool is_wanted(const struct metric_filter *filter, const char *name)
{
    char *plain = demangled(name);
    bool wanted = metric_filter_name(filter, name) || (plain && metric_filter_name(filter, plain));
    free(plain);
    return wanted;
}

size_t tally_write(const struct metric_filter *filter)
{
    size_t written = 0;
    const struct function *all = functions.items;
    pthread_mutex_lock(&module_lock);
    for (size_t i = 0; i < functions.count; i++)
        if (all[i].name && is_wanted(filter, all[i].name))
            written += write_function(&all[i]);
    pthread_mutex_unlock(&module_lock);
    return written;
}
