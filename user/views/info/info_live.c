#include "views/info/info_live.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/mem.h"
#include "base/units.h"
#include "capture/facts/abi_query.h"
#include "capture/facts/fact_reader.h"
#include "capture/facts/machine_facts.h"
#include "capture/machine/clock_watch.h"
#include "capture/process_table.h"
#include "capture/targets.h"
#include "run/say.h"
#include "sys/cgroup.h"
#include "sys/sysfs.h"

static void ignore(void *self, const struct record *record)
{
    (void)self;
    (void)record;
}

static void read_machine(struct capture_info *source, const struct options *options)
{
    struct utsname name = {0};
    uname(&name);
    snprintf(source->host, sizeof(source->host), "%s", name.nodename);
    snprintf(source->kernel, sizeof(source->kernel), "%s", name.release);
    source->features = CAPTURES_FACTS;
    clock_watch_start(source, (struct consumer){ignore, NULL});
    sysfs_add_gpus(source, SYSFS_TOPOLOGY);
    source->facts = machine_facts_read("");
    abi_query(source->facts, options->ask_driver);
}

/* A process that -p names is shown even if it does not use the driver: it may have failed to open it. */
static struct id_list list_pids(const struct process_filter *filter)
{
    if (filter->pid_count)
        return (struct id_list){mem_copy(filter->pids, filter->pid_count * sizeof(*filter->pids)),
                                filter->pid_count};
    return sysfs_device() ? sysfs_processes() : (struct id_list){0};
}

static void say_what_is_hidden(const struct process_filter *filter, size_t hidden)
{
    if (hidden)
        say("kfdprof: warning: /proc hides %s from this user (hidepid). Run it with sudo.",
            AS_COUNTED(hidden, "GPU process"));
    if (!filter->pid_count && procfs_namespace("pid") && sysfs_device())
        say("kfdprof: warning: in this PID namespace, only the processes whose open files this user can read "
            "are listed.");
}

static void read_processes(struct inventory *inventory, const struct capture_info *source,
                           const struct process_filter *filter)
{
    struct process_table table;
    process_table_init(&table, (struct emitter){source, {ignore, NULL}});
    const struct id_list pids = list_pids(filter);
    size_t hidden = 0;
    for (size_t i = 0; i < pids.count; i++) {
        struct process_entry *entry = process_table_get_or_add_pid(&table, pids.ids[i]);
        if (!entry) {
            hidden += kill((pid_t)pids.ids[i], 0) && errno == EPERM;
        } else if (!entry->fact_reader && process_filter_matches(filter, entry->process->comm,
                                                                 entry->process->labels[LABEL_CGROUP])) {
            entry->fact_reader = fact_reader_start(entry->process);
            inventory_add_process(inventory, 0, entry->process);
        }
    }
    process_table_finish_facts(&table);
    process_table_destroy(&table);
    free(pids.ids);
    say_what_is_hidden(filter, hidden);
}

int info_live_read(struct inventory *inventory, struct capture_info *source, const struct options *options,
                   struct error *error)
{
    struct process_filter filter = options->request.processes;
    struct buf cgroup = {0};
    int status = targets_check(&options->request, error);
    if (!status && filter.cgroup) {
        status = cgroup_resolve(&cgroup, filter.cgroup, error);
        filter.cgroup = cgroup.data;
    }
    if (!status) {
        read_machine(source, options);
        inventory_add_host(inventory, source);
        read_processes(inventory, source, &filter);
    }
    buf_free(&cgroup);
    return status;
}
