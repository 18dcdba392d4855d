#include "import/devices.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define AT(field) offsetof(struct device, field)
#define LARGEST_VALUE 1e15
#define NVPROF_CELL_BYTES 15

static const struct {
    const char *name;
    size_t offset;
    bool may_be_zero;
} attributes[] = {
    {"compute_capability_major", AT(cc_major)},
    {"compute_capability_minor", AT(cc_minor), true},
    {"multiprocessor_count", AT(sm_count)},
    {"warp_size", AT(warp_size)},
    {"max_threads_per_block", AT(max_threads_per_block)},
    {"max_threads_per_multiprocessor", AT(max_threads_per_sm)},
    {"max_blocks_per_multiprocessor", AT(max_blocks_per_sm)},
    {"max_block_dim_x", AT(max_block_x)},
    {"max_block_dim_y", AT(max_block_y)},
    {"max_block_dim_z", AT(max_block_z)},
    {"max_grid_dim_x", AT(max_grid_x)},
    {"max_grid_dim_y", AT(max_grid_y)},
    {"max_grid_dim_z", AT(max_grid_z)},
    {"max_registers_per_block", AT(registers_per_block)},
    {"max_registers_per_multiprocessor", AT(registers_per_sm)},
    {"max_shared_memory_per_block", AT(shared_per_block)},
    {"max_shared_memory_per_block_optin", AT(shared_per_block_optin)},
    {"max_shared_memory_per_multiprocessor", AT(shared_per_sm)},
    {"reserved_shared_memory_per_block", AT(shared_reserved_per_block), true},
    {"total_memory", AT(memory_bytes)},
    {"total_constant_memory", AT(constant_bytes)},
    {"l2_cache_size", AT(l2_bytes)},
    {"clock_rate", AT(clock_khz)},
    {"memory_clock_rate", AT(memory_clock_khz)},
    {"global_memory_bus_width", AT(memory_bus_bits)},
    {"async_engine_count", AT(copy_engines), true},
    {"ecc_enabled", AT(ecc), true},
    {"integrated", AT(integrated), true},
    {"unified_addressing", AT(unified_addressing), true},
    {"can_map_host_memory", AT(can_map_host), true},
    {"managed_memory", AT(managed_memory), true},
    {"concurrent_managed_access", AT(concurrent_managed_access), true},
    {"pageable_memory_access", AT(pageable_access), true},
    {"pageable_memory_access_uses_host_page_tables", AT(host_page_tables), true},
};

void device_set_attribute(struct device *device, const char *attribute, double value)
{
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (text_equal(attributes[i].name, attribute) && value >= !attributes[i].may_be_zero &&
            value < LARGEST_VALUE)
            *FIELD_AT(int64_t, device, &attributes[i]) = integer_of(value);
}

void device_derive(struct device *device)
{
    /* Two transfers a clock. An integrated GPU reports another clock than its memory's. */
    if (device->memory_clock_khz > 0 && device->memory_bus_bits > 0 && device->integrated != 1)
        device->peak_bandwidth =
            2 * 1e3 * (double)device->memory_clock_khz * (double)device->memory_bus_bits / 8;
}

void device_complete(struct device *device, const struct device *other)
{
    for (size_t i = 0; i < device_type.field_count; i++) {
        const struct field *field = &device_type.fields[i];
        if (field->type == FIELD_INTEGER && !known(FIELD_OF(int64_t, device, field)))
            *FIELD_AT(int64_t, device, field) = FIELD_OF(int64_t, other, field);
        else if (field->type == FIELD_REAL && isnan(FIELD_OF(double, device, field)))
            *FIELD_AT(double, device, field) = FIELD_OF(double, other, field);
        else if (field->type == FIELD_TEXT && !FIELD_OF(const char *, device, field))
            *FIELD_AT(const char *, device, field) = FIELD_OF(const char *, other, field);
    }
}

static const char *without_vendor(const char *name)
{
    return text_starts(name, "NVIDIA ") ? name + strlen("NVIDIA ") : name;
}

/* nsys ends a shortened cell with an ellipsis, and nvprof's traces keep 15 characters. */
static bool is_start_of(const char *part, const char *whole)
{
    size_t length = strlen(part);
    bool has_dots = text_ends(part, "\u2026") || text_ends(part, "...");
    const char *start = without_vendor(part), *end = part + length - (has_dots ? strlen("...") : 0);
    return (has_dots || length == NVPROF_CELL_BYTES || length == NVPROF_CELL_BYTES - 1) &&
           end > start && strncmp(without_vendor(whole), start, (size_t)(end - start)) == 0;
}

bool device_names_agree(const char *a, const char *b)
{
    return text_equal(without_vendor(a), without_vendor(b)) || is_start_of(a, b) ||
           is_start_of(b, a);
}
