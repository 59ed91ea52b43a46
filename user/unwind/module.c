#include "unwind/module.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/hash.h"
#include "base/mem.h"
#include "unwind/elf/elf_file.h"
#include "unwind/elf/source_lines.h"
#include "unwind/elf/symbols.h"
#include "unwind/mapped_file.h"

enum {
    /* This many unused modules are kept for later processes. */
    MAX_IDLE = 32,
    MAX_BUILD_ID = 64,
};

/* All zero if the file could not be opened. */
struct file_version {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    int64_t changed_s;
    int64_t changed_ns;
};

struct module {
    char *path;
    struct file_version version;
    uint32_t references;
    int fd; /* -1 while no process uses it, so that it keeps no file system busy */
    Elf *elf;
    Elf *debug_elf;
    Dwarf_CFI *cfi;
    struct source_lines *lines;
    struct interpreter *interpreter;
    struct symbols symbols;
    GElf_Phdr *segments;
    size_t segment_count;
    struct site *sites;
};

/* Looks only where this machine's packages install debug files. No debuginfod server is asked. */
static void add_debug_file(struct module *module, bool wants_symbols)
{
    const void *id;
    const ssize_t size = dwelf_elf_gnu_build_id(module->elf, &id);
    if (size < 2 || size > MAX_BUILD_ID)
        return;
    struct buf path = {0};
    buf_str(&path, "/usr/lib/debug/.build-id/");
    for (ssize_t i = 0; i < size; i++)
        buf_printf(&path, "%s%02x", i == 1 ? "/" : "", ((const uint8_t *)id)[i]);
    buf_str(&path, ".debug");
    const int fd = file_open(buf_text(&path));
    buf_free(&path);
    if (fd < 0)
        return;
    module->debug_elf = elf_file_open(fd);
    if (module->debug_elf) {
        if (wants_symbols)
            symbols_add(&module->symbols, module->debug_elf);
        if (!module->lines)
            module->lines = source_lines_open(module->debug_elf, true);
        elf_cntl(module->debug_elf, ELF_C_FDDONE);
    }
    close(fd);
}

/* If a file has sections but no .eh_frame, libdw would read all the rest of the file in its place. */
static bool has_frame_rules(Elf *elf)
{
    if (!elf_nextscn(elf, NULL))
        return true;
    for (struct named_section at = {0}; elf_file_next_section(elf, &at);) {
        if (!strcmp(at.name, ".eh_frame"))
            return true;
    }
    return false;
}

static void load(struct module *module, int fd)
{
    module->elf = elf_file_open(fd);
    if (!module->elf)
        return;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(module->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            *MEM_PUSH(module->segments, module->segment_count) = segment;
    }
    module->cfi = has_frame_rules(module->elf) ? dwarf_getcfi_elf(module->elf) : NULL;
    module->lines = source_lines_open(module->elf, false);
    module->interpreter = interpreter_read(module->elf, fd);
    const bool has_symbols = symbols_add(&module->symbols, module->elf);
    if (!has_symbols || !module->lines)
        add_debug_file(module, !has_symbols);
    elf_cntl(module->elf, ELF_C_FDDONE);
}

static void free_module(struct module *module)
{
    HASH_DRAIN(module->sites, site) {
        free(site->function);
        free(site->import.function);
        rules_free(site->rules);
        free(site);
    }
    symbols_free(&module->symbols);
    if (module->cfi)
        dwarf_cfi_end(module->cfi);
    source_lines_close(module->lines);
    free(module->interpreter);
    elf_end(module->elf);
    elf_end(module->debug_elf);
    if (module->fd >= 0)
        close(module->fd);
    free(module->segments);
    free(module->path);
    free(module);
}

void modules_free(struct modules *modules)
{
    for (size_t i = 0; i < modules->count; i++)
        free_module(modules->items[i]);
    free(modules->items);
}

static struct module *take_out(struct modules *modules, size_t index)
{
    struct module *module = modules->items[index];
    memmove(&modules->items[index], &modules->items[index + 1], (--modules->count - index) * sizeof(module));
    return module;
}

static void drop_idle(struct modules *modules)
{
    size_t idle = 0;
    for (size_t i = modules->count; i--;) {
        if (!modules->items[i]->references && ++idle > MAX_IDLE)
            free_module(take_out(modules, i));
    }
}

struct module *modules_get(struct modules *modules, const struct mapping *mapping, int fd)
{
    struct stat status;
    struct file_version version = {0};
    if (fd >= 0 && !fstat(fd, &status))
        version = (struct file_version){status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                                        status.st_ctim.tv_nsec};
    struct module *module = NULL;
    for (size_t i = 0; i < modules->count && !module; i++) {
        if (!memcmp(&modules->items[i]->version, &version, sizeof(version)) &&
            !strcmp(modules->items[i]->path, mapping->path))
            module = take_out(modules, i);
    }
    if (!module) {
        drop_idle(modules);
        module = mem_alloc(1, sizeof(*module));
        module->path = mem_string(mapping->path);
        module->version = version;
        module->fd = -1;
        if (version.inode)
            load(module, fd);
    }
    if (module->fd < 0)
        module->fd = fd;
    else if (fd >= 0)
        close(fd);
    module->references++;
    *MEM_PUSH(modules->items, modules->count) = module;
    return module;
}

void module_release(struct module *module)
{
    if (!--module->references && module->fd >= 0) {
        close(module->fd);
        module->fd = -1;
    }
}

struct site *modules_site(struct modules *modules, struct module *module, uint64_t file_offset)
{
    struct site *site;
    HASH_FIND(hh, module->sites, &file_offset, sizeof(file_offset), site);
    if (site)
        return site;
    site = mem_alloc(1, sizeof(*site));
    *site = (struct site){.file_offset = file_offset,
                          .serial = ++modules->serial,
                          .address = file_offset,
                          .module = module,
                          .path = *module->path ? module->path : NULL};
    for (size_t i = 0; i < module->segment_count; i++) {
        const GElf_Phdr *segment = &module->segments[i];
        if (file_offset - segment->p_offset < segment->p_filesz) {
            site->address = file_offset - segment->p_offset + segment->p_vaddr;
            site->function = symbols_name(&module->symbols, site->address);
            site->source = source_lines_find(module->lines, site->address);
            site->rules = rules_find(module->cfi, site->address);
            break;
        }
    }
    HASH_ADD(hh, module->sites, file_offset, sizeof(file_offset), site);
    return site;
}

const struct import *site_import(struct site *site)
{
    if (!site->import_searched && site->module->elf)
        site->import = import_called(site->module->elf, site->module->fd, site->address + 1);
    site->import_searched = true;
    return &site->import;
}

const struct interpreter *module_interpreter(const struct module *module)
{
    return module->interpreter;
}
