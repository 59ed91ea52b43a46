#include "capture/queues/queue_set.h"

#include <limits.h>
#include <sys/stat.h>

#include "abi/read.h"
#include "base/mem.h"
#include "sys/sysfs.h"

enum {
    /* The driver's limit for one process. */
    MAX_QUEUES = 1024,
};

void queue_set_clear(struct queue_set *set)
{
    free(set->items);
    free(set->created);
    *set = (struct queue_set){0};
}

void queue_set_reason(struct known_queue *queue, const char *reason)
{
    snprintf(queue->reason, sizeof(queue->reason), "%s", reason);
}

static struct known_queue *find(struct known_queue *queues, size_t count, uint32_t id)
{
    for (size_t i = 0; i < count; i++) {
        if (queues[i].id == id)
            return &queues[i];
    }
    return NULL;
}

void queue_set_add_creation(struct queue_set *set, const struct snapshot *call)
{
    struct known_queue queue = {0};
    struct queue_layout *layout = &queue.layout;
    uint32_t type;
    if (call->ret < 0 || !abi_out32(call, ABI_CREATE_QUEUE_queue_id, &queue.id) || queue.id >= MAX_QUEUES ||
        !abi_in32(call, ABI_CREATE_QUEUE_queue_type, &type))
        return;
    /* These come before the type in the struct, so they are there. */
    abi_in64(call, ABI_CREATE_QUEUE_read_pointer_address, &layout->read_address);
    abi_in64(call, ABI_CREATE_QUEUE_write_pointer_address, &layout->write_address);
    abi_in32(call, ABI_CREATE_QUEUE_gpu_id, &layout->gpu_id);
    layout->format = type == ABI_KFD_IOC_QUEUE_TYPE_COMPUTE_AQL ? QUEUE_AQL
                     : type == ABI_KFD_IOC_QUEUE_TYPE_COMPUTE   ? QUEUE_PM4
                                                                : QUEUE_SDMA;
    struct known_queue *earlier = find(set->created, set->created_count, queue.id);
    *(earlier ? earlier : MEM_PUSH(set->created, set->created_count)) = queue;
}

static bool is_same_kind(const struct queue_layout *a, const struct queue_layout *b)
{
    return a->gpu_id == b->gpu_id && (a->format == QUEUE_SDMA) == (b->format == QUEUE_SDMA);
}

static void set_addresses(struct known_queue *queue, const struct queue_layout *from)
{
    queue->layout.format = from->format;
    queue->layout.read_address = from->read_address;
    queue->layout.write_address = from->write_address;
    queue->progress = (struct queue_progress){0};
    queue->reason[0] = '\0';
}

/* Returns false if the queue has just been destroyed. */
static bool read_queue(struct queue_set *set, const char *directory, struct known_queue *queue)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof(path), "%s/%u", directory, queue->id);
    if (stat(path, &status))
        return false;
    const struct known_queue *known = find(set->items, set->count, queue->id);
    if (known && known->inode == status.st_ino) {
        *queue = *known;
        return true;
    }
    queue->inode = status.st_ino;
    queue->layout = (struct queue_layout){
        .format = procfs_number("%s/type", path) == SYSFS_QUEUE_COMPUTE ? QUEUE_COMPUTE : QUEUE_SDMA,
        .ring_bytes = (uint32_t)procfs_number("%s/size", path),
        .gpu_id = (uint32_t)procfs_number("%s/gpuid", path)};
    queue_set_reason(queue,
                     "its creation was not traced, and debugfs is read only after a second with no call");
    return queue->layout.gpu_id;
}

void queue_set_update(struct queue_set *set, const char *directory)
{
    const struct id_list ids = procfs_list("", "%s", directory);
    struct known_queue *queues = NULL;
    size_t count = 0;
    for (size_t i = 0; i < ids.count; i++) {
        struct known_queue queue = {.id = ids.ids[i]};
        if (!read_queue(set, directory, &queue))
            continue;
        const struct known_queue *created = find(set->created, set->created_count, queue.id);
        if (created && is_same_kind(&created->layout, &queue.layout))
            set_addresses(&queue, &created->layout);
        *MEM_PUSH(queues, count) = queue;
    }
    free(ids.ids);
    const uint64_t called_ns = set->called_ns;
    queue_set_clear(set);
    *set = (struct queue_set){.items = queues, .count = count, .called_ns = called_ns};
}

static int compare_newest_first(const void *a, const void *b)
{
    return ORDER((*(const struct known_queue *const *)b)->inode,
                 (*(const struct known_queue *const *)a)->inode);
}

static void add_descriptor(struct known_queue *queue, const struct queue_layout *described)
{
    if (!described->read_address || described->ring_bytes != queue->layout.ring_bytes)
        queue_set_reason(queue, "kfdprof does not know the queue descriptors of this generation of GPU");
    else if (!described->write_address)
        queue_set_reason(queue, "only the GPU's run list says where its write index is, and it is not there");
    else
        set_addresses(queue, described);
}

/* The dump has no ids, so only the order says which queue a descriptor is of. */
void queue_set_add_descriptors(struct queue_set *set, uint32_t pid, const struct descriptors *descriptors)
{
    struct known_queue **queues = mem_alloc(set->count, sizeof(*queues));
    for (size_t i = 0; i < set->count; i++)
        queues[i] = &set->items[i];
    mem_sort(queues, set->count, sizeof(*queues), compare_newest_first);
    const struct queue_layout **own = NULL;
    size_t count = 0;
    for (size_t i = 0; i < descriptors->count; i++) {
        if (descriptors->items[i].pid == pid)
            *MEM_PUSH(own, count) = &descriptors->items[i].layout;
    }
    bool matches = count == set->count;
    for (size_t i = 0; i < count && matches; i++)
        matches = is_same_kind(own[i], &queues[i]->layout);
    for (size_t i = 0; i < set->count; i++) {
        if (queue_has_addresses(queues[i]))
            continue;
        if (matches)
            add_descriptor(queues[i], own[i]);
        else
            queue_set_reason(queues[i], "debugfs and sysfs list different queues for the process");
    }
    free(own);
    free(queues);
}
