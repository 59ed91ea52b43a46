#include "views/html/page.h"

#include "base/units.h"
#include "format/calls.h"
#include "format/names.h"
#include "format/report/caveats.h"
#include "views/html/html.h"

/* The paths are relative to the top of the source tree, where make runs. */
__asm__(".pushsection .rodata\n"
        ".globl kfdprof_page_css, kfdprof_page_js\n"
        "kfdprof_page_css: .incbin \"user/views/html/page.css\"\n.byte 0\n"
        "kfdprof_page_js: .incbin \"user/views/html/page.js\"\n.byte 0\n"
        ".popsection");
extern const char kfdprof_page_css[] __attribute__((visibility("hidden")));
extern const char kfdprof_page_js[] __attribute__((visibility("hidden")));

static void add_title(struct buf *out, const struct report *report)
{
    buf_str(out, "KFD ioctls ");
    if (report->source_count == 1) {
        buf_str(out, "on ");
        html_string(out, report->sources[0]->host);
    } else {
        buf_printf(out, "of %s", AS_COUNTED(report->source_count, "recording"));
    }
}

static void add_sources(struct buf *out, const struct report *report)
{
    if (report->source_count > 1)
        buf_str(out, "<details><summary>Hosts, kernels and filters</summary>");
    for (size_t i = 0; i < report->source_count; i++) {
        const struct capture_info *source = report->sources[i];
        buf_str(out, "<p class=\"dim\">Traced ");
        html_string(out, source->scope);
        buf_str(out, " on ");
        html_string(out, source->host);
        buf_str(out, ", Linux ");
        html_string(out, source->kernel);
        buf_str(out, ", with ");
        html_string(out, source->attach);
        if (source->filters[0]) {
            buf_str(out, ", filtered by <code>");
            html_string(out, source->filters);
            buf_str(out, "</code>");
        }
        buf_str(out, ".</p>\n");
    }
    if (report->source_count > 1)
        buf_str(out, "</details>\n");
}

static void add_tile(struct buf *out, const char *target, uint64_t count, const char *label, bool is_bad)
{
    buf_printf(out, "<a href=\"#%s\"><b%s>%s</b>%s</a>", target, is_bad && count ? " class=\"bad\"" : "",
               AS_COUNT(count), label);
}

static void add_header(struct buf *out, const struct report *report)
{
    buf_str(out, "<header><h1>");
    add_title(out, report);
    buf_printf(out, "</h1>\n<p class=\"dim\">%s from %s</p>\n",
               AS_TIME(report->end_unix_ns - report->start_unix_ns), AS_DATE(report->dates.start_ns));
    add_sources(out, report);
    buf_str(out, "<div class=\"tiles\">");
    add_tile(out, "summary", report->calls, "calls", false);
    add_tile(out, "failures", report->failed, "failed", true);
    add_tile(out, "findings", report->findings.count, report->findings.count == 1 ? "finding" : "findings",
             true);
    buf_str(out, "</div>\n<p id=\"caveats\">");
    const size_t start = out->size;
    if (!report->calls)
        buf_str(out, "No KFD call returned in this time. A running job may make no calls, or the filters may "
                     "have excluded them.\n");
    report_caveats(out, report);
    html_escape(out, start);
    buf_printf(out,
               "</p></header>\n<nav><label>%s <select id=\"group\"><option value=\"\">all (%zu)</option>",
               report->by == BY_PROCESS ? "Process" : "Group", report->group_count);
    for (size_t i = 0; i < report->group_count; i++) {
        buf_printf(out, "\n<option value=\"%zu\">", i);
        html_group_name(out, report, i);
    }
    buf_str(out, "</select></label><a href=\"#summary\">Summary</a><a href=\"#heat\">Over time</a>"
                 "<a href=\"#histograms\">Histograms</a><a href=\"#failures\">Failures</a>"
                 "<a href=\"#slowest\">Slowest calls</a><a href=\"#findings\">Findings</a>"
                 "<a href=\"#info\">Machine</a></nav>\n");
}

static void add_finding(struct buf *out, const struct report *report, const struct group_lookup *groups,
                        const struct finding *finding)
{
    buf_str(out, "<article data-groups=\"");
    group_lookup_write(out, groups, finding->process, ' ');
    buf_str(out, "\"><h3>");
    size_t start = out->size;
    buf_str(out, finding->title);
    if (finding->process) {
        buf_str(out, ": ");
        names_process(out, finding->process, report->is_merged);
    }
    html_escape(out, start);
    buf_str(out, "</h3><p>");
    html_text(out, finding->evidence);
    if (finding->call) {
        buf_str(out, "<p><code>");
        start = out->size;
        calls_brief(out, finding->call);
        html_escape(out, start);
        buf_str(out, "</code>");
    }
    buf_str(out, "<p><b>Next:</b> ");
    html_text(out, finding->next_step);
    buf_str(out, "</article>\n");
}

void page_html(struct buf *out, const struct report *report, const struct heatmap *heatmap,
               const struct inventory *inventory)
{
    buf_str(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                 "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                 "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                 "<meta name=\"generator\" content=\"kfdprof " KFDPROF_VERSION "\">\n<title>");
    add_title(out, report);
    buf_printf(out, "</title>\n<style>\n%s</style></head><body>\n", kfdprof_page_css);
    add_header(out, report);
    page_summary(out, report);
    struct group_lookup groups = group_lookup_new(report);
    page_heatmap(out, report, &groups, heatmap);
    page_histograms(out, report);
    page_details(out, report);
    buf_str(out, "<section id=\"findings\"><h2>Findings</h2>\n");
    for (size_t i = 0; i < report->findings.count; i++)
        add_finding(out, report, &groups, &report->findings.items[i]);
    group_lookup_clear(&groups);
    buf_str(out, "<p class=\"none\">Nothing deserves attention.</p></section>\n");
    page_info(out, inventory);
    buf_printf(out, "<script>\n%s</script></body></html>\n", kfdprof_page_js);
}
