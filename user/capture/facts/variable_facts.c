#include "capture/facts/variable_facts.h"

#include "base/mem.h"
#include "capture/labels/command_parse.h"

enum {
    MAX_VALUE_BYTES = 200,
};

/* Whole names only: a prefix such as HSA_ would also match HSA_TOKEN. Add no variable whose value is a path,
 * a host or free text. docs/info.md has the same list. */
static const char *const names[] = {
    "AMD_DIRECT_DISPATCH",
    "AMD_LOG_LEVEL",
    "AMD_SERIALIZE_COPY",
    "AMD_SERIALIZE_KERNEL",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "GPU_MAX_HEAP_SIZE",
    "GPU_MAX_HW_QUEUES",
    "GPU_PINNED_MIN_XFER_SIZE",
    "GPU_SINGLE_ALLOC_PERCENT",
    "HIP_ENABLE_DEFERRED_LOADING",
    "HIP_FORCE_DEV_KERNARG",
    "HIP_HOST_COHERENT",
    "HIP_LAUNCH_BLOCKING",
    "HIP_MEM_POOL_USE_VM",
    "HIP_VISIBLE_DEVICES",
    "HSAKMT_DEBUG_LEVEL",
    "HSA_ALLOCATE_QUEUE_DEV_MEM",
    "HSA_CHECK_USERPTR",
    "HSA_CU_MASK",
    "HSA_DISABLE_CACHE",
    "HSA_DISABLE_FRAGMENT_ALLOCATOR",
    "HSA_ENABLE_DEBUG",
    "HSA_ENABLE_INTERRUPT",
    "HSA_ENABLE_IPC_MODE_LEGACY",
    "HSA_ENABLE_MWAITX",
    "HSA_ENABLE_PEER_SDMA",
    "HSA_ENABLE_SCRATCH_ASYNC_RECLAIM",
    "HSA_ENABLE_SDMA",
    "HSA_FORCE_FINE_GRAIN_PCIE",
    "HSA_MAX_QUEUES",
    "HSA_NO_SCRATCH_RECLAIM",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_SCRATCH_SINGLE_LIMIT",
    "HSA_SVM_GUARD_PAGES",
    "HSA_USERPTR_FOR_PAGED_MEM",
    "HSA_USE_SVM",
    "HSA_XNACK",
    "NCCL_ALGO",
    "NCCL_CUMEM_ENABLE",
    "NCCL_DEBUG",
    "NCCL_DMABUF_ENABLE",
    "NCCL_IB_DISABLE",
    "NCCL_MAX_NCHANNELS",
    "NCCL_MIN_NCHANNELS",
    "NCCL_NET_GDR_LEVEL",
    "NCCL_P2P_DISABLE",
    "NCCL_P2P_LEVEL",
    "NCCL_PROTO",
    "NCCL_SHM_DISABLE",
    "PYTORCH_ALLOC_CONF",
    "PYTORCH_CUDA_ALLOC_CONF",
    "PYTORCH_HIP_ALLOC_CONF",
    "ROCR_VISIBLE_DEVICES",
    "ROC_ACTIVE_WAIT_TIMEOUT",
    "ROC_AQL_QUEUE_SIZE",
    "ROC_GLOBAL_CU_MASK",
    "ROC_SIGNAL_POOL_SIZE",
};

/* A list of devices can name one as GPU- and its unique id, which is a serial number. */
static void add_value(struct buf *out, const char *value)
{
    static const char prefix[] = "GPU-";
    while (*value && out->size < MAX_VALUE_BYTES) {
        if (strncasecmp(value, prefix, strlen(prefix)) == 0) {
            buf_str(out, "GPU-...");
            value += strcspn(value, ",");
        } else {
            buf_char(out, *value++);
        }
    }
    buf_str(out, *value ? "..." : "");
}

/* A process that sets its title moves its environment, and fills the old place with blanks or zeros. */
static bool is_overwritten(const struct buf *environment)
{
    for (size_t at = 0, size; at < environment->size; at += size + 1) {
        size = strnlen(environment->data + at, environment->size - at);
        if (!memchr(environment->data + at, '=', size))
            return true;
    }
    return false;
}

struct facts *variable_facts_parse(const struct buf *environment)
{
    struct facts *facts = facts_new(is_overwritten(environment)
                                        ? "the process has overwritten its environment, as setproctitle does"
                                        : NULL);
    struct buf text = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = environment_value(environment, names[i]);
        if (!value)
            continue;
        text.size = 0;
        add_value(&text, value);
        facts_add(facts, (struct fact){FACT_VARIABLE, .name = names[i], .value = buf_text(&text)});
    }
    buf_free(&text);
    return facts;
}
