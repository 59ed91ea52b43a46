/* Names the largest holders of a survey, and sends them as records. */
#pragma once

#include "capture/holders/survey.h"
#include "capture/labels/labels.h"
#include "capture/reasons/account_names.h"
#include "record/record.h"

struct holder_sender {
    const struct capture_info *source;
    struct consumer consumer;
    struct labeller *labeller;
    struct account_names *accounts;
    /* Returns the traced process with this PID on the host, or null. */
    struct process *(*find_traced)(void *self, uint32_t host_pid);
    void *self;
};

/* It reorders the survey's holders. */
void holders_send(const struct holder_sender *sender, struct survey *survey, uint64_t time_ns);
