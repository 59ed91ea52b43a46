/* Groups failed calls. A failure is all the calls with one ioctl and errno. It is divided into causes by
 * meaning, which is the explanation that abi/explain derives from a call's errno and arguments. */
#pragma once

#include "abi/explain/explain.h"
#include "analysis/ledger/ledger.h"
#include "analysis/messages/known_messages.h"
#include "record/record_copy.h"

/* These are used in place of an ioctl number. */
enum failed_operation {
    FAILED_OPEN = 256,
    FAILED_MMAP = 257,
};

enum {
    FAILURES_MAX_RETRYING_THREADS = 16,
    /* With more causes than this, messages no longer tell them apart. */
    FAILURES_MAX_MESSAGES = 16,
};

/* The calls of a failure that have the same meaning and the same message of the driver. Tallied calls have no
 * arguments, so they get the errno's general meaning. */
struct failure_cause {
    struct abi_meaning meaning;
    uint32_t shape; /* of the driver's first message in the calls, and of the check that failed; or 0 */
    bool is_probe;  /* healthy runtimes make such calls; see failure_cause_is_expected */
    uint64_t count;
    struct record *example; /* the first call; null if all were tallied */
    uint64_t last_ns;       /* when the latest returned, or 0 if all were tallied */
};

struct failure {
    uint32_t nr;
    uint32_t error;
    uint64_t count;
    struct failure_cause *causes; /* at least one */
    size_t cause_count;
    struct record *example; /* the first example that any cause got, or null */
    /* libhsakmt silently retries a call that returns EAGAIN. These are the number of calls that were retried,
     * and the tries and duration of the call with the most tries. */
    uint64_t retried_calls;
    uint64_t longest_tries;
    uint64_t longest_ns;
    /* One process has made this failure more often than a healthy one does. */
    bool is_excessive;
};

static inline bool failure_cause_is_expected(const struct failure *failure, const struct failure_cause *cause)
{
    return cause->is_probe && !failure->is_excessive;
}

/* A zeroed struct is empty. */
struct failures {
    struct failure *items;
    size_t count;
    struct retry *retries; /* one for each retrying thread; null until the first EAGAIN */
};

/* Takes a call that has returned. One that a signal interrupted has not failed. */
bool call_has_failed(const struct record *call);

void failures_clear(struct failures *failures);
void failures_add(struct failures *failures, uint32_t nr, uint32_t error, const struct record *call,
                  struct ledger_bytes memory);
void failures_add_tallied(struct failures *failures, uint32_t nr, uint32_t error, uint64_t count);
/* Call this for a successful call. It ends the thread's sequence of retries, if there is one. */
void failures_end_retries(struct failures *failures, const struct record *call);
void failures_merge(struct failures *failures, const struct failures *more);
/* Sorts the failures, and the causes of each, with the most frequent first. */
void failures_sort(struct failures *failures);
/* Returns null if there is no such failure. */
const struct failure *failures_find(const struct failures *failures, uint32_t nr, uint32_t error);
/* Returns how many of the failure's calls are expected. */
uint64_t failure_expected_calls(const struct failure *failure);
/* Returns the ioctl's full or short name, or "open" or "mmap". */
const char *failure_name(const struct failure *failure, bool full);
/* Returns the cause of the failure's example, or one with the general meaning if it has no example. */
const struct failure_cause *failure_first_cause(const struct failure *failure);
/* Returns the driver's message that says why the calls failed, or null. */
const struct known_message *failure_cause_reason(const struct failure_cause *cause);
/* Appends the meaning as sentences. What the driver has said takes the place of the possible causes. */
void failure_cause_text(struct buf *out, const struct failure_cause *cause);
