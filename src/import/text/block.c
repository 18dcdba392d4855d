#include "import/text/block.h"

#include <stdlib.h>
#include <string.h>

#include "import/text/paste.h"

#define BYTE_ORDER_MARK "\ufeff"
#define BLOCK_LINES 8192
#define BLOCK_BYTES ((size_t)1 << 20)
#define LOW_BYTES (BLOCK_BYTES / 8)

bool block_is_low(const struct block *block)
{
    return !block->is_last && block->count - block->next < MAX_PIECES &&
           (block->next == block->count ||
            block->text.length - block->pieces[block->next].offset < LOW_BYTES);
}

static void drop_read(struct block *block)
{
    if (block->next == 0)
        return;
    size_t left = block->count - block->next;
    size_t start = left ? block->pieces[block->next].offset : block->text.length;
    block->text.length -= start;
    memmove(block->text.data, block->text.data + start, block->text.length);
    memmove(block->pieces, block->pieces + block->next, left * sizeof *block->pieces);
    for (size_t i = 0; i < left; i++)
        block->pieces[i].offset -= start;
    block->count = left;
    block->next = 0;
}

void block_fill(struct block *block, struct lines *lines)
{
    drop_read(block);
    block->fresh = block->count;
    struct line line;
    while (block->count < BLOCK_LINES && block->text.length < BLOCK_BYTES) {
        block->is_last = !lines_next(lines, &line);
        if (block->is_last)
            return;
        if (block->count == block->capacity) {
            block->capacity = 2 * block->capacity + MAX_PIECES;
            block->pieces = xrealloc(block->pieces, block->capacity, sizeof *block->pieces);
        }
        if (line.number == 1 && text_starts(line.text, BYTE_ORDER_MARK)) {
            line.text += strlen(BYTE_ORDER_MARK);
            line.length -= strlen(BYTE_ORDER_MARK);
        }
        paste_open_notebook(&line.text, &line.length);
        block->pieces[block->count++] =
            (struct piece){block->text.length, line.length, line.length, line.number, line.ended};
        buffer_append(&block->text, line.text, line.length + 1);
    }
}

void block_free(struct block *block)
{
    buffer_free(&block->text);
    free(block->pieces);
}
