#include "abi/abi.h"
#include "base/json.h"
#include "format/csv.h"
#include "format/losses.h"
#include "format/meanings.h"
#include "format/names.h"
#include "views/diff/diff_writers.h"

static const char *const keys[DIFF_MEASURES] = {"calls",  "failed", "total_ns", "p50_ns",
                                                "p90_ns", "p99_ns", "max_ns",   "bytes"};

static bool has_change(const struct diff_row *row, enum diff_measure measure)
{
    return diff_has_value(row, DIFF_A, measure) && diff_has_value(row, DIFF_B, measure);
}

static int64_t change(const struct diff_row *row, enum diff_measure measure)
{
    return (int64_t)(row->values[DIFF_B][measure] - row->values[DIFF_A][measure]);
}

static void add_new_errnos(struct buf *out, const struct diff *diff, const char *comm, uint32_t nr)
{
    const size_t start = out->size;
    for (size_t i = 0; i < diff->new_failure_count; i++) {
        if (diff->new_failures[i].comm == comm && diff->new_failures[i].failure->nr == nr) {
            buf_str(out, out->size > start ? " " : "");
            names_errno(out, diff->new_failures[i].failure->error);
        }
    }
    csv_empty(out);
}

static void add_losses(struct buf *out, const struct diff *diff, enum loss_kind kind)
{
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++)
        csv_uint(out, diff->reports[side]->lost.counts[kind]);
}

void diff_csv(struct buf *out, const struct diff *diff)
{
    buf_str(out, "comm,ioctl,");
    for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++)
        buf_printf(out, "a_%s,b_%s,change_%s,", keys[measure], keys[measure], keys[measure]);
    buf_str(out, "new_errnos,above_threshold,a_lost_calls,b_lost_calls,a_lost_blocks,b_lost_blocks,"
                 "a_lost_untraced_ms,b_lost_untraced_ms\n");
    for (size_t i = 0; i < diff->row_count; i++) {
        const struct diff_row *row = &diff->rows[i];
        csv_text(out, row->comm);
        csv_text(out, abi_name(row->nr));
        for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++) {
            csv_uint_if(out, diff_has_value(row, DIFF_A, measure), row->values[DIFF_A][measure]);
            csv_uint_if(out, diff_has_value(row, DIFF_B, measure), row->values[DIFF_B][measure]);
            if (has_change(row, measure))
                buf_int(out, change(row, measure));
            csv_empty(out);
        }
        add_new_errnos(out, diff, row->comm, row->nr);
        csv_uint_if(out, diff->has_threshold, row->above);
        add_losses(out, diff, LOSS_CALLS);
        add_losses(out, diff, LOSS_BLOCKS);
        add_losses(out, diff, LOSS_UNTRACED_MS);
        csv_end(out);
    }
}

static void add_side(struct buf *out, const char *key, const struct diff *diff, enum diff_side side,
                     const char *name)
{
    const struct report *report = diff->reports[side];
    json_object(out, key);
    json_string(out, "file", name);
    if (report->source_count)
        names_source_json(out, report->sources[0]);
    json_date(out, "start_time", report->dates.start_ns);
    json_date(out, "end_time", report->dates.end_ns);
    json_uint(out, "calls", report->calls);
    json_uint(out, "failed", report->failed);
    json_uint(out, "in_progress", report->in_progress);
    losses_json(out, &report->lost);
    json_array(out, "only_here");
    for (size_t i = 0; i < diff->unmatched_count[side]; i++)
        json_string(out, NULL, diff->unmatched[side][i]);
    json_array_end(out);
    json_object_end(out);
}

static void add_row(struct buf *out, const struct diff_row *row)
{
    json_object(out, NULL);
    json_string(out, "comm", row->comm);
    json_text(out, "ioctl", abi_name(row->nr));
    json_bool(out, "wait", row->is_wait);
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        json_object(out, side == DIFF_A ? "a" : "b");
        for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++) {
            json_uint_if(out, keys[measure], diff_has_value(row, side, measure), row->values[side][measure]);
        }
        json_object_end(out);
    }
    json_object(out, "change");
    for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++) {
        if (has_change(row, measure))
            json_int(out, keys[measure], change(row, measure));
        else
            json_null(out, keys[measure]);
    }
    json_object_end(out);
    json_bool(out, "above_threshold", row->above);
    json_object_end(out);
}

void diff_json(struct buf *out, const struct diff *diff, const char *const names[DIFF_SIDES])
{
    json_object(out, NULL);
    add_side(out, "a", diff, DIFF_A, names[DIFF_A]);
    add_side(out, "b", diff, DIFF_B, names[DIFF_B]);
    json_key(out, "threshold_percent");
    if (diff->has_threshold)
        buf_printf(out, "%.10g", diff->threshold_percent);
    else
        buf_str(out, "null");
    json_bool(out, "above_threshold", diff->above_count > 0);
    json_array(out, "ioctls");
    for (size_t i = 0; i < diff->row_count; i++)
        add_row(out, &diff->rows[i]);
    json_array_end(out);
    json_array(out, "new_failures");
    for (size_t i = 0; i < diff->new_failure_count; i++) {
        json_object(out, NULL);
        json_string(out, "comm", diff->new_failures[i].comm);
        meanings_failure_json(out, diff->new_failures[i].failure);
        json_object_end(out);
    }
    json_array_end(out);
    json_object_end(out);
    buf_char(out, '\n');
}
