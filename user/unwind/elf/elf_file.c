#include "unwind/elf/elf_file.h"

#include <gelf.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_TABLE_BYTES = 256 << 20,
};

/* For each string that it gives, libelf searches the table backwards for a terminator. */
static bool is_terminated(int fd, const GElf_Shdr *table)
{
    char last = 0;
    return !table->sh_size ||
           (pread(fd, &last, 1, (off_t)(table->sh_offset + table->sh_size - 1)) == 1 && !last);
}

/* A sparse file can claim tables of any size at no cost, and libelf would read them whole. */
static bool tables_are_usable(Elf *elf, int fd)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names))
        return false;
    for (int pass = 0; pass < 2; pass++) {
        for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
            if (!gelf_getshdr(section, &header) ||
                (!pass && header.sh_type == SHT_STRTAB && !is_terminated(fd, &header)))
                return false;
            const bool symbols = header.sh_type == SHT_STRTAB || header.sh_type == SHT_SYMTAB ||
                                 header.sh_type == SHT_DYNSYM || header.sh_type == SHT_NOTE;
            /* The section names are a table too, so they are read only after the first pass has checked its
             * size. */
            const char *name = pass ? elf_strptr(elf, names, header.sh_name) : NULL;
            if ((symbols || (name && !strncmp(name, ".eh_frame", strlen(".eh_frame")))) &&
                (header.sh_size > MAX_TABLE_BYTES || header.sh_flags & SHF_COMPRESSED))
                return false;
        }
    }
    return true;
}

Elf *elf_file_open(int fd)
{
    Elf64_Ehdr header;
    struct stat status;
    if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum == PN_XNUM || fstat(fd, &status) ||
        (!header.e_shnum && status.st_size > MAX_TABLE_BYTES))
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf && elf_kind(elf) == ELF_K_ELF && tables_are_usable(elf, fd))
        return elf;
    elf_end(elf);
    return NULL;
}

Elf_Data *elf_file_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    Elf_Scn *section = elf_nextscn(elf, NULL);
    while (section && !(gelf_getshdr(section, header) && header->sh_type == type))
        section = elf_nextscn(elf, section);
    return section ? elf_getdata(section, NULL) : NULL;
}

bool elf_file_next_section(Elf *elf, struct named_section *at)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names))
        return false;
    while ((at->section = elf_nextscn(elf, at->section))) {
        at->name = gelf_getshdr(at->section, &at->header) ? elf_strptr(elf, names, at->header.sh_name) : NULL;
        if (at->name)
            return true;
    }
    return false;
}
