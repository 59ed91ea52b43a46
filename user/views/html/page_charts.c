#include "abi/abi.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/units.h"
#include "format/report/report_tables.h"
#include "views/html/html.h"
#include "views/html/page.h"

static void add_layer(struct buf *out, const struct group_lookup *groups, const struct heatmap *heatmap,
                      const struct heat_layer *layer)
{
    const uint32_t nr = layer->key.nr;
    json_object(out, NULL);
    json_text(out, "ioctl", abi_short_name(nr));
    json_text(out, "kind",
              layer->key.role == ROLE_RUNTIME   ? "listeners"
              : abi_plan(nr)->flags & PLAN_WAIT ? "waits"
                                                : "work");
    json_array(out, "groups");
    group_lookup_write(out, groups, layer->key.process, ',');
    json_array_end(out);
    json_array(out, "rows");
    for (uint32_t octave = 0; octave < BUCKET_OCTAVES; octave++) {
        const uint64_t *row = layer->rows[octave];
        if (!row)
            continue;
        size_t first = 0;
        size_t end = heatmap->columns;
        while (first < end && !row[first])
            first++;
        while (end > first && !row[end - 1])
            end--;
        json_array(out, NULL);
        json_uint(out, NULL, octave);
        json_uint(out, NULL, first);
        for (size_t column = first; column < end; column++)
            json_uint(out, NULL, row[column]);
        json_array_end(out);
    }
    json_array_end(out);
    json_object_end(out);
}

void page_heatmap(struct buf *out, const struct report *report, const struct group_lookup *groups,
                  const struct heatmap *heatmap)
{
    buf_str(out,
            "<section id=\"heat\"><h2>Latency over time</h2>\n<label>Calls <select id=\"calls\">"
            "<option value=\"work waits\">the application's<option value=\"work\">work"
            "<option value=\"waits\">waits for the GPU<option value=\"listeners\">the runtime's listeners"
            "<option value=\"work waits listeners\">everything</select></label>\n"
            "<span id=\"scale\" class=\"dim\"></span><svg id=\"map\" role=\"img\" "
            "aria-label=\"Calls by time of return and by latency\"></svg>"
            "<noscript><p>The heat map needs JavaScript.</p></noscript>\n");
    if (report->by & BY_GPU)
        buf_str(out, "<p class=\"dim\">The heat map does not tell GPUs apart.</p>\n");
    if (HASH_COUNT(heatmap->layers) > HEATMAP_MAX_LAYERS)
        buf_str(out, "<p class=\"dim\">There are too many processes to keep separately. The heat map has the "
                     "later ones "
                     "only when all processes are selected.</p>\n");
    /* The JSON has only numbers and ioctl names, so it cannot contain `</script>`. Each row is an array: the
     * octave, the index of the first column, and then the counts. */
    buf_str(out, "<script type=\"application/json\" id=\"heat-data\">\n{");
    json_uint(out, "column_ns", UINT64_C(1) << heatmap->column_shift);
    json_uint(out, "columns", heatmap->columns);
    json_array(out, "layers");
    for (const struct heat_layer *layer = heatmap->layers; layer; layer = layer->hh.next)
        add_layer(out, groups, heatmap, layer);
    buf_str(out, "]}\n</script></section>\n");
}

static void add_bars(struct buf *out, const struct histogram *latency)
{
    uint64_t counts[BUCKET_OCTAVES] = {0};
    uint64_t max = 1;
    for (uint32_t i = 0; i < latency->size; i++) {
        uint64_t *count = &counts[(latency->first + i) / BUCKET_STEPS];
        *count += latency->counts[i];
        max = MAX(max, *count);
    }
    const uint32_t first = bucket_of(latency->min_ns) / BUCKET_STEPS;
    const uint32_t last = bucket_of(latency->max_ns) / BUCKET_STEPS;
    for (uint32_t octave = first; octave <= last && octave < BUCKET_OCTAVES; octave++) {
        buf_str(out, "<tr><td>");
        units_time_digits(out, bucket_low(octave * BUCKET_STEPS), 2);
        buf_str(out, " .. ");
        units_time_digits(out, bucket_low((octave + 1) * BUCKET_STEPS), 2);
        buf_printf(out, "<td>%s<td>", AS_COUNT(counts[octave]));
        if (counts[octave])
            buf_printf(out, "<i style=\"width:%u%%\"></i>",
                       1 + (unsigned)((double)counts[octave] * 99 / (double)max));
    }
}

/* Returns how many figures it wrote. */
static size_t add_figures(struct buf *out, const struct report *report, size_t group, bool of_listeners)
{
    const struct summary *summary = report->groups[group];
    const struct shown_ioctls shown = shown_ioctls(summary);
    size_t count = 0;
    for (size_t i = 0; i < shown.count; i++) {
        const struct ioctl_stats *stats = shown.items[i];
        if ((stats == &summary->waits[ROLE_RUNTIME]) != of_listeners)
            continue;
        buf_str(out, stats->plan_flags & PLAN_WAIT ? "<figure class=\"wait\"" : "<figure");
        html_item(out, report,
                  (struct item){{"histograms", group, i}, .is_minor = page_is_minor(summary, stats)});
        buf_printf(out, "><figcaption><b>%s</b><span class=\"dim\">", abi_short_name(stats->nr));
        html_group_name(out, report, group);
        buf_str(out, "</span></figcaption><table>");
        add_bars(out, &stats->latency);
        buf_str(out, "</table></figure>\n");
        count++;
    }
    return count;
}

static void add_histograms(struct buf *out, const struct report *report, const struct list *list,
                           bool of_listeners)
{
    const size_t start = out->size;
    size_t count = 0;
    html_list(out, list);
    if (report->group_count > PAGE_MAX_HISTOGRAM_GROUPS)
        buf_printf(out,
                   "<p class=\"dim\">Only the first %d of %s have histograms; --by program adds them up by "
                   "name.</p>",
                   PAGE_MAX_HISTOGRAM_GROUPS, AS_COUNT(report->group_count));
    buf_str(out, "<div class=\"cards\">\n");
    for (size_t group = 0; group < MIN(report->group_count, PAGE_MAX_HISTOGRAM_GROUPS); group++)
        count += add_figures(out, report, group, of_listeners);
    buf_str(out, "</div>");
    html_list_end(out, list);
    if (!count && !list->even_if_empty)
        out->size = start;
}

void page_histograms(struct buf *out, const struct report *report)
{
    add_histograms(out, report, &(struct list){"histograms", "Histograms", .even_if_empty = true}, false);
    add_histograms(out, report, &(struct list){"listener-histograms", PAGE_LISTENERS, .is_folded = true},
                   true);
}
