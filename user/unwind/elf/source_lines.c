#include "unwind/elf/source_lines.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"
#include "unwind/elf/elf_file.h"

#define MAX_DEBUG_BYTES (256 * MIB)
/* libdw makes up to 100 bytes of each byte of a line table, and keeps a third of that. */
#define MAX_TABLE_BYTES (4 * MIB)
#define MAX_BYTES_OF_TABLES (16 * MIB)
/* For all searches in one file. A crafted file can make a search visit its entries and ranges again and
 * again. */
#define MAX_SEARCH_NS (10 * SECOND)

enum {
    MAX_DEPTH = 64,
};

struct source_lines {
    Dwarf *dwarf;
    const Elf_Data *tables;
    uint64_t *known_tables; /* their offsets */
    size_t known_count;
    uint64_t known_bytes;
    uint64_t spent_ns;
    uint64_t deadline_ns; /* of the present search */
};

static bool is_usable(Elf *elf, bool is_trusted)
{
    uint64_t bytes = 0;
    bool has_lines = false;
    for (struct named_section at = {0}; elf_file_next_section(elf, &at);) {
        GElf_Chdr packed = {0};
        const char *name = at.name;
        const GElf_Shdr header = at.header;
        if (!(strstr(name, "debug") || strstr(name, "gdb_index")))
            continue;
        const bool names_other_file = !strcmp(name, ".gnu_debugaltlink") || strstr(name, "debug_sup");
        /* The old form of compression has its size elsewhere. */
        if ((names_other_file && !is_trusted) || strstr(name, "zdebug") || header.sh_size > MAX_DEBUG_BYTES)
            return false;
        bytes += header.sh_size;
        if (bytes > MAX_DEBUG_BYTES ||
            (header.sh_flags & SHF_COMPRESSED && !gelf_getchdr(at.section, &packed)))
            return false;
        bytes += MIN(packed.ch_size, MAX_DEBUG_BYTES);
        has_lines |= !strcmp(name, ".debug_line");
    }
    return has_lines && bytes <= MAX_DEBUG_BYTES;
}

/* Call it after libdw has decompressed the sections. Returns null if a section's last string has no end,
 * because libdw 0.188 would read past it. */
static const Elf_Data *find_line_tables(Elf *elf)
{
    const Elf_Data *tables = NULL;
    for (struct named_section at = {0}; elf_file_next_section(elf, &at);) {
        const char *name = at.name;
        const bool has_tables = strstr(name, "debug_line") && !strstr(name, "_str");
        const bool has_strings =
            (strstr(name, "debug_str") || strstr(name, "debug_line_str")) && !strstr(name, "offsets");
        const Elf_Data *data = has_tables || has_strings ? elf_getdata(at.section, NULL) : NULL;
        if (!data || !data->d_buf || !data->d_size)
            continue;
        /* Of two sections with tables, it is not known which libdw takes. */
        if (has_tables ? tables != NULL : ((const char *)data->d_buf)[data->d_size - 1] != 0)
            return NULL;
        tables = has_tables ? data : tables;
    }
    return tables;
}

struct source_lines *source_lines_open(Elf *elf, bool is_trusted)
{
    Dwarf *dwarf = is_usable(elf, is_trusted) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    const struct source_lines lines = {.dwarf = dwarf, .tables = dwarf ? find_line_tables(elf) : NULL};
    if (lines.tables)
        return mem_copy(&lines, sizeof(lines));
    dwarf_end(dwarf);
    return NULL;
}

void source_lines_close(struct source_lines *lines)
{
    if (!lines)
        return;
    dwarf_end(lines->dwarf);
    free(lines->known_tables);
    free(lines);
}

static bool has_time(const struct source_lines *lines)
{
    return procfs_boot_ns() < lines->deadline_ns;
}

/* The linker moves a function that it discards to address 0. Its lines then lie among those of the code that
 * is there. */
static bool has_live_code_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    bool covers = false;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
        if (!start && address < end)
            return false;
        covers |= address >= start && address < end;
    }
    return covers;
}

/* dwarf_addrdie needs .debug_aranges, which clang leaves out. A unit whose entries are in a file of their own
 * does not say what was inlined. */
static bool find_unit(const struct source_lines *lines, uint64_t address, Dwarf_Die *unit)
{
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         has_time(lines) && dwarf_get_units(lines->dwarf, at, &at, NULL, &type, unit, NULL) == 0;) {
        if (type == DW_UT_compile && has_live_code_at(unit, address))
            return true;
    }
    return false;
}

static bool has_room_for_table(struct source_lines *lines, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    uint32_t size;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) ||
        offset >= lines->tables->d_size || lines->tables->d_size - offset < sizeof(size))
        return false;
    for (size_t i = 0; i < lines->known_count; i++) {
        if (lines->known_tables[i] == offset)
            return true;
    }
    memcpy(&size, (const char *)lines->tables->d_buf + offset, sizeof(size));
    if (size > MAX_TABLE_BYTES || lines->known_bytes + size > MAX_BYTES_OF_TABLES)
        return false;
    lines->known_bytes += size;
    *MEM_PUSH(lines->known_tables, lines->known_count) = offset;
    return true;
}

/* dwarf_getscopes leaks memory if a function was inlined from another unit. Returns the tag of what it has
 * found, or 0. */
static int find_outermost_inlined(const struct source_lines *lines, Dwarf_Die *parent, uint64_t address,
                                  Dwarf_Die *inlined, int depth)
{
    Dwarf_Die child;
    for (int end = depth < MAX_DEPTH ? dwarf_child(parent, &child) : 1; !end && has_time(lines);
         end = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        const bool covers = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
                            dwarf_haspc(&child, address) > 0;
        if (covers && tag == DW_TAG_inlined_subroutine) {
            *inlined = child;
            return tag;
        }
        const int found = find_outermost_inlined(lines, &child, address, inlined, depth + 1);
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

static struct source_line search(struct source_lines *lines, uint64_t address)
{
    Dwarf_Die unit;
    Dwarf_Die inlined;
    if (!find_unit(lines, address, &unit) || !has_room_for_table(lines, &unit))
        return (struct source_line){0};
    if (find_outermost_inlined(lines, &unit, address, &inlined, 0) == DW_TAG_inlined_subroutine)
        return call_of(&unit, &inlined);
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int line;
    if (!has_time(lines) || !row || dwarf_lineno(row, &line) || line <= 0)
        return (struct source_line){0};
    return (struct source_line){dwarf_linesrc(row, NULL, NULL), (uint32_t)line};
}

struct source_line source_lines_find(struct source_lines *lines, uint64_t address)
{
    if (!lines || lines->spent_ns >= MAX_SEARCH_NS)
        return (struct source_line){0};
    const uint64_t start_ns = procfs_boot_ns();
    lines->deadline_ns = start_ns + MAX_SEARCH_NS - lines->spent_ns;
    const struct source_line source = search(lines, address);
    lines->spent_ns += procfs_boot_ns() - start_ns;
    return source.file && source.line ? source : (struct source_line){0};
}
