/* Recognises a Python interpreter in an executable or a library, by the symbols that it exports for extension
 * modules. */
#pragma once

#include <libelf.h>
#include <stdint.h>

#include "python_wire.h"

struct interpreter {
    char problem[96]; /* why its frames cannot be read, or empty */
    /* With the addresses that the file has. */
    struct python_target target;
    uint64_t code_offset; /* of `target.code` in the file */
};

/* Returns null if the file has none. The caller frees the result. */
struct interpreter *interpreter_read(Elf *elf, int fd);
/* `bias` is what loading has added to the file's addresses. The result is zeroed if the interpreter has a
 * problem. */
struct python_target interpreter_target(const struct interpreter *interpreter, uint64_t bias);
