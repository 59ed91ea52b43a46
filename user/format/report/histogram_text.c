#include "format/report/histogram_text.h"

#include "base/mem.h"
#include "base/units.h"

enum {
    BAR_WIDTH = 40,
};

static uint64_t octave_count(const struct histogram *histogram, uint32_t at)
{
    uint64_t count = 0;
    for (uint32_t i = at; i < at + BUCKET_STEPS && i < histogram->size; i++)
        count += histogram->counts[i];
    return count;
}

static void add_edge(struct buf *out, uint32_t bucket, size_t width)
{
    const size_t start = out->size;
    units_time_digits(out, bucket_low(bucket), 2);
    buf_align_right(out, start, width);
}

void histogram_text(struct buf *out, const struct histogram *histogram, const struct style *style)
{
    uint64_t max = 1;
    for (uint32_t at = 0; at < histogram->size; at += BUCKET_STEPS)
        max = MAX(max, octave_count(histogram, at));
    size_t digits = 7;
    for (uint64_t rest = max / 10000; rest; rest /= 10)
        digits += 2;
    for (uint32_t at = 0, next; at < histogram->size; at = next) {
        const uint64_t count = octave_count(histogram, at);
        /* Consecutive empty octaves (powers of two) share one line. */
        for (next = at + BUCKET_STEPS; !count && next < histogram->size && !octave_count(histogram, next);)
            next += BUCKET_STEPS;
        add_edge(out, histogram->first + at, 11);
        buf_str(out, " ..");
        add_edge(out, histogram->first + next, 7);
        const size_t start = out->size;
        units_count(out, count);
        buf_align_right(out, start, digits);
        const size_t length = (size_t)((double)count / (double)max * (double)BAR_WIDTH + 0.5);
        buf_str(out, count ? "  " : "");
        buf_repeat(out, style->utf8 ? "\u2588" : "#", length);
        if (count && !length)
            buf_str(out, style->utf8 ? "\u258f" : "|");
        buf_char(out, '\n');
    }
}
