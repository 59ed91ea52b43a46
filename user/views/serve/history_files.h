/* The directory of `serve --history`, whose files together stay within a size. */
#pragma once

#include "analysis/history/recent_records.h"
#include "sys/account.h"

struct history_files {
    const char *path;
    int directory; /* -1 if it is not open */
    uid_t uid;     /* the directory's owner */
    gid_t gid;
    uint64_t max_bytes;
    uint64_t saved;
    uint64_t failed;
};

/* Call history_files_close even if this fails. */
int history_files_open(struct history_files *files, const char *path, uint64_t max_bytes,
                       const struct account *sudo_user, struct error *error);
/* Fails unless kfdprof can create a file there, with the rights that it has now. */
int history_files_check(const struct history_files *files, struct error *error);
/* Removes the oldest files to make room. It says what it has saved, or why it could not. */
void history_files_save(struct history_files *files, const struct recent_records *recent, const char *job,
                        const char *rule);
void history_files_close(const struct history_files *files);
