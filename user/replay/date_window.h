/* Places a recording in time if its wall clock was stepped, and finds the moments that the dates in --from
 * and --to stand for. Such a clock skips some dates, and shows others twice. */
#pragma once

#include "recording/read/reader.h"
#include "run/options/options.h"

/* The times are on the recording's own clock. A zeroed date_window changes nothing. */
struct date_window {
    /* The recording is placed in time by its wall clock as it was set at this moment. */
    uint64_t aligned_ns;
    /* Whether `from_ns` or `to_ns` replaces the option's date. */
    bool has_from;
    bool has_to;
    uint64_t from_ns;
    uint64_t to_ns;
};

static inline bool date_window_has_date(const struct options *options)
{
    return options->from.kind == TIME_DATE || options->to.kind == TIME_DATE;
}

/* Call this while the reader is at its START, whose time is `start_ns`. It may change the results of
 * capture_unix_ns. With a date in --from or --to, it reads a regular file through to find the steps. */
struct date_window date_window_find(struct reader *reader, uint64_t start_ns, const struct options *options,
                                    bool is_merged);
