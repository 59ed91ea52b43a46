#include "format/report/report_tables.h"

#include "abi/abi.h"
#include "analysis/sentences/driver_text.h"
#include "analysis/sentences/naming.h"
#include "analysis/sentences/why_text.h"
#include "base/mem.h"

static struct cell percentile(const char *key, const char *title, const struct histogram *latency,
                              uint32_t per_mille)
{
    return (struct cell){key, title, CELL_TIME, histogram_percentile(latency, per_mille),
                         .is_null = !latency->count};
}

struct row ioctl_row(const struct summary *summary, const struct ioctl_stats *stats)
{
    const uint64_t expected = MIN(summary_expected_calls(summary, stats->nr), stats->failed);
    const struct histogram *listeners = &summary->waits[ROLE_RUNTIME].latency;
    const bool has_roles = stats == summary_find(summary, ABI_NR_WAIT_EVENTS);
    const uint32_t unless_roles = has_roles ? 0 : IN_JSON;
    const struct histogram *latency = &stats->latency;
    /* JSON has the three keys about bytes only for ioctls that deal with memory. */
    const uint32_t unless_memory = stats->bytes || stats->unsized ? 0 : IN_JSON;
    return (struct row){{
        {"ioctl", "ioctl", CELL_TEXT, .text = abi_name(stats->nr), .display = abi_short_name(stats->nr),
         .min_width = 19},
        {"calls", "calls", CELL_COUNT, .number = latency->count},
        {"failed", "failed", CELL_COUNT, .number = stats->failed, .is_bad = stats->failed > expected,
         .min_width = 8},
        {"total_ns", "total", CELL_TIME, .number = latency->total_ns},
        percentile("min_ns", NULL, latency, 0),
        percentile("p50_ns", "p50", latency, 500),
        percentile("p90_ns", NULL, latency, 900),
        percentile("p99_ns", "p99", latency, 990),
        percentile("p999_ns", NULL, latency, 999),
        percentile("max_ns", "max", latency, 1000),
        {"wait", NULL, CELL_BOOL, .number = (stats->plan_flags & PLAN_WAIT) != 0, .left_out = IN_CSV},
        {"interrupted", NULL, CELL_COUNT, .number = stats->interrupted, .left_out = IN_CSV},
        {"in_progress", NULL, CELL_COUNT, .number = stats->in_progress},
        /* If no call's size is known, the total is empty in CSV and HTML, but 0 in JSON. */
        {"bytes", "bytes", CELL_SIZE, .number = stats->bytes, .is_null = !stats->bytes,
         .left_out = IN_TEXT | IN_JSON},
        {"bytes", NULL, CELL_SIZE, .number = stats->bytes, .left_out = IN_CSV | unless_memory},
        {"bytes_per_second", NULL, CELL_SIZE, .number = ioctl_bytes_per_second(stats),
         .left_out = IN_CSV | unless_memory},
        {"unsized_calls", NULL, CELL_COUNT, .number = stats->unsized, .left_out = IN_CSV | unless_memory},
        {"expected_failures", NULL, CELL_COUNT, .number = expected},
        {"runtime_calls", NULL, CELL_COUNT, .number = has_roles ? listeners->count : 0,
         .left_out = unless_roles},
        {"runtime_total_ns", NULL, CELL_TIME, .number = has_roles ? listeners->total_ns : 0,
         .left_out = unless_roles},
    }};
}

const char *ioctl_part(const struct summary *summary, const struct ioctl_stats *stats)
{
    if (stats == &summary->waits[ROLE_RUNTIME])
        return "the runtime's own listeners, which always wait";
    return stats->plan_flags & PLAN_WAIT ? "waiting for the GPU" : NULL;
}

struct shown_ioctls shown_ioctls(const struct summary *summary)
{
    struct shown_ioctls shown = {0};
    for (size_t i = 0; i <= summary->ioctl_count; i++) {
        const struct ioctl_stats *stats =
            i < summary->ioctl_count ? &summary->ioctls[i] : &summary->waits[ROLE_RUNTIME];
        if (i < summary->ioctl_count && stats->nr == ABI_NR_WAIT_EVENTS)
            stats = &summary->waits[ROLE_APPLICATION];
        if (stats->latency.count)
            shown.items[shown.count++] = stats;
    }
    return shown;
}

static uint64_t time_in_progress_ns(const struct summary *group, uint32_t nr)
{
    uint64_t total_ns = 0;
    for (size_t i = 0; i < group->at_end.count; i++)
        total_ns +=
            CMD_NR(group->at_end.items[i]->call.snapshot.cmd) == nr ? group->at_end.items[i]->duration_ns : 0;
    return total_ns;
}

struct row process_row(const struct summary *group, const char *name, struct buf *scratch)
{
    const struct summary_totals totals = summary_totals(group);
    const char *busiest = "-";
    uint64_t busiest_ns = 0;
    uint64_t work_ns = 0;
    /* A stuck call counts too, or its process would look idle. */
    for (size_t i = 0; i < group->ioctl_count; i++) {
        const struct ioctl_stats *stats = &group->ioctls[i];
        const uint64_t ns = stats->plan_flags & PLAN_WAIT
                                ? 0
                                : stats->latency.total_ns + time_in_progress_ns(group, stats->nr);
        work_ns += ns;
        busiest = ns > busiest_ns ? abi_short_name(stats->nr) : busiest;
        busiest_ns = MAX(busiest_ns, ns);
    }
    if (group->process_count == 1 && group->exit.signal)
        names_signal(scratch, group->exit.signal);
    else if (group->process_count == 1 && group->exit.code)
        buf_printf(scratch, "code %u", group->exit.code);
    return (struct row){{
        {"process", "process", CELL_TEXT, .display = name},
        {"calls", "calls", CELL_COUNT, .number = totals.calls},
        {"failed", "failed", CELL_COUNT, .number = totals.failed, .is_bad = totals.failed > totals.expected,
         .min_width = 8},
        {"work_ns", "in driver", CELL_TIME, .number = work_ns},
        {"wait_ns", "waiting", CELL_TIME, .number = totals.wait_ns, .left_out = IN_TEXT},
        {"evicted_ns", "evicted", CELL_TIME, .number = totals.evictions.total_ns,
         .display = totals.evictions.total_ns ? NULL : "-", .min_width = 9},
        {"busiest", "busiest", CELL_TEXT, .text = busiest},
        {"exit", "ended by", CELL_TEXT, .text = buf_text(scratch)},
    }};
}

/* `cause` may be null. */
static struct row cause_cells(const struct cause_stats *cause, uint32_t left_out)
{
    static const struct eviction_origin unknown;
    const struct eviction_origin *origin = cause ? &cause->origin : &unknown;
    const struct cause_words *words = &cause_words[origin->cause];
    return (struct row){{
        {"cause", "cause", CELL_TEXT, .text = words->key, .display = words->key ? words->text : "unknown",
         .left_out = left_out},
        {"caused_by", "first by", CELL_TEXT, .task = &origin->by, .left_out = left_out},
    }};
}

static void eviction_rows(struct table *table, const struct summary *summary)
{
    for (uint32_t trigger = 0; trigger < EVICTION_TRIGGERS; trigger++) {
        const struct eviction_stats *stats = &summary->evictions[trigger];
        if (!stats->count && !stats->total_ns)
            continue;
        table_add(table, (struct row){{
                             {"trigger", "trigger", CELL_TEXT, .text = eviction_trigger_name(trigger)},
                             {"count", "count", CELL_COUNT, .number = stats->count},
                             {"total_ns", "time stopped", CELL_TIME, .number = stats->total_ns,
                              .display = stats->total_ns ? NULL : "already stopped"},
                             {"max_ns", "longest", CELL_TIME, .number = stats->max_ns},
                         }});
        const struct row cause =
            cause_cells(driver_work_main_cause(&summary->work, trigger).largest, IN_TEXT | IN_HTML);
        row_append(&table->rows[table->count - 1], &cause);
    }
}

static void cause_rows(struct table *table, const struct summary *summary)
{
    for (size_t i = 0; i < summary->work.cause_count; i++) {
        const struct cause_stats *stats = &summary->work.causes[i];
        const struct allocation *memory = &stats->memory;
        struct row row = cause_cells(stats, 0);
        row_append(
            &row, &(struct row){{
                      {"trigger", "trigger", CELL_TEXT, .text = eviction_trigger_name(stats->trigger),
                       .min_width = 9},
                      {"count", "count", CELL_COUNT, .number = stats->count, .min_width = 7},
                      {"total_ns", "stopped", CELL_TIME, .number = stats->total_ns},
                      {"allocation_bytes", "on", CELL_SIZE, .number = memory->size, .is_null = !memory->size},
                      {"address", "at", CELL_ADDRESS,
                       .number = memory->size ? allocation_host_address(memory) : stats->origin.address,
                       .is_null = !stats->origin.address},
                  }});
        table_add(table, row);
    }
}

static struct cell place_cell(const char *key, const char *title, const struct svm_event *event,
                              uint32_t gpu_id)
{
    const bool is_host = !gpu_id && event->kind == SVM_MIGRATION && event->trigger != SVM_ANY_TRIGGER;
    return (struct cell){key,
                         title,
                         CELL_ADDRESS,
                         gpu_id,
                         .display = is_host ? "host" : NULL,
                         .is_null = !gpu_id,
                         .left_out = IN_JSON,
                         .min_width = 8};
}

static void svm_rows(struct table *table, const struct summary *summary)
{
    for (size_t i = 0; i < summary->work.svm_count; i++) {
        const struct svm_stats *stats = &summary->work.svm[i];
        const struct svm_event *like = &stats->like;
        table_add(
            table,
            (struct row){{
                {"event", "event", CELL_TEXT, .text = svm_kind_key(like->kind)},
                {"trigger", "trigger", CELL_TEXT, .text = svm_trigger_name(like)},
                place_cell("from", "from", like, like->from),
                place_cell("to", "to", like, like->to),
                {"from_gpu_id", NULL, CELL_COUNT, .number = like->from, .is_null = !like->from},
                {"to_gpu_id", NULL, CELL_COUNT, .number = like->to, .is_null = !like->to},
                {"count", "count", CELL_COUNT, .number = stats->count},
                {"bytes", "bytes", CELL_SIZE, .number = like->bytes, .is_null = like->kind == SVM_PAGE_FAULT},
                {"total_ns", "total", CELL_TIME, .number = stats->total_ns,
                 .is_null = like->kind == SVM_UNMAP},
                {"max_ns", "longest", CELL_TIME, .number = stats->max_ns, .is_null = like->kind == SVM_UNMAP},
            }});
    }
}

static struct cell ioctl_cell(uint32_t nr)
{
    return (struct cell){"ioctl", "ioctl", CELL_TEXT, .text = abi_name(nr), .display = abi_short_name(nr)};
}

static void slow_call_rows(struct table *table, const struct summary *summary)
{
    for (size_t i = 0; i < summary->slow.count; i++) {
        const struct slow_stats *stats = &summary->slow.items[i];
        const struct call_time *time = &stats->time;
        table_add(table,
                  (struct row){{
                      ioctl_cell(stats->nr),
                      {"count", "slow calls", CELL_COUNT, .number = stats->count},
                      {"total_ns", "total", CELL_TIME, .number = stats->total_ns},
                      {"cpu_ns", "on CPU", CELL_TIME, .number = call_time_on_cpu(time, stats->total_ns)},
                      {"runnable_ns", "runnable", CELL_TIME, .number = time->runnable_ns},
                      {"blocked_ns", "blocked", CELL_TIME, .number = time->blocked_ns},
                      {"minor_faults", "minor page faults", CELL_COUNT, .number = time->minor_faults},
                      {"major_faults", "major page faults", CELL_COUNT, .number = time->major_faults},
                  }});
    }
}

static struct row site_row(uint32_t nr, const struct call_site *site)
{
    return (struct row){{
        ioctl_cell(nr),
        {"kind", "on CPU, or blocked on", CELL_TEXT, .text = site_words[site->kind].key,
         .display = site_words[site->kind].text},
        {"total_ns", "time", CELL_TIME, .number = site->total_ns},
        {"count", "samples or waits", CELL_COUNT, .number = site->count},
        {"function", "kernel function", CELL_TEXT, .text = site->function, .is_null = !site->function[0]},
        {"driver_function", "driver function", CELL_TEXT, .text = site->driver_function,
         .is_null = !site->driver_function[0]},
        {"held_by", "first held by", CELL_TEXT, .task = &site->holder},
    }};
}

static void site_rows(struct table *table, const struct summary *summary)
{
    for (size_t i = 0; i < summary->slow.count; i++) {
        const struct slow_stats *stats = &summary->slow.items[i];
        for (size_t j = 0; j < stats->site_count; j++)
            table_add(table, site_row(stats->nr, &stats->sites[j]));
    }
}

const struct report_section report_sections[] = {
    {"slow_calls", "Inside the slow calls", slow_call_rows, true},
    {"slow_call_sites", "Where the slow calls' time went", site_rows, true},
    {"evictions", "Evictions", eviction_rows, false},
    {"eviction_causes", "Causes of the evictions", cause_rows, false},
    {"svm_events", "SVM events", svm_rows, false},
    {0},
};
