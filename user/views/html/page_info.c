/* The page's section with what `kfdprof info` shows. */
#include "format/info/info_rows.h"
#include "views/html/html.h"
#include "views/html/page.h"

struct info_section {
    struct buf *out;
    size_t hosts;
    bool has_list;
};

static void end_list(struct info_section *section)
{
    buf_str(section->out, section->has_list ? "</dl>\n" : "");
    section->has_list = false;
}

static void end_host(struct info_section *section)
{
    end_list(section);
    buf_str(section->out, section->hosts ? "</details>\n" : "");
}

static void add_host(void *self, const char *heading)
{
    struct info_section *section = self;
    end_host(section);
    if (section->hosts == 1)
        buf_str(section->out, "<details><summary>Further hosts</summary>\n");
    buf_str(section->out, section->hosts++ ? "<details><summary>" : "<details open><summary>");
    html_text(section->out, heading);
    buf_str(section->out, "</summary>\n");
}

static void add_part(void *self, const char *heading)
{
    struct info_section *section = self;
    end_list(section);
    buf_str(section->out, "<h4>");
    html_text(section->out, heading);
    buf_str(section->out, "</h4>\n");
}

static void add_row(void *self, const char *label, const char *text)
{
    struct info_section *section = self;
    buf_str(section->out, section->has_list ? "" : "<dl>\n");
    section->has_list = true;
    if (label[0]) {
        buf_str(section->out, "<dt>");
        html_text(section->out, label);
    }
    buf_str(section->out, "<dd>");
    html_text(section->out, text);
    buf_char(section->out, '\n');
}

void page_info(struct buf *out, const struct inventory *inventory)
{
    struct info_section section = {.out = out};
    buf_str(out, "<section id=\"info\"><h2>Machine and software</h2>\n");
    info_rows(inventory, &(struct info_writer){add_host, add_part, add_row, &section, .all = true});
    end_host(&section);
    buf_str(out, section.hosts > 1 ? "</details></section>\n" : "</section>\n");
}
