#include "cupti/alter/copy_log.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/index.h"
#include "base/memory.h"
#include "base/system.h"
#include "cupti/alter/argument_log.h"
#include "cupti/alter/reach.h"
#include "cupti/alter/regions.h"
#include "cupti/alter/stopwatch.h"
#include "cupti/table.h"
#include "cupti/trace/window.h"

/* Data is kept so that floats can be compared with a tolerance. Past this, only samples are. */
#define KEPT_BYTES ((uint64_t)256 << 20)
/* Of a printed line, enough to tell it from the one before. */
#define LINE_BYTES 128
/* A sample is so many pieces, spread evenly. */
#define PIECE 32
#define TIMED_PIECES 8
#define CHECKED_PIECES 128
#define LARGEST_DESCRIPTOR 1024
#define BUFFER_BYTES (1 << 16)
#define HOST_KINDS (1U << REGION_MANAGED | 1U << REGION_MAPPED | 1U << REGION_PINNED)
#define DEVICE_KINDS (1U << REGION_DEVICE | 1U << REGION_VIRTUAL)
/* Reading more at the end of each run would take longer than most programs do. */
#define MOST_FINAL_BYTES ((size_t)4 << 30)

enum use {
    USE_COPIED = 1,
    USE_ARGUMENT,
    USE_DOWNLOADED_TO
};

/* Of one kernel, or one graph. */
struct last_launch {
    uint64_t regions_made;
    bool is_lost; /* memory that it could write has been freed since */
};

static _Atomic uint64_t entries;
static _Atomic int64_t launches_at_download; /* the last one */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Under the lock. Not a FILE, which a forked child would write again. */
static int file = -1;
static unsigned char buffer[BUFFER_BYTES];
static size_t buffered;
static uint64_t kept_bytes;
static struct index kept_hashes, uses, descriptors;         /* sets of hashes */
static struct table kernels = TABLE_OF(struct last_launch); /* for log_final_memory */
static bool lost_kernel;

/* For logged_copy's pause_ns. */
static _Thread_local struct {
    int64_t since_ns, longest_ns;
} idle;

static bool is_whole(void)
{
    return alteration.logging.depth == LOG_WHOLE;
}

void copy_log_open(CUpti_SubscriberHandle subscriber, const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%010d" COPY_LOG_SUFFIX, folder, (int)getpid());
    file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    memset(buffer, 0, sizeof buffer); /* so that its pages do not fault in a timed loop */
    calls_enable_named(subscriber, "cuDevicePrimaryCtxReset");
    calls_enable_named(subscriber, "cuCtxDestroy");
    calls_enable_named(subscriber, "cuModuleGetGlobal");
    calls_enable_named(subscriber, "cuLibraryGetGlobal");
    calls_enable_named(subscriber, "cuLibraryGetManaged");
    if (!is_whole())
        return;
    /* A wait is no pause. */
    calls_enable_named(subscriber, "cuCtxSynchronize");
    calls_enable_named(subscriber, "cuStreamSynchronize");
    calls_enable_named(subscriber, "cuEventSynchronize");
}

/* After a failure the log lacks its end, which its reader detects. */
static void flush(void)
{
    for (size_t done = 0; done < buffered && file >= 0;) {
        ssize_t written = write(file, buffer + done, buffered - done);
        if (written <= 0) {
            close(file);
            file = -1;
        }
        done += (size_t)written;
    }
    buffered = 0;
}

static void put(const void *data, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done < sizeof buffer - buffered ? size - done : sizeof buffer - buffered;
        memcpy(buffer + buffered, (const char *)data + done, part);
        buffered += part;
        if (buffered == sizeof buffer)
            flush();
    }
}

static const unsigned char *row_of(const struct copy *copy, size_t row)
{
    return copy->host + row / copy->height * copy->slice_pitch +
           row % copy->height * copy->row_pitch;
}

/* Returns the sample's size. Pieces start on whole words of their row. */
static size_t take_sample(const struct copy *copy, size_t pieces, unsigned char *sample)
{
    size_t bytes = copy->width * copy->height * copy->depth, size = 0;
    size_t step = bytes / pieces > PIECE ? bytes / pieces : PIECE;
    for (size_t i = 0; i < pieces && i * step < bytes; i++) {
        size_t at = i * step % copy->width / sizeof(uint64_t) * sizeof(uint64_t);
        size_t length = copy->width - at < PIECE ? copy->width - at : PIECE;
        memcpy(sample + size, row_of(copy, i * step / copy->width) + at, length);
        size += length;
    }
    return size;
}

/* Since this thread asked last. A line that was flushed is still at the start of the buffer. */
static bool has_printed(void)
{
    static _Thread_local uint64_t before;
    uint64_t now = hash_bytes(__fpending(stdout), stdout->_IO_buf_base,
                              __fbufsize(stdout) < LINE_BYTES ? 0 : LINE_BYTES);
    bool has = now != before;
    before = now;
    return has;
}

static struct logged_copy entry_of(enum entry_kind kind, const struct copy *copy, bool pageable)
{
    struct logged_copy entry;
    memset(&entry, 0, sizeof entry);
    entry.kind = kind;
    entry.number = entries++;
    entry.address = (uintptr_t)copy->host;
    entry.bytes = copy->width * copy->height * copy->depth;
    entry.extent = copy_extent(copy);
    entry.thread = (uintptr_t)&idle;
    entry.pause_ns = (uint64_t)idle.longest_ns;
    idle.longest_ns = 0;
    entry.has_printed = alteration.logging.hashes_uploads && has_printed();
    entry.is_plain = copy->is_plain;
    entry.pageable = pageable;
    entry.asynchronous = copy->asynchronous;
    return entry;
}

static void put_entry(struct logged_copy entry)
{
    pthread_mutex_lock(&lock);
    put(&entry, sizeof entry);
    pthread_mutex_unlock(&lock);
}

void copy_log_leave_out(size_t bytes)
{
    struct logged_copy entry = entry_of(ENTRY_DOWNLOAD, &(struct copy){NULL, bytes, 1, 1}, false);
    entry.is_left_out = true;
    put_entry(entry);
}

static uint64_t hash_of(const struct copy *copy)
{
    uint64_t hash = 0;
    for (size_t row = 0; row < copy->height * copy->depth; row++)
        hash = hash_bytes(hash, row_of(copy, row), copy->width);
    return hash;
}

/* Programs upload a struct with pointers to device memory, and fetch it to find those arrays again.
 * Unchanged, it is no result, and its addresses and padding differ in each run. True for such a
 * download. */
static bool is_echo(const struct copy *copy)
{
    bool has_pointer = false;
    if (copy->width > LARGEST_DESCRIPTOR || copy->height * copy->depth != 1)
        return false;
    for (size_t at = 0; !has_pointer && at + sizeof(uint64_t) <= copy->width;
         at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, copy->host + at, sizeof word);
        has_pointer = is_high_address(word) && regions_find(word, &(struct region){0});
    }
    if (!has_pointer)
        return false;
    pthread_mutex_lock(&lock);
    bool was_uploaded = index_has_hash(&descriptors, hash_of(copy), !copy->to_host);
    pthread_mutex_unlock(&lock);
    return was_uploaded && copy->to_host;
}

static void log_data(struct logged_copy entry, const struct copy *copy)
{
    static unsigned char sample[CHECKED_PIECES * PIECE];
    entry.hash = is_whole() ? hash_of(copy) : 0;

    pthread_mutex_lock(&lock);
    bool all =
        is_whole() && (entry.bytes <= sizeof sample || kept_bytes + entry.bytes <= KEPT_BYTES);
    entry.kept =
        all ? entry.bytes : take_sample(copy, is_whole() ? CHECKED_PIECES : TIMED_PIECES, sample);
    if (!is_whole())
        entry.hash = hash_bytes(0, sample, entry.kept);
    else if (index_has_hash(&kept_hashes, hash_word(entry.hash, entry.bytes), true))
        entry.kept = 0;
    kept_bytes += entry.kept;
    put(&entry, sizeof entry);
    for (size_t row = 0; all && entry.kept && row < copy->height * copy->depth; row++)
        put(row_of(copy, row), copy->width);
    put(sample, all ? 0 : entry.kept);
    pthread_mutex_unlock(&lock);
}

struct download {
    struct logged_copy entry;
    struct copy copy;
};

static void CUDA_CB log_download(void *queued)
{
    struct download *download = queued;
    log_data(download->entry, &download->copy);
    free(download);
}

/* The data is read in the stream's own order, while the program goes on. */
static bool queue_download(struct logged_copy entry, const struct copy *copy)
{
    struct download *download = malloc(sizeof *download);
    if (download)
        *download = (struct download){entry, *copy};
    if (download && CALL_OK(cuLaunchHostFunc, copy->stream, log_download, download))
        return true;
    free(download);
    return false;
}

/* Whether the region has been used in that way. With `now`, it is from now on. */
static bool has_use(const struct region *region, enum use use, bool now)
{
    pthread_mutex_lock(&lock);
    bool used =
        index_has_hash(&uses, hash_word(hash_word(use, region->address), region->bytes), now);
    pthread_mutex_unlock(&lock);
    return used;
}

/* On some systems kernels can use ordinary host memory. */
static bool is_pageable_argument(uint64_t word)
{
    CUdevice device;
    int can = 0;
    unsigned char resident;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return word > UINT32_MAX && mincore(host_pointer(word / page * page), 1, &resident) == 0 &&
           !memory_type_at(word) && CALL_OK(cuCtxGetDevice, &device) &&
           CALL_OK(cuDeviceGetAttribute, &can, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                   device) &&
           can;
}

static void note_argument(void *context, uint64_t word, enum word_place place)
{
    static atomic_bool saw_pageable;
    struct region region;
    (void)context;
    if (regions_find(word, &region)) {
        if (region.kind == REGION_PINNED)
            has_use(&region, USE_ARGUMENT, true);
    } else if (place == WORD_WHOLE && !saw_pageable && is_pageable_argument(word) &&
               !atomic_exchange(&saw_pageable, true)) {
        /* Its size is not known, so an empty entry stands for it. */
        put_entry(entry_of(ENTRY_HOST_MEMORY, &(struct copy){NULL, 0, 1, 1}, true));
    }
}

static bool revisits_download(const struct copy *copy)
{
    struct region place = {.address = (uintptr_t)copy->host, .bytes = copy_extent(copy)};
    return alteration.logging.hashes_uploads && !alteration.fixes && copy->is_plain &&
           place.bytes >= SMALLEST_RESIDENT_BYTES &&
           has_use(&place, USE_DOWNLOADED_TO, copy->to_host);
}

static void log_copy(const struct copy *copy)
{
    struct region region;
    if (!(copy->to_host && copy->asynchronous) && is_echo(copy))
        return;
    if (!is_whole()) {
        if (copy->to_host && !copy->asynchronous)
            log_data(entry_of(ENTRY_DOWNLOAD, copy, false), copy);
        return;
    }
    if (regions_find((uintptr_t)copy->host, &region))
        has_use(&region, USE_COPIED, true);
    if (copy->to_host)
        launches_at_download = stopwatch_totals().launches;
    bool revisits = revisits_download(copy);
    bool pageable = !memory_type_at((uintptr_t)copy->host);
    struct logged_copy entry =
        entry_of(copy->to_host ? ENTRY_DOWNLOAD : ENTRY_UPLOAD, copy, pageable);
    if (!copy->to_host) {
        entry.hash = revisits ? hash_of(copy) : 0;
        put_entry(entry);
    } else if (!copy->asynchronous || pageable || !queue_download(entry, copy)) {
        if (!copy->asynchronous || CALL_OK(cuStreamSynchronize, copy->stream))
            log_data(entry, copy);
    }
}

static bool is_blank(const unsigned char *data, size_t size)
{
    return !data[0] && memcmp(data, data + 1, size - 1) == 0;
}

/* The memory may be gone, so the system or the driver reads it for us. */
static bool read_region(const struct region *region, unsigned char *data, size_t bytes)
{
    if (!memory_type_at(region->address) || DRIVER(cuCtxSynchronize)() != CUDA_SUCCESS)
        return false;
    struct iovec to = {data, bytes}, from = {host_pointer(region->address), bytes};
    if ((region->kind == REGION_PINNED || region->kind == REGION_MAPPED) &&
        process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)bytes)
        return true;
    /* A copy is GPU work, which would lengthen a run that is timed. */
    return is_whole() && !(UMPROF_NO_MANAGED && region->kind == REGION_MANAGED) &&
           CALL_OK(cuMemcpy, (uintptr_t)data, region->address, bytes);
}

static void log_region(const struct region *region, size_t most, enum entry_kind kind,
                       bool even_if_blank)
{
    size_t bytes = region->bytes < most ? region->bytes : most;
    unsigned char *data = malloc(bytes);
    struct copy copy = {data, bytes, 1, 1};
    if (data && read_region(region, data, bytes) && (even_if_blank || !is_blank(data, bytes))) {
        struct logged_copy entry = entry_of(kind, &copy, false);
        entry.address = region->address; /* as `data` may be at one place for all of them */
        log_data(entry, &copy);
    }
    free(data);
}

/* Any kernel may write pinned memory. If copies use it and no argument does, it is a staging
 * buffer, and its data has been logged. */
static void log_contents(const struct region *region, size_t most)
{
    bool named = region->kind != REGION_PINNED || has_use(region, USE_ARGUMENT, false);
    if (is_whole() ? !named && has_use(region, USE_COPIED, false) : region->kind != REGION_MAPPED)
        return;
    log_region(region, is_whole() ? most : (size_t)TIMED_PIECES * PIECE,
               HOST_KINDS & 1U << region->kind ? ENTRY_HOST_MEMORY : ENTRY_DEVICE_MEMORY, named);
}

/* Device memory may be huge, so only the start of each region is read. */
static void log_regions(unsigned kinds)
{
    struct regions regions = {0};
    regions_list(kinds, &regions);
    FOR_EACH (region, regions)
        log_contents(region, HOST_KINDS & 1U << region->kind
                                 ? SIZE_MAX
                                 : KEPT_BYTES / regions.count / PIECE * PIECE + PIECE);
    free(regions.items);
}

static void note_launch(uint64_t hash)
{
    pthread_mutex_lock(&lock);
    struct last_launch *last = table_add(&kernels, hash);
    if (last)
        *last = (struct last_launch){regions_made()};
    lost_kernel |= !last;
    pthread_mutex_unlock(&lock);
}

static void log_arguments(const struct launch *launch)
{
    pthread_mutex_lock(&lock);
    argument_log_add(launch);
    pthread_mutex_unlock(&lock);
}

/* Whether the memory still holds what each kernel wrote last, before the region of that serial
 * number goes. With 0, any may go. */
static bool holds_last_results(uint64_t going)
{
    pthread_mutex_lock(&lock);
    bool holds = !lost_kernel;
    struct last_launch *all = kernels.items;
    for (size_t i = 0; i < kernels.count; i++) {
        holds &= !all[i].is_lost;
        all[i].is_lost |= going <= all[i].regions_made;
    }
    pthread_mutex_unlock(&lock);
    return holds;
}

/* Call before memory goes. It stands for all of the results, so it is read only whole, and only if
 * it still holds what each kernel wrote last. */
static void log_final_memory(uint64_t going)
{
    static atomic_bool is_done;
    int64_t last_launch = alteration.logging.last_launch;
    if (!last_launch)
        return;
    bool has_all = holds_last_results(going);
    if (stopwatch_totals().launches < last_launch || atomic_exchange(&is_done, true) || !has_all ||
        regions_any(1U << REGION_SURFACE))
        return;
    struct regions regions = {0};
    size_t bytes = 0;
    bool is_listed = regions_list(DEVICE_KINDS, &regions);
    FOR_EACH (region, regions)
        bytes += region->bytes;
    if (is_listed && bytes <= MOST_FINAL_BYTES && DRIVER(cuCtxSynchronize)() == CUDA_SUCCESS) {
        window_close(); /* these copies are not the program's */
        FOR_EACH (region, regions)
            log_region(region, SIZE_MAX, ENTRY_DOWNLOAD, false);
    }
    free(regions.items);
}

void copy_log_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    struct region region;
    struct launch launch;
    struct copy copy;
    if (call->callbackSite == CUPTI_API_EXIT) {
        if (call_succeeded(call) && copy_read(id, call, &copy) &&
            !(copy.asynchronous && regions_capturing() && stream_is_captured(copy.stream)))
            log_copy(&copy);
        idle.since_ns = is_whole() ? realtime_ns() : 0;
        return;
    }
    int64_t pause_ns = idle.since_ns ? realtime_ns() - idle.since_ns : 0;
    idle.longest_ns = pause_ns > idle.longest_ns ? pause_ns : idle.longest_ns;
    CUdeviceptr freed = regions_freed_by(id, call);
    bool is_known = freed && regions_find(freed, &region);
    /* One call may unmap several regions. */
    if (is_known || call_ends_context(id))
        log_final_memory(is_known && region.kind != REGION_VIRTUAL ? region.serial : 0);
    if (is_known && (HOST_KINDS & 1U << region.kind)) {
        log_contents(&region, SIZE_MAX);
    } else if (call_ends_context(id)) {
        log_regions(HOST_KINDS);
    } else if (is_whole() && launch_read(id, call, &launch)) {
        launch_visit_words(&launch, note_argument, NULL);
        if (!alteration.fixes)
            log_arguments(&launch);
        if (alteration.logging.last_launch)
            note_launch(launch_kernel(&launch));
    } else if (alteration.logging.last_launch && call_launches_graph(id)) {
        note_launch(hash_word(0, (uintptr_t)AS(cuGraphLaunch)->hGraph));
    }
}

/* Under the lock. */
static void put_record(enum entry_kind kind, const void *data, size_t size)
{
    struct logged_copy entry = entry_of(kind, &(struct copy){NULL, size, 1, 1}, false);
    entry.kept = size;
    put(&entry, sizeof entry);
    put(data, size);
}

void copy_log_close(bool cut_short)
{
    /* For the downloads that are still queued. */
    if (is_whole())
        DRIVER(cuCtxSynchronize)();
    struct run_totals totals = stopwatch_totals();
    bool unseen = cut_short && is_whole() && launches_at_download <= totals.launches / 2;
    log_regions(HOST_KINDS | (unseen ? DEVICE_KINDS : 0));
    log_final_memory(0);
    pthread_mutex_lock(&lock);
    struct logged_words words = argument_log_words();
    put_record(ENTRY_ARGUMENTS, words.items, words.count * sizeof *words.items);
    put_record(ENTRY_END, &totals, sizeof totals);
    flush();
    if (file >= 0)
        close(file);
    file = -1;
    pthread_mutex_unlock(&lock);
}
