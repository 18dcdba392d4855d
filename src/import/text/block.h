/* The next lines of a log, in memory. Prefixes and wrapping show only across several lines. */
#ifndef UMPROF_IMPORT_TEXT_BLOCK_H
#define UMPROF_IMPORT_TEXT_BLOCK_H

#include "import/text/lines.h"

/* The most lines that one line may have been wrapped into. */
#define MAX_PIECES 256

/* A line of the file, which may be a piece of one that was wrapped. */
struct piece {
    size_t offset, length; /* in the block's text, without a prefix */
    size_t width;          /* in bytes, with a prefix that was wrapped along with the line */
    int64_t number;
    bool ended;
};

/* Zero-initialise it. */
struct block {
    struct buffer text;
    struct piece *pieces;
    size_t count, capacity;
    size_t next;  /* the first piece that has not been read */
    size_t fresh; /* the first that the last block_fill added */
    bool is_last;
};

/* Whether so few lines are left that block_fill should be called. */
bool block_is_low(const struct block *block);
/* Drops the lines that have been read, and adds more. */
void block_fill(struct block *block, struct lines *lines);
void block_free(struct block *block);

/* NUL-terminated. */
static inline const char *block_text(const struct block *block, size_t index)
{
    return block->text.data + block->pieces[index].offset;
}

#endif
