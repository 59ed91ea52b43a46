#include "abi/abi.h"
#include "base/json.h"
#include "format/csv.h"
#include "format/failures/meanings.h"
#include "format/faults.h"
#include "format/losses.h"
#include "format/names.h"
#include "format/report/findings_text.h"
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

static const char *program_of(const struct diff *diff, const char *comm)
{
    return diff_programs_find(diff_programs_of(diff, comm), comm);
}

static void add_listeners(struct buf *out, const struct diff_row *row, enum diff_measure measure)
{
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++)
        csv_uint(out, row->waits[ROLE_RUNTIME][side][measure]);
}

void diff_csv(struct buf *out, const struct diff *diff)
{
    buf_str(out, "comm,ioctl,");
    for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++)
        buf_printf(out, "a_%s,b_%s,change_%s,", keys[measure], keys[measure], keys[measure]);
    buf_str(out, "new_errnos,above_threshold,a_lost_calls,b_lost_calls,a_lost_blocks,b_lost_blocks,"
                 "a_lost_untraced_ms,b_lost_untraced_ms,program,a_expected_failures,b_expected_failures,"
                 "a_runtime_calls,b_runtime_calls,a_runtime_total_ns,b_runtime_total_ns\n");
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
        const char *program = program_of(diff, row->comm);
        csv_text(out, program ? program : "");
        csv_uint(out, row->expected[DIFF_A]);
        csv_uint(out, row->expected[DIFF_B]);
        add_listeners(out, row, DIFF_CALLS);
        add_listeners(out, row, DIFF_TOTAL);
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
    json_uint(out, "expected_failures", report->expected);
    json_uint(out, "faults_left_out", diff->faults_left_out[side]);
    losses_json(out, &report->lost);
    json_array(out, "only_here");
    for (size_t i = 0; i < diff->unmatched_count[side]; i++)
        json_string(out, NULL, diff->unmatched[side][i]);
    json_array_end(out);
    json_object_end(out);
}

static void add_row(struct buf *out, const struct diff *diff, const struct diff_row *row)
{
    json_object(out, NULL);
    json_string(out, "comm", row->comm);
    json_string(out, "program", program_of(diff, row->comm));
    json_text(out, "ioctl", abi_name(row->nr));
    json_bool(out, "wait", row->is_wait);
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        json_object(out, side == DIFF_A ? "a" : "b");
        for (enum diff_measure measure = 0; measure < DIFF_MEASURES; measure++) {
            json_uint_if(out, keys[measure], diff_has_value(row, side, measure), row->values[side][measure]);
        }
        json_uint(out, "expected_failures", row->expected[side]);
        if (row->nr == ABI_NR_WAIT_EVENTS) {
            json_uint(out, "runtime_calls", row->waits[ROLE_RUNTIME][side][DIFF_CALLS]);
            json_uint(out, "runtime_total_ns", row->waits[ROLE_RUNTIME][side][DIFF_TOTAL]);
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

static void add_findings(struct buf *out, const char *key, const struct findings *findings)
{
    json_array(out, key);
    for (size_t i = 0; i < findings->count; i++)
        finding_json(out, &findings->items[i]);
    json_array_end(out);
}

static void add_faults(struct buf *out, const char *key, const struct diff *diff, enum diff_side side)
{
    json_array(out, key);
    for (size_t i = 0; i < diff->own_fault_count[side]; i++) {
        const struct fault *fault = diff->own_faults[side][i];
        json_object(out, NULL);
        json_string(out, "comm", fault->process->comm);
        faults_json(out, fault);
        json_object_end(out);
    }
    json_array_end(out);
}

static void add_evictions(struct buf *out, const struct diff *diff, const struct diff_evictions *evictions)
{
    json_object(out, NULL);
    json_string(out, "comm", evictions->comm);
    json_text(out, "trigger", eviction_trigger_name(evictions->trigger));
    json_bool(out, "new", diff_evictions_only_in(diff, evictions, DIFF_B));
    json_bool(out, "gone", diff_evictions_only_in(diff, evictions, DIFF_A));
    for (enum diff_side side = DIFF_A; side < DIFF_SIDES; side++) {
        const char *key = side == DIFF_A ? "a" : "b";
        if (!evictions->sides[side].count && !diff_sees_evictions(diff, side)) {
            json_null(out, key);
            continue;
        }
        json_object(out, key);
        json_uint(out, "count", evictions->sides[side].count);
        json_uint(out, "total_ns", evictions->sides[side].total_ns);
        json_uint(out, "max_ns", evictions->sides[side].max_ns);
        json_object_end(out);
    }
    json_object_end(out);
}

static void add_problems(struct buf *out, const struct diff *diff)
{
    add_findings(out, "new_findings", &diff->own_findings[DIFF_B]);
    add_findings(out, "shared_findings", &diff->shared_findings);
    add_findings(out, "gone_findings", &diff->own_findings[DIFF_A]);
    add_faults(out, "new_faults", diff, DIFF_B);
    add_faults(out, "gone_faults", diff, DIFF_A);
    json_array(out, "evictions");
    for (size_t i = 0; i < diff->eviction_count; i++)
        add_evictions(out, diff, &diff->evictions[i]);
    json_array_end(out);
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
    add_problems(out, diff);
    json_array(out, "ioctls");
    for (size_t i = 0; i < diff->row_count; i++)
        add_row(out, diff, &diff->rows[i]);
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
