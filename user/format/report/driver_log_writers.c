#include "format/report/driver_log_writers.h"

#include "abi/abi.h"
#include "analysis/sentences/driver_text.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/driver_json.h"

enum {
    MAX_SHOWN = 4,
};

void logged_message_place(struct buf *out, const struct logged_message *logged)
{
    buf_str(out, logged->message.context == IN_INTERRUPT ? "in an interrupt" : "in ");
    if (logged->nr != LOG_NO_IOCTL)
        buf_printf(out, "%s of ", abi_short_name(logged->nr));
    task_text(out, &logged->message.by);
}

static void add_message(struct buf *out, const struct report *report, const struct driver_log *log,
                        const struct logged_message *logged)
{
    const uint64_t unix_ns = capture_unix_ns(log->source, logged->time_ns);
    struct buf line = {0};
    text_safe(&line, logged->message.text);
    buf_printf(&line, " (at %s, ", AS_TIME(unix_ns - MIN(report->start_unix_ns, unix_ns)));
    logged_message_place(&line, logged);
    if (report->is_merged) {
        buf_str(&line, " on ");
        text_safe(&line, log->source->host);
    }
    if (logged->count > 1)
        buf_printf(&line, ", and %s more like it", AS_COUNT(logged->count - 1));
    buf_char(&line, ')');
    const size_t start = out->size;
    text_wrap(out, buf_text(&line), 4, STYLE_WIDTH);
    /* A dash marks the first line of each message. */
    out->data[start + 2] = '-';
    buf_free(&line);
}

/* The finding on a GPU fault says more than the driver's lines after the first. */
static bool is_worth_showing(const struct logged_message *logged)
{
    return logged_message_is_bad(logged) && (logged->known || !logged->follows_fault);
}

void driver_log_text(struct buf *out, const struct report *report, const struct style *style)
{
    struct buf lines = {0};
    size_t shown = 0;
    uint64_t hidden = 0;
    uint64_t left_out = 0;
    for (const struct driver_log *log = report->logs; log && log < report->logs + report->log_count; log++) {
        left_out += log->left_out;
        for (size_t i = 0; i < log->count; i++) {
            const bool is_shown = style->all || (shown < MAX_SHOWN && is_worth_showing(&log->items[i]));
            if (is_shown)
                add_message(&lines, report, log, &log->items[i]);
            shown += is_shown;
            hidden += is_shown ? 0 : log->items[i].count;
        }
    }
    if (shown || left_out) {
        style_text(out, style, ATTR_BOLD, "The driver logged");
        buf_printf(out, "\n%s", buf_text(&lines));
        if (hidden)
            buf_printf(out, "  and %s; --all shows them\n", AS_COUNTED(hidden, "more line"));
        if (left_out)
            buf_printf(out, "  and %s that did not fit; `kfdprof trace` shows them\n",
                       AS_COUNTED(left_out, "line"));
        buf_char(out, '\n');
    }
    buf_free(&lines);
}

static void add_json_messages(struct buf *out, const struct driver_log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        const struct logged_message *logged = &log->items[i];
        json_object(out, NULL);
        json_string(out, "host", log->source->host);
        json_uint(out, "time_ns", logged->time_ns);
        message_json(out, &logged->message);
        json_text(out, "ioctl", logged->nr == LOG_NO_IOCTL ? NULL : abi_name(logged->nr));
        json_uint(out, "count", logged->count);
        json_object_end(out);
    }
}

static void add_json_resets(struct buf *out, const struct driver_log *log)
{
    if (!log->resets && !log->resets_done)
        return;
    json_object(out, NULL);
    json_string(out, "host", log->source->host);
    json_uint(out, "time_ns", log->first_reset_ns);
    json_uint(out, "began", log->resets);
    json_uint(out, "done", log->resets_done);
    json_uint(out, "total_ns", log->reset_total_ns);
    json_object_end(out);
}

void driver_log_json(struct buf *out, const struct report *report)
{
    uint64_t left_out = 0;
    json_array(out, "driver_messages");
    for (size_t i = 0; i < report->log_count; i++) {
        add_json_messages(out, &report->logs[i]);
        left_out += report->logs[i].left_out;
    }
    json_array_end(out);
    json_uint(out, "driver_messages_left_out", left_out);
    json_array(out, "gpu_resets");
    for (size_t i = 0; i < report->log_count; i++)
        add_json_resets(out, &report->logs[i]);
    json_array_end(out);
}
