/* `tables FILE` writes the SQL that makes the tables which the migrations end with. A temporary
 * database starts from that, since running each ALTER TABLE takes longer than reading a short log.
 * It has no views, as no user can query it. */
#include <sqlite3.h>
#include <stdio.h>

extern const char *const store_migrations[];

static int print_statement(void *file, int count, char **values, char **names)
{
    (void)count, (void)names;
    return fprintf(file, "%s;\n", values[0]) < 0;
}

int main(int argc, char **argv)
{
    sqlite3 *db = NULL;
    FILE *file = argc == 2 ? fopen(argv[1], "w") : NULL;
    if (!file) {
        perror("tables");
        return 1;
    }
    int code = sqlite3_open(":memory:", &db);
    for (const char *const *step = store_migrations; *step && code == SQLITE_OK; step++)
        code = sqlite3_exec(db, *step, NULL, NULL, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_exec(db,
                            "SELECT sql FROM sqlite_master WHERE type <> 'view' AND name NOT LIKE "
                            "'sqlite%' ORDER BY rowid",
                            print_statement, file, NULL);
    if (code != SQLITE_OK)
        fprintf(stderr, "tables: %s\n", sqlite3_errmsg(db));
    sqlite3_close(db);
    return fclose(file) != 0 || code != SQLITE_OK;
}
