#include "cupti/alter/snapshot.h"

#include "base/memory.h"

#define ALIGNMENT 256

/* compare.cu, compiled. */
extern const char *const compare_fatbin[];

#define TRY(call)                     \
    do {                              \
        CUresult failure_ = (call);   \
        if (failure_ != CUDA_SUCCESS) \
            return failure_;          \
    } while (0)

static size_t aligned(size_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static size_t chunks_in(const struct area *area)
{
    return (area->region.bytes + DIFFERENCE_CHUNK_BYTES - 1) / DIFFERENCE_CHUNK_BYTES;
}

static CUresult copy(const struct snapshot *snapshot, CUdeviceptr to, CUdeviceptr from,
                     struct extent extent)
{
    if (extent.start == extent.end)
        return CUDA_SUCCESS;
    return CALL(cuMemcpyAsync, to + extent.start, from + extent.start, extent.end - extent.start,
                snapshot->stream);
}

size_t snapshot_bytes(const struct snapshot *snapshot)
{
    size_t bytes = ALIGNMENT;
    FOR_EACH (area, snapshot->areas)
        bytes += aligned(area->region.bytes);
    return bytes;
}

CUresult snapshot_take(struct snapshot *snapshot)
{
    size_t count = 1;
    FOR_EACH (area, snapshot->areas)
        count += chunks_in(area);
    snapshot->chunks = calloc(count, sizeof *snapshot->chunks);
    snapshot->differences = calloc(count, sizeof *snapshot->differences);
    if (!snapshot->chunks || !snapshot->differences)
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(CALL(cuModuleLoadData, &snapshot->module, compare_fatbin[0]));
    TRY(CALL(cuModuleGetFunction, &snapshot->compare, snapshot->module, COMPARE_KERNEL));
    TRY(CALL(cuMemAlloc, &snapshot->chunks_on_device, count * sizeof(struct chunk)));
    TRY(CALL(cuMemAlloc, &snapshot->differences_on_device, count * sizeof(struct difference)));
    TRY(CALL(cuMemAlloc, &snapshot->saved, snapshot_bytes(snapshot)));

    size_t offset = 0;
    FOR_EACH (area, snapshot->areas) {
        area->saved_at = offset;
        area->watched = area->is_argument || !area_is_on_host(area);
        offset += aligned(area->region.bytes);
        TRY(copy(snapshot, snapshot->saved + area->saved_at, area->region.address,
                 (struct extent){0, area->region.bytes}));
    }
    return CALL(cuStreamSynchronize, snapshot->stream);
}

static void release(CUdeviceptr *memory)
{
    if (*memory)
        CALL(cuMemFree, *memory);
    *memory = 0;
}

void snapshot_free(struct snapshot *snapshot)
{
    release(&snapshot->saved);
    release(&snapshot->chunks_on_device);
    release(&snapshot->differences_on_device);
    for (int result = 0; result < KEPT_RESULTS; result++)
        release(&snapshot->kept[result]);
    if (snapshot->module)
        CALL(cuModuleUnload, snapshot->module);
    free(snapshot->chunks);
    free(snapshot->differences);
    free(snapshot->areas.items);
}

/* Where offset 0 of the area would be in a kept result. */
static CUdeviceptr kept_base(const struct snapshot *snapshot, const struct area *area,
                             enum kept_result result)
{
    return snapshot->kept[result] + area->kept_at[result] - area->kept[result].start;
}

static void list_chunks(struct snapshot *snapshot, const struct area *area,
                        const struct order *order)
{
    struct extent kept = area->kept[order->result];
    for (size_t at = 0; at < area->region.bytes; at += DIFFERENCE_CHUNK_BYTES) {
        CUdeviceptr before = snapshot->saved + area->saved_at, expected = before;
        if (order->keep)
            expected = area->region.address;
        else if (at >= kept.start && at < kept.end)
            expected = kept_base(snapshot, area, order->result);
        size_t rest = area->region.bytes - at;
        snapshot->chunks[snapshot->chunk_count++] =
            (struct chunk){host_pointer(before + at), host_pointer(expected + at),
                           host_pointer(area->region.address + at),
                           rest < DIFFERENCE_CHUNK_BYTES ? rest : DIFFERENCE_CHUNK_BYTES};
    }
}

static CUresult run_comparison(struct snapshot *snapshot)
{
    void *arguments[] = {&snapshot->chunks_on_device, &snapshot->differences_on_device};
    if (!snapshot->chunk_count)
        return CUDA_SUCCESS;
    TRY(CALL(cuMemcpyHtoDAsync, snapshot->chunks_on_device, snapshot->chunks,
             snapshot->chunk_count * sizeof(struct chunk), snapshot->stream));
    TRY(CALL(cuLaunchKernel, snapshot->compare, (unsigned)snapshot->chunk_count, 1, 1,
             COMPARE_THREADS, 1, 1, 0, snapshot->stream, arguments, NULL));
    TRY(CALL(cuMemcpyDtoHAsync, snapshot->differences, snapshot->differences_on_device,
             snapshot->chunk_count * sizeof(struct difference), snapshot->stream));
    return CALL(cuStreamSynchronize, snapshot->stream);
}

static void judge_area(struct area *area, const struct difference *pieces, bool halves,
                       struct reply *reply)
{
    uint64_t unordered = 0;
    for (size_t i = 0; i < chunks_in(area); i++) {
        difference_judge(&reply->mismatch, &pieces[i], halves);
        unordered += pieces[i].unordered;
        if (!pieces[i].changed)
            continue;
        reply->changed_bytes += (int64_t)pieces[i].changed;
        reply->changed_host |= area_is_on_host(area);
        reply->managed |= area->region.kind == REGION_MANAGED;
        area->watched = true;
        if (!area->dirty.end)
            area->dirty.start = i * DIFFERENCE_CHUNK_BYTES;
        area->dirty.end =
            i + 1 < chunks_in(area) ? (i + 1) * DIFFERENCE_CHUNK_BYTES : area->region.bytes;
    }
    reply->same_values &= !unordered;
}

static bool copy_is_intact(struct area *area, const struct difference *pieces)
{
    uint64_t checksum = 0;
    for (size_t i = 0; i < chunks_in(area); i++)
        checksum += pieces[i].checksum;
    area->checksum = area->summed ? area->checksum : checksum;
    area->summed = true;
    return area->checksum == checksum;
}

CUresult snapshot_compare(struct snapshot *snapshot, const struct order *order, bool everything,
                          struct reply *reply)
{
    snapshot->chunk_count = 0;
    FOR_EACH (area, snapshot->areas) {
        area->dirty = (struct extent){0};
        if (everything || area->watched)
            list_chunks(snapshot, area, order);
    }
    TRY(run_comparison(snapshot));

    const struct difference *pieces = snapshot->differences;
    reply->same_values = true;
    FOR_EACH (area, snapshot->areas) {
        if (everything || area->watched) {
            judge_area(area, pieces, order->halves, reply);
            snapshot->damaged |= !copy_is_intact(area, pieces);
            pieces += chunks_in(area);
        }
    }
    return CUDA_SUCCESS;
}

CUresult snapshot_keep(struct snapshot *snapshot, enum kept_result result)
{
    size_t bytes = 0;
    FOR_EACH (area, snapshot->areas) {
        area->kept[result] = (struct extent){0};
        area->kept_at[result] = bytes;
        bytes += aligned(area->dirty.end - area->dirty.start);
    }
    release(&snapshot->kept[result]);
    TRY(CALL(cuMemAlloc, &snapshot->kept[result], bytes + ALIGNMENT));
    FOR_EACH (area, snapshot->areas) {
        area->kept[result] = area->dirty;
        TRY(copy(snapshot, kept_base(snapshot, area, result), area->region.address, area->dirty));
    }
    return CUDA_SUCCESS;
}

CUresult snapshot_restore(struct snapshot *snapshot)
{
    FOR_EACH (area, snapshot->areas)
        TRY(copy(snapshot, area->region.address, snapshot->saved + area->saved_at, area->dirty));
    return CALL(cuStreamSynchronize, snapshot->stream);
}

CUresult snapshot_restore_own(struct snapshot *snapshot)
{
    FOR_EACH (area, snapshot->areas)
        TRY(copy(snapshot, area->region.address, snapshot->saved + area->saved_at,
                 area->kept[KEPT_OWN]));
    return CUDA_SUCCESS;
}
