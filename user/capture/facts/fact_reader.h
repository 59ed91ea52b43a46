/* Keeps a process's `libraries` and `variables` up to date. Reading its memory map can block for as long as
 * the process hangs, so a thread does that, and only these functions change the process. */
#pragma once

#include "record/process.h"

struct fact_reader;

/* Begins the first read. The process must outlive the reader. */
struct fact_reader *fact_reader_start(struct process *process);
/* Stores the result of a read that has ended. It begins another if the process has mapped more code, which it
 * checks less and less often. It never blocks. */
void fact_reader_poll(struct fact_reader *reader, uint64_t now_ns);
/* Does the same, but checks at once. */
void fact_reader_check(struct fact_reader *reader, uint64_t now_ns);
/* Waits until a read has ended or is two seconds old, and stores what is known. */
void fact_reader_finish(struct fact_reader *reader);
/* Drops any result that was not stored yet. Accepts null. */
void fact_reader_free(struct fact_reader *reader);

/* Gives the reason to whichever of the process's two lists is still missing. */
void process_facts_set_missing(struct process *process, const char *reason);
