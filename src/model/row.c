#include "model/row.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"

void row_blank(const struct row_type *type, void *row)
{
    memset(row, 0, type->size);
    for (const struct field *field = type->fields; field < type->fields + type->field_count;
         field++) {
        if (field->type == FIELD_INTEGER)
            *FIELD_AT(int64_t, row, field) = UNKNOWN;
        else if (field->type == FIELD_REAL)
            *FIELD_AT(double, row, field) = NAN;
    }
}

const struct field *row_field(const struct row_type *type, const char *name)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (strcmp(type->fields[i].name, name) == 0)
            return &type->fields[i];
    return NULL;
}

const char *field_text(const struct field *field, const void *row)
{
    if (field->type == FIELD_ENUM)
        return enum_name(field->names, FIELD_OF(int, row, field));
    return field->type == FIELD_TEXT ? FIELD_OF(const char *, row, field) : NULL;
}

void row_keep(const struct row_type *type, void *row, struct arena *arena)
{
    for (const struct field *field = type->fields; field < type->fields + type->field_count;
         field++)
        if (field->type == FIELD_TEXT)
            *FIELD_AT(const char *, row, field) = arena_strdup(arena, field_text(field, row));
}

int enum_value(const char *const *names, const char *name)
{
    for (int value = 1; name && names[value]; value++)
        if (strcmp(names[value], name) == 0)
            return value;
    return 0;
}

const char *enum_name(const char *const *names, int value)
{
    for (int i = 1; names[i]; i++)
        if (i == value)
            return names[i];
    return NULL;
}
