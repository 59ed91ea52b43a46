/* Reads what processes hold through the DRM devices in /dev/dri, from their fdinfo and their mappings. */
#pragma once

#include "sys/deadline.h"

/* One open DRM device. Several descriptors and processes can share it. */
struct drm_client {
    uint64_t id;
    uint32_t render_minor; /* 0 for a card node */
    char pci[16];
    uint64_t vram_bytes;
    uint64_t shared_bytes; /* the part of that which other clients have too; 0 before Linux 6.9 */
    uint64_t gtt_bytes;
    uint64_t cpu_bytes;
    uint64_t mapped_bytes; /* of this render node, in the whole process */
};

struct client_read {
    struct guard guard;
    bool wants_mappings;
    bool is_denied;
    struct drm_client *clients; /* the caller frees it */
    size_t count;
};

void drm_clients_read(struct client_read *reads, size_t count);
/* Returns false if the text has no figures on memory, as before Linux 5.14. */
bool drm_client_parse(struct drm_client *client, const char *fdinfo);
/* `maps` is the text of /proc/PID/maps. A part of the device that is mapped twice counts once. */
uint64_t drm_mapped_bytes(const char *maps, uint32_t render_minor);
