/* Writes the seeds that are not text into a folder: a spool with every sort of record, and random
 * edits for the database targets. */
#include <stdio.h>

#include "base/random.h"
#include "base/system.h"
#include "fuzz.h"
#include "model/spool.h"

#define EDIT_BYTES 96
#define BASE_ADDRESS 0x10000

static void put_rows(struct spool_writer *spool)
{
    struct device device = device_blank();
    device.ordinal = 0;
    device.name = "Some GPU";
    device.peak_bandwidth = 5e11;
    spool_put_row(spool, &device_type, &device);
    struct signal signal = signal_blank(SIGNAL_KERNELS, STATE_COLLECTED);
    spool_put_row(spool, &signal_type, &signal);
    spool_put_row(spool, &note_type, &(struct note){UNKNOWN, NOTE_WARNING, "A note."});
    spool_put_row(spool, &property_type, &(struct property){UNKNOWN, "program", "./solver"});
    struct counter counter = counter_blank();
    counter.kernel = "_Z5scalePfi";
    counter.metric = "gld_efficiency";
    counter.launches = 1;
    counter.mean = 50;
    spool_put_row(spool, &counter_type, &counter);
}

static void put_events(struct spool_writer *spool)
{
    for (int kind = ACTIVITY_KERNEL; kind <= ACTIVITY_OVERHEAD; kind++) {
        struct activity what = activity_blank((enum activity_kind)kind);
        what.name = kind == ACTIVITY_KERNEL ? "_Z5scalePfi" : NULL;
        what.device = 0;
        what.memory = kind == ACTIVITY_ALLOCATE ? MEMORY_MANAGED : 0;
        what.direction = kind == ACTIVITY_MIGRATION ? DIRECTION_HTOD : 0;
        struct event event = event_blank();
        event.start_ns = kind == ACTIVITY_ALLOCATE ? 1 : 1000 * kind;
        event.end_ns = event.start_ns + 500;
        event.address = BASE_ADDRESS;
        event.bytes = 4096;
        spool_put_event(spool, &what, &event);
    }
}

int main(int argc, char **argv)
{
    insist(argc == 2, "a folder is given");
    struct arena arena = {0};
    struct spool_writer *spool = spool_create(argv[1], "new");
    insist(spool != NULL, "the spool is created");
    put_rows(spool);
    put_events(spool);
    spool_put_end(spool);
    insist(spool_close(spool) == 0, "the spool is written");
    struct paths written = folder_list(&arena, argv[1], SPOOL_SUFFIX);
    FOR_EACH (path, written)
        insist(rename(*path, arena_printf(&arena, "%s/spool", argv[1])) == 0, "it is renamed");

    struct random random = {1};
    FILE *edits = fopen(arena_printf(&arena, "%s/edits", argv[1]), "wb");
    insist(edits != NULL, "the edits are created");
    for (int i = 0; i < EDIT_BYTES; i++)
        putc((int)random_below(&random, 256), edits);
    insist(fclose(edits) == 0, "the edits are written");
    arena_free(&arena);
    return 0;
}
