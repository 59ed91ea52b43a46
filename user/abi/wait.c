/* Reads the events of a WAIT_EVENTS, whose union has no tag. */
#include "abi/read.h"
#include "base/mem.h"

static uint32_t word(const struct abi_element *element, uint32_t offset)
{
    uint32_t value = 0;
    abi_element32(element, offset, &value);
    return value;
}

static uint32_t event_id(const struct abi_element *in, const struct abi_element *out)
{
    return word(in->size ? in : out, ABI_EVENT_DATA_event_id);
}

/* The driver writes an exception only into a wait that has completed. */
static bool is_complete(const struct snapshot *wait)
{
    uint32_t result = 0;
    return CMD_NR(wait->cmd) == ABI_NR_WAIT_EVENTS && wait->ret >= 0 &&
           abi_out32(wait, ABI_WAIT_EVENTS_wait_result, &result) &&
           result == ABI_KFD_IOC_WAIT_RESULT_COMPLETE;
}

/* The probes apply the same rule, from the same plan. */
enum abi_event_kind abi_event_kind(const struct snapshot *wait, const struct abi_element *in,
                                   const struct abi_element *out)
{
    if (event_id(in, out) < abi_ioctl(ABI_NR_WAIT_EVENTS)->plan->exception.key_min)
        return ABI_EVENT_SIGNAL;
    if (!is_complete(wait))
        return ABI_EVENT_SILENT;
    /* A memory exception's `imprecise` lies where a hardware exception has its gpu_id, so it is tested first.
     */
    if (word(out, ABI_EVENT_DATA_memory_exception_data_gpu_id))
        return ABI_EVENT_MEMORY;
    return word(out, ABI_EVENT_DATA_hw_exception_data_gpu_id) ? ABI_EVENT_HARDWARE : ABI_EVENT_SILENT;
}

bool abi_wait_next_event(struct abi_pairs *events, struct abi_event *event)
{
    struct abi_element in;
    struct abi_element out;
    if (!abi_pairs_next(events, &in, &out))
        return false;
    *event = (struct abi_event){.id = event_id(&in, &out)};
    if (abi_event_kind(events->in.snapshot, &in, &out) == ABI_EVENT_SIGNAL) {
        abi_element64(&in, ABI_EVENT_DATA_signal_event_data_last_event_age, &event->age);
        event->returned_age = event->age;
        abi_element64(&out, ABI_EVENT_DATA_signal_event_data_last_event_age, &event->returned_age);
    }
    return true;
}

bool abi_waits_for_exception(const struct snapshot *wait)
{
    struct abi_pairs events;
    struct abi_element in;
    struct abi_element out;
    for (abi_pairs_open(&events, wait, ABI_WAIT_EVENTS_events_ptr); abi_pairs_next(&events, &in, &out);) {
        if (abi_event_kind(wait, &in, &out) != ABI_EVENT_SIGNAL)
            return true;
    }
    return false;
}

static const char *memory_cause(const struct abi_element *event)
{
    switch (word(event, ABI_EVENT_DATA_memory_exception_data_ErrorType)) {
    case ABI_KFD_MEM_ERR_SRAM_ECC:
        return "ECC error in SRAM";
    case ABI_KFD_MEM_ERR_POISON_CONSUMED:
        return "poisoned memory was read";
    case ABI_KFD_MEM_ERR_GPU_HANG:
        return "GPU hang after an uncorrectable error";
    default:
        break;
    }
    if (word(event, ABI_EVENT_DATA_memory_exception_data_failure_NotPresent))
        return "page not present";
    if (word(event, ABI_EVENT_DATA_memory_exception_data_failure_ReadOnly))
        return "write to a read-only page";
    if (word(event, ABI_EVENT_DATA_memory_exception_data_failure_NoExecute))
        return "execution of a page that is not executable";
    if (word(event, ABI_EVENT_DATA_memory_exception_data_failure_imprecise))
        return "imprecise fault, whose address may be wrong";
    return "no cause given";
}

static const char *hardware_cause(const struct abi_element *event)
{
    switch (word(event, ABI_EVENT_DATA_hw_exception_data_reset_cause)) {
    case ABI_KFD_HW_EXCEPTION_GPU_HANG:
        return "GPU reset after a hang";
    case ABI_KFD_HW_EXCEPTION_ECC:
        return "GPU reset after an ECC error";
    default:
        return "GPU reset";
    }
}

HOT void abi_exceptions_open(struct abi_array *events, const struct snapshot *wait)
{
    if (is_complete(wait))
        abi_array_open(events, wait, ABI_WAIT_EVENTS_events_ptr, ABI_OUT);
    else
        events->left = 0;
}

HOT bool abi_exceptions_next(struct abi_array *events, struct abi_exception *exception)
{
    const struct abi_element in = {0};
    struct abi_element out;
    while (abi_array_next(events, &out)) {
        const enum abi_event_kind kind = abi_event_kind(events->snapshot, &in, &out);
        if (kind != ABI_EVENT_MEMORY && kind != ABI_EVENT_HARDWARE)
            continue;
        *exception = (struct abi_exception){.is_memory = kind == ABI_EVENT_MEMORY};
        if (exception->is_memory) {
            exception->gpu_id = word(&out, ABI_EVENT_DATA_memory_exception_data_gpu_id);
            exception->cause = memory_cause(&out);
            abi_element64(&out, ABI_EVENT_DATA_memory_exception_data_va, &exception->va);
        } else {
            exception->gpu_id = word(&out, ABI_EVENT_DATA_hw_exception_data_gpu_id);
            exception->cause = hardware_cause(&out);
        }
        return true;
    }
    return false;
}
