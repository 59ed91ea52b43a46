/* `serve --history`: keeps each job's recent records, and saves them when the job gets an error finding. */
#pragma once

#include "analysis/findings/findings.h"
#include "views/serve/history_files.h"

/* Zero it, and set the first three members. */
struct job_histories {
    uint64_t window_ns;
    uint64_t max_bytes; /* of all jobs' records */
    struct history_files files;

    struct history_job *jobs;
    struct history_member *members;
    size_t bytes;
    uint64_t now_ns;  /* of the latest tick */
    uint64_t loss_ns; /* of the latest loss that can make a ledger partial */
};

void job_histories_add(struct job_histories *history, const struct record *record);
/* Call it at the end of each interval, with that interval's findings. */
void job_histories_update(struct job_histories *history, const struct findings *findings, bool is_last);
void job_histories_clear(struct job_histories *history);
