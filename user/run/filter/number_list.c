#include "run/filter/number_list.h"

#include "base/mem.h"
#include "base/units.h"

enum {
    MAX_LISTED_RANGES = 32,
};

bool number_range_parse(struct number_range *range, const char *text, uint64_t max)
{
    char *first = mem_string(text);
    char *mark = first + strcspn(first, "-.");
    const char *last = *mark == '-' ? mark + 1 : (strncmp(mark, "..", 2) == 0 ? mark + 2 : first);
    if (last != first)
        *mark = '\0';
    const bool valid = units_parse_count(first, &range->first) && units_parse_count(last, &range->last);
    free(first);
    return valid && range->first <= range->last && range->last <= max;
}

void number_list_add(struct number_list *list, struct number_range range)
{
    *MEM_PUSH(list->items, list->count) = range;
}

bool number_list_overlaps(const struct number_list *list, struct number_range range)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].first <= range.last && range.first <= list->items[i].last)
            return true;
    }
    return false;
}

bool number_list_has(const struct number_list *list, uint64_t number)
{
    return number_list_overlaps(list, (struct number_range){number, number});
}

void number_list_insert(struct number_list *list, uint64_t number)
{
    size_t at = list->count;
    while (at && list->items[at - 1].first > number)
        at--;
    if (at && list->items[at - 1].last >= number)
        return;
    const bool joins_lower = at && list->items[at - 1].last + 1 == number;
    const bool joins_higher = at < list->count && list->items[at].first - 1 == number;
    if (joins_lower && joins_higher) {
        list->items[at - 1].last = list->items[at].last;
        memmove(list->items + at, list->items + at + 1, (--list->count - at) * sizeof(*list->items));
    } else if (joins_lower) {
        list->items[at - 1].last = number;
    } else if (joins_higher) {
        list->items[at].first = number;
    } else {
        number_list_add(list, (struct number_range){0});
        memmove(list->items + at + 1, list->items + at, (list->count - 1 - at) * sizeof(*list->items));
        list->items[at] = (struct number_range){number, number};
    }
}

void number_list_text(struct buf *out, const struct number_list *list)
{
    for (size_t i = 0; i < MIN(list->count, MAX_LISTED_RANGES); i++) {
        buf_str(out, i ? ", " : "");
        buf_uint(out, list->items[i].first);
        if (list->items[i].last > list->items[i].first) {
            buf_char(out, '-');
            buf_uint(out, list->items[i].last);
        }
    }
    buf_str(out, list->count > MAX_LISTED_RANGES ? " and more" : "");
}
