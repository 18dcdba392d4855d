/* A line of source is shown only while its file is the one that ran. */
#include <stdio.h>
#include <time.h>

#include "base/system.h"
#include "reports/tables/excerpt.h"
#include "tests/support/unit.h"

#define AN_HOUR 3600

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    require(file);
    fputs(text, file);
    fclose(file);
}

static const char *shown(const struct site *site, struct arena *arena)
{
    struct source_files files = {0};
    const char *text = excerpt_of(&files, site, 1, arena);
    source_files_free(&files);
    return text;
}

static void only_an_unchanged_file_is_shown(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct error err;
    struct source_files files = {0};
    const char *folder = scratch_create(&arena, &err);
    require(folder);
    struct site site = site_blank();
    site.file = arena_printf(&arena, "%s/a.cu", folder);
    site.line = 10;
    write_file(site.file, "\n\n\n\n\n\n\n\n    if (a)\r\n        b /= c; // \x1b\r\n");

    assert_null(source_hash(&files, &site, time(NULL) - AN_HOUR)); /* changed since the run began */
    assert_null(source_hash(&files, &site, UNKNOWN));
    assert_null(shown(&site, &arena));
    site.file_hash = source_hash(&files, &site, time(NULL));
    assert_string_equal(shown(&site, &arena), " 9 | if (a)\n10 |     b /= c; // \\x1b");
    site.line = 11;
    assert_null(shown(&site, &arena));

    struct site macro = site_blank();
    macro.file = arena_printf(&arena, "%s/b.cu", folder);
    macro.line = 2;
    write_file(macro.file, "  a();\n  CHECK(\n      copy(b));\n");
    macro.file_hash = source_hash(&files, &macro, time(NULL));
    assert_string_equal(shown(&macro, &arena), "2 | CHECK(\n3 |     copy(b));");

    site.line = 10;
    write_file(site.file, "\n\n\n\n\n\n\n\n    if (a)\r\n        b *= c; // \x1b\r\n");
    assert_null(shown(&site, &arena));
    struct source_files again = {0};
    assert_true(source_has_changed(&again, &site));
    assert_false(source_has_changed(&again, &macro));
    source_files_free(&again);
    scratch_remove(folder);
    assert_null(shown(&site, &arena));
    assert_false(source_has_changed(&again, &site));
    source_files_free(&again);
    source_files_free(&files);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_an_unchanged_file_is_shown)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
