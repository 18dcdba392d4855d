/* Writes the same made-up trace in three ways: `rows bare|csv|spool COUNT PATH`. "bare" is the
 * peer: one prepared INSERT for each row, in one transaction, into a table like umprof's events.
 * Launches of eight kernels alternate with migrations. */
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/spool.h"

#define KERNELS 8
#define PERIOD_NS 5000
#define STREAM 7
#define PAGE_BYTES 4096
#define BASE_ADDRESS INT64_C(0x7f0000000000)

static bool is_kernel(int64_t row)
{
    return row % 2 == 0;
}

static int kernel_of(int64_t row)
{
    return (int)(row / 2 % KERNELS);
}

static struct event event_of(int64_t row)
{
    struct event event = event_blank();
    event.start_ns = 1000000000 + row * PERIOD_NS;
    event.end_ns = event.start_ns + 2000 + row % 997;
    if (is_kernel(row)) {
        event.correlation = row;
        event.lane = STREAM;
    } else {
        event.bytes = PAGE_BYTES;
        event.address = BASE_ADDRESS + row * PAGE_BYTES;
    }
    return event;
}

static bool write_bare(int64_t count, const char *path)
{
    sqlite3 *db;
    sqlite3_stmt *insert = NULL;
    bool ok =
        sqlite3_open(path, &db) == SQLITE_OK &&
        sqlite3_exec(db,
                     "BEGIN; CREATE TABLE event (id INTEGER PRIMARY KEY, activity, start, end, "
                     "correlation, lane, bytes, address)",
                     NULL, NULL, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(db, "INSERT INTO event VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", -1, &insert,
                           NULL) == SQLITE_OK;
    for (int64_t row = 0; ok && row < count; row++) {
        struct event event = event_of(row);
        const int64_t values[] = {is_kernel(row) ? kernel_of(row) : KERNELS,
                                  event.start_ns,
                                  event.end_ns,
                                  event.correlation,
                                  event.lane,
                                  event.bytes,
                                  event.address};
        for (int i = 0; i < (int)(sizeof values / sizeof *values); i++) {
            if (known(values[i]))
                sqlite3_bind_int64(insert, i + 1, values[i]);
            else
                sqlite3_bind_null(insert, i + 1);
        }
        ok = sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
    }
    sqlite3_finalize(insert);
    ok = ok && sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_close(db);
    return ok;
}

static bool write_csv(int64_t count, const char *path)
{
    FILE *out = fopen(path, "w");
    if (!out)
        return false;
    fputs("\"Start\",\"Duration\",\"Grid X\",\"Grid Y\",\"Grid Z\",\"Block X\",\"Block Y\","
          "\"Block Z\",\"Registers Per Thread\",\"Static SMem\",\"Dynamic SMem\",\"Device\","
          "\"Context\",\"Stream\",\"Unified Memory\",\"Virtual "
          "Address\",\"Name\",\"Correlation_ID\"\n"
          "ms,us,,,,,,,,B,B,,,,B,,,\n",
          out);
    for (int64_t row = 0; row < count; row++) {
        struct event event = event_of(row);
        int64_t duration = event.end_ns - event.start_ns;
        fprintf(out, "%" PRId64 ".%06" PRId64 ",%" PRId64 ".%03" PRId64 "000,",
                event.start_ns / 1000000, event.start_ns % 1000000, duration / 1000,
                duration % 1000);
        if (is_kernel(row))
            fprintf(out,
                    "128,1,1,256,1,1,16,0,0,\"Some GPU (0)\",\"1\",\"7\",,,"
                    "\"kernel%d(int, float*)\",%" PRId64 "\n",
                    kernel_of(row), row);
        else
            fprintf(out,
                    ",,,,,,,,,\"Some GPU (0)\",,,4096.000000,\"0x%" PRIx64 "\","
                    "\"[Unified Memory Memcpy HtoD]\",\n",
                    (uint64_t)event.address);
    }
    return fclose(out) == 0;
}

static bool write_spool(int64_t count, const char *folder)
{
    struct spool_writer *spool = spool_create(folder, "bench");
    if (!spool)
        return false;
    int64_t handles[KERNELS + 1];
    for (int i = 0; i <= KERNELS; i++) {
        struct label name;
        struct activity what = activity_blank(i < KERNELS ? ACTIVITY_KERNEL : ACTIVITY_MIGRATION);
        snprintf(name.text, sizeof name.text, "kernel%d(int, float*)", i);
        what.name = i < KERNELS ? name.text : NULL;
        handles[i] = spool_define(spool, &what);
    }
    for (int64_t row = 0; row < count; row++) {
        struct event event = event_of(row);
        spool_put(spool, handles[is_kernel(row) ? kernel_of(row) : KERNELS], &event);
    }
    spool_put_end(spool);
    return spool_close(spool) == 0;
}

int main(int argc, char **argv)
{
    int64_t count;
    if (argc != 4 || !parse_integer(argv[2], &count)) {
        fputs("usage: rows bare|csv|spool COUNT PATH\n", stderr);
        return 2;
    }
    bool ok = text_equal(argv[1], "bare")  ? write_bare(count, argv[3])
              : text_equal(argv[1], "csv") ? write_csv(count, argv[3])
                                           : write_spool(count, argv[3]);
    if (!ok)
        fprintf(stderr, "rows: cannot write %s\n", argv[3]);
    return !ok;
}
