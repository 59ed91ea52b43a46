#include "unwind/python/interpreter.h"

#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"
#include "unwind/elf/elf_file.h"
#include "unwind/python/layouts.h"

#define DEBUG_COOKIE "xdebugpy"

enum export {
    EXPORT_INITIALIZE,
    EXPORT_RUNTIME,
    EXPORT_VERSION,
    EXPORT_NEW_IN_3_10,
    EXPORT_TRACE_REFS, /* such a build has a longer header in every object */
    EXPORT_PYPY,
    EXPORTS,
};

enum {
    RELEASE_CANDIDATE = 0xc,
};

/* The start of _PyRuntime, from 3.13. */
struct debug_header {
    char cookie[8];
    uint64_t version;
    uint64_t is_free_threaded;
};

struct python_file {
    Elf *elf;
    int fd;
    uint64_t exports[EXPORTS]; /* their addresses, or 0 */
};

static void find_exports(struct python_file *file)
{
    static const char *const names[EXPORTS] = {"Py_Initialize",       "_PyRuntime",
                                               "Py_Version",          "Py_NewRef",
                                               "_Py_ForgetReference", "rpython_startup_code"};
    GElf_Shdr header;
    Elf_Data *data = elf_file_section(file->elf, SHT_DYNSYM, &header);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name =
            symbol.st_shndx == SHN_UNDEF ? NULL : elf_strptr(file->elf, header.sh_link, symbol.st_name);
        for (size_t j = 0; name && j < EXPORTS; j++) {
            if (strcmp(name, names[j]) == 0)
                file->exports[j] = symbol.st_value;
        }
    }
}

/* Returns 0 for an address that has no bytes in the file. */
static uint64_t offset_of(const struct python_file *file, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    }
    return 0;
}

static bool read_at(const struct python_file *file, uint64_t address, void *to, size_t size)
{
    const uint64_t offset = offset_of(file, address);
    return offset && pread(file->fd, to, size, (off_t)offset) == (ssize_t)size;
}

/* As PY_VERSION_HEX has it, or 0 before 3.10. */
static uint64_t version_of(const struct python_file *file)
{
    uint64_t version = 0;
    if (file->exports[EXPORT_VERSION])
        return read_at(file, file->exports[EXPORT_VERSION], &version, sizeof(version)) ? version : UINT32_MAX;
    return file->exports[EXPORT_NEW_IN_3_10] ? 0x030a00f0 : 0;
}

static const char *read_debug_offsets(const struct python_file *file, uint64_t version,
                                      struct python_target *target)
{
    struct debug_header header;
    if (!read_at(file, target->runtime, &header, sizeof(header)) ||
        memcmp(header.cookie, DEBUG_COOKIE, sizeof(header.cookie)) != 0 || header.version != version)
        return "has no debug offsets in its file";
    if (header.is_free_threaded)
        return "is a free-threaded build, which kfdprof cannot read";
    for (size_t i = 0; i < PYTHON_DEBUG_FIELDS; i++) {
        uint64_t offset;
        if (!read_at(file, target->runtime + target->layout[i], &offset, sizeof(offset)) ||
            offset > (i < CODE_END ? UINT16_MAX : PYTHON_MAX_OFFSET))
            return "has debug offsets that kfdprof cannot use";
        target->layout[i] = (uint16_t)offset;
    }
    return NULL;
}

static bool is_in_head(const struct python_target *target, enum python_field field, enum python_field end)
{
    return target->layout[field] < target->layout[end] &&
           target->layout[end] - target->layout[field] <= PYTHON_HEAD_SIZE;
}

/* Returns what is wrong with the interpreter, or null. */
static const char *read_layout(const struct python_file *file, uint64_t version, struct python_target *target)
{
    const struct python_layout *layout = NULL;
    for (size_t i = 0; i < python_layout_count; i++)
        layout = version >> 16 == (3 << 8 | python_layouts[i].minor) ? &python_layouts[i] : layout;
    if (!layout)
        return "is newer than this kfdprof";
    if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return "is an alpha or beta release, whose layout may differ";
    if (file->exports[EXPORT_TRACE_REFS] && !layout->has_debug_offsets)
        return "was built with Py_TRACE_REFS";
    if (!target->runtime)
        return "does not export _PyRuntime";
    target->minor = layout->minor;
    memcpy(target->layout, layout->offsets, sizeof(target->layout));
    const char *problem = layout->has_debug_offsets ? read_debug_offsets(file, version, target) : NULL;
    for (size_t i = THREAD_NEXT; i < THREAD_END; i++)
        target->layout[THREAD_END] =
            (uint16_t)MAX(target->layout[THREAD_END], target->layout[i] + sizeof(uint64_t));
    const bool is_readable = target->layout[THREAD_END] <= PYTHON_MAX_OFFSET &&
                             is_in_head(target, STRING_LENGTH, STRING_ASCII_END) &&
                             is_in_head(target, STRING_STATE, STRING_ASCII_END) &&
                             is_in_head(target, BYTES_SIZE, BYTES_DATA);
    return problem || is_readable ? problem : "has debug offsets that kfdprof cannot use";
}

struct interpreter *interpreter_read(Elf *elf, int fd)
{
    struct python_file file = {.elf = elf, .fd = fd};
    find_exports(&file);
    const bool is_pypy = file.exports[EXPORT_PYPY] != 0;
    const uint64_t code = file.exports[is_pypy ? EXPORT_PYPY : EXPORT_INITIALIZE];
    if (!code)
        return NULL;
    struct interpreter *interpreter = mem_alloc(1, sizeof(*interpreter));
    interpreter->target = (struct python_target){.runtime = file.exports[EXPORT_RUNTIME], .code = code};
    interpreter->code_offset = offset_of(&file, code);
    const uint64_t version = is_pypy ? 0 : version_of(&file);
    const char *problem = version ? read_layout(&file, version, &interpreter->target) : NULL;
    if (!version)
        snprintf(interpreter->problem, sizeof(interpreter->problem), "kfdprof cannot read %s",
                 is_pypy ? "PyPy" : "CPython before 3.10");
    else if (problem)
        snprintf(interpreter->problem, sizeof(interpreter->problem), "this CPython %u.%u %s",
                 (uint8_t)(version >> 24), (uint8_t)(version >> 16), problem);
    return interpreter;
}

struct python_target interpreter_target(const struct interpreter *interpreter, uint64_t bias)
{
    if (interpreter->problem[0])
        return (struct python_target){0};
    struct python_target target = interpreter->target;
    target.runtime += bias;
    target.code += bias;
    return target;
}
