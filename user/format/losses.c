#include "format/losses.h"

#include "base/json.h"
#include "base/units.h"

static const struct {
    const char *key;
    const char *before;
    const char *noun; /* null if `after` begins with a unit */
    const char *after;
} kinds[LOSS_KINDS] = {
    [LOSS_DETAILS] =
        {"details", "Lost the details of ", "call",
         ", as the ring buffer was full; counts and times are still exact. Raise --buffer-size."},
    [LOSS_CALLS] = {"calls", "Lost ", "call",
                    ", counted nowhere else. The kernel can skip a probe if it is preemptible, or if another "
                    "tracer starts or stops during a call; --attach kprobe-sysexit avoids both. Or far more "
                    "threads were calling than --max-threads allows. Or a second Ctrl-C skipped them."},
    [LOSS_OWNERS] =
        {"owners", "Counted ", "call",
         " under \"other\", without details, as the table of threads or of their tallies was full. "
         "Raise --max-threads (8192 by default)."},
    [LOSS_EVENTS] =
        {"events", "Lost ", "record",
         " of opens, mappings, other ioctls, refusals, evictions, resets or exits. The ring buffer was full "
         "(raise "
         "--buffer-size), a preemptible kernel skipped a probe, or a second Ctrl-C skipped them."},
    [LOSS_CHILDREN] =
        {"children", "Did not follow up to ", "process",
         ", as 32,768 were being followed already, or a preemptible kernel skipped a probe. Use --cgroup."},
    [LOSS_STACKS] = {"stacks", "Lost ", "stack",
                     ", as the ring buffer was full or a second Ctrl-C skipped them. Raise --buffer-size, or "
                     "select fewer calls with -e."},
    [LOSS_BLOCKS] = {"blocks", "The recording lacks ", "block", ": damaged, or dropped for --max-size."},
    [LOSS_UNTRACED_MS] = {"untraced_ms", "amdgpu was loaded during the run, and was not traced for up to ",
                          NULL, " ms. Calls in that time are not counted."},
    [LOSS_MESSAGES] =
        {"driver_messages", "Lost up to ", "message",
         " of the driver, as the ring buffer was half full or a probe was skipped. dmesg has them."},
    [LOSS_SVM_EVENTS] = {"svm_events", "Lost ", "SVM event",
                         ", as the ring buffer was half full (raise --buffer-size) or a probe was skipped."},
    [LOSS_WHY_RECORDS] = {"why_records", "Lost ", "record",
                          " of --why, so some time has no site and some calls no explanation. Raise "
                          "--buffer-size, or select fewer calls with -e."},
};

const char *losses_key(enum loss_kind kind)
{
    return kinds[kind].key;
}

void losses_sentence(struct buf *out, enum loss_kind kind, uint64_t count)
{
    const char *noun = kinds[kind].noun;
    buf_printf(out, "%s%s%s", kinds[kind].before, noun ? AS_COUNTED(count, noun) : AS_COUNT(count),
               kinds[kind].after);
}

void losses_text(struct buf *out, const struct losses *lost)
{
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        if (lost->counts[kind]) {
            losses_sentence(out, kind, lost->counts[kind]);
            buf_char(out, '\n');
        }
    }
}

void losses_json(struct buf *out, const struct losses *lost)
{
    json_object(out, "lost");
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++)
        json_uint(out, kinds[kind].key, lost->counts[kind]);
    json_object_end(out);
}

#define UNAVAILABLE(what) what " are unavailable: any that happened may be missing. `kfdprof check` says why."

const char *losses_missing_hooks(uint32_t features)
{
    if (features & CAPTURES_OPENS)
        return features & CAPTURES_EVICTIONS ? NULL : UNAVAILABLE("Evictions");
    return features & CAPTURES_EVICTIONS ? UNAVAILABLE("Opens and mappings")
                                         : UNAVAILABLE("Opens, mappings and evictions");
}
