#include "unwind/python/remote_walk.h"

#include "base/mem.h"
#include "sys/task/remote_memory.h"

struct python_walk;
static bool python_read(const struct python_walk *walk, void *to, uint64_t size, uint64_t address);

static uint64_t at_most(uint64_t value, uint64_t limit)
{
    return MIN(value, limit);
}

#include "python_walk.h"

struct memory_walk {
    struct python_walk walk;
    int memory;
};

static bool python_read(const struct python_walk *walk, void *to, uint64_t size, uint64_t address)
{
    return remote_memory_read(((const struct memory_walk *)walk)->memory, address, to, size);
}

struct wire_python *remote_walk(int memory, const struct python_target *target, struct python_thread thread)
{
    struct memory_walk *remote = mem_alloc(1, sizeof(*remote));
    struct python_walk *walk = &remote->walk;
    remote->memory = memory;
    walk->message.target = *target;
    walk->test = target->layout[THREAD_NATIVE_ID]
                     ? (struct python_thread_test){thread.tid, 0, THREAD_NATIVE_ID}
                     : (struct python_thread_test){thread.stack_pointer, thread.stack_size, THREAD_C_FRAME};
    bool goes_on = python_begin(walk);
    for (size_t i = 0; goes_on && i < PYTHON_MAX_THREADS; i++)
        goes_on = python_step_thread(walk);
    goes_on = walk->frame != 0;
    for (size_t i = 0; goes_on && i < PYTHON_MAX_STEPS; i++)
        goes_on = python_step_frame(walk);
    if (walk->message.end == PYTHON_WHOLE && !walk->message.size && walk->test.field == THREAD_C_FRAME)
        walk->message.end = PYTHON_NOT_NEAR;
    struct wire_python *message = mem_alloc(1, sizeof(*message) + walk->message.size);
    *message = walk->message;
    memcpy(message + 1, walk->frames, message->size);
    free(remote);
    return message;
}
