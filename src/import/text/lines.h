/* A source as lines of UTF-8, whatever its encoding and line ends, in bounded memory. */
#ifndef UMPROF_IMPORT_TEXT_LINES_H
#define UMPROF_IMPORT_TEXT_LINES_H

#include "base/encoding.h"
#include "import/source.h"

struct line {
    char *text; /* the caller may change it; valid until the next line */
    size_t length;
    int64_t number; /* from 1, as an editor counts */
    bool ended;     /* false where the input stops inside the line */
};

struct lines {
    struct source *source;
    struct decoder decoder;
    struct buffer text; /* the lines from `start` on are yet to be returned */
    size_t start;
    bool drained, uses_line_feeds;
    int64_t number;
    struct error error;
};

/* Whether the source's first bytes could be text. */
bool looks_like_text(const struct source *source);

/* Call lines_close only after success. */
bool lines_open(struct lines *lines, struct source *source, struct error *err);
/* False at the end, and on failure. */
bool lines_next(struct lines *lines, struct line *line);
/* False, with err set, if reading failed. */
bool lines_close(struct lines *lines, struct error *err);

#endif
