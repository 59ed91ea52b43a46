/* Applies each ioctl that creates, maps or destroys something to the ledger. */
#include "abi/read.h"
#include "analysis/ledger/ledger_state.h"
#include "base/mem.h"

enum {
    /* The driver's number of signal event slots until the process maps or supplies an event page. Slot 0 is
     * never used. */
    SLOTS_WITHOUT_PAGE = 256,
    SLOT_BYTES = 8,
    MMAP_TYPE_SHIFT = 62,
    MMAP_TYPE_EVENTS = 2,
};

_Static_assert(ABI_MAP_MEMORY_TO_GPU_handle == ABI_UNMAP_MEMORY_FROM_GPU_handle + 0 &&
                   ABI_MAP_MEMORY_TO_GPU_handle == ABI_FREE_MEMORY_OF_GPU_handle + 0 &&
                   ABI_MAP_MEMORY_TO_GPU_device_ids_array_ptr ==
                       ABI_UNMAP_MEMORY_FROM_GPU_device_ids_array_ptr + 0 &&
                   ABI_MAP_MEMORY_TO_GPU_n_success == ABI_UNMAP_MEMORY_FROM_GPU_n_success + 0,
               "one function reads them all");

static const struct ledger_bytes no_bytes = {0};
static const struct ledger_bytes unknown_bytes = {.unknown = true};

static struct ledger_bytes unreadable(struct ledger *ledger, struct ledger_bytes bytes)
{
    ledger_add_gaps(ledger, GAP_UNREADABLE);
    return bytes;
}

static uint64_t round_up_to_pages(uint64_t size)
{
    return (size + LEDGER_PAGE_SIZE - 1) / LEDGER_PAGE_SIZE * LEDGER_PAGE_SIZE;
}

/* Tests the flags in the same order as the driver does. */
enum memory_kind memory_kind_of_flags(uint32_t flags)
{
    if (flags & ABI_KFD_IOC_ALLOC_MEM_FLAGS_VRAM)
        return MEMORY_VRAM;
    if (flags & ABI_KFD_IOC_ALLOC_MEM_FLAGS_GTT)
        return MEMORY_GTT;
    return flags & ABI_KFD_IOC_ALLOC_MEM_FLAGS_USERPTR ? MEMORY_USERPTR : MEMORY_REGISTERS;
}

static bool is_mmio(uint32_t flags)
{
    return (flags & ABI_KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP) &&
           memory_kind_of_flags(flags) == MEMORY_REGISTERS;
}

static HOT struct ledger_bytes allocate(struct ledger *ledger, const struct record *record)
{
    const struct snapshot *call = &record->call.snapshot;
    struct allocation alloc = {0};
    uint32_t flags;
    if (!abi_in64(call, ABI_ALLOC_MEMORY_OF_GPU_va_addr, &alloc.address) ||
        !abi_in64(call, ABI_ALLOC_MEMORY_OF_GPU_size, &alloc.size) ||
        !abi_in32(call, ABI_ALLOC_MEMORY_OF_GPU_gpu_id, &alloc.gpu_id) ||
        !abi_in32(call, ABI_ALLOC_MEMORY_OF_GPU_flags, &flags) ||
        !abi_out64(call, ABI_ALLOC_MEMORY_OF_GPU_handle, &alloc.handle))
        return unreadable(ledger, unknown_bytes);
    /* A queue's ring buffer is mapped twice in a row, so that packets can wrap around. */
    const uint64_t mappings = flags & ABI_KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM ? 2 : 1;
    const uint64_t bytes = round_up_to_pages(alloc.size / mappings);
    alloc.kind = memory_kind_of_flags(flags);
    if (alloc.kind == MEMORY_USERPTR)
        abi_in64(call, ABI_ALLOC_MEMORY_OF_GPU_mmap_offset, &alloc.host_address);
    alloc.size = bytes * mappings;
    alloc.bytes = alloc.kind == MEMORY_REGISTERS ? 0 : bytes;
    objects_create(ledger, record, OBJECT_MEMORY, alloc.handle, alloc);
    return allocation_bytes(&alloc);
}

static struct ledger_bytes import(struct ledger *ledger, const struct record *record, uint32_t address_offset,
                                  uint32_t gpu_offset, uint32_t handle_offset, uint64_t size)
{
    const struct snapshot *call = &record->call.snapshot;
    struct allocation alloc = {.kind = MEMORY_IMPORTED, .size = size, .bytes = size};
    if (!abi_in64(call, address_offset, &alloc.address) || !abi_in32(call, gpu_offset, &alloc.gpu_id) ||
        !abi_out64(call, handle_offset, &alloc.handle))
        return unreadable(ledger, unknown_bytes);
    objects_create(ledger, record, OBJECT_MEMORY, alloc.handle, alloc);
    return allocation_bytes(&alloc);
}

static struct ledger_bytes import_dmabuf(struct ledger *ledger, const struct record *record)
{
    uint32_t fd;
    const bool has_fd = abi_in32(&record->call.snapshot, ABI_IMPORT_DMABUF_dmabuf_fd, &fd);
    return import(ledger, record, ABI_IMPORT_DMABUF_va_addr, ABI_IMPORT_DMABUF_gpu_id,
                  ABI_IMPORT_DMABUF_handle, has_fd ? dmabufs_take_size(ledger, fd) : 0);
}

static struct ledger_bytes query_dmabuf(struct ledger *ledger, const struct record *record)
{
    struct dmabuf dmabuf = {0};
    if (abi_in32(&record->call.snapshot, ABI_GET_DMABUF_INFO_dmabuf_fd, &dmabuf.fd) &&
        abi_out64(&record->call.snapshot, ABI_GET_DMABUF_INFO_size, &dmabuf.size))
        dmabufs_note(ledger, dmabuf);
    else
        dmabufs_clear(ledger);
    return no_bytes;
}

static struct ledger_bytes export_dmabuf(struct ledger *ledger, const struct record *record)
{
    struct dmabuf dmabuf = {.exported = true};
    uint64_t handle;
    if (!abi_in64(&record->call.snapshot, ABI_EXPORT_DMABUF_handle, &handle) ||
        !abi_out32(&record->call.snapshot, ABI_EXPORT_DMABUF_dmabuf_fd, &dmabuf.fd)) {
        dmabufs_clear(ledger);
        return no_bytes;
    }
    const struct object *object = objects_find(ledger, record, OBJECT_MEMORY, handle);
    dmabuf.size = object ? object->alloc.bytes : 0;
    dmabufs_note(ledger, dmabuf);
    return no_bytes;
}

static HOT struct ledger_bytes release(struct ledger *ledger, const struct record *record)
{
    uint64_t handle;
    if (!abi_in64(&record->call.snapshot, ABI_FREE_MEMORY_OF_GPU_handle, &handle))
        return unreadable(ledger, unknown_bytes);
    return objects_destroy(ledger, record, OBJECT_MEMORY, handle);
}

/* The driver starts at the device with index n_success. It writes back how far it got, even if it fails. */
static HOT struct ledger_bytes map(struct ledger *ledger, const struct record *record, bool mapped)
{
    const struct snapshot *call = &record->call.snapshot;
    const bool failed = call->ret < 0;
    uint64_t handle;
    uint32_t first;
    uint32_t end = UINT32_MAX;
    if (!abi_in64(call, ABI_MAP_MEMORY_TO_GPU_handle, &handle) ||
        !abi_in32(call, ABI_MAP_MEMORY_TO_GPU_n_success, &first) ||
        (failed && !abi_out32(call, ABI_MAP_MEMORY_TO_GPU_n_success, &end)))
        return failed ? no_bytes : unreadable(ledger, unknown_bytes);
    if (end <= first)
        return no_bytes;
    struct object *object = objects_find(ledger, record, OBJECT_MEMORY, handle);
    if (!object) {
        ledger_add_gaps(ledger, GAP_UNSEEN);
        return failed ? no_bytes : unknown_bytes;
    }
    struct abi_array devices;
    struct abi_element device;
    uint32_t seen = 0;
    abi_array_open(&devices, call, ABI_MAP_MEMORY_TO_GPU_device_ids_array_ptr, ABI_IN);
    for (uint32_t gpu_id; abi_array_next(&devices, &device) && abi_element32(&device, 0, &gpu_id); seen++) {
        if (device.index >= first && device.index < end)
            objects_set_mapped(ledger, object, gpu_id, mapped);
    }
    if (!devices.found || seen < MIN(end, devices.total))
        ledger_add_gaps(ledger, GAP_UNREADABLE);
    return failed ? no_bytes : allocation_bytes(&object->alloc);
}

static struct ledger_bytes register_range(struct ledger *ledger, const struct record *record)
{
    const struct snapshot *call = &record->call.snapshot;
    struct allocation alloc = {
        .kind = MEMORY_SVM, .created_ns = record_end_ns(record), .tid = record->tid, .stack = record->stack};
    uint32_t op;
    if (!abi_in64(call, ABI_SVM_start_addr, &alloc.address) || !abi_in64(call, ABI_SVM_size, &alloc.size) ||
        !abi_in32(call, ABI_SVM_op, &op))
        return unreadable(ledger, unknown_bytes);
    if (op != ABI_KFD_IOCTL_SVM_OP_SET_ATTR)
        return no_bytes;
    ranges_add(ledger, alloc);
    return (struct ledger_bytes){.bytes = alloc.size, .kind = MEMORY_SVM};
}

static struct ledger_bytes create_queue(struct ledger *ledger, const struct record *record)
{
    struct allocation alloc = {0};
    uint32_t id;
    if (!abi_in32(&record->call.snapshot, ABI_CREATE_QUEUE_gpu_id, &alloc.gpu_id) ||
        !abi_out32(&record->call.snapshot, ABI_CREATE_QUEUE_queue_id, &id))
        return unreadable(ledger, no_bytes);
    objects_create(ledger, record, OBJECT_QUEUE, id, alloc);
    return no_bytes;
}

static struct ledger_bytes destroy(struct ledger *ledger, const struct record *record,
                                   enum object_class class, uint32_t id_offset)
{
    uint32_t id;
    if (!abi_in32(&record->call.snapshot, id_offset, &id))
        return unreadable(ledger, no_bytes);
    return objects_destroy(ledger, record, class, id);
}

void ledger_update_signal_limit(struct ledger *ledger)
{
    uint64_t limit = ledger->page_count ? 0 : SLOTS_WITHOUT_PAGE - 1;
    bool saw_pages = ledger->page_count > 0;
    for (size_t i = 0; i < ledger->page_count; i++) {
        limit += (ledger->pages[i].slots ? ledger->pages[i].slots : SLOTS_WITHOUT_PAGE) - 1;
        saw_pages &= ledger->pages[i].slots > 0;
    }
    /* In a partial ledger, the call that supplied an event page may have been missed. */
    ledger->totals.signal_limit = saw_pages || !ledger->totals.gaps ? limit : 0;
}

static uint32_t slots_in(uint64_t page_size)
{
    return (uint32_t)MIN(page_size / SLOT_BYTES, ABI_KFD_SIGNAL_EVENT_LIMIT);
}

static struct event_page *page_of(struct ledger *ledger, uint32_t context)
{
    for (size_t i = 0; i < ledger->page_count; i++) {
        if (ledger->pages[i].context == context)
            return &ledger->pages[i];
    }
    if (ledger->page_count < LEDGER_MAX_CONTEXTS)
        ledger->pages[ledger->page_count++] = (struct event_page){.context = context};
    return &ledger->pages[ledger->page_count - 1];
}

void ledger_set_event_slots(struct ledger *ledger, uint32_t context, uint64_t slots)
{
    page_of(ledger, context)->slots = (uint32_t)MIN(slots, ABI_KFD_SIGNAL_EVENT_LIMIT);
    ledger_update_signal_limit(ledger);
}

/* An mmap does not identify its context. But it follows a context's first signal event, so it is assigned to
 * the newest context. */
void ledger_apply_mmap(struct ledger *ledger, const struct mmap_call *mapping)
{
    if (mapping->ret < 0 || mapping->offset >> MMAP_TYPE_SHIFT != MMAP_TYPE_EVENTS || !ledger->page_count)
        return;
    ledger->pages[ledger->page_count - 1].slots = slots_in(mapping->size);
    ledger_update_signal_limit(ledger);
}

static struct ledger_bytes create_event(struct ledger *ledger, const struct record *record)
{
    uint64_t page_handle;
    uint32_t id;
    if (!abi_in64(&record->call.snapshot, ABI_CREATE_EVENT_event_page_offset, &page_handle) ||
        !abi_out32(&record->call.snapshot, ABI_CREATE_EVENT_event_id, &id))
        return unreadable(ledger, no_bytes);
    objects_create(ledger, record, OBJECT_EVENT, id, (struct allocation){0});
    struct event_page *page = page_of(ledger, record->call.context);
    if (page_handle) {
        const struct object *supplied = objects_find(ledger, record, OBJECT_MEMORY, page_handle);
        page->slots = supplied ? slots_in(supplied->alloc.bytes) : ABI_KFD_SIGNAL_EVENT_LIMIT;
    }
    /* An id beyond the known slots means that a page was missed. Assume the max size, as runtimes use
     * that. */
    if (id < ABI_KFD_SIGNAL_EVENT_LIMIT && id >= (page->slots ? page->slots : SLOTS_WITHOUT_PAGE))
        page->slots = ABI_KFD_SIGNAL_EVENT_LIMIT;
    ledger_update_signal_limit(ledger);
    return no_bytes;
}

const struct allocation *ledger_allocation_of(const struct ledger *ledger, const struct record *call)
{
    const uint32_t nr = CMD_NR(call->call.snapshot.cmd);
    uint64_t handle;
    if ((nr != ABI_NR_MAP_MEMORY_TO_GPU && nr != ABI_NR_UNMAP_MEMORY_FROM_GPU &&
         nr != ABI_NR_FREE_MEMORY_OF_GPU) ||
        !abi_in64(&call->call.snapshot, ABI_MAP_MEMORY_TO_GPU_handle, &handle))
        return NULL;
    const struct object *object = objects_find(ledger, call, OBJECT_MEMORY, handle);
    return object ? &object->alloc : NULL;
}

static RARE struct ledger_bytes apply_failure(struct ledger *ledger, const struct record *record, uint32_t nr)
{
    uint32_t flags;
    if (nr == ABI_NR_ALLOC_MEMORY_OF_GPU &&
        abi_in32(&record->call.snapshot, ABI_ALLOC_MEMORY_OF_GPU_flags, &flags))
        return (struct ledger_bytes){.failed_on_registers = is_mmio(flags)};
    if (nr == ABI_NR_MAP_MEMORY_TO_GPU || nr == ABI_NR_UNMAP_MEMORY_FROM_GPU)
        map(ledger, record, nr == ABI_NR_MAP_MEMORY_TO_GPU);
    const struct allocation *allocation = ledger_allocation_of(ledger, record);
    return (struct ledger_bytes){.failed_on_registers = allocation && allocation->kind == MEMORY_REGISTERS};
}

struct ledger_bytes ledger_apply_call(struct ledger *ledger, const struct record *record)
{
    const uint32_t nr = CMD_NR(record->call.snapshot.cmd);
    if (record->call.snapshot.ret < 0)
        return apply_failure(ledger, record, nr);
    switch (nr) {
    case ABI_NR_MAP_MEMORY_TO_GPU:
    case ABI_NR_UNMAP_MEMORY_FROM_GPU:
        return map(ledger, record, nr == ABI_NR_MAP_MEMORY_TO_GPU);
    case ABI_NR_ALLOC_MEMORY_OF_GPU:
        return allocate(ledger, record);
    case ABI_NR_FREE_MEMORY_OF_GPU:
        return release(ledger, record);
    case ABI_NR_GET_DMABUF_INFO:
        return query_dmabuf(ledger, record);
    case ABI_NR_EXPORT_DMABUF:
        return export_dmabuf(ledger, record);
    case ABI_NR_IMPORT_DMABUF:
        return import_dmabuf(ledger, record);
    case ABI_NR_IPC_IMPORT_HANDLE:
        return import(ledger, record, ABI_IPC_IMPORT_HANDLE_va_addr, ABI_IPC_IMPORT_HANDLE_gpu_id,
                      ABI_IPC_IMPORT_HANDLE_handle, 0);
    case ABI_NR_SVM:
        return register_range(ledger, record);
    case ABI_NR_CREATE_QUEUE:
        return create_queue(ledger, record);
    case ABI_NR_DESTROY_QUEUE:
        return destroy(ledger, record, OBJECT_QUEUE, ABI_DESTROY_QUEUE_queue_id);
    case ABI_NR_CREATE_EVENT:
        return create_event(ledger, record);
    case ABI_NR_DESTROY_EVENT:
        return destroy(ledger, record, OBJECT_EVENT, ABI_DESTROY_EVENT_event_id);
    default:
        return no_bytes;
    }
}
