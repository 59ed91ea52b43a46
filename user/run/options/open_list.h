/* An option's list can go on in the next words, as in `-p 1, 2` and `-p $(pgrep python)`. This decides which
 * words belong to it. */
#pragma once

#include "run/options/option_table.h"

struct open_list {
    const struct option_info *option; /* null if no list can go on */
    const char *first_word;
    const char *latest_word;
};

enum list_word {
    WORD_ENDS_LIST,
    WORD_AFTER_COMMA,
    WORD_IS_ITEM,
    /* It is a valid item, but as likely to be an interval. */
    WORD_MAY_BE_INTERVAL,
};

/* `word` is null at the end of the command line. */
enum list_word open_list_classify(const struct open_list *list, const char *word);
/* Whether the text has only commas and white space. */
bool list_is_blank(const char *text);
