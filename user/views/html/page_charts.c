#include "abi/abi.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/units.h"
#include "views/html/html.h"
#include "views/html/page.h"

enum {
    MAX_CHARTED_GROUPS = 256,
};

static void add_layer(struct buf *out, const struct group_lookup *groups, const struct heatmap *heatmap,
                      const struct heat_layer *layer)
{
    const uint32_t nr = (uint32_t)layer->key.nr;
    json_object(out, NULL);
    json_text(out, "ioctl", abi_short_name(nr));
    json_bool(out, "wait", abi_plan(nr)->flags & PLAN_WAIT);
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
    buf_str(
        out,
        "<section id=\"heat\"><h2>Latency over time</h2>\n<label>Calls <select id=\"calls\">"
        "<option value=\"all\">all<option value=\"work\">work<option value=\"waits\">waits</select></label>\n"
        "<span id=\"scale\" class=\"dim\"></span><div class=\"scroll\"><svg id=\"map\" role=\"img\" "
        "aria-label=\"Calls by time of return and by latency\"></svg></div>"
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

void page_histograms(struct buf *out, const struct report *report)
{
    buf_str(out, "<section id=\"histograms\"><h2>Histograms</h2><div class=\"cards\">\n");
    for (size_t group = 0; group < MIN(report->group_count, MAX_CHARTED_GROUPS); group++) {
        const struct summary *summary = report->groups[group];
        for (size_t i = 0; i < summary->ioctl_count; i++) {
            const struct ioctl_stats *stats = &summary->ioctls[i];
            if (!stats->latency.count)
                continue;
            buf_printf(out, "<figure data-groups=\"%zu\"%s><figcaption><b>%s</b><span class=\"dim\">", group,
                       stats->plan_flags & PLAN_WAIT ? " class=\"wait\"" : "", abi_short_name(stats->nr));
            html_group_name(out, report, group);
            buf_str(out, "</span></figcaption><table>");
            add_bars(out, &stats->latency);
            buf_str(out, "</table></figure>\n");
        }
    }
    buf_str(out, "</div><p class=\"none\">None.</p>");
    if (report->group_count > MAX_CHARTED_GROUPS)
        buf_printf(out,
                   "<p class=\"dim\">Only the busiest %d of %zu have histograms; --by comm adds them up by "
                   "name.</p>",
                   MAX_CHARTED_GROUPS, report->group_count);
    buf_str(out, "</section>\n");
}
