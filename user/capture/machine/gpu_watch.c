#include "capture/machine/gpu_watch.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sys/sysfs.h"

enum {
    /* The driver may fill in a node after it has raised the generation, so these ticks read it again. */
    TICKS_AFTER_CHANGE = 2,
};

static struct topology_version read_version(const char *topology)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/generation_id", topology);
    struct stat status;
    if (stat(path, &status))
        return (struct topology_version){0};
    return (struct topology_version){procfs_number("%s", path), status.st_ino};
}

struct gpu_watch gpu_watch_start(struct capture_info *source, const char *topology)
{
    const struct gpu_watch watch = {topology, read_version(topology), TICKS_AFTER_CHANGE};
    sysfs_add_gpus(source, topology);
    return watch;
}

static void send_gpu(struct capture_info *source, struct consumer consumer, struct gpu gpu)
{
    const struct record record = {
        .type = RECORD_GPU, .source = source, .time_ns = procfs_boot_ns(), .gpu = gpu};
    record_update_source(&record, source);
    consumer.consume(consumer.self, &record);
}

static void send_if_changed(struct capture_info *source, struct consumer consumer, struct gpu gpu)
{
    const struct gpu *known = capture_info_gpu(source, gpu.id);
    /* A node's properties cannot be read while the driver removes it. */
    if (known && !gpu.name[0]) {
        gpu = *known;
        gpu.is_gone = false;
    }
    if (!known || known->is_gone || strcmp(known->name, gpu.name) != 0 || strcmp(known->pci, gpu.pci) != 0 ||
        known->node != gpu.node || known->render_minor != gpu.render_minor)
        send_gpu(source, consumer, gpu);
}

static void read_gpus(const struct gpu_watch *watch, struct capture_info *source, struct consumer consumer)
{
    struct capture_info present = {0};
    sysfs_add_gpus(&present, watch->topology);
    source->hidden_gpus = present.hidden_gpus;
    for (size_t i = 0; i < source->gpu_count; i++) {
        struct gpu gpu = source->gpus[i];
        if (!gpu.is_gone && !capture_info_gpu(&present, gpu.id)) {
            gpu.is_gone = true;
            send_gpu(source, consumer, gpu);
        }
    }
    for (size_t i = 0; i < present.gpu_count; i++)
        send_if_changed(source, consumer, present.gpus[i]);
    free(present.gpus);
}

void gpu_watch_check(struct gpu_watch *watch, struct capture_info *source, struct consumer consumer)
{
    const struct topology_version version = read_version(watch->topology);
    if (version.generation == watch->version.generation && version.inode == watch->version.inode)
        return;
    watch->version = version;
    watch->ticks_left = TICKS_AFTER_CHANGE;
    read_gpus(watch, source, consumer);
}

void gpu_watch_tick(struct gpu_watch *watch, struct capture_info *source, struct consumer consumer)
{
    if (watch->ticks_left) {
        watch->ticks_left--;
        read_gpus(watch, source, consumer);
    }
    gpu_watch_check(watch, source, consumer);
}
