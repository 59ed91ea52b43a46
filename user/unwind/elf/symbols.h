/* The functions of an ELF file, by address. A zeroed table is empty. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct symbols {
    struct symbol *items;
    size_t count;
};

/* Adds the file's symbol table. `elf` must stay open. Returns false if the file has only its exported
 * symbols. */
bool symbols_add(struct symbols *symbols, Elf *elf);
void symbols_free(struct symbols *symbols);
/* Returns the demangled name, which the caller frees, or null if the address is in no function. */
char *symbols_name(const struct symbols *symbols, uint64_t address);
/* The caller frees the result. A name that cannot be demangled stays as it is. The result is cut at 4 KiB. */
char *symbol_demangle(const char *name);
