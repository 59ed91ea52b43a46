#include "capture/holders/drm_clients.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"

#define DRM_DIRECTORY "/dev/dri/"
#define RENDER_NODE DRM_DIRECTORY "renderD"

static uint64_t bytes_of(const char *fdinfo, const char *key)
{
    const char *value = procfs_value(fdinfo, key);
    if (!value)
        return 0;
    char *unit;
    const uint64_t number = strtoull(value, &unit, 10);
    return number * (strncmp(unit, " KiB", 4) == 0 ? KIB : strncmp(unit, " MiB", 4) == 0 ? MIB : 1);
}

bool drm_client_parse(struct drm_client *client, const char *fdinfo)
{
    const char *id = procfs_value(fdinfo, "drm-client-id");
    const char *pci = procfs_value(fdinfo, "drm-pdev");
    if (!id || !procfs_value(fdinfo, "drm-memory-vram"))
        return false;
    client->id = strtoull(id, NULL, 10);
    if (pci)
        snprintf(client->pci, sizeof(client->pci), "%.*s", (int)strcspn(pci, "\n"), pci);
    client->vram_bytes = bytes_of(fdinfo, "drm-memory-vram");
    client->shared_bytes = MIN(bytes_of(fdinfo, "drm-shared-vram"), client->vram_bytes);
    client->gtt_bytes = bytes_of(fdinfo, "drm-memory-gtt");
    client->cpu_bytes = bytes_of(fdinfo, "drm-memory-cpu");
    return true;
}

struct mapped_span {
    uint64_t start;
    uint64_t end;
};

static int compare_spans(const void *left, const void *right)
{
    return ORDER(((const struct mapped_span *)left)->start, ((const struct mapped_span *)right)->start);
}

/* A line is `START-END PERMISSIONS OFFSET DEVICE INODE PATH`. */
static struct mapped_span span_of(const char *line)
{
    char *at;
    const uint64_t start = strtoull(line, &at, 16);
    const uint64_t end = strtoull(at + (*at == '-'), &at, 16);
    at += *at == ' ';
    const uint64_t offset = strtoull(at + strcspn(at, " "), NULL, 16);
    return (struct mapped_span){offset, offset + end - start};
}

uint64_t drm_mapped_bytes(const char *maps, uint32_t render_minor)
{
    char ending[40];
    snprintf(ending, sizeof(ending), " " RENDER_NODE "%u\n", render_minor);
    struct mapped_span *spans = NULL;
    size_t count = 0;
    for (const char *path = maps; (path = strstr(path, ending)); path++) {
        const char *before = memrchr(maps, '\n', (size_t)(path - maps));
        *MEM_PUSH(spans, count) = span_of(before ? before + 1 : maps);
    }
    mem_sort(spans, count, sizeof(*spans), compare_spans);
    uint64_t bytes = 0;
    uint64_t counted = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += spans[i].end - MIN(MAX(spans[i].start, counted), spans[i].end);
        counted = MAX(counted, spans[i].end);
    }
    free(spans);
    return bytes;
}

static void add_client(struct client_read *read, uint32_t fd, struct buf *text)
{
    char link[48];
    char target[64] = "";
    snprintf(link, sizeof(link), "/proc/%u/fd/%u", read->guard.pid, fd);
    if (readlink(link, target, sizeof(target) - 1) < 0)
        read->is_denied |= errno == EACCES;
    if (strncmp(target, DRM_DIRECTORY, strlen(DRM_DIRECTORY)) != 0)
        return;
    struct drm_client client = {0};
    if (strncmp(target, RENDER_NODE, strlen(RENDER_NODE)) == 0)
        client.render_minor = (uint32_t)strtoul(target + strlen(RENDER_NODE), NULL, 10);
    if (procfs_read(text, "/proc/%u/fdinfo/%u", read->guard.pid, fd) && drm_client_parse(&client, text->data))
        *MEM_PUSH(read->clients, read->count) = client;
}

static void read_clients(void *item)
{
    struct client_read *read = item;
    struct buf text = {0};
    errno = 0;
    const struct id_list fds = procfs_list("", "/proc/%u/fd", read->guard.pid);
    read->is_denied = !fds.count && errno == EACCES;
    for (size_t i = 0; i < fds.count && !read->is_denied; i++)
        add_client(read, fds.ids[i], &text);
    if (read->wants_mappings && read->count && procfs_read(&text, "/proc/%u/maps", read->guard.pid)) {
        for (size_t i = 0; i < read->count; i++)
            read->clients[i].mapped_bytes = drm_mapped_bytes(text.data, read->clients[i].render_minor);
    }
    free(fds.ids);
    buf_free(&text);
}

static void discard_clients(void *item)
{
    free(((struct client_read *)item)->clients);
}

void drm_clients_read(struct client_read *reads, size_t count)
{
    static const struct guarded_read how = {LOCK_GPU_MEMORY, sizeof(*reads), read_clients, discard_clients};
    deadline_read(&how, reads, count);
}
