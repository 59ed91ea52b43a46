#include "unwind/elf/source_lines.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

#include "base/mem.h"
#include "base/units.h"

#define MAX_DEBUG_BYTES (256 * MIB)

enum {
    MAX_DEPTH = 64,
    /* A crafted file can make the search visit its entries again and again. */
    MAX_VISITS = 1 << 22,
};

static bool is_usable(Elf *elf, bool is_trusted)
{
    size_t names;
    uint64_t bytes = 0;
    bool has_lines = false;
    if (elf_getshdrstrndx(elf, &names))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Chdr packed = {0};
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || !(strstr(name, "debug") || strstr(name, "gdb_index")))
            continue;
        const bool names_other_file = !strcmp(name, ".gnu_debugaltlink") || strstr(name, "debug_sup");
        /* The old form of compression has its size elsewhere. */
        if ((names_other_file && !is_trusted) || strstr(name, "zdebug") || header.sh_size > MAX_DEBUG_BYTES)
            return false;
        bytes += header.sh_size;
        if (bytes > MAX_DEBUG_BYTES || (header.sh_flags & SHF_COMPRESSED && !gelf_getchdr(section, &packed)))
            return false;
        bytes += MIN(packed.ch_size, MAX_DEBUG_BYTES);
        has_lines |= !strcmp(name, ".debug_line");
    }
    return has_lines && bytes <= MAX_DEBUG_BYTES;
}

/* libdw 0.188 reads past a section whose last string has no end. Call this after libdw has decompressed the
 * sections. */
static bool strings_are_terminated(Elf *elf)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || !(strstr(name, "debug_str") || strstr(name, "debug_line_str")) ||
            strstr(name, "offsets"))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

Dwarf *source_lines_open(Elf *elf, bool is_trusted)
{
    Dwarf *lines = is_usable(elf, is_trusted) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!lines || strings_are_terminated(elf))
        return lines;
    dwarf_end(lines);
    return NULL;
}

/* dwarf_addrdie needs .debug_aranges, which clang leaves out. A unit whose entries are in a file of their own
 * does not say what was inlined. */
static bool find_unit(Dwarf *lines, uint64_t address, Dwarf_Die *unit)
{
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(lines, at, &at, NULL, &type, unit, NULL) == 0;) {
        if (type == DW_UT_compile && dwarf_haspc(unit, address) > 0)
            return true;
    }
    return false;
}

/* dwarf_getscopes leaks memory if a function was inlined from another unit. Returns the tag of what it has
 * found, or 0. */
static int find_outermost_inlined(Dwarf_Die *parent, uint64_t address, Dwarf_Die *inlined, int depth,
                                  size_t *visits)
{
    Dwarf_Die child;
    for (int end = depth < MAX_DEPTH ? dwarf_child(parent, &child) : 1; !end && ++*visits < MAX_VISITS;
         end = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        const bool covers = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
                            dwarf_haspc(&child, address) > 0;
        if (covers && tag == DW_TAG_inlined_subroutine) {
            *inlined = child;
            return tag;
        }
        const int found = find_outermost_inlined(&child, address, inlined, depth + 1, visits);
        if (found || covers)
            return found ? found : tag;
    }
    return 0;
}

static struct source_line call_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
        dwarf_getsrcfiles(unit, &files, NULL))
        return (struct source_line){0};
    return (struct source_line){dwarf_filesrc(files, file, NULL, NULL), (uint32_t)line};
}

struct source_line source_lines_find(Dwarf *lines, uint64_t address)
{
    Dwarf_Die unit;
    Dwarf_Die inlined;
    struct source_line source = {0};
    if (!lines || !find_unit(lines, address, &unit))
        return source;
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int line;
    size_t visits = 0;
    if (find_outermost_inlined(&unit, address, &inlined, 0, &visits) == DW_TAG_inlined_subroutine)
        source = call_of(&unit, &inlined);
    else if (visits < MAX_VISITS && row && !dwarf_lineno(row, &line) && line > 0)
        source = (struct source_line){dwarf_linesrc(row, NULL, NULL), (uint32_t)line};
    return source.file && source.line ? source : (struct source_line){0};
}
