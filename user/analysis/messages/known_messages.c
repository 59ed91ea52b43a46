#include "analysis/messages/known_messages.h"

#include <string.h>

#include "base/mem.h"

#define FEWER_QUEUES "GPU_MAX_HW_QUEUES limits the queues of each HIP process."
#define FIND_THE_JOB                                                                                         \
    "`kfdprof threads` shows whose queues are stuck, and dmesg has the driver's full account."

static const struct known_message table[] = {
    {{"ailed to allocate process doorbells"},
     TOPIC_CALL,
     "The GPU's doorbells ran out. Each process that has used a queue on it keeps doorbell pages until it "
     "exits.",
     "End the processes that no longer need this GPU, or give each job only its own with "
     "ROCR_VISIBLE_DEVICES."},
    {{"SDMA queue to allocate"},
     TOPIC_CALL,
     "The GPU has no free SDMA queue of this type. All processes share them.",
     "Run fewer processes on this GPU. With HSA_ENABLE_SDMA=0, a process copies with compute queues "
     "instead."},
    {{"Can't create new usermode queue because"},
     TOPIC_CALL,
     "The GPU has reached amdgpu's max_num_of_queues_per_device limit.",
     "Run fewer processes on this GPU, or raise that module parameter. " FEWER_QUEUES},
    {{"Freeing queue vital buffer"}, TOPIC_HARMLESS, NULL, NULL},
    {{"retry page fault", "] page fault", "GPU fault detected"}, TOPIC_FAULT, NULL, NULL},
    {{OVERSUBSCRIPTION_WORDS},
     TOPIC_OVERSUBSCRIPTION,
     "More queues or processes were active on a GPU than it runs at once, so they take turns.",
     "Run fewer processes on each GPU. " FEWER_QUEUES " `kfdprof resources` shows who has queues."},
    {{" timeout, signaled seq", " timeout, but soft recovered"},
     TOPIC_TIMEOUT,
     "Work that the kernel or a graphics client gave the GPU did not finish in time. A reset usually "
     "follows.",
     FIND_THE_JOB},
    {{"qcm fence wait loop timeout", "unsuccessful queues preemption", "ueue preemption failed",
      "failed to respond to msg", "MES might be in unrecoverable"},
     TOPIC_TIMEOUT,
     "The GPU's scheduler did not answer the driver in time. A reset usually follows.",
     FIND_THE_JOB},
    {{"GPU reset", "GPU Recovery", "VRAM is lost"}, TOPIC_RESET, NULL, NULL},
};

const struct known_message *known_message_of(const char *text)
{
    for (const struct known_message *known = table; known < table + COUNT_OF(table); known++) {
        for (size_t i = 0; i < COUNT_OF(known->words) && known->words[i]; i++) {
            if (strstr(text, known->words[i]))
                return known;
        }
    }
    return NULL;
}

const struct known_message *known_reason_of(const struct call_notes *notes)
{
    for (size_t i = 0; i < call_notes_messages(notes); i++) {
        const struct known_message *known = known_message_of(notes->messages[i].text);
        if (known && known->topic == TOPIC_CALL)
            return known;
    }
    return NULL;
}

bool message_is_of_same_device(const char *a, const char *b)
{
    return strncmp(a, "amdgpu ", strlen("amdgpu ")) != 0 || strncmp(a, b, MESSAGE_DEVICE_SIZE) == 0;
}

uint32_t message_shape(const char *text)
{
    uint32_t hash = 2166136261U;
    while (*text) {
        const bool is_number = *text >= '0' && *text <= '9';
        hash = (hash ^ (is_number ? '0' : (uint8_t)*text)) * 16777619U;
        text += is_number ? strspn(text, "0123456789abcdefABCDEFx") : 1;
    }
    return hash | 1;
}
