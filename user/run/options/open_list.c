#include "run/options/open_list.h"

#include <ctype.h>

#include "base/units.h"
#include "run/options/operands.h"

bool list_is_blank(const char *text)
{
    return !text[strspn(text, LIST_SEPARATORS)];
}

static bool is_item(const struct option_info *option, const char *word)
{
    struct options scratch = {0};
    const bool valid = option->type->list == LIST_OF_WORDS &&
                       option->type->parse((char *)&scratch + option->destination, word);
    options_free(&scratch);
    return valid;
}

/* pgrep lists PIDs in rising order, and people write lists that way. So the 5 of `-p 4242 5` is in doubt. */
static bool may_be_interval(const struct open_list *list, const char *word)
{
    uint64_t number;
    uint64_t first;
    return units_parse_count(word, &number) && number && number <= MAX_PLAIN_INTERVAL &&
           (!units_parse_count(list->first_word, &first) || number < first);
}

enum list_word open_list_classify(const struct open_list *list, const char *word)
{
    if (!list->option || !word || view_named(word) != VIEW_SUMMARY || operand_is_recording(word))
        return WORD_ENDS_LIST;
    const bool valid = is_item(list->option, word);
    /* `--errno 12, -22` is a list, but any other word with a dash is an option. */
    if (word[0] == '-' && !(valid && (isdigit((unsigned char)word[1]) || word[1] == 'E')))
        return WORD_ENDS_LIST;
    const char *comma = strrchr(list->latest_word, ',');
    if (word[0] == ',' || (comma && list_is_blank(comma)))
        return WORD_AFTER_COMMA;
    if (!valid)
        return WORD_ENDS_LIST;
    return may_be_interval(list, word) ? WORD_MAY_BE_INTERVAL : WORD_IS_ITEM;
}
