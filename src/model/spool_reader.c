#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/activity_set.h"
#include "model/spool_format.h"

#define READ_SIZE ((size_t)64 << 10)

struct spool_reader {
    int fd;
    char *path;
    bool has_header, ended;
    int read_errno;
    int64_t position; /* in the file, of bytes[start] */
    size_t start, end;
    struct activity_set defined;
    uint64_t last_start;
    union any_row row;
    unsigned char bytes[RECORD_HEAD_SIZE + LONGEST_PAYLOAD + READ_SIZE];
};

/* The unread part of a record. Reading past its end sets `bad` and gives zeros. */
struct payload {
    const unsigned char *at, *end;
    bool bad;
};

static uint32_t load_little_endian(const unsigned char *bytes, size_t size)
{
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint32_t)bytes[i] << 8 * i;
    return value;
}

static unsigned take_byte(struct payload *payload)
{
    if (payload->at < payload->end)
        return *payload->at++;
    payload->bad = true;
    return 0;
}

static uint64_t take_varint(struct payload *payload)
{
    uint64_t value = 0;
    for (int i = 0; i < LONGEST_VARINT; i++) {
        unsigned byte = take_byte(payload);
        value |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80)
            return value;
    }
    payload->bad = true;
    return 0;
}

static uint64_t take_signed(struct payload *payload)
{
    uint64_t value = take_varint(payload);
    return value >> 1 ^ -(value & 1);
}

static const char *take_text(struct payload *payload)
{
    const char *text = (const char *)payload->at;
    while (take_byte(payload) != 0)
        continue;
    return payload->bad ? "" : text;
}

/* A field that this version lacks, or has with another type, is ignored. */
static void take_field(struct payload *payload, const struct row_type *type, void *row)
{
    const struct field *field = row_field(type, take_text(payload));
    unsigned tag = take_byte(payload);
    if (tag == VALUE_TEXT) {
        const char *text = take_text(payload);
        if (field && field->type == FIELD_TEXT)
            *FIELD_AT(const char *, row, field) = text;
        else if (field && field->type == FIELD_ENUM)
            *FIELD_AT(int, row, field) = enum_value(field->names, text);
    } else if (tag == VALUE_INTEGER || tag == VALUE_REAL) {
        uint64_t bits = tag == VALUE_INTEGER ? take_signed(payload) : take_varint(payload);
        if (field && field->type == (tag == VALUE_INTEGER ? FIELD_INTEGER : FIELD_REAL))
            memcpy(FIELD_AT(char, row, field), &bits, sizeof bits);
    } else {
        payload->bad = true;
    }
}

/* NULL for a table that this version lacks. */
static const struct row_type *take_row(struct payload *payload, void *row)
{
    const char *table = take_text(payload);
    const struct row_type *const *type = row_types;
    while (*type && strcmp((*type)->table, table) != 0)
        type++;
    if (!*type)
        return NULL;
    row_blank(*type, row);
    while (payload->at < payload->end && !payload->bad)
        take_field(payload, *type, row);
    return *type;
}

static void take_definition(struct spool_reader *reader, struct payload *payload)
{
    int64_t next_handle = (int64_t)reader->defined.count;
    if (take_row(payload, &reader->row) != &activity_type || payload->bad ||
        !reader->row.activity.kind ||
        activity_set_find(&reader->defined, &reader->row.activity) != next_handle)
        payload->bad = true;
}

static void take_event(struct spool_reader *reader, struct payload *payload,
                       struct spool_record *record)
{
    uint64_t handle = take_varint(payload), present = take_varint(payload);
    if (handle >= reader->defined.count) {
        payload->bad = true;
        return;
    }
    union event_fields fields = {event_blank()};
    for (size_t i = 0; i < EVENT_FIELDS; i++) {
        if (!(present >> i & 1))
            continue;
        uint64_t value = take_signed(payload) + (i < EVENT_TIME_FIELDS ? reader->last_start : 0);
        fields.values[i] = (int64_t)value;
        if (i == 0)
            reader->last_start = value;
    }
    record->kind = SPOOL_EVENT;
    record->handle = (int64_t)handle;
    record->activity = &reader->defined.items[handle];
    record->event = fields.event;
}

/* Returns whether the record is one for the caller. */
static bool take_record(struct spool_reader *reader, unsigned tag, struct payload *payload,
                        struct spool_record *record)
{
    switch (tag) {
    case TAG_ROW:
        record->kind = SPOOL_ROW;
        record->row = &reader->row;
        record->type = take_row(payload, &reader->row);
        return record->type != NULL;
    case TAG_DEFINE:
        take_definition(reader, payload);
        return false;
    case TAG_EVENT:
        take_event(reader, payload, record);
        return true;
    case TAG_END:
        record->kind = SPOOL_END;
        return true;
    default:
        payload->bad = true;
        return false;
    }
}

/* Whether `size` unread bytes could be brought into the buffer. */
static bool fill(struct spool_reader *reader, size_t size)
{
    while (reader->end - reader->start < size) {
        memmove(reader->bytes, reader->bytes + reader->start, reader->end - reader->start);
        reader->end -= reader->start;
        reader->start = 0;
        ssize_t got = read(reader->fd, reader->bytes + reader->end, READ_SIZE);
        if (got > 0) {
            reader->end += (size_t)got;
        } else if (got == 0 || errno != EINTR) {
            reader->read_errno = got ? errno : 0;
            return false;
        }
    }
    return true;
}

static void consume(struct spool_reader *reader, size_t size)
{
    reader->start += size;
    reader->position += (int64_t)size;
}

/* True also while the header has yet to be written. */
static bool read_header(struct spool_reader *reader, struct error *err)
{
    if (reader->has_header || !fill(reader, HEADER_SIZE))
        return true;
    if (memcmp(reader->bytes, SPOOL_MAGIC, HEADER_VERSION_AT) != 0)
        return FAIL(err, ERROR_INPUT, "%s is not an umprof spool", reader->path);
    uint32_t version =
        load_little_endian(reader->bytes + HEADER_VERSION_AT, HEADER_ERRNO_AT - HEADER_VERSION_AT);
    if (version > SPOOL_VERSION)
        return FAIL(err, ERROR_INPUT,
                    "%s is a spool of format %" PRIu32 ", but this umprof reads formats up to %d. "
                    "Use a newer umprof.",
                    reader->path, version, SPOOL_VERSION);
    reader->has_header = true;
    consume(reader, HEADER_SIZE);
    return true;
}

struct spool_reader *spool_open(const char *path, struct error *err)
{
    struct spool_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_set(err, ERROR_FAILED, "out of memory");
        return NULL;
    }
    reader->path = strdup(path);
    reader->fd = reader->path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (reader->fd < 0)
        error_set(err, ERROR_INPUT, "cannot open %s: %s", path, strerror(errno));
    else if (read_header(reader, err))
        return reader;
    spool_reader_close(reader);
    return NULL;
}

enum spool_status spool_next(struct spool_reader *reader, struct spool_record *record,
                             struct error *err)
{
    if (!read_header(reader, err))
        return SPOOL_DAMAGED;
    while (reader->has_header && fill(reader, RECORD_HEAD_SIZE)) {
        reader->ended = false;
        size_t size = load_little_endian(reader->bytes + reader->start + 1, RECORD_HEAD_SIZE - 1);
        struct payload payload = {.bad = size > LONGEST_PAYLOAD};
        bool wanted = false;
        if (!payload.bad) {
            if (!fill(reader, RECORD_HEAD_SIZE + size))
                break;
            payload.at = reader->bytes + reader->start + RECORD_HEAD_SIZE;
            payload.end = payload.at + size;
            wanted = take_record(reader, reader->bytes[reader->start], &payload, record);
        }
        if (payload.bad) {
            error_set(err, ERROR_INPUT, "%s is damaged at byte %" PRId64, reader->path,
                      reader->position);
            return SPOOL_DAMAGED;
        }
        consume(reader, RECORD_HEAD_SIZE + size);
        if (wanted) {
            reader->ended = record->kind == SPOOL_END;
            return SPOOL_RECORD;
        }
    }
    if (!reader->read_errno)
        return SPOOL_DRAINED;
    error_set(err, ERROR_INPUT, "cannot read %s: %s", reader->path, strerror(reader->read_errno));
    return SPOOL_DAMAGED;
}

bool spool_ended(const struct spool_reader *reader)
{
    return reader->ended && reader->start == reader->end;
}

int spool_write_errno(const struct spool_reader *reader)
{
    unsigned char bytes[HEADER_SIZE - HEADER_ERRNO_AT];
    if (pread(reader->fd, bytes, sizeof bytes, HEADER_ERRNO_AT) != (ssize_t)sizeof bytes)
        return 0;
    return (int)load_little_endian(bytes, sizeof bytes);
}

void spool_reader_close(struct spool_reader *reader)
{
    if (!reader)
        return;
    if (reader->fd >= 0)
        close(reader->fd);
    activity_set_free(&reader->defined);
    free(reader->path);
    free(reader);
}
