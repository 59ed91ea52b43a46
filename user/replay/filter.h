/* Filters a recording's records in the same way as a live run is filtered. */
#pragma once

#include "record/process_filter.h"
#include "run/filter/filter_notes.h"

/* Each recording needs its own. A zeroed filter shows every record. */
struct filter {
    struct call_filter calls;
    struct process_filter processes;
    struct filter_notes *notes; /* and through it the user_filter; null if none of those filters was given */
    bool is_set;                /* any filter option was given */
    bool has_matched;           /* at least one process has passed the process filter */
    struct descendant *descendants;
};

/* `notes` may be null. Otherwise it must outlive the filter. */
struct filter filter_new(struct call_filter calls, struct process_filter processes,
                         struct filter_notes *notes);
enum visibility filter_visibility(struct filter *filter, const struct record *record);
/* Adds a record to the notes. Call it once for each record. `is_inside` is false before --from. */
void filter_note(struct filter *filter, const struct record *record, bool is_inside);
/* Removes the calls that --slower-than excludes from a tally. Returns whether any calls remain. */
bool filter_trim_tally(const struct filter *filter, struct tally *tally);
void filter_clear(struct filter *filter);
