/* Reaches the driver only through libhsakmt, which decides what calls are made. Usage: thunk-client [ROUNDS]
 */
#include "util.h"

#include <err.h>
#include <hsakmt.h>
#include <stdio.h>

#define MUST(call) expect(call, HSAKMT_STATUS_SUCCESS, #call)

static void expect(HSAKMT_STATUS status, HSAKMT_STATUS expected, const char *call)
{
    if (status != expected)
        errx(1, "%s gave status %d", call, status);
}

int main(int argc, char **argv)
{
    uint64_t rounds = argc > 1 ? parse_number(argv[1]) : 20;
    HsaSystemProperties system;
    MUST(hsaKmtOpenKFD());
    MUST(hsaKmtAcquireSystemProperties(&system));

    for (uint64_t i = 0; i < rounds; i++) {
        HsaEventDescriptor descriptor = {.EventType = HSA_EVENTTYPE_SIGNAL};
        HsaEvent *event = NULL;
        HsaClockCounters clocks;
        MUST(hsaKmtCreateEvent(&descriptor, true, false, &event));
        MUST(hsaKmtSetEvent(event));
        MUST(hsaKmtWaitOnEvent(event, HSA_EVENTTIMEOUT_INFINITE));
        MUST(hsaKmtResetEvent(event));
        expect(hsaKmtWaitOnEvent(event, 1), HSAKMT_STATUS_WAIT_TIMEOUT, "a wait for a reset event");
        MUST(hsaKmtGetClockCounters(0, &clocks));
        MUST(hsaKmtDestroyEvent(event));
    }
    expect(hsaKmtDestroyEvent(&(HsaEvent){.EventId = 9999}), HSAKMT_STATUS_ERROR, "destroying no event");

    MUST(hsaKmtReleaseSystemProperties());
    MUST(hsaKmtCloseKFD());
    printf("thunk-client: %lu rounds on %u nodes\n", rounds, system.NumNodes);
    return 0;
}
