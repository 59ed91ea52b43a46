/* Opens an ELF file that is not trusted. */
#pragma once

#include <libelf.h>

/* The file is read, not mapped. If a mapped file were truncated, kfdprof would die of SIGBUS. Returns null if
 * it is no 64-bit ELF file, or if its tables are too large. */
Elf *elf_file_open(int fd);
