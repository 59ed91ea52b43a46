/* Opens an ELF file that is not trusted. */
#pragma once

#include <gelf.h>
#include <stdint.h>

/* The file is read, not mapped. If a mapped file were truncated, kfdprof would die of SIGBUS. Returns null if
 * it is no 64-bit ELF file, or if its tables are too large. */
Elf *elf_file_open(int fd);
/* Returns the contents of the first section of a type, and sets its header. Returns null if there is none. */
Elf_Data *elf_file_section(Elf *elf, uint32_t type, GElf_Shdr *header);
