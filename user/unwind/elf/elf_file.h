/* Opens an ELF file that is not trusted. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* The file is read, not mapped. If a mapped file were truncated, kfdprof would die of SIGBUS. Returns null if
 * it is no 64-bit ELF file, if its tables are too large, or if a table of strings has no terminator. */
Elf *elf_file_open(int fd);
/* Returns the contents of the first section of a type, and sets its header. Returns null if there is none. */
Elf_Data *elf_file_section(Elf *elf, uint32_t type, GElf_Shdr *header);

struct named_section {
    Elf_Scn *section;
    GElf_Shdr header;
    const char *name;
};

/* Moves to the next section that has a header and a name, or returns false. Begin with a zeroed struct. */
bool elf_file_next_section(Elf *elf, struct named_section *at);
