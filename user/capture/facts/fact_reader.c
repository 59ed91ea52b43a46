#include "capture/facts/fact_reader.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/mem.h"
#include "base/units.h"
#include "capture/facts/library_facts.h"
#include "capture/facts/variable_facts.h"
#include "sys/procfs.h"
#include "sys/task/task_stat.h"

#define TIMEOUT_NS (2 * SECOND)
#define MAX_CHECK_PERIOD_NS (10 * SECOND)

enum read_state {
    READ_IDLE,
    READ_RUNNING,
    READ_DONE,
    /* The owner has freed the reader during a read, so the thread must free its memory. */
    READ_ABANDONED,
};

struct fact_reader {
    _Atomic enum read_state state;
    uint32_t pid;
    uint64_t start_ns;
    /* While a read runs, only its thread uses these. */
    struct library_set libraries;
    struct facts *variables;
    const char *problem;
    /* Only the owner uses these. */
    struct process *process;
    uint64_t created_ns;
    uint64_t read_ns; /* when the last read began */
    uint64_t next_check_ns;
    uint64_t code_kib; /* at that time */
};

static void destroy(struct fact_reader *reader)
{
    library_set_clear(&reader->libraries);
    facts_release(reader->variables);
    free(reader);
}

/* `error` is the errno of a file of the process that could not be read, or 0. */
static const char *problem_of(const struct fact_reader *reader, int error)
{
    struct task_stat stat;
    if (error == EMFILE || error == ENFILE)
        return "kfdprof had too many open files";
    if (task_is_same(reader->pid, reader->start_ns))
        return error == EACCES || error == EPERM
                   ? "permission to read the process was denied. Run kfdprof with sudo"
                   : "the process has no memory map: it was exiting, or is a kernel thread";
    if (!task_stat_read(reader->pid, 0, &stat) && kill((pid_t)reader->pid, 0) && errno == EPERM)
        return "/proc hides the process from this user (hidepid). Run kfdprof with sudo";
    return "the process exited before kfdprof could read it";
}

static void read_process(struct fact_reader *reader)
{
    const uint32_t tid = task_living_thread(reader->pid);
    struct buf environment = {0};
    struct mappings mappings;
    const bool has_environment = !reader->variables && procfs_read(&environment, "/proc/%u/environ", tid);
    int error = has_environment || reader->variables ? 0 : errno;
    errno = 0;
    const bool has_mappings = mappings_read(&mappings, tid);
    error = error || has_mappings ? error : errno;
    /* An exiting process has an empty environment and no mappings, and another may have its PID by now. */
    if (has_mappings && task_is_same(reader->pid, reader->start_ns)) {
        if (has_environment)
            reader->variables = variable_facts_parse(&environment);
        library_set_add(&reader->libraries, tid, &mappings);
    }
    if (!reader->variables || !reader->libraries.facts)
        reader->problem = problem_of(reader, error);
    mappings_free(&mappings);
    buf_free(&environment);
}

static void *run_read(void *self)
{
    struct fact_reader *reader = self;
    read_process(reader);
    if (atomic_exchange(&reader->state, READ_DONE) == READ_ABANDONED)
        destroy(reader);
    return NULL;
}

static void begin_read(struct fact_reader *reader, uint64_t now_ns)
{
    reader->read_ns = now_ns;
    reader->state = READ_RUNNING;
    pthread_t thread;
    if (deadline_start_thread(&thread, run_read, reader) == 0) {
        pthread_detach(thread);
        return;
    }
    reader->problem = "kfdprof could not start a thread to read the process";
    reader->code_kib = 0;
    reader->state = READ_DONE;
}

/* Returns the size of the mapped libraries' code, or 0. Reading it takes no lock on the address space. */
static uint64_t read_code_kib(uint32_t pid)
{
    struct buf status = {0};
    const char *value =
        procfs_read(&status, "/proc/%u/status", pid) ? procfs_value(status.data, "VmLib") : NULL;
    const uint64_t kib = value ? strtoull(value, NULL, 10) : 0;
    buf_free(&status);
    return kib;
}

struct fact_reader *fact_reader_start(struct process *process)
{
    struct fact_reader *reader = mem_alloc(1, sizeof(*reader));
    reader->process = process;
    reader->pid = process->pid;
    reader->start_ns = process->start_ns;
    reader->created_ns = procfs_boot_ns();
    reader->code_kib = read_code_kib(process->pid);
    facts_replace(&process->libraries, NULL);
    facts_replace(&process->variables, NULL);
    begin_read(reader, reader->created_ns);
    return reader;
}

void process_facts_set_missing(struct process *process, const char *reason)
{
    if (!process->libraries)
        process->libraries = facts_new(reason);
    if (!process->variables)
        process->variables = facts_new(reason);
}

static void store_if_changed(struct facts **place, const struct facts *facts)
{
    if (facts && facts_compare(*place, facts) != 0)
        facts_replace(place, facts_copy(facts));
}

/* Returns false if a read is still running. */
static bool store_result(struct fact_reader *reader)
{
    const enum read_state state = reader->state;
    if (state == READ_DONE) {
        store_if_changed(&reader->process->libraries, reader->libraries.facts);
        store_if_changed(&reader->process->variables, reader->variables);
        process_facts_set_missing(reader->process, reader->problem);
        reader->state = READ_IDLE;
    }
    return state != READ_RUNNING;
}

void fact_reader_check(struct fact_reader *reader, uint64_t now_ns)
{
    if (!store_result(reader))
        return;
    const uint64_t age_ns = now_ns - MIN(reader->created_ns, now_ns);
    reader->next_check_ns = now_ns + MIN(age_ns / 8, MAX_CHECK_PERIOD_NS);
    const uint64_t code_kib = read_code_kib(reader->pid);
    if (code_kib && code_kib != reader->code_kib) {
        reader->code_kib = code_kib;
        begin_read(reader, now_ns);
    }
}

void fact_reader_poll(struct fact_reader *reader, uint64_t now_ns)
{
    if (store_result(reader) && now_ns >= reader->next_check_ns)
        fact_reader_check(reader, now_ns);
}

void fact_reader_finish(struct fact_reader *reader)
{
    while (!store_result(reader) && procfs_boot_ns() < reader->read_ns + TIMEOUT_NS)
        nanosleep(&(struct timespec){.tv_nsec = (long)MILLISECOND}, NULL);
    process_facts_set_missing(
        reader->process, "reading the process blocked. It may hang, or so may a file system that it uses");
}

void fact_reader_free(struct fact_reader *reader)
{
    if (reader && atomic_exchange(&reader->state, READ_ABANDONED) != READ_RUNNING)
        destroy(reader);
}
