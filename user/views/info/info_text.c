#include "base/text.h"
#include "format/info/info_rows.h"
#include "views/info/info_writers.h"

enum {
    VALUE_COLUMN = 22,
};

struct info_page {
    struct buf *out;
    const struct style *style;
    bool has_heading;
};

static void add_heading(void *self, const char *heading)
{
    struct info_page *page = self;
    buf_str(page->out, page->has_heading ? "\n" : "");
    page->has_heading = true;
    style_set(page->out, page->style, ATTR_BOLD);
    /* A heading can be a long list of names, so lines break only after commas. */
    for (size_t column = 0; *heading;) {
        const char *comma = strstr(heading, ", ");
        const size_t size = comma ? (size_t)(comma - heading) + 1 : strlen(heading);
        const bool fits = !column || column + 1 + size <= STYLE_WIDTH;
        buf_str(page->out, !fits ? "\n" : column ? " " : "");
        buf_add(page->out, heading, size);
        column = (fits && column ? column + 1 : 0) + size;
        heading += size + (comma != NULL);
    }
    style_set(page->out, page->style, ATTR_NORMAL);
    buf_char(page->out, '\n');
}

static void add_row(void *self, const char *label, const char *text)
{
    const struct info_page *page = self;
    const size_t start = page->out->size;
    buf_printf(page->out, "  %s ", label);
    buf_align_left(page->out, start, VALUE_COLUMN);
    struct buf wrapped = {0};
    text_wrap(&wrapped, text, VALUE_COLUMN, STYLE_WIDTH);
    buf_text(&wrapped);
    buf_str(page->out, wrapped.data + strspn(wrapped.data, " "));
    buf_free(&wrapped);
}

void info_text(struct buf *out, const struct inventory *inventory, const struct style *style)
{
    struct info_page page = {.out = out, .style = style};
    info_rows(inventory, &(struct info_writer){add_heading, add_heading, add_row, &page, style->all});
}
