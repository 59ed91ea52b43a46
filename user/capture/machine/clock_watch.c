#include "capture/machine/clock_watch.h"

#include <time.h>

#include "base/mem.h"
#include "base/units.h"
#include "record/wall_clock.h"
#include "sys/procfs.h"

/* NTP's gradual corrections and a suspend move both clocks alike, so only a step separates them. Smaller
 * differences than this could be errors of an earlier reading. */
#define MIN_STEP_NS (10 * MILLISECOND)

enum {
    PRECISE_TRIES = 5,
};

struct clock_reading {
    uint64_t boot_ns;
    uint64_t date_ns;
    uint64_t error_ns; /* the max error of `boot_ns` */
};

/* Reads the wall clock between two readings of the boot clock, and keeps the most precise try. */
static struct clock_reading read_clocks(unsigned tries)
{
    struct clock_reading best = {.error_ns = UINT64_MAX};
    while (tries--) {
        struct timespec wall;
        const uint64_t before_ns = procfs_boot_ns();
        clock_gettime(CLOCK_REALTIME, &wall);
        const uint64_t error_ns = (procfs_boot_ns() - before_ns) / 2;
        if (error_ns < best.error_ns)
            best = (struct clock_reading){before_ns + error_ns,
                                          (uint64_t)wall.tv_sec * SECOND + (uint64_t)wall.tv_nsec, error_ns};
    }
    return best;
}

static bool shows_step(const struct capture_info *source, struct clock_reading reading)
{
    const uint64_t expected_ns = wall_clock_date_ns(source, reading.boot_ns);
    const uint64_t difference_ns =
        reading.date_ns > expected_ns ? reading.date_ns - expected_ns : expected_ns - reading.date_ns;
    return difference_ns >= MIN_STEP_NS + reading.error_ns;
}

struct clock_watch clock_watch_start(struct capture_info *source, struct consumer consumer)
{
    const struct clock_reading reading = read_clocks(PRECISE_TRIES);
    source->start_ns = reading.boot_ns;
    source->start_unix_ns = reading.date_ns;
    return (struct clock_watch){source, consumer, reading.boot_ns};
}

static void send_step(const struct clock_watch *watch)
{
    const struct clock_reading reading = read_clocks(PRECISE_TRIES);
    /* The second limit keeps the date from going below the Unix epoch. */
    const uint64_t ago_ns =
        MIN(reading.boot_ns - MIN(watch->checked_ns + 1, reading.boot_ns), reading.date_ns);
    const uint64_t time_ns = reading.boot_ns - ago_ns;
    const struct record record = {
        .type = RECORD_CLOCK_STEP,
        .source = watch->source,
        .time_ns = time_ns,
        .clock = {.old_date_ns = wall_clock_date_ns(watch->source, time_ns),
                  .new_date_ns = reading.date_ns - ago_ns},
    };
    record_update_source(&record, watch->source);
    watch->consumer.consume(watch->consumer.self, &record);
}

void clock_watch_check(struct clock_watch *watch)
{
    const struct clock_reading reading = read_clocks(1);
    if (shows_step(watch->source, reading))
        send_step(watch);
    watch->checked_ns = reading.boot_ns - reading.error_ns;
}
