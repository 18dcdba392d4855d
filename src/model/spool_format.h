/* What the spool's writer and reader agree on. docs/spool.md describes the format. */
#ifndef UMPROF_MODEL_SPOOL_FORMAT_H
#define UMPROF_MODEL_SPOOL_FORMAT_H

#include "model/spool.h"

#define HEADER_VERSION_AT 8
#define HEADER_ERRNO_AT 12
#define HEADER_SIZE 16

#define RECORD_HEAD_SIZE 4 /* a tag, and the payload's size in three bytes */
#define LONGEST_PAYLOAD ((size_t)1 << 20)
#define LONGEST_TEXT ((size_t)64 << 10)
#define LONGEST_VARINT 10

enum record_tag {
    TAG_ROW = 1,
    TAG_DEFINE,
    TAG_EVENT,
    TAG_END
};
enum value_tag {
    VALUE_INTEGER = 'i',
    VALUE_REAL = 'r',
    VALUE_TEXT = 't'
};

/* An event as its fields in order. */
#define EVENT_FIELDS (sizeof(struct event) / sizeof(int64_t))
union event_fields {
    struct event event;
    int64_t values[EVENT_FIELDS];
};

/* The start is written as a step from the previous start, and the end as a step from the start. */
#define EVENT_TIME_FIELDS 2

#endif
