/* Command lines in study files and flags. Words are split and quoted as in a shell, but nothing is
 * expanded and no shell ever sees them. */
#ifndef UMPROF_STUDY_PLAN_COMMAND_WORDS_H
#define UMPROF_STUDY_PLAN_COMMAND_WORDS_H

#include "model/terms.h"

enum {
    SPLIT_COMMENTS = 1 << 0, /* a word that starts with # or ; ends the line */
    SPLIT_LISTS = 1 << 1,    /* a comma at the end of a word ends a command line */
};

struct command_lines {
    LIST_OF(struct words);
    bool has_inner_comma; /* outside quotes, where it separates nothing */
};

/* Leaves out lines without a word. Fails with ERROR_INPUT. */
bool command_lines_split(const char *text, unsigned flags, struct arena *arena,
                         struct command_lines *lines, struct error *err);
/* The words as text that command_lines_split, and a shell, read back as they are. */
const char *command_words_text(struct words words, struct arena *arena);

#endif
