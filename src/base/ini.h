/* INI files as people save them: any line ends, a byte order mark, UTF-16, stray spaces. */
#ifndef UMPROF_BASE_INI_H
#define UMPROF_BASE_INI_H

#include "base/memory.h"

#define INI_MAX_BYTES (1 << 20)

struct ini_entry {
    const char *key;   /* in lower case, with "-" for "_" and for inner spaces */
    const char *value; /* as written, trimmed and without its comment; may be empty */
    const char *whole; /* the same with its comment, for shell code, where " ; " is no comment */
    int line;          /* from 1 */
};

struct ini_section {
    const char *name; /* as written, with single spaces; "" for the lines before any heading */
    int line;
    LIST(struct ini_entry) entries; /* in order; a key may occur more than once */
};

struct ini {
    LIST(struct ini_section) sections; /* the first is always the one without a heading */
};

/* "#" and ";" start a comment at the start of a line, or after a space outside quotes. A value that
 * ends in a comma goes on in the next line, unless that is a key or a heading. Errors start with
 * "SOURCE:LINE: ". */
bool ini_parse(const char *source, const char *bytes, size_t length, struct arena *arena,
               struct ini *ini, struct error *err);

#endif
