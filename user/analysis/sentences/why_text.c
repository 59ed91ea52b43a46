#include "analysis/sentences/why_text.h"

#include "analysis/sentences/driver_text.h"
#include "base/mem.h"
#include "base/units.h"

const struct site_words site_words[SITE_KINDS] = {
    [SITE_ON_CPU] = {"cpu", "on CPU", NULL},
    [SITE_OTHER_WAIT] = {"other", "something else", NULL},
    [SITE_PROCESS_MUTEX] =
        {"process_mutex", "the process's mutex",
         "A process's memory and queue calls run one at a time, so the cause is the call of the "
         "thread that held the mutex. `kfdprof trace --why --slower-than 10ms` shows both."},
    [SITE_MMAP_LOCK] =
        {"mmap_lock", "the mmap lock",
         "Other threads take this lock for mmap, munmap, mprotect and fork. Keep those on large "
         "ranges apart from these calls."},
    [SITE_QUEUE_LOCK] =
        {"queue_lock", "the GPU's queue lock",
         "All processes on a GPU share this lock, and take it to create, destroy or evict queues."},
    [SITE_RESERVATION] = {"reservation", "a buffer's reservation", NULL},
    [SITE_MUTEX] = {"mutex", "a mutex", NULL},
    [SITE_READ_WRITE_LOCK] = {"read_write_lock", "a read-write lock", NULL},
    [SITE_FENCE] =
        {"fence", "a fence",
         "The driver waited for the GPU, as it does to clear or move memory and to update page tables. "
         "`kfdprof resources` shows whether the GPU's memory is short."},
    [SITE_WORKER] = {"worker", "a kernel worker", NULL},
    [SITE_RCU] = {"rcu", "an RCU grace period", NULL},
    [SITE_RECLAIM] = {"reclaim", "memory reclaim",
                      "Host memory is short. Free some, or raise the job's limit."},
    [SITE_PAGE] =
        {"page", "a page or a disk",
         "The pages were not ready, as when they are in a file or in swap. Read them in beforehand."},
    [SITE_USERFAULT] = {"userfaultfd", "a userfaultfd handler",
                        "A program supplies these pages through userfaultfd, and was slow to do so."},
    [SITE_TIMER] = {"timer", "a timer", NULL},
    [SITE_POWER] = {"power", "the GPU to wake up",
                    "The GPU was suspended while it was idle. amdgpu's runpm=0 prevents that."},
};

const struct backing_words backing_words[] = {
    {BACKED_BY_PRIVATE, "private", "private memory"},
    {BACKED_BY_SHARED, "shared", "shared memory"},
    {BACKED_BY_FILE, "file", "a file"},
    {BACKED_BY_HUGETLB, "hugetlb", "reserved huge pages"},
    {BACKED_BY_TRANSPARENT_HUGE, "transparent_huge", "transparent huge pages"},
    {0},
};

void backing_text(struct buf *out, uint32_t backing)
{
    const char *before = "";
    for (const struct backing_words *words = backing_words; words->flag; words++) {
        if (backing & words->flag) {
            buf_printf(out, "%s%s", before, words->text);
            before = " and ";
        }
    }
}

void time_split_text(struct buf *out, const struct slow_stats *stats)
{
    const struct call_time *time = &stats->time;
    buf_printf(out, "%s on CPU, %s runnable, %s blocked", AS_TIME(call_time_on_cpu(time, stats->total_ns)),
               AS_TIME(time->runnable_ns), AS_TIME(time->blocked_ns));
    if (time->minor_faults || time->major_faults)
        buf_printf(out, "; %s", AS_COUNTED(time->minor_faults + time->major_faults, "page fault"));
    if (time->major_faults)
        buf_printf(out, " (%s major)", AS_COUNT(time->major_faults));
    if (stats->count > 1 || !time->backing)
        return;
    buf_str(out, "; backed by ");
    backing_text(out, time->backing);
}

void site_text(struct buf *out, const struct call_site *site)
{
    const bool is_named = site->kind != SITE_ON_CPU && site->kind != SITE_OTHER_WAIT;
    const char *function = site->function[0] ? site->function : "an unknown function";
    if (is_named)
        buf_printf(out, "blocked on %s", site_words[site->kind].text);
    else
        buf_printf(out, "%s in %s", site->kind == SITE_ON_CPU ? "on CPU" : "blocked", function);
    if (site->driver_function[0] && (is_named || strcmp(site->driver_function, function) != 0))
        buf_printf(out, "%s %s", is_named ? " in" : ", under", site->driver_function);
    if (site->holder.comm[0]) {
        buf_printf(out, ", %sheld by %s", site->count > 1 ? "first " : "",
                   site->holder_is_own ? "its thread " : "");
        task_text(out, &site->holder);
    }
}

static const struct call_site *longest_site(const struct slow_stats *stats, bool on_cpu)
{
    const struct call_site *longest = NULL;
    for (size_t i = 0; i < stats->site_count; i++) {
        const struct call_site *site = &stats->sites[i];
        if ((site->kind == SITE_ON_CPU) == on_cpu && (!longest || site_order(site, longest) < 0))
            longest = site;
    }
    return longest;
}

const char *slow_stats_sentences(struct buf *out, const struct slow_stats *stats)
{
    const struct call_time *time = &stats->time;
    const uint64_t cpu_ns = call_time_on_cpu(time, stats->total_ns);
    buf_printf(out, " In %s: ", AS_COUNTED(stats->count, "slow call"));
    time_split_text(out, stats);
    buf_char(out, '.');
    if (time->runnable_ns > MAX(cpu_ns, time->blocked_ns))
        return "The thread mostly waited for a CPU. Look for other busy threads on its CPUs, and for a CPU "
               "limit.";
    const struct call_site *site = longest_site(stats, cpu_ns > time->blocked_ns);
    if (!site)
        return NULL;
    buf_printf(out, " For %s%s it was ", site->kind == SITE_ON_CPU ? "about " : "", AS_TIME(site->total_ns));
    site_text(out, site);
    buf_char(out, '.');
    /* Advice on a small part would name a wrong cause. */
    if (site->total_ns < stats->total_ns / 3)
        return NULL;
    if (strstr(site->function, "spin_on_owner") || strcmp(site->function, "osq_lock") == 0)
        return "The thread was spinning on a lock, whose holder ran on another CPU. `kfdprof trace --why "
               "--slower-than 10ms` shows the other slow calls.";
    return site_words[site->kind].advice;
}

void failed_steps_text(struct buf *out, const struct call_notes *notes)
{
    for (size_t i = 0; i < notes->step_count; i++)
        buf_printf(out, "%s%s%s", i ? " < " : "", notes->steps[i].function,
                   notes->steps[i].is_null ? " (null)" : "");
}
