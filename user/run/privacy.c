#include "run/privacy.h"

#include <ctype.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/mem.h"
#include "base/path.h"
#include "base/units.h"
#include "sys/cgroup.h"
#include "sys/task/task_stat.h"

#define ANOTHER_JOB "another job"
#define HIDDEN_TEXT "(hidden, as it may be about " ANOTHER_JOB ")"
/* The lines on one fault come from one interrupt, so each follows the last within this time. */
#define FAULT_LINES_NS (100 * MILLISECOND)
/* The driver can list a process as a holder for a while after its exit. */
#define AFTER_EXIT_NS (60 * SECOND)

enum {
    KTHREADD_PID = 2,
};

struct known_pid {
    uint32_t pid;
    uint64_t start_ns;
    uint64_t forgotten_ns; /* or 0 */
    UT_hash_handle hh;
};

enum ownership {
    NAMES_NOBODY,
    NAMES_OWN,
    NAMES_OTHER,
};

static bool is_in_cgroup(uint32_t pid, const char *cgroup, bool exactly)
{
    struct buf path = {0};
    const bool is_in = cgroup && cgroup_of(&path, pid) &&
                       (exactly ? strcmp(path.data, cgroup) == 0 : path_within(path.data, cgroup));
    buf_free(&path);
    return is_in;
}

static struct known_pid *find_pid(const struct privacy *privacy, uint32_t pid)
{
    struct known_pid *known;
    HASH_FIND(hh, privacy->known, &pid, sizeof(pid), known);
    return known;
}

static bool is_gone(uint32_t pid)
{
    struct task_stat stat;
    return !task_status_read(pid, &stat);
}

static bool is_own(const struct privacy *privacy, uint32_t pid)
{
    const struct known_pid *known = find_pid(privacy, pid);
    return pid && (is_in_cgroup(pid, privacy->cgroup, false) ||
                   (known && (is_gone(pid) || task_is_same(pid, known->start_ns))));
}

static bool is_kernel_thread(uint32_t pid)
{
    struct task_stat stat;
    return pid && task_status_read(pid, &stat) && stat.parent_pid == KTHREADD_PID &&
           is_in_cgroup(pid, "/", true);
}

/* A task that has exited may have been a child of this job, so it becomes unknown. */
static void hide_task(const struct privacy *privacy, struct task_name *task)
{
    if ((task->pid || task->comm[0]) && !is_own(privacy, task->pid) && !is_kernel_thread(task->pid))
        *task =
            task->pid && is_gone(task->pid) ? (struct task_name){0} : (struct task_name){.comm = ANOTHER_JOB};
}

static void hide_holder(const struct privacy *privacy, struct holder *holder)
{
    if (!(holder->flags & HOLDER_OUTSIDE) && is_own(privacy, holder->pid))
        return;
    holder->pid = holder->uid = 0;
    holder->flags &= HOLDER_USES_KFD | HOLDER_EXITED;
    holder->comm = holder->user = holder->job = holder->container = "";
    holder->program = ANOTHER_JOB;
}

/* The driver writes `pid 42`, `pid:42` or `PID=42`, and may follow a process with one of its threads. */
static enum ownership ownership_of_text(const struct privacy *privacy, const char *text)
{
    enum ownership found = NAMES_NOBODY;
    for (const char *at = text; (at = strcasestr(at, "pid"));) {
        at += strlen("pid");
        at += strspn(at, " :=");
        if (!isdigit((unsigned char)*at))
            continue;
        char *end;
        const uint64_t pid = strtoull(at, &end, 10);
        if (pid > UINT32_MAX || !is_own(privacy, (uint32_t)pid))
            return NAMES_OTHER;
        found = NAMES_OWN;
        if (strncmp(end, " thread ", strlen(" thread ")) == 0)
            break;
    }
    return found;
}

static void send_message(const struct privacy *privacy, struct record line, bool shows_text)
{
    const struct driver_message *message = &line.message;
    if (message->context != IN_KERNEL_THREAD && !message->call_ns) {
        hide_task(privacy, &line.message.by);
        line.tid = message->by.pid ? line.tid : 0;
    }
    /* Without its level, a hidden line is no finding. */
    if (!shows_text) {
        line.message.text = HIDDEN_TEXT;
        line.message.level = LEVEL_UNKNOWN;
    }
    privacy->next.consume(privacy->next.self, &line);
}

static void send_first_line(struct privacy *privacy, bool is_of_job)
{
    if (!privacy->first_text.size)
        return;
    privacy->first_line.message.text = buf_text(&privacy->first_text);
    send_message(privacy, privacy->first_line, is_of_job);
    privacy->first_text.size = 0;
}

static void add_message(struct privacy *privacy, const struct record *line)
{
    const struct driver_message *message = &line->message;
    const struct known_message *known = known_message_of(message->text);
    const enum ownership named = ownership_of_text(privacy, message->text);
    if (message->context == IN_PROCESS) {
        const bool is_by_job = message->call_ns || is_own(privacy, message->by.pid);
        send_message(privacy, *line,
                     named != NAMES_OTHER && (is_by_job || known_message_is_about_gpu(known)));
        return;
    }
    const bool begins_fault = known && known->topic == TOPIC_FAULT;
    if (begins_fault)
        snprintf(privacy->fault_device, sizeof(privacy->fault_device), "%s", message->text);
    /* Two GPUs can have faults at once. */
    const bool may_continue =
        !begins_fault && message_is_of_same_device(privacy->fault_device, message->text);
    const bool continues_fault = may_continue && named == NAMES_NOBODY && privacy->own_fault_ns &&
                                 line->time_ns - privacy->own_fault_ns < FAULT_LINES_NS;
    const bool names_faulter =
        named == NAMES_OWN && (begins_fault || (may_continue && privacy->first_text.size));
    send_first_line(privacy, names_faulter && !begins_fault);
    privacy->own_fault_ns = names_faulter || continues_fault ? line->time_ns : 0;
    if (begins_fault && named == NAMES_NOBODY) {
        privacy->first_line = *line;
        buf_str(&privacy->first_text, message->text);
        return;
    }
    send_message(privacy, *line,
                 named == NAMES_OWN || continues_fault ||
                     (named == NAMES_NOBODY && known_message_is_about_gpu(known)));
}

static RARE void add_naming_record(struct privacy *privacy, struct record record)
{
    if (record.type == RECORD_HOLDER) {
        hide_holder(privacy, &record.holder);
    } else if (record.type == RECORD_EVICTION) {
        if (!record.process->pid || record.eviction.origin.by.pid != record.process->pid)
            hide_task(privacy, &record.eviction.origin.by);
        /* The thread is whichever stopped the queues, and no view shows it. */
        record.tid = 0;
    } else if (record.type == RECORD_QUEUE) {
        /* The reason can have the PID of whichever process blocks the driver. */
        if (strncmp(record.queue.reason, "process ", strlen("process ")) == 0)
            snprintf(record.queue.reason, sizeof(record.queue.reason), "a process is blocked in the driver");
    } else if (!record.site.holder_is_own) {
        hide_task(privacy, &record.site.holder);
    }
    privacy->next.consume(privacy->next.self, &record);
}

static RARE void note_process(struct privacy *privacy, const struct record *record)
{
    const struct process *process = record->process;
    struct known_pid *known = find_pid(privacy, process->pid);
    if (!known) {
        known = mem_alloc(1, sizeof(*known));
        known->pid = process->pid;
        HASH_ADD(hh, privacy->known, pid, sizeof(known->pid), known);
    }
    privacy->latest = record->type == RECORD_FORGET ? NULL : process;
    if (process->start_ns < known->start_ns)
        return;
    known->start_ns = process->start_ns;
    known->forgotten_ns = privacy->latest ? 0 : record->time_ns;
}

static void drop_old_pids(struct privacy *privacy, uint64_t now_ns)
{
    HASH_DRAIN(privacy->known, known) {
        if (known->forgotten_ns && known->forgotten_ns + AFTER_EXIT_NS < now_ns)
            free(known);
        else
            HASH_ADD(hh, privacy->known, pid, sizeof(known->pid), known);
    }
}

void privacy_consume(void *self, const struct record *record)
{
    struct privacy *privacy = self;
    if (record->process && (record->process != privacy->latest || record->type == RECORD_FORGET))
        note_process(privacy, record);
    if (record->type == RECORD_TICK)
        drop_old_pids(privacy, record->time_ns);
    if (record->type == RECORD_END ||
        (record->type == RECORD_TICK && record->time_ns > privacy->first_line.time_ns + FAULT_LINES_NS))
        send_first_line(privacy, false);
    if (record->type == RECORD_MESSAGE)
        add_message(privacy, record);
    else if (record->type == RECORD_HOLDER || record->type == RECORD_EVICTION ||
             record->type == RECORD_CALL_SITE || record->type == RECORD_QUEUE)
        add_naming_record(privacy, *record);
    else
        privacy->next.consume(privacy->next.self, record);
}

void privacy_clear(struct privacy *privacy)
{
    HASH_DRAIN(privacy->known, known)
        free(known);
    buf_free(&privacy->first_text);
    *privacy = (struct privacy){0};
}
