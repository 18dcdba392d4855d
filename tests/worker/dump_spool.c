/* Prints a spool as JSON, one record a line, for the tests that drive the worker directly. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "model/spool.h"

static void print_text(const char *name, const char *text)
{
    if (!text)
        return;
    printf(",\"%s\":\"", name);
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            printf("\\u%04x", (unsigned)*text);
        else
            putchar(*text);
    }
    putchar('"');
}

static void print_integer(const char *name, int64_t value)
{
    if (known(value))
        printf(",\"%s\":%" PRId64, name, value);
}

/* Unknown fields are left out. */
static void print_fields(const struct row_type *type, const void *row)
{
    for (const struct field *field = type->fields; field < type->fields + type->field_count;
         field++) {
        if (field->type == FIELD_INTEGER)
            print_integer(field->name, FIELD_OF(int64_t, row, field));
        else if (field->type == FIELD_TEXT)
            print_text(field->name, FIELD_OF(const char *, row, field));
        else if (field->type == FIELD_ENUM)
            print_text(field->name, enum_name(field->names, FIELD_OF(int, row, field)));
        else if (!isnan(FIELD_OF(double, row, field)))
            printf(",\"%s\":%.17g", field->name, FIELD_OF(double, row, field));
    }
}

static void print_record(const struct spool_record *record)
{
    if (record->kind == SPOOL_END) {
        printf("{\"table\":\"end\"");
    } else if (record->kind == SPOOL_ROW) {
        printf("{\"table\":\"%s\"", record->type->table);
        print_fields(record->type, record->row);
    } else {
        printf("{\"table\":\"event\"");
        print_fields(&activity_type, record->activity);
        print_integer("start_ns", record->event.start_ns);
        print_integer("end_ns", record->event.end_ns);
        print_integer("bytes", record->event.bytes);
        print_integer("address", record->event.address);
        print_integer("trial", record->event.trial);
    }
    puts("}");
}

int main(int argc, char **argv)
{
    struct error err = {ERROR_INPUT, "usage: dump-spool FILE"};
    struct spool_reader *reader = argc == 2 ? spool_open(argv[1], &err) : NULL;
    enum spool_status status = SPOOL_DAMAGED;
    struct spool_record record;
    if (reader) {
        while ((status = spool_next(reader, &record, &err)) == SPOOL_RECORD)
            print_record(&record);
        spool_reader_close(reader);
    }
    if (status == SPOOL_DAMAGED)
        fprintf(stderr, "%s\n", err.text);
    return status == SPOOL_DAMAGED;
}
