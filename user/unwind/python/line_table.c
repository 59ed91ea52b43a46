#include "unwind/python/line_table.h"

#include <stdbool.h>

enum {
    INSTRUCTION_BYTES = 2,
    /* In 3.10, this change of line says that the instructions have none. */
    NO_LINE = -128,
    /* From 3.11, an entry's first byte has this bit, a form in four bits, and its instructions less one in
     * three. */
    ENTRY_START = 0x80,
    FORM_ONE_LINE = 10, /* and the next two, for one and two lines further */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NONE = 15,
    /* A number has six bits in each byte, the lowest first. */
    NUMBER_BITS = 6,
    NUMBER_GOES_ON = 1 << NUMBER_BITS,
};

/* Each pair of bytes has a number of bytes of instructions, and a signed change of line. */
static int64_t find_in_pairs(const struct line_table *table, int64_t offset)
{
    int64_t line = table->first_line;
    for (size_t at = 0; at + 1 < table->size; at += 2) {
        const int change = table->bytes[at + 1] - (table->bytes[at + 1] & 0x80) * 2;
        line += change == NO_LINE ? 0 : change;
        offset -= table->bytes[at];
        if (offset < 0)
            return change == NO_LINE ? 0 : line;
    }
    return 0;
}

/* The lowest bit is the sign. */
static bool add_signed(const struct line_table *table, size_t at, int64_t *line)
{
    int64_t number = 0;
    for (int shift = 0; at < table->size && shift < 36; at++, shift += NUMBER_BITS) {
        number |= (int64_t)(table->bytes[at] % NUMBER_GOES_ON) << shift;
        if (!(table->bytes[at] & NUMBER_GOES_ON)) {
            *line += number & 1 ? -(number >> 1) : number >> 1;
            return true;
        }
    }
    return false;
}

static int64_t find_in_entries(const struct line_table *table, int64_t offset)
{
    int64_t line = table->first_line;
    for (size_t at = 0; at < table->size; at++) {
        const uint8_t first = table->bytes[at];
        if (!(first & ENTRY_START))
            continue;
        const int form = first >> 3 & 15;
        if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_ONE_LINE;
        else if ((form == FORM_NO_COLUMNS || form == FORM_LONG) && !add_signed(table, at + 1, &line))
            return 0;
        offset -= (int64_t)((first & 7) + 1) * INSTRUCTION_BYTES;
        if (offset < 0)
            return form == FORM_NONE ? 0 : line;
    }
    return 0;
}

uint32_t line_table_find(const struct line_table *table, int32_t offset)
{
    int64_t line = 0;
    if (offset == -INSTRUCTION_BYTES) /* the frame has not begun */
        line = table->first_line;
    else if (offset >= 0)
        line = table->minor == 10 ? find_in_pairs(table, offset) : find_in_entries(table, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
