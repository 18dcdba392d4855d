/* Databases. Random bytes seldom get past SQLite, so the input is a list of edits to a sound
 * database, which the SQL file SAMPLE makes: odd values, lost columns and tables, and last of all
 * damaged bytes. */
#include <inttypes.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "fuzz.h"

#define MAX_EDITS 24
#define SAMPLE_ROWS 9

struct edit {
    uint8_t action, table, column, row, kind;
    uint8_t bytes[3];
};

enum action {
    ACTION_COPY_ROWS = 244, /* all below it set a value */
    ACTION_RENAME_COLUMN = 247,
    ACTION_DROP_TABLE = 250,
    ACTION_DAMAGE = 253,
};

struct column {
    const char *table, *name;
};

static struct arena arena;
static LIST(struct column) columns;
static unsigned char *image;
static sqlite3_int64 image_size;

static void clean_up(void)
{
    sqlite3_free(image);
    arena_free(&arena);
}

static void set_up(void)
{
    sqlite3 *db;
    sqlite3_stmt *row;
    struct buffer sql = {0};
    buffer_add(&sql, "PRAGMA page_size = 512;");
    read_whole(SAMPLE, &sql);
    sqlite3_open(":memory:", &db);
    insist(sqlite3_exec(db, sql.data, NULL, NULL, NULL) == SQLITE_OK, "the sample is sound");
    sqlite3_prepare_v2(db,
                       "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c",
                       -1, &row, NULL);
    while (sqlite3_step(row) == SQLITE_ROW)
        *LIST_PUSH(&arena, columns) =
            (struct column){arena_strdup(&arena, (const char *)sqlite3_column_text(row, 0)),
                            arena_strdup(&arena, (const char *)sqlite3_column_text(row, 1))};
    sqlite3_finalize(row);
    image = sqlite3_serialize(db, "main", &image_size, 0);
    sqlite3_close(db);
    buffer_free(&sql);
    atexit(clean_up);
}

static uint32_t number_of(const struct edit *edit)
{
    return (uint32_t)(edit->bytes[0] | edit->bytes[1] << 8 | edit->bytes[2] << 16);
}

static void add_value(struct buffer *sql, const struct edit *edit)
{
    static const char *const odd[] = {
        "NULL",
        "''",
        "x''",
        "1.5",
        "'text'",
        "-1",
        "9223372036854775807",
        "-9223372036854775807",
        "-9223372036854775807 - 1",
        "4611686018427387903",
        "-4611686018427387903",
        "2147483647",
        "4294967295",
        "zeroblob(16)",
        "printf('%.70000c', 'k')",
        "CAST(x'ff00fe' AS TEXT)",
    };
    size_t kind = edit->kind % (2 * COUNT_OF(odd));
    if (kind < COUNT_OF(odd))
        buffer_add(sql, odd[kind]);
    else if (kind % 2)
        buffer_printf(sql, "%d", edit->bytes[0]);
    else
        buffer_printf(sql, "%" PRIu32 " << %zu", number_of(edit), (kind - COUNT_OF(odd)) * 3);
}

static void apply(sqlite3 *db, const struct edit *edit)
{
    const struct column *column = &columns.items[(edit->table << 8 | edit->column) % columns.count];
    struct buffer sql = {0};
    if (edit->action >= ACTION_DROP_TABLE) {
        buffer_printf(&sql, "DROP TABLE %s", column->table);
    } else if (edit->action >= ACTION_RENAME_COLUMN) {
        buffer_printf(&sql, "ALTER TABLE %s RENAME [%s] TO other", column->table, column->name);
    } else if (edit->action >= ACTION_COPY_ROWS) {
        buffer_printf(&sql, "INSERT INTO %s SELECT * FROM %s LIMIT 8", column->table,
                      column->table);
    } else {
        buffer_printf(&sql, "UPDATE %s SET [%s] = ", column->table, column->name);
        add_value(&sql, edit);
        if (edit->row % 2)
            buffer_printf(&sql, " WHERE rowid = %d", 1 + edit->row / 2 % SAMPLE_ROWS);
    }
    sqlite3_exec(db, sql.data, NULL, NULL, NULL); /* an earlier edit may have made it fail */
    buffer_free(&sql);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!image)
        set_up();
    struct edit edits[MAX_EDITS];
    size_t count = (size < sizeof edits ? size : sizeof edits) / sizeof *edits;
    if (count > 0)
        memcpy(edits, data, count * sizeof *edits);

    sqlite3 *db;
    unsigned char *bytes = sqlite3_malloc64((sqlite3_uint64)image_size);
    memcpy(bytes, image, (size_t)image_size);
    sqlite3_open(":memory:", &db);
    sqlite3_deserialize(db, "main", bytes, image_size, image_size,
                        SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
    for (size_t i = 0; i < count; i++)
        if (edits[i].action < ACTION_DAMAGE)
            apply(db, &edits[i]);
    sqlite3_int64 length;
    bytes = sqlite3_serialize(db, "main", &length, 0);
    sqlite3_close(db);
    for (size_t i = 0; i < count; i++)
        if (edits[i].action >= ACTION_DAMAGE)
            bytes[number_of(&edits[i]) % length] ^= edits[i].kind;
    import_bytes(bytes, (size_t)length);
    sqlite3_free(bytes);
    return 0;
}
