#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/activity_set.h"
#include "model/spool_format.h"

#define FLUSH_AT ((size_t)256 << 10)
#define NAME_ATTEMPTS 1000

struct spool_writer {
    int fd;
    int failure; /* the first errno */
    struct activity_set defined;
    uint64_t last_start;
    size_t used;
    /* Below FLUSH_AT between records, so that any record fits. No row has texts enough to pass
     * LONGEST_PAYLOAD. */
    unsigned char bytes[FLUSH_AT + RECORD_HEAD_SIZE + LONGEST_PAYLOAD];
};

static void store_little_endian(unsigned char *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(value >> 8 * i);
}

static void put_byte(struct spool_writer *writer, unsigned value)
{
    writer->bytes[writer->used++] = (unsigned char)value;
}

static void put_varint(struct spool_writer *writer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(writer, (unsigned)(value & 0x7f) | 0x80);
    put_byte(writer, (unsigned)value);
}

static void put_signed(struct spool_writer *writer, uint64_t value)
{
    put_varint(writer, value << 1 ^ -(value >> 63));
}

static void put_text(struct spool_writer *writer, const char *text)
{
    size_t length = strnlen(text, LONGEST_TEXT);
    memcpy(writer->bytes + writer->used, text, length);
    writer->used += length;
    put_byte(writer, 0);
}

static size_t begin_record(struct spool_writer *writer, enum record_tag tag)
{
    size_t start = writer->used;
    writer->bytes[start] = (unsigned char)tag;
    writer->used += RECORD_HEAD_SIZE;
    return start;
}

static void end_record(struct spool_writer *writer, size_t start)
{
    store_little_endian(writer->bytes + start + 1, writer->used - start - RECORD_HEAD_SIZE,
                        RECORD_HEAD_SIZE - 1);
    if (writer->used >= FLUSH_AT)
        spool_flush(writer);
}

static void put_field_head(struct spool_writer *writer, const struct field *field,
                           enum value_tag tag)
{
    put_text(writer, field->name);
    put_byte(writer, tag);
}

static void put_row(struct spool_writer *writer, enum record_tag tag, const struct row_type *type,
                    const void *row)
{
    size_t start = begin_record(writer, tag);
    put_text(writer, type->table);
    for (const struct field *field = type->fields; field < type->fields + type->field_count;
         field++) {
        const char *text = field_text(field, row);
        if (text) {
            put_field_head(writer, field, VALUE_TEXT);
            put_text(writer, text);
        } else if (field->type == FIELD_INTEGER && known(FIELD_OF(int64_t, row, field))) {
            put_field_head(writer, field, VALUE_INTEGER);
            put_signed(writer, (uint64_t)FIELD_OF(int64_t, row, field));
        } else if (field->type == FIELD_REAL && !isnan(FIELD_OF(double, row, field))) {
            uint64_t bits;
            memcpy(&bits, &FIELD_OF(double, row, field), sizeof bits);
            put_field_head(writer, field, VALUE_REAL);
            put_varint(writer, bits);
        }
    }
    end_record(writer, start);
}

static void fail(struct spool_writer *writer, int failure)
{
    if (writer->failure)
        return;
    writer->failure = failure;
    unsigned char bytes[HEADER_SIZE - HEADER_ERRNO_AT];
    store_little_endian(bytes, (uint64_t)failure, sizeof bytes);
    /* If this fails too, the missing end record still tells the reader that something was lost. */
    ssize_t written = pwrite(writer->fd, bytes, sizeof bytes, HEADER_ERRNO_AT);
    (void)written;
}

static int create_file(const char *folder, const char *stem)
{
    for (int attempt = 1; attempt <= NAME_ATTEMPTS; attempt++) {
        char path[PATH_MAX], serial[16] = "";
        if (attempt > 1)
            snprintf(serial, sizeof serial, "-%d", attempt);
        int length = snprintf(path, sizeof path, "%s/%s-%ld%s" SPOOL_SUFFIX, folder, stem,
                              (long)getpid(), serial);
        if (length < 0 || (size_t)length >= sizeof path) {
            errno = ENAMETOOLONG;
            return -1;
        }
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

struct spool_writer *spool_create(const char *folder, const char *stem)
{
    struct spool_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->fd = create_file(folder, stem);
    if (writer->fd < 0) {
        free(writer);
        return NULL;
    }
    memcpy(writer->bytes, SPOOL_MAGIC, HEADER_VERSION_AT);
    store_little_endian(writer->bytes + HEADER_VERSION_AT, SPOOL_VERSION,
                        HEADER_ERRNO_AT - HEADER_VERSION_AT);
    writer->used = HEADER_SIZE;
    if (spool_flush(writer) != 0) {
        errno = spool_close(writer);
        return NULL;
    }
    return writer;
}

void spool_put_row(struct spool_writer *writer, const struct row_type *type, const void *row)
{
    put_row(writer, TAG_ROW, type, row);
}

int64_t spool_define(struct spool_writer *writer, const struct activity *what)
{
    size_t count = writer->defined.count;
    int64_t handle = activity_set_find(&writer->defined, what);
    if (handle < 0)
        fail(writer, ENOMEM);
    else if (writer->defined.count > count)
        put_row(writer, TAG_DEFINE, &activity_type, &writer->defined.items[handle]);
    return handle;
}

void spool_put(struct spool_writer *writer, int64_t handle, const struct event *event)
{
    if (handle < 0)
        return;
    union event_fields fields = {*event};
    uint64_t present = 0;
    for (size_t i = 0; i < EVENT_FIELDS; i++)
        present |= (uint64_t)known(fields.values[i]) << i;

    size_t start = begin_record(writer, TAG_EVENT);
    put_varint(writer, (uint64_t)handle);
    put_varint(writer, present);
    for (size_t i = 0; i < EVENT_FIELDS; i++) {
        if (!known(fields.values[i]))
            continue;
        uint64_t value = (uint64_t)fields.values[i];
        put_signed(writer, i < EVENT_TIME_FIELDS ? value - writer->last_start : value);
        if (i == 0)
            writer->last_start = value;
    }
    end_record(writer, start);
}

void spool_put_event(struct spool_writer *writer, const struct activity *what,
                     const struct event *event)
{
    spool_put(writer, spool_define(writer, what), event);
}

void spool_put_end(struct spool_writer *writer)
{
    end_record(writer, begin_record(writer, TAG_END));
}

int spool_flush(struct spool_writer *writer)
{
    for (size_t done = 0; done < writer->used && !writer->failure;) {
        ssize_t written = write(writer->fd, writer->bytes + done, writer->used - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            fail(writer, errno);
    }
    writer->used = 0;
    return writer->failure;
}

int spool_close(struct spool_writer *writer)
{
    int failure = spool_flush(writer);
    if (close(writer->fd) != 0 && !failure)
        failure = errno;
    activity_set_free(&writer->defined);
    free(writer);
    return failure;
}
