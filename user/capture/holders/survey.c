#include "capture/holders/survey.h"

#include "base/mem.h"
#include "base/units.h"
#include "capture/holders/drm_clients.h"
#include "sys/sysfs.h"

#define DEVICE_FILE "/sys/class/drm/renderD%u/device/mem_info_%s"
/* A smaller difference between two counts of memory may come from page tables and rounding. */
#define MIN_KEPT_BYTES (64 * MIB)

enum {
    /* The driver and the firmware take about this part of VRAM. */
    USUAL_UNACCOUNTED_PART = 50,
    /* The topology leaves out less than this part of a whole GPU's VRAM. */
    RESERVED_PART = 16,
};

uint64_t survey_vram_used(const struct gpu *gpu)
{
    return procfs_number(DEVICE_FILE, gpu->render_minor, "vram_used");
}

static uint64_t vram_in_topology(const struct gpu *gpu, struct buf *text)
{
    const struct id_list banks = procfs_list("", SYSFS_TOPOLOGY "/nodes/%u/mem_banks", gpu->node);
    uint64_t bytes = 0;
    for (size_t i = 0; i < banks.count; i++) {
        procfs_read(text, SYSFS_TOPOLOGY "/nodes/%u/mem_banks/%u/properties", gpu->node, banks.ids[i]);
        const char *size = procfs_value(text->data, "size_in_bytes");
        bytes += size ? strtoull(size, NULL, 10) : 0;
    }
    free(banks.ids);
    return bytes;
}

static struct gpu_use read_use(const struct gpu *gpu)
{
    struct buf text = {0};
    struct gpu_use use = {.gpu_id = gpu->id, .vram_total = vram_in_topology(gpu, &text)};
    procfs_read(&text, SYSFS_TOPOLOGY "/nodes/%u/properties", gpu->node);
    use.compute_slots = sysfs_property(text.data, "num_cp_queues");
    buf_free(&text);
    /* The device's figures are about other memory if KFD has only a partition of it, or uses host memory. */
    const uint64_t total = procfs_number(DEVICE_FILE, gpu->render_minor, "vram_total");
    use.has_use = total && MAX(total, use.vram_total) - MIN(total, use.vram_total) < total / RESERVED_PART;
    if (use.has_use) {
        use.vram_used = survey_vram_used(gpu);
        use.gtt_total = procfs_number(DEVICE_FILE, gpu->render_minor, "gtt_total");
        use.gtt_used = procfs_number(DEVICE_FILE, gpu->render_minor, "gtt_used");
    }
    return use;
}

static uint64_t read_kfd_bytes(uint32_t pid, const struct gpu_survey *gpu)
{
    return procfs_number(SYSFS_KFD "/proc/%u/vram_%u", pid, gpu->use.gpu_id);
}

/* The process becomes the last holder of every GPU. */
static void add_kfd_process(struct survey *survey, uint32_t pid)
{
    for (struct gpu_survey *gpu = survey->gpus; gpu < survey->gpus + survey->count; gpu++) {
        const uint64_t bytes = read_kfd_bytes(pid, gpu);
        *MEM_PUSH(gpu->holders, gpu->count) =
            (struct holder){.pid = pid, .flags = HOLDER_USES_KFD, .vram_bytes = bytes, .kfd_bytes = bytes};
    }
    const struct id_list queues = procfs_list("", SYSFS_KFD "/proc/%u/queues", pid);
    for (size_t i = 0; i < queues.count; i++) {
        const bool is_compute = sysfs_queue_number(pid, queues.ids[i], "type") == SYSFS_QUEUE_COMPUTE;
        const uint64_t gpu_id = sysfs_queue_number(pid, queues.ids[i], "gpuid");
        for (struct gpu_survey *gpu = survey->gpus; gpu < survey->gpus + survey->count; gpu++) {
            struct holder *holder = &gpu->holders[gpu->count - 1];
            *(is_compute ? &holder->compute_queues : &holder->sdma_queues) += gpu->use.gpu_id == gpu_id;
        }
    }
    free(queues.ids);
}

static void add_up(struct gpu_survey *gpu)
{
    struct gpu_use *use = &gpu->use;
    use->vram_held = use->gtt_held = use->holder_count = use->compute_queues = use->sdma_queues = 0;
    for (size_t i = 0; i < gpu->count; i++) {
        const struct holder *holder = &gpu->holders[i];
        use->holder_count += holder_has_anything(holder);
        use->vram_held += holder->vram_bytes;
        use->gtt_held += holder->gtt_bytes;
        use->compute_queues += holder->compute_queues;
        use->sdma_queues += holder->sdma_queues;
    }
}

struct survey survey_read(const struct capture_info *source)
{
    struct survey survey = {0};
    for (size_t i = 0; i < source->gpu_count; i++) {
        const struct gpu *gpu = &source->gpus[i];
        if (!gpu->is_gone)
            *MEM_PUSH(survey.gpus, survey.count) = (struct gpu_survey){.gpu = gpu, .use = read_use(gpu)};
    }
    const struct id_list pids = procfs_list("", SYSFS_KFD "/proc");
    for (size_t i = 0; i < pids.count && survey.count; i++)
        add_kfd_process(&survey, pids.ids[i]);
    for (size_t i = 0; i < survey.count; i++) {
        survey.gpus[i].use.kfd_processes = (uint32_t)pids.count;
        add_up(&survey.gpus[i]);
    }
    free(pids.ids);
    return survey;
}

/* The clients that have been counted. A forked child has its parent's. */
struct counted_clients {
    struct counted_client {
        uint32_t gpu_id;
        uint64_t id;
    } * items;
    size_t count;
};

static bool is_new_client(struct counted_clients *counted, const struct gpu *gpu,
                          const struct drm_client *client)
{
    if (client->render_minor ? client->render_minor != gpu->render_minor : strcmp(client->pci, gpu->pci) != 0)
        return false;
    for (size_t i = 0; i < counted->count; i++) {
        if (counted->items[i].gpu_id == gpu->id && counted->items[i].id == client->id)
            return false;
    }
    *MEM_PUSH(counted->items, counted->count) = (struct counted_client){gpu->id, client->id};
    return true;
}

static struct drm_client sum_clients(struct counted_clients *counted, const struct gpu *gpu,
                                     const struct client_read *read)
{
    struct drm_client sum = {0};
    for (size_t i = 0; i < read->count; i++) {
        const struct drm_client *client = &read->clients[i];
        if (!is_new_client(counted, gpu, client))
            continue;
        sum.vram_bytes += client->vram_bytes;
        sum.shared_bytes += client->shared_bytes;
        sum.gtt_bytes += client->gtt_bytes;
        sum.cpu_bytes += client->cpu_bytes;
        sum.mapped_bytes = MAX(sum.mapped_bytes, client->mapped_bytes);
    }
    return sum;
}

/* fdinfo counts every buffer that is mapped to a GPU, and with XGMI that includes those on its peers. */
static uint64_t bytes_on_peers(const struct survey *survey, const struct gpu_survey *gpu, size_t index)
{
    uint64_t bytes = 0;
    for (const struct gpu_survey *peer = survey->gpus; peer < survey->gpus + survey->count; peer++)
        bytes += peer == gpu ? 0 : peer->holders[index].kfd_bytes;
    return bytes;
}

/* Neither KFD nor fdinfo counts freed memory that is still mapped. But the process then maps more of the
 * render node than it holds. This leaves an upper limit in `kept_bytes`, which settle_vram completes. */
static void add_to_kfd_holder(const struct survey *survey, const struct gpu_survey *gpu, size_t index,
                              const struct drm_client *sum)
{
    struct holder *holder = &gpu->holders[index];
    /* The process may have allocated since the first reading. */
    holder->kfd_bytes = MAX(holder->kfd_bytes, read_kfd_bytes(holder->pid, gpu));
    const uint64_t here = sum->vram_bytes - MIN(bytes_on_peers(survey, gpu, index), sum->vram_bytes);
    holder->vram_bytes = MAX(holder->kfd_bytes, here - MIN(sum->shared_bytes, here));
    holder->gtt_bytes = sum->gtt_bytes;
    const uint64_t held = MAX(holder->kfd_bytes, here) + sum->gtt_bytes + sum->cpu_bytes;
    holder->kept_bytes = sum->mapped_bytes - MIN(held, sum->mapped_bytes);
}

static void settle_vram(struct gpu_survey *gpu)
{
    add_up(gpu);
    /* If the holders have more than is in use, fdinfo has counted memory that belongs to another of them. */
    const bool is_counted_twice =
        gpu->use.vram_held > (gpu->use.has_use ? gpu->use.vram_used + MIN_KEPT_BYTES : gpu->use.vram_total);
    for (size_t i = 0; is_counted_twice && i < gpu->count; i++)
        gpu->holders[i].vram_bytes = gpu->holders[i].kfd_bytes;
    add_up(gpu);
    uint64_t left = gpu_use_unaccounted(&gpu->use);
    for (size_t i = 0; i < gpu->count; i++) {
        struct holder *holder = &gpu->holders[i];
        holder->kept_bytes =
            MIN(holder->kept_bytes, left) < MIN_KEPT_BYTES ? 0 : MIN(holder->kept_bytes, left);
        holder->vram_bytes += holder->kept_bytes;
        left -= holder->kept_bytes;
    }
    add_up(gpu);
}

/* With `use_kfd`, the processes are the first holders of each GPU, in order. */
static void add_clients(struct survey *survey, struct counted_clients *counted, const struct id_list *pids,
                        bool use_kfd)
{
    bool wants_mappings = false;
    for (size_t i = 0; i < survey->count; i++)
        wants_mappings |= use_kfd && gpu_use_unaccounted(&survey->gpus[i].use) >= MIN_KEPT_BYTES;
    struct client_read *reads = mem_alloc(pids->count, sizeof(*reads));
    for (size_t i = 0; i < pids->count; i++)
        reads[i] = (struct client_read){.guard.pid = pids->ids[i], .wants_mappings = wants_mappings};
    drm_clients_read(reads, pids->count);
    for (size_t i = 0; i < pids->count; i++) {
        for (struct gpu_survey *gpu = survey->gpus; gpu < survey->gpus + survey->count; gpu++) {
            const struct drm_client sum = sum_clients(counted, gpu->gpu, &reads[i]);
            gpu->use.unread_processes += reads[i].is_denied || reads[i].guard.is_blocked;
            if (use_kfd)
                add_to_kfd_holder(survey, gpu, i, &sum);
            else if (sum.vram_bytes || sum.gtt_bytes)
                *MEM_PUSH(gpu->holders, gpu->count) = (struct holder){
                    .pid = pids->ids[i], .vram_bytes = sum.vram_bytes, .gtt_bytes = sum.gtt_bytes};
        }
        free(reads[i].clients);
    }
    free(reads);
}

static struct id_list other_processes(const struct id_list *kfd)
{
    struct id_list all = procfs_list("", "/proc");
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (!id_list_has(kfd, all.ids[i]))
            all.ids[kept++] = all.ids[i];
    }
    all.count = kept;
    return all;
}

void survey_add_clients(struct survey *survey, bool is_thorough)
{
    struct counted_clients counted = {0};
    struct id_list kfd = {0};
    for (size_t i = 0; survey->count && i < survey->gpus[0].count; i++)
        *MEM_PUSH(kfd.ids, kfd.count) = survey->gpus[0].holders[i].pid;
    add_clients(survey, &counted, &kfd, true);
    bool needs_others = false;
    for (struct gpu_survey *gpu = survey->gpus; gpu < survey->gpus + survey->count; gpu++) {
        settle_vram(gpu);
        needs_others |=
            is_thorough || gpu_use_unaccounted(&gpu->use) > gpu->use.vram_total / USUAL_UNACCOUNTED_PART;
    }
    const struct id_list others = needs_others ? other_processes(&kfd) : (struct id_list){0};
    add_clients(survey, &counted, &others, false);
    for (size_t i = 0; i < survey->count; i++)
        add_up(&survey->gpus[i]);
    free(others.ids);
    free(kfd.ids);
    free(counted.items);
}

void survey_clear(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        free(survey->gpus[i].holders);
    free(survey->gpus);
    *survey = (struct survey){0};
}
