#include "unwind/elf/import.h"

#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/mem.h"
#include "unwind/elf/elf_file.h"
#include "unwind/elf/symbols.h"

enum {
    MAX_RELOCATION_BYTES = 32 << 20,
    MAX_IMPORT_NAME = 1024,
};

static bool read_at(int fd, uint64_t offset, void *bytes, size_t size)
{
    return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool read_code(Elf *elf, int fd, uint64_t address, void *bytes, size_t size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            address - segment.p_vaddr < segment.p_filesz)
            return read_at(fd, address - segment.p_vaddr + segment.p_offset, bytes, size);
    }
    return false;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

#ifdef __aarch64__
/* `bl STUB`, where the stub is `[bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]`. */
static uint64_t slot_of_call(Elf *elf, int fd, uint64_t end, uint64_t *through)
{
    uint32_t call;
    uint32_t stub[3];
    if (!read_code(elf, fd, end - 4, &call, sizeof(call)) || call >> 26 != 0x25)
        return 0;
    *through = end - 4 + sign_extend(call, 26) * 4;
    if (!read_code(elf, fd, *through, stub, sizeof(stub)))
        return 0;
    const size_t first = stub[0] == 0xd503245f;
    const uint32_t adrp = stub[first];
    const uint32_t ldr = stub[first + 1];
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    const uint64_t pages = sign_extend((adrp >> 5 << 2) | (adrp >> 29 & 3), 21);
    return (((*through + 4 * first) >> 12) + pages) * 4096 + (uint64_t)(ldr >> 10 & 0xfff) * 8;
}
#else
static uint64_t relative(uint64_t end, const uint8_t *bytes)
{
    uint32_t distance;
    memcpy(&distance, bytes, sizeof(distance));
    return end + sign_extend(distance, 32);
}

/* `call *SLOT(%rip)`, or `call STUB`, where the stub is `[endbr64;] [bnd] jmp *SLOT(%rip)`. */
static uint64_t slot_of_call(Elf *elf, int fd, uint64_t end, uint64_t *through)
{
    uint8_t call[6];
    uint8_t stub[11];
    if (!read_code(elf, fd, end - sizeof(call), call, sizeof(call)))
        return 0;
    *through = relative(end, call + 2);
    if (call[0] == 0xff && call[1] == 0x15)
        return *through;
    if (call[1] != 0xe8 || !read_code(elf, fd, *through, stub, sizeof(stub)))
        return 0;
    size_t at = memcmp(stub, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4;
    at += stub[at] == 0xf2;
    return stub[at] == 0xff && stub[at + 1] == 0x25 ? relative(*through + at + 6, stub + at + 2) : 0;
}
#endif

/* The index of the symbol whose address the table puts in the slot, or 0. */
static uint64_t symbol_of_slot(int fd, const GElf_Shdr *table, uint64_t slot)
{
    Elf64_Rela entries[512];
    for (uint64_t at = 0; at < table->sh_size; at += sizeof(entries)) {
        const size_t count = MIN(sizeof(entries), table->sh_size - at) / sizeof(entries[0]);
        if (!read_at(fd, table->sh_offset + at, entries, count * sizeof(entries[0])))
            break;
        for (size_t i = 0; i < count; i++) {
            if (entries[i].r_offset == slot)
                return ELF64_R_SYM(entries[i].r_info);
        }
    }
    return 0;
}

static char *name_of_symbol(Elf *elf, int fd, const GElf_Shdr *table, uint64_t index)
{
    GElf_Shdr symbols;
    GElf_Shdr strings;
    Elf64_Sym symbol;
    char name[MAX_IMPORT_NAME] = {0};
    if (!gelf_getshdr(elf_getscn(elf, table->sh_link), &symbols) ||
        !gelf_getshdr(elf_getscn(elf, symbols.sh_link), &strings) ||
        !read_at(fd, symbols.sh_offset + index * sizeof(symbol), &symbol, sizeof(symbol)) ||
        pread(fd, name, sizeof(name) - 1, (off_t)(strings.sh_offset + symbol.st_name)) <= 0 || !*name)
        return NULL;
    char *plain = symbol_demangle(name);
    struct buf text = {0};
    buf_printf(&text, "%s@plt", plain);
    free(plain);
    buf_text(&text);
    return text.data;
}

/* Accepts only the linker's own slots. Any other is a variable, which the program may have changed since
 * loading. */
static bool is_in_offset_table(Elf *elf, uint64_t slot)
{
    for (struct named_section at = {0}; elf_file_next_section(elf, &at);) {
        if (!strncmp(at.name, ".got", 4) && slot - at.header.sh_addr < at.header.sh_size)
            return true;
    }
    return false;
}

struct import import_called(Elf *elf, int fd, uint64_t return_address)
{
    struct import import = {0};
    const uint64_t slot = slot_of_call(elf, fd, return_address, &import.address);
    if (!slot || !is_in_offset_table(elf, slot))
        return import;
    uint64_t budget = MAX_RELOCATION_BYTES;
    GElf_Shdr table;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &table);) {
        if (table.sh_type != SHT_RELA || table.sh_size > budget)
            continue;
        budget -= table.sh_size;
        const uint64_t index = symbol_of_slot(fd, &table, slot);
        if (index) {
            import.function = name_of_symbol(elf, fd, &table, index);
            break;
        }
    }
    return import;
}
