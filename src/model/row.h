/* Descriptions of the model's structs, so that the spool, the database and JSON each need one
 * routine instead of one for each struct. */
#ifndef UMPROF_MODEL_ROW_H
#define UMPROF_MODEL_ROW_H

#include <stddef.h>

enum field_type {
    FIELD_INTEGER, /* int64_t, or UNKNOWN */
    FIELD_REAL,    /* double, or NAN */
    FIELD_TEXT,    /* const char *, or NULL */
    FIELD_ENUM,    /* an enum whose 0 means unknown; stored and shown by name */
};

struct field {
    const char *name; /* of the member, the column and the JSON key alike */
    enum field_type type;
    size_t offset;
    const char *const *names; /* FIELD_ENUM: indexed by value, "" first, NULL last */
};

struct row_type {
    const char *table;
    size_t size;
    const struct field *fields;
    size_t field_count;
};

#define FIELD_AT(type, row, field) ((type *)((char *)(row) + (field)->offset))
#define FIELD_OF(type, row, field) (*(type const *)((const char *)(row) + (field)->offset))

/* Makes every field unknown. */
void row_blank(const struct row_type *type, void *row);
/* NULL if there is no such field. */
const struct field *row_field(const struct row_type *type, const char *name);

/* The text of a text field or the name of an enum field; else NULL. */
const char *field_text(const struct field *field, const void *row);

struct arena;
/* Replaces each text of the row by a copy in the arena. */
void row_keep(const struct row_type *type, void *row, struct arena *arena);

/* The value with that name, or 0. */
int enum_value(const char *const *names, const char *name);
/* The name of the value, or NULL for 0 and for values out of range. */
const char *enum_name(const char *const *names, int value);

#endif
