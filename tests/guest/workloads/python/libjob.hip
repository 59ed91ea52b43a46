/* What job.py cannot do with ctypes alone: launch kernels, and call HIP from a thread that Python does not
 * know. */
#include "../lib/hip.h"

#include <pthread.h>

extern "C" void require_guest(void);

extern "C" void write_byte(void *byte)
{
    require_guest();
    launch(nullptr, 200, byte);
}

extern "C" void run_for_ever(void *byte)
{
    require_guest();
    launch(nullptr, SCRIPT_HANG, byte);
}

static void *allocate(void *bytes)
{
    void *memory = nullptr;
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    MUST(hipMalloc(&memory, *static_cast<size_t *>(bytes)));
    return nullptr;
}

extern "C" void allocate_in_thread(size_t bytes)
{
    pthread_t thread;
    if (pthread_create(&thread, nullptr, allocate, &bytes) || pthread_join(thread, nullptr))
        errx(1, "a thread failed");
}
