/* The identity of a traced process. It is reference-counted, because the source of the records (a live
 * capture or a recording) shares it with the analysis. */
#pragma once

#include "record/capture_info.h"
#include "record/process_labels.h"

/* Recordings store these bits. */
enum process_flag {
    /* The process may have such a label, but its environment could not be read. */
    PROCESS_JOB_UNREAD = 1 << 0,
    PROCESS_RANK_UNREAD = 1 << 1,
    /* It passed --rank and --job for only a part of its life, so the recording lacks some of its calls. */
    PROCESS_PARTLY_RECORDED = 1 << 2,
};

/* A process has one object for its whole life, so the address can be used as a key. The strings come from the
 * traced process and are not escaped. PID 0 is "other", which stands for all that did not fit in a table. */
struct process {
    const struct capture_info *source;
    uint64_t start_ns;
    uint32_t pid;        /* in kfdprof's PID namespace */
    uint32_t ns_pid;     /* in the process's own PID namespace */
    uint32_t host_pid;   /* in the initial PID namespace */
    uint32_t parent_pid; /* in kfdprof's PID namespace, when the process was first seen */
    /* Equal for the ranks that one launcher started. It means nothing in a process that has no rank. */
    uint32_t launch_id;
    uint32_t flags; /* enum process_flag */
    char comm[16];
    char *labels[LABEL_COUNT]; /* null if unknown */
    /* The source increments this when it changes any member above, as after an exec. */
    uint32_t revision;
    uint32_t references;
    /* Each is null until it has been read, and can be replaced between two records. */
    struct facts *libraries;
    struct facts *variables;
};

/* Returns a process with one reference. It is "other" until the caller fills it in. */
struct process *process_new(const struct capture_info *source);
struct process *process_hold(struct process *process);
void process_release(struct process *process);
/* A null or empty text removes the label, and so does text that is no number where one is needed. */
void process_set_label(struct process *process, enum process_label label, const char *text);
/* Returns its program, or the name of its main thread if that is unknown. */
const char *process_name(const struct process *process);
/* Returns the date at which the process started. It stays the same if the wall clock is stepped later. */
uint64_t process_start_date_ns(const struct process *process);
/* Compares by host, then PID, then start time. */
int process_compare(const struct process *a, const struct process *b);
/* Compares one label's text. A missing label comes first. */
int process_compare_label(const struct process *a, const struct process *b, enum process_label label);
/* Returns 0 for two processes that have ranks in the same launch of one job, and for two that have no rank.
 */
int process_compare_launches(const struct process *a, const struct process *b);
