#include "record/stacks/libraries.h"

#include <ctype.h>
#include <string.h>

#include "base/mem.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (*text == *prefixes[i] && starts_with(text, prefixes[i]))
            return true;
    }
    return false;
}

bool is_python_library(const char *file)
{
    return starts_with(file, "<frozen ") || strstr(file, "/site-packages/") ||
           strstr(file, "/dist-packages/") || strstr(file, "/lib/python3") || strstr(file, "/lib64/python3");
}

bool is_native_library(const char *function, const char *module)
{
    static const char *const directories[] = {"/usr/lib/", "/usr/lib64/", "/lib/",
                                              "/lib64/",   "/opt/rocm",   "/opt/amdgpu/"};
    /* These can be anywhere, as in a conda environment. */
    static const char *const files[] = {
        "python3",       "libpython",         "libpypy",    "libffi.",    "libc.so",  "libc-2.",
        "libstdc++.",    "libgcc_s.",         "libgomp.",   "libpthread", "ld-linux", "libamdhip64.",
        "libamd_comgr.", "libhsa-runtime64.", "libhsakmt.", "libdrm",     "librccl.", "librocblas.",
        "libhipblas",    "libMIOpen.",        "libtorch",   "libc10"};
    if (!module || (function && strstr(function, STUB_SUFFIX)))
        return true;
    return starts_with_any(module, directories, COUNT_OF(directories)) || is_python_library(module) ||
           strcmp(basename(module), "python") == 0 ||
           starts_with_any(basename(module), files, COUNT_OF(files));
}

bool is_gpu_api(const char *function)
{
    static const char *const prefixes[] = {"hsa_", "hsaKmt", "nccl", "rocblas_", "hipblas", "miopen"};
    return function && ((starts_with(function, "hip") && isupper((unsigned char)function[3])) ||
                        starts_with_any(function, prefixes, COUNT_OF(prefixes)));
}
