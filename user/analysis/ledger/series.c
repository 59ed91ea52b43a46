#include "analysis/ledger/series.h"

#include "base/mem.h"
#include "base/units.h"

enum {
    MIN_TREND_SPANS = 2 * TREND_PARTS,
};

static void merge_span_pairs(struct series *series)
{
    for (uint32_t i = 0; i < series->count; i += 2) {
        const struct span first = series->spans[i];
        const struct span second = series->spans[MIN(i + 1, series->count - 1)];
        series->spans[i / 2] = (struct span){MIN(first.low, second.low), MAX(first.high, second.high)};
    }
    /* With an odd count, the last span now also covers a later time in which the level did not change. */
    series->count = (series->count + 1) / 2;
    series->width_ns *= 2;
}

static void extend(struct series *series, uint64_t time_ns)
{
    const uint64_t elapsed = time_ns > series->start_ns ? time_ns - series->start_ns : 0;
    while (elapsed / SERIES_SPANS >= series->width_ns)
        merge_span_pairs(series);
    while (series->count <= elapsed / series->width_ns)
        series->spans[series->count++] = (struct span){series->level, series->level};
}

void series_set(struct series *series, uint64_t time_ns, uint64_t level)
{
    if (level == series->level)
        return;
    if (!series->count)
        *series = (struct series){.start_ns = time_ns, .width_ns = MILLISECOND, .level = level};
    if (time_ns - series->start_ns >= series->count * series->width_ns)
        extend(series, time_ns);
    struct span *span = &series->spans[series->count - 1];
    *span = (struct span){MIN(span->low, level), MAX(span->high, level)};
    series->level = level;
}

struct series series_until(const struct series *series, uint64_t now_ns)
{
    struct series copy = *series;
    if (copy.count)
        extend(&copy, now_ns);
    return copy;
}

static uint64_t rise(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

struct series series_coarse(struct series series)
{
    while (series.count > SERIES_COARSE_SPANS)
        merge_span_pairs(&series);
    return series;
}

/* Judges the spans from `first` on. */
static struct trend trend_from(const struct series *series, uint32_t first, uint64_t now_ns)
{
    const uint32_t count = series->count - first;
    struct trend trend = {.duration_ns = count ? rise(series->start_ns, now_ns) : 0};
    trend.steady_ns = rise(first * series->width_ns, trend.duration_ns);
    if (count < MIN_TREND_SPANS)
        return trend;
    uint32_t starts[TREND_PARTS];
    for (uint32_t part = 0; part < TREND_PARTS; part++) {
        starts[part] = first + count * part / TREND_PARTS;
        trend.floors[part] = UINT64_MAX;
        for (uint32_t i = starts[part]; i < first + count * (part + 1) / TREND_PARTS; i++)
            trend.floors[part] = MIN(trend.floors[part], series->spans[i].low);
    }
    /* The first rise includes start-up, which may be far larger than a leak. So it has a min but no max. */
    const uint64_t second = rise(trend.floors[1], trend.floors[2]);
    const uint64_t third = rise(trend.floors[2], trend.floors[3]);
    const uint64_t since = rise(trend.floors[3], series->level);
    const uint64_t min_rise = MAX(MAX(second, third) / 4, 1);
    trend.steady =
        rise(trend.floors[0], trend.floors[1]) >= min_rise && MIN(MIN(second, third), since) >= min_rise;
    const double seconds = (double)(starts[3] - starts[1]) * (double)series->width_ns / (double)SECOND;
    trend.per_second = (uint64_t)MIN((double)rise(trend.floors[1], trend.floors[3]) / seconds, 0x1p63);
    return trend;
}

struct trend series_trend(const struct series *series, uint64_t now_ns)
{
    const struct series fine = series_until(series, now_ns);
    const struct series coarse = series_coarse(fine);
    const struct trend whole = trend_from(&coarse, 0, now_ns);
    for (uint32_t first = 1; !whole.steady && first + MIN_TREND_SPANS <= fine.count; first++) {
        /* Growth begins in a span in which the level changes. */
        if (fine.spans[first].low == fine.spans[first].high)
            continue;
        const struct trend late = trend_from(&fine, first, now_ns);
        if (late.steady)
            return late;
    }
    return whole;
}
