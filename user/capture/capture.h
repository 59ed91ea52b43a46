/* Live capture: attaches the probes, and turns their data and /proc into one stream of records. */
#pragma once

#include "base/error.h"
#include "capture/attach/request.h"
#include "capture/why/why_status.h"
#include "record/record.h"

struct capture;

/* Attaches the probes, and describes the machine in `source`. `request` and `source` must outlive the
 * capture. */
int capture_open(struct capture **result, const struct request *request, struct capture_info *source,
                 struct consumer consumer, struct error *error);
void capture_close(struct capture *capture);
const struct why_status *capture_why_status(const struct capture *capture);

/* Starts the probes, and stores the start time in `source`. No record is sent yet. */
void capture_start(struct capture *capture);
/* Sends START, the calls that are already in progress, and a TICK. */
void capture_begin(struct capture *capture);
/* The descriptor becomes readable when capture_drain should be called before the next poll. */
/* The path of --cgroup in the hierarchy, or null if there is none or it is in another mount. */
const char *capture_cgroup(const struct capture *capture);
/* With --await-cgroup: whether the cgroup has been seen to exist. */
bool capture_has_seen_cgroup(const struct capture *capture);
int capture_fd(const struct capture *capture);
/* Sends some of what the ring holds. Returns true if the ring is now empty. */
bool capture_drain(struct capture *capture);
/* Sends everything up to now, the calls in progress, and then TICK. With `usage`, it also sends the driver's
 * own totals. */
int capture_tick(struct capture *capture, bool usage, bool ends_interval, struct error *error);
/* Whether every process that was asked for has exited. */
bool capture_is_over(const struct capture *capture);
/* Stops the probes, and sends the rest and END. */
int capture_stop(struct capture *capture, struct error *error);
