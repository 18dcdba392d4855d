/* Joins the pieces of lines that a terminal, `fold` or an editor has wrapped.
 *
 * A line that lacks its end takes the next pieces, if they complete it. Once that has happened, the
 * log is known to be wrapped, and any line that fills the width goes on, unless the next piece
 * starts a line of its own. */
#ifndef UMPROF_IMPORT_TEXT_WRAP_H
#define UMPROF_IMPORT_TEXT_WRAP_H

#include "import/text/block.h"
#include "import/text/forms.h"

/* Zero-initialise it, and set `block` and `forms`. */
struct wrapping {
    const struct block *block;
    struct forms *forms;
    size_t width;
    bool is_known;     /* some line was certainly wrapped */
    bool keeps_spaces; /* as a terminal and `fold` do, which also break words */
    bool drops_spaces; /* as an editor does */
    int64_t wasted;    /* bytes tried since the last row; this bounds the work on other text */
    struct buffer line, trial, ahead;
};

struct joined {
    size_t pieces;
    bool is_crowded;  /* the first piece, or the line before it, fills a known width */
    bool has_guess;   /* a name may have gained or lost a space */
    bool is_doubtful; /* the last piece may have been a line of its own */
};

/* Finds the width, and whether the block's first lines are wrapped. */
void wrapping_survey(struct wrapping *wrapping);
/* Puts the line that starts with this piece into wrapping->line, as it was pasted. */
struct joined wrapping_join(struct wrapping *wrapping, size_t index);
void wrapping_free(struct wrapping *wrapping);

#endif
