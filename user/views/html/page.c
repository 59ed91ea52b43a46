#include "views/html/page.h"

#include <inttypes.h>

#include "base/mem.h"
#include "base/units.h"
#include "format/report/caveats.h"
#include "format/report/findings_text.h"
#include "views/html/html.h"

/* The paths are relative to the top of the source tree, where make runs. */
__asm__(".pushsection .rodata\n"
        ".globl kfdprof_page_css, kfdprof_page_js\n"
        "kfdprof_page_css: .incbin \"user/views/html/page.css\"\n.byte 0\n"
        "kfdprof_page_js: .incbin \"user/views/html/charts.js\"\n"
        ".incbin \"user/views/html/page.js\"\n.byte 0\n"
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

static void add_totals(struct buf *out, const struct report *report)
{
    const char *time = AS_TIME(report->end_unix_ns - report->start_unix_ns);
    struct buf problems = {0};
    buf_str(out, "<p id=\"totals\">");
    if (report->calls)
        buf_printf(out, "%s, %s in %s.", AS_COUNTED(report->process_count, "process"),
                   AS_COUNTED(report->calls, "call"), time);
    else
        buf_printf(out, "No KFD call returned in %s.", time);
    if (findings_count_text(&problems, &report->findings))
        buf_printf(out, " <b class=\"bad\" data-severity=\"%s\">%s.</b>",
                   severity_name(report->findings.items[0].severity), buf_text(&problems));
    else if (report->calls)
        buf_printf(out, " <b>%s</b>", report_all_clear(report));
    buf_str(out, "</p>\n");
    buf_free(&problems);
}

static void add_header(struct buf *out, const struct report *report)
{
    buf_str(out, "<header><h1>");
    add_title(out, report);
    buf_printf(out, "</h1>\n<p class=\"dim\">%s from %s</p>\n",
               AS_TIME(report->end_unix_ns - report->start_unix_ns), AS_DATE(report->dates.start_ns));
    add_sources(out, report);
    add_totals(out, report);
    buf_printf(out, "<p id=\"caveats\" class=\"%s\">", report_has_losses(report) ? "notice" : "dim");
    const size_t start = out->size;
    if (!report->calls)
        buf_str(out, "A running job may make no calls, or the filters may have excluded them.\n");
    report_caveats(out, report);
    html_escape(out, start);
    buf_str(out, "</p></header>\n");
}

/* page.js adds a link to each section. */
static void add_menu(struct buf *out, const struct report *report)
{
    buf_printf(out, "<nav><label%s>%s <select id=\"group\"><option value=\"\">all (%s)</option>",
               report->group_count > 1 ? "" : " hidden", report->by == BY_PROCESS ? "Process" : "Group",
               AS_COUNT(report->group_count));
    for (size_t i = 0; i < report->group_count; i++) {
        buf_printf(out, "\n<option value=\"%zu\">", i);
        html_group_name(out, report, i);
    }
    buf_str(out, "</select></label><span id=\"sections\"></span></nav>\n");
}

static void add_body(struct buf *out, const struct report *report, const struct heatmap *heatmap,
                     const struct inventory *inventory)
{
    struct group_lookup groups = group_lookup_new(report);
    struct comparison comparison = comparison_new(report, &groups);
    add_header(out, report);
    page_findings(out, &(struct evidence_index){report, &groups, &comparison});
    buf_printf(out, "<main%s data-span=\"%" PRIu64 "\">", report->group_count == 1 ? " class=\"single\"" : "",
               report->end_unix_ns - report->start_unix_ns);
    add_menu(out, report);
    page_processes(out, report);
    page_comparison(out, report, &comparison);
    page_summary(out, report);
    page_histograms(out, report);
    page_heatmap(out, report, &groups, heatmap);
    page_memory(out, report, &groups);
    page_details(out, report);
    page_driver_log(out, report);
    page_info(out, inventory);
    buf_str(out, "</main>\n");
    comparison_clear(&comparison);
    group_lookup_clear(&groups);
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
    /* Every section lists the groups worst first, and a group's number on the page is its place in that
     * order. */
    const struct summary **worst_first = report_worst_first(report);
    struct report sorted = *report;
    sorted.groups = mem_copy(worst_first, report->group_count * sizeof(*worst_first));
    add_body(out, &sorted, heatmap, inventory);
    free(sorted.groups);
    free(worst_first);
    buf_printf(out, "<script>\n%s</script></body></html>\n", kfdprof_page_js);
}
