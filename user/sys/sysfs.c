#include "sys/sysfs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/mem.h"
#include "sys/deadline.h"

dev_t sysfs_device(void)
{
    struct buf text = {0};
    dev_t device = 0;
    if (procfs_read(&text, SYSFS_KFD "/dev")) {
        char *colon;
        const unsigned long first = strtoul(text.data, &colon, 10);
        if (*colon == ':')
            device = makedev((unsigned)first, (unsigned)strtoul(colon + 1, NULL, 10));
    }
    buf_free(&text);
    return device;
}

uint64_t sysfs_driver_instance(void)
{
    struct stat status;
    return stat(SYSFS_KFD "/dev", &status) ? 0 : status.st_ino;
}

uint32_t sysfs_property(const char *properties, const char *key)
{
    const char *value = procfs_value(properties, key);
    return value ? (uint32_t)strtoul(value, NULL, 10) : 0;
}

void sysfs_parse_gpu(struct gpu *gpu, const char *properties)
{
    const uint32_t version = sysfs_property(properties, "gfx_target_version");
    const uint32_t location = sysfs_property(properties, "location_id");
    gpu->render_minor = sysfs_property(properties, "drm_render_minor");
    if (version)
        snprintf(gpu->name, sizeof(gpu->name), "gfx%u%x%x", version / 10000, version / 100 % 100,
                 version % 100);
    /* A GPU partition's number takes the place of the PCI function, as in AMD's own tools. */
    if (procfs_value(properties, "location_id"))
        snprintf(gpu->pci, sizeof(gpu->pci), "%04x:%02x:%02x.%x",
                 sysfs_property(properties, "domain") & 0xfffff, location >> 8 & 0xff, location >> 3 & 0x1f,
                 location & 7);
}

void sysfs_add_gpus(struct capture_info *source, const char *topology)
{
    const struct id_list nodes = procfs_list("", "%s/nodes", topology);
    struct buf text = {0};
    for (size_t i = 0; i < nodes.count; i++) {
        /* It is 0 for a CPU, and unreadable where a device cgroup denies the GPU. */
        const bool is_read = procfs_read(&text, "%s/nodes/%u/gpu_id", topology, nodes.ids[i]);
        source->hidden_gpus += !is_read && errno == EPERM;
        const uint32_t id = is_read ? (uint32_t)strtoul(text.data, NULL, 10) : 0;
        if (!id)
            continue;
        struct gpu gpu = {.id = id, .node = nodes.ids[i]};
        procfs_read(&text, "%s/nodes/%u/properties", topology, nodes.ids[i]);
        sysfs_parse_gpu(&gpu, text.data);
        capture_info_set_gpu(source, gpu);
    }
    buf_free(&text);
    free(nodes.ids);
}

bool sysfs_is_device(dev_t device, uint32_t pid, uint32_t tid, uint32_t fd)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%u/task/%u/fd/%u", pid, tid, fd);
    /* The link is read first, as a stat of any other file could hang on a dead file server. */
    char target[256] = "";
    struct stat status;
    return readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, "/kfd") &&
           stat(path, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == device;
}

struct device_search {
    struct guard guard;
    dev_t device;
    bool is_found;
};

static void search_descriptors(void *item)
{
    struct device_search *search = item;
    const uint32_t pid = search->guard.pid;
    const struct id_list fds = procfs_list("", "/proc/%u/fd", pid);
    for (size_t i = 0; i < fds.count && !search->is_found; i++)
        search->is_found = sysfs_is_device(search->device, pid, pid, fds.ids[i]);
    free(fds.ids);
}

struct id_list sysfs_processes(void)
{
    /* The driver lists them by their PIDs in the initial namespace. */
    if (!procfs_namespace("pid") && access(SYSFS_KFD "/proc", R_OK) == 0)
        return procfs_list("", SYSFS_KFD "/proc");
    struct id_list list = procfs_list("", "/proc");
    const dev_t device = sysfs_device();
    struct device_search *searches = mem_alloc(list.count, sizeof(*searches));
    for (size_t i = 0; i < list.count; i++)
        searches[i] = (struct device_search){.guard.pid = list.ids[i], .device = device};
    static const struct guarded_read how = {LOCK_EXEC, sizeof(*searches), search_descriptors, NULL};
    deadline_read(&how, searches, list.count);
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (searches[i].is_found)
            list.ids[kept++] = list.ids[i];
    }
    free(searches);
    list.count = kept;
    return list;
}

uint64_t sysfs_queue_number(uint32_t pid, uint32_t queue, const char *file)
{
    return procfs_number(SYSFS_KFD "/proc/%u/queues/%u/%s", pid, queue, file);
}

void sysfs_send_usage(struct process *process, const struct consumer *consumer)
{
    const uint32_t pid = process->host_pid;
    const struct id_list gpus = procfs_list("vram_", SYSFS_KFD "/proc/%u", pid);
    struct id_list queues = procfs_list("", SYSFS_KFD "/proc/%u/queues", pid);
    for (size_t i = 0; i < queues.count; i++)
        queues.ids[i] = (uint32_t)sysfs_queue_number(pid, queues.ids[i], "gpuid");
    for (size_t i = 0; i < gpus.count; i++) {
        const uint32_t id = gpus.ids[i];
        struct record record = {
            .type = RECORD_USAGE,
            .source = process->source,
            .process = process,
            .time_ns = procfs_boot_ns(),
            .usage = {.gpu_id = id,
                      .vram_bytes = procfs_number(SYSFS_KFD "/proc/%u/vram_%u", pid, id),
                      .evicted_ms = procfs_number(SYSFS_KFD "/proc/%u/stats_%u/evicted_ms", pid, id)},
        };
        for (size_t queue = 0; queue < queues.count; queue++)
            record.usage.queues += queues.ids[queue] == id;
        consumer->consume(consumer->self, &record);
    }
    free(queues.ids);
    free(gpus.ids);
}
