/* What the driver of one source logged during a report, except in calls that failed, and its GPU resets. */
#pragma once

#include "analysis/tracker/events.h"

enum {
    LOG_MAX_MESSAGES = 64,
    LOG_NO_IOCTL = UINT16_MAX,
};

/* The first of `count` messages that differ only in their numbers. */
struct logged_message {
    struct driver_message message; /* the log owns its text */
    const struct known_message *known;
    uint64_t time_ns;
    uint64_t last_ns;
    uint64_t count;
    uint32_t shape;
    uint32_t nr;        /* the ioctl during which it was logged, or LOG_NO_IOCTL */
    bool is_traced;     /* a traced process logged it */
    bool follows_fault; /* see `struct event` */
    bool follows_reset;
};

/* Zero it, and set `source`. */
struct driver_log {
    const struct capture_info *source;
    struct logged_message *items; /* in the order of time */
    size_t count;
    uint64_t left_out;
    uint64_t resets; /* that began */
    uint64_t resets_done;
    uint64_t first_reset_ns;
    uint64_t last_reset_ns;
    uint64_t reset_total_ns;
};

/* Takes an EVENT_MESSAGE, an EVENT_RESET, or the EVENT_CALL of a call that did not fail and has messages. */
void driver_log_add(struct driver_log *log, const struct event *event);
void driver_log_clear(struct driver_log *log);
/* Returns whether it is a warning or an error that healthy runs do not have. */
bool logged_message_is_bad(const struct logged_message *logged);
/* Returns whether it is such a line, and no call, fault or untraced program accounts for it. */
bool logged_message_is_unknown_warning(const struct logged_message *logged);
