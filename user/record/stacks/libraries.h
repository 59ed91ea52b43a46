/* Tells the user's own code from that of libraries, by the names of files and functions. docs/stacks.md has
 * the rules. */
#pragma once

#include <stdbool.h>

#define STUB_SUFFIX "@plt"

/* The standard library, or an installed package. */
bool is_python_library(const char *file);
/* Either argument may be null. */
bool is_native_library(const char *function, const char *module);
/* A function of HIP, HSA or one of ROCm's other libraries that programs call. Accepts null. */
bool is_gpu_api(const char *function);
