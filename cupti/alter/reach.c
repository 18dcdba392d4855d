#include "cupti/alter/reach.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "cupti/alter/modules.h"

#define NO_MEMORY "the host ran out of memory"
#define OWNED_KINDS (~(1U << REGION_FOREIGN | 1U << REGION_SURFACE))
/* A smaller number is more likely a count than an address. */
#define LOWEST_HOST_ADDRESS (UINT64_C(1) << 40)

struct pointer_facts {
    unsigned type, managed;
    int device;
    CUcontext context;
    CUdeviceptr on_device, start;
    size_t bytes;
};

static struct pointer_facts facts_of(CUdeviceptr address)
{
    struct pointer_facts facts = {0};
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *results[] = {&facts.type,      &facts.managed, &facts.device, &facts.context,
                       &facts.on_device, &facts.start,   &facts.bytes};
    if (!CALL_OK(cuPointerGetAttributes, COUNT_OF(attributes), attributes, results, address))
        return (struct pointer_facts){0};
    return facts;
}

struct search {
    CUdevice device;
    CUcontext context;
    struct areas *areas;
    const char *obstacle;
};

bool area_is_on_host(const struct area *area)
{
    return area->region.kind == REGION_PINNED || area->region.kind == REGION_MAPPED;
}

static bool is_writable(const struct search *search, const struct region *region)
{
    CUmemLocation location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = search->device};
    unsigned long long access = 0;
    return region->kind != REGION_VIRTUAL ||
           (CALL_OK(cuMemGetAccess, &access, &location, region->address) &&
            access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

/* Memory of other GPUs and contexts counts only if an argument points into it. */
static void consider(struct search *search, struct region region, bool is_argument)
{
    struct pointer_facts facts = facts_of(region.address);
    bool elsewhere =
        facts.type == CU_MEMORYTYPE_DEVICE && !facts.managed &&
        (facts.device != search->device || (facts.context && facts.context != search->context));
    if (!facts.type || !facts.on_device || (elsewhere && !is_argument) ||
        !is_writable(search, &region))
        return;
    region.address = facts.on_device;
    if (facts.managed)
        region.kind = REGION_MANAGED;
    if (!GROW(*search->areas, ((struct area){.region = region, .is_argument = is_argument})))
        search->obstacle = NO_MEMORY;
}

static bool is_host_memory(const struct search *search, uint64_t word)
{
    int reaches = 0;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return word >= LOWEST_HOST_ADDRESS &&
           CALL_OK(cuDeviceGetAttribute, &reaches, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                   search->device) &&
           reaches && msync(host_pointer(word / page * page), page, MS_ASYNC) == 0;
}

static void follow_argument(void *context, uint64_t word, bool whole)
{
    struct search *search = context;
    FOR_EACH (area, *search->areas) {
        if (word - area->region.address < area->region.bytes) {
            area->is_argument = true;
            return;
        }
    }
    struct region region;
    struct pointer_facts facts = facts_of(word);
    if (regions_find(word, &region)) {
        if (region.kind == REGION_FOREIGN)
            search->obstacle = "it uses memory that is shared with another process or a graphics "
                               "API, which umprof must not restore";
        else if (region.kind != REGION_SURFACE)
            consider(search, region, true);
        else if (whole)
            search->obstacle = "it can write to a surface, which umprof cannot restore";
    } else if (facts.type && facts.bytes) {
        bool on_host = facts.type == CU_MEMORYTYPE_HOST;
        consider(search,
                 (struct region){on_host ? REGION_MAPPED : REGION_DEVICE, facts.start, facts.bytes},
                 true);
    } else if (whole && is_host_memory(search, word)) {
        search->obstacle =
            "an argument points to ordinary host memory, which umprof cannot restore";
    }
}

static int by_address(const void *left, const void *right)
{
    const struct region *a = &((const struct area *)left)->region,
                        *b = &((const struct area *)right)->region;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* A module's variable may have been found twice. */
static void drop_repeats(struct areas *areas)
{
    if (!areas->count)
        return;
    qsort(areas->items, areas->count, sizeof *areas->items, by_address);
    struct area *last = areas->items;
    for (const struct area *area = last + 1; area < areas->items + areas->count; area++) {
        if (area->region.address + area->region.bytes > last->region.address + last->region.bytes)
            *++last = *area;
        else
            last->is_argument |= area->is_argument;
    }
    areas->count = (size_t)(last - areas->items) + 1;
}

const char *reach_find(const struct launch *launch, CUfunction function, CUdevice device,
                       struct areas *areas)
{
    struct search search = {.device = device, .areas = areas};
    struct regions regions = {0};
    CALL(cuCtxGetCurrent, &search.context);
    if (!modules_list_variables(function, &regions))
        search.obstacle = "the variables of its module could not be listed";
    else if (!regions_list(OWNED_KINDS, &regions))
        search.obstacle = NO_MEMORY;
    else if (modules_use_heap(launch->symbol))
        search.obstacle = "it calls malloc or free, and umprof cannot restore the GPU's heap";
    FOR_EACH (region, regions)
        consider(&search, *region, false);
    free(regions.items);
    launch_visit_arguments(launch, follow_argument, &search);
    drop_repeats(areas);
    return search.obstacle;
}
