/* Where managed pages go, by the rules of NVIDIA's open UVM driver (580.105.08 and 595.45.04).
 * Thrashing, eviction and access counters are not modelled. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/standin/standin.h"

/* uvm_va_block_types.h */
#define BLOCK_BYTES ((size_t)2 << 20)
#define BIG_PAGE_BYTES ((size_t)64 << 10)
/* uvm_perf_prefetch.c */
#define SPECULATION_PERCENT 51
#define SPECULATES_BY_POLICY_FROM 590

/* Besides enum place, a page has this bit while the other side has mapped it where it is. */
#define MAPPED_REMOTELY 4
#define BOTH_PLACES (ON_HOST | ON_DEVICE)

struct region {
    size_t first, end; /* pages */
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

size_t page_count(const struct allocation *allocation)
{
    return (allocation->bytes + page_bytes() - 1) / page_bytes();
}

static struct region region_around(const struct allocation *allocation, size_t page, size_t bytes)
{
    size_t size = bytes / page_bytes(), first = page / size * size;
    return (struct region){first, smaller(first + size, page_count(allocation))};
}

static size_t count_at(const struct allocation *allocation, struct region region, unsigned places)
{
    size_t count = 0;
    for (size_t page = region.first; page < region.end; page++)
        count += (allocation->pages[page] & places) != 0;
    return count;
}

/* uvm_va_space.c: a GPU can always map host memory, but the CPU needs a coherent link. */
static bool can_map(enum place accessor, enum place place)
{
    return accessor == place || accessor == ON_DEVICE || has_coherent_link();
}

/* uvm_va_block.c, block_select_processor_residency. */
static enum place choose_place(const struct allocation *allocation, size_t page,
                               enum place accessor)
{
    bool follows_policy = allocation->preferred && !allocation->read_mostly &&
                          !(allocation->pages[page] & accessor) &&
                          can_map(accessor, allocation->preferred);
    return follows_policy ? allocation->preferred : accessor;
}

/* uvm_perf_prefetch.c. A fault widens to its big page, and then to the largest aligned region of
 * its block that would be mostly there. */
static struct region speculate(const struct allocation *allocation, size_t page, enum place to)
{
    struct region block = region_around(allocation, page, BLOCK_BYTES);
    if (to == allocation->preferred && !count_at(allocation, block, BOTH_PLACES))
        return block;
    if (allocation->preferred && to != allocation->preferred &&
        uvm_version() >= SPECULATES_BY_POLICY_FROM)
        return (struct region){page, page + 1};
    if ((block.end - block.first) * page_bytes() < BIG_PAGE_BYTES)
        return block;

    struct region big = region_around(allocation, page, BIG_PAGE_BYTES), chosen = big;
    size_t arriving = big.end - big.first - count_at(allocation, big, to);
    for (size_t bytes = 2 * BIG_PAGE_BYTES; bytes <= BLOCK_BYTES; bytes *= 2) {
        struct region region = region_around(allocation, page, bytes);
        if ((count_at(allocation, region, to) + arriving) * 100 >
            (region.end - region.first) * SPECULATION_PERCENT)
            chosen = region;
    }
    return chosen;
}

bool page_is_usable(const struct allocation *allocation, size_t page, enum place by, bool writes)
{
    unsigned state = allocation->pages[page];
    return (state & MAPPED_REMOTELY) || (writes ? state == by : (state & by) != 0);
}

static int host_protection(const struct allocation *allocation, size_t page)
{
    return (page_is_usable(allocation, page, ON_HOST, false) ? PROT_READ : PROT_NONE) |
           (page_is_usable(allocation, page, ON_HOST, true) ? PROT_WRITE : PROT_NONE);
}

static void protect(const struct allocation *allocation, struct region region)
{
    for (size_t first = region.first, end = first; first < region.end; first = end) {
        int protection = host_protection(allocation, first);
        while (end < region.end && host_protection(allocation, end) == protection)
            end++;
        mprotect(allocation->address + first * page_bytes(), (end - first) * page_bytes(),
                 protection);
    }
}

static void report(const struct allocation *allocation, struct region region,
                   struct feed_unified record)
{
    record.address = (uintptr_t)allocation->address + region.first * page_bytes();
    record.value = (int64_t)((region.end - region.first) * page_bytes());
    unified_report(record);
}

static bool must_cross(const struct allocation *allocation, size_t page, enum place to)
{
    return (allocation->pages[page] & BOTH_PLACES) && !(allocation->pages[page] & to);
}

/* Makes the pages resident at `to`, and returns when that ends. Untouched pages need no copy, and
 * each run of the others is one record. */
static int64_t move(struct allocation *allocation, struct region region, enum place to,
                    bool duplicate, enum reason reason, int64_t time)
{
    for (size_t first = region.first, end = first; first < region.end; first = ++end) {
        while (end < region.end && must_cross(allocation, end, to))
            end++;
        if (end == first)
            continue;
        int64_t start = time;
        time += sim_duration((double)((end - first) * page_bytes()) / STANDIN_LINK_RATE);
        report(allocation, (struct region){first, end},
               (struct feed_unified){.kind = ACTIVITY_MIGRATION,
                                     .direction = to == ON_HOST ? DIRECTION_DTOH : DIRECTION_HTOD,
                                     .reason = reason,
                                     .start_ns = start,
                                     .end_ns = time});
    }
    for (size_t page = region.first; page < region.end; page++)
        allocation->pages[page] =
            (unsigned char)(to | (duplicate ? allocation->pages[page] & BOTH_PLACES : 0));
    protect(allocation, region);
    return time;
}

static void map_remotely(struct allocation *allocation, struct region region, enum place accessor,
                         int64_t time)
{
    for (size_t page = region.first; page < region.end; page++)
        allocation->pages[page] |= MAPPED_REMOTELY;
    protect(allocation, region);
    report(allocation, region,
           (struct feed_unified){.kind = ACTIVITY_REMOTE_MAP,
                                 .direction = accessor == ON_HOST ? DIRECTION_DTOH : DIRECTION_HTOD,
                                 .reason = REASON_POLICY,
                                 .start_ns = time});
}

int64_t pages_serve_fault(struct allocation *allocation, size_t page, enum place accessor,
                          bool writes, int64_t time)
{
    enum place to = choose_place(allocation, page, accessor);
    struct region around = speculate(allocation, page, to);
    bool duplicate = allocation->read_mostly && !writes;
    time = move(allocation, (struct region){around.first, page}, to, duplicate, REASON_SPECULATION,
                time);
    time = move(allocation, (struct region){page, page + 1}, to, duplicate, REASON_FAULT, time);
    time = move(allocation, (struct region){page + 1, around.end}, to, duplicate,
                REASON_SPECULATION, time);
    if (to != accessor)
        map_remotely(allocation, around, accessor, time);
    return time;
}

int64_t pages_move(struct allocation *allocation, size_t offset, size_t bytes, enum place to,
                   enum reason reason, int64_t time)
{
    size_t end = (offset + bytes + page_bytes() - 1) / page_bytes();
    for (size_t page = offset / page_bytes(); page < end;) {
        struct region part = {page, smaller(region_around(allocation, page, BLOCK_BYTES).end, end)};
        time = move(allocation, part, to, allocation->read_mostly, reason, time);
        page = part.end;
    }
    return time;
}
