#include "base/text.h"

#include <ctype.h>
#include <stdbool.h>

#include "base/mem.h"

static bool is_unsafe(uint32_t code)
{
    return code < 0xa0 || code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
           (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff;
}

/* Returns the size of the multibyte character at `at`, or 0 if it is invalid or unsafe to print. */
static size_t multibyte_size(const unsigned char *at)
{
    static const uint32_t min_code[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0xc0 || *at >= 0xf8)
        return 0;
    const size_t size = 2U + (*at >= 0xe0) + (*at >= 0xf0);
    uint32_t code = *at & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    return code < min_code[size] || is_unsafe(code) ? 0 : size;
}

void text_safe(struct buf *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t size = 0;
        while (at[size] >= ' ' && at[size] < 0x7f && at[size] != '\\')
            size++;
        if (!size)
            size = multibyte_size(at);
        if (size)
            buf_add(out, at, size);
        else if (*at == '\\')
            buf_str(out, "\\\\");
        else
            buf_printf(out, "\\x%02x", *at);
        at += MAX(size, 1);
    }
}

void text_csv(struct buf *out, const char *text)
{
    /* Spreadsheets in some locales split cells at semicolons. */
    const bool quoted = strpbrk(text, "\",;") != NULL;
    const char first = text[strspn(text, " ")];
    if (quoted)
        buf_char(out, '"');
    if (first && strchr("=+-@", first))
        buf_char(out, '\'');
    size_t at = out->size;
    text_safe(out, text);
    if (!quoted)
        return;
    for (; at < out->size; at++) {
        if (out->data[at] == '"') {
            buf_char(out, '\0');
            memmove(out->data + at + 1, out->data + at, out->size - at - 1);
            at++;
        }
    }
    buf_char(out, '"');
}

void text_wrap(struct buf *out, const char *text, size_t indent, size_t width)
{
    size_t column = 0;
    while (*(text += strspn(text, " "))) {
        const size_t size = strcspn(text, " ");
        if (column && column + 1 + size > width) {
            buf_char(out, '\n');
            column = 0;
        }
        const size_t gap = column ? 1 : indent;
        buf_repeat(out, " ", gap);
        buf_add(out, text, size);
        column += gap + size;
        text += size;
    }
    buf_char(out, '\n');
}

void text_clip(struct buf *out, size_t start, size_t width)
{
    static const char mark[] = " ...";
    if (out->size - start <= width)
        return;
    size_t end = start + width - MIN(width, strlen(mark));
    while (end > start && (out->data[end] != ' ' || out->data[end - 1] == ' '))
        end--;
    out->size = end;
    buf_str(out, mark);
}

size_t text_lines(const struct buf *out, size_t start)
{
    size_t lines = 0;
    for (size_t i = start; i < out->size; i++)
        lines += out->data[i] == '\n';
    return lines;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t text_distance(const char *a, const char *b)
{
    enum {
        MAX_LENGTH = 63
    };
    const size_t rows = strnlen(a, MAX_LENGTH);
    const size_t columns = strnlen(b, MAX_LENGTH);
    uint8_t cost[MAX_LENGTH + 1][MAX_LENGTH + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}
