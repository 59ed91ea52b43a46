#include "nesting.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

enum {
    FRAMES = 30,
};

/* The two calls keep the frames from being equal, which the text would show only once. */
static __attribute__((noinline)) void nest_natively(int frames, nested_function *function,
                                                    const void *argument)
{
    if (frames == 1) {
        function(argument);
    } else if (frames % 2) {
        nest_natively(frames - 1, function, argument);
        __asm__ volatile("nop");
    } else {
        nest_natively(frames - 1, function, argument);
    }
    __asm__ volatile("");
}

/* Each function has a dozen lines, and every third is in another file. The library is loaded here, so that no
 * other load is Python's. */
static void nest_in_python(nested_function *function, const void *argument)
{
    char program[1024];
    snprintf(program, sizeof(program),
             "import ctypes\n"
             "level_0 = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(%p)\n"
             "for n in range(1, %d):\n"
             "    source = f'def level_{n}(x):\\n' + '    y = max(x, len(str(x)))\\n' * 10 + f'    level_{n "
             "- 1}(x)\\n'\n"
             "    exec(compile(source, f'/home/user/project/model/layers_{n // 3}.py', 'exec'))\n"
             "globals()[f'level_{n}'](%p)\n",
             (void *)function, FRAMES, argument);
    void *library = dlopen("libpython3.11.so.1.0", RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        errx(1, "%s", dlerror());
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(program);
}

void nest(const char *load, nested_function *function, const void *argument)
{
    if (strcmp(load, "nested") == 0)
        nest_natively(FRAMES, function, argument);
    else if (strcmp(load, "python") == 0)
        nest_in_python(function, argument);
    else
        function(argument);
    errx(1, "the worker has returned");
}
