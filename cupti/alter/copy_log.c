#include "cupti/alter/copy_log.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/index.h"
#include "base/memory.h"
#include "cupti/alter/regions.h"

/* Data is kept so that floats can be compared with a tolerance. Past this, only small copies are.
 */
#define KEPT_BYTES ((uint64_t)256 << 20)
#define SMALL_COPY_BYTES 4096
#define RESULT_KINDS (1U << REGION_MANAGED | 1U << REGION_MAPPED)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Under the lock. It is not buffered, so that _exit loses nothing and a fork repeats nothing. */
static int file = -1;
static uint64_t kept_bytes;
static struct index kept_hashes; /* whose items are the high bits of the hashes */

void copy_log_open(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%010d" COPY_LOG_SUFFIX, folder, (int)getpid());
    file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

/* After a failure the log has a broken end, which its reader detects. */
static void put(const void *data, size_t size)
{
    for (const char *rest = data; size && file >= 0;) {
        ssize_t written = write(file, rest, size);
        if (written <= 0) {
            close(file);
            file = -1;
            return;
        }
        rest += written;
        size -= (size_t)written;
    }
}

static const unsigned char *row_of(const struct copy *copy, size_t row)
{
    return copy->host + row / copy->height * copy->slice_pitch +
           row % copy->height * copy->row_pitch;
}

static bool is_worth_keeping(const struct logged_copy *entry)
{
    size_t high = entry->hash >> 33;
    FOR_CANDIDATES (item, &kept_hashes, entry->hash)
        if ((size_t)item == high)
            return false;
    if (entry->bytes > SMALL_COPY_BYTES && kept_bytes + entry->bytes > KEPT_BYTES)
        return false;
    kept_bytes += entry->bytes;
    return index_add(&kept_hashes, entry->hash, high);
}

static void log_copy(const struct copy *copy, bool pageable)
{
    size_t rows = copy->height * copy->depth;
    struct logged_copy entry;
    memset(&entry, 0, sizeof entry);
    entry.address = (uintptr_t)copy->host;
    entry.bytes = copy->width * rows;
    entry.extent = copy_extent(copy);
    entry.to_host = copy->to_host;
    entry.pageable = pageable;
    entry.asynchronous = copy->asynchronous;
    for (size_t row = 0; copy->to_host && row < rows; row++)
        entry.hash = hash_bytes(entry.hash, row_of(copy, row), copy->width);

    pthread_mutex_lock(&lock);
    entry.kept = copy->to_host && is_worth_keeping(&entry);
    put(&entry, sizeof entry);
    for (size_t row = 0; entry.kept && row < rows; row++)
        put(row_of(copy, row), copy->width);
    pthread_mutex_unlock(&lock);
}

/* The CPU reads such memory without a copy. It may be gone, so the driver reads it for us. */
static void log_contents(const struct region *region)
{
    if (UMPROF_NO_MANAGED && region->kind == REGION_MANAGED)
        return;
    unsigned char *data = malloc(region->bytes);
    if (data && memory_type_at(region->address) && DRIVER(cuCtxSynchronize)() == CUDA_SUCCESS &&
        CALL_OK(cuMemcpy, (uintptr_t)data, region->address, region->bytes))
        log_copy(&(struct copy){data, region->bytes, 1, 1, .to_host = true}, false);
    free(data);
}

void copy_log_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    struct region region;
    CUdeviceptr freed = regions_freed_by(id, call);
    if (freed && regions_find(freed, &region) && (RESULT_KINDS & 1U << region.kind))
        log_contents(&region);

    struct copy copy;
    if (!call_succeeded(call) || !copy_read(id, call, &copy) ||
        (copy.asynchronous && stream_is_captured(copy.stream)))
        return;
    if (!copy.asynchronous || !copy.to_host || CALL_OK(cuStreamSynchronize, copy.stream))
        log_copy(&copy, !memory_type_at((uintptr_t)copy.host));
}

void copy_log_close(void)
{
    struct regions regions = {0};
    regions_list(RESULT_KINDS, &regions);
    /* Addresses change from run to run, so the reader pairs these by their sizes and hashes. */
    FOR_EACH (region, regions)
        log_contents(region);
    free(regions.items);
}
