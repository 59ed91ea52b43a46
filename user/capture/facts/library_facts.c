#include "capture/facts/library_facts.h"

#include <elf.h>
#include <unistd.h>

#include "base/mem.h"
#include "unwind/mapped_file.h"

#define DELETED " (deleted)"
#define TORCH "libtorch_hip"

enum {
    MAX_LIBRARIES = 128,
    MAX_VERSION_BYTES = 64,
    MAX_SEGMENTS = 64,
    MAX_BUILD_ID_BYTES = 64,
    /* auditwheel puts a hyphen and this many hexadecimal digits after the name of a library that it bundles.
     */
    WHEEL_HASH_DIGITS = 8,
};

/* docs/info.md has the same list. */
static const char *const names[] = {
    "libMIOpen",     "libamd_comgr",       "libamd_smi",       "libamdhip64",
    "libamdocl64",   "libdrm_amdgpu",      "libhipblas",       "libhipblaslt",
    "libhipfft",     "libhiprand",         "libhiprtc",        "libhipsolver",
    "libhipsparse",  "libhsa-runtime64",   "libhsakmt",        "librccl",
    "librocblas",    "librocfft",          "librocm-core",     "librocm-debug-agent",
    "librocm_smi64", "librocprofiler-sdk", "librocprofiler64", "librocrand",
    "librocsolver",  "librocsparse",       "libroctracer64",   TORCH,
};

/* `rest` is what follows the library's name in the file's name. */
static bool parse_suffix(const char *rest, struct buf *version)
{
    if (rest[0] == '-' && strspn(rest + 1, "0123456789abcdef") == WHEEL_HASH_DIGITS)
        rest += 1 + WHEEL_HASH_DIGITS;
    if (strncmp(rest, ".so", 3) != 0 || (rest[3] && rest[3] != '.' && strcmp(rest + 3, DELETED) != 0))
        return false;
    rest += 3;
    size_t size = 0;
    while (rest[size] == '.' && strspn(rest + size + 1, "0123456789"))
        size += 1 + strspn(rest + size + 1, "0123456789");
    if (size && size <= MAX_VERSION_BYTES)
        buf_add(version, rest + 1, size - 1);
    return true;
}

const char *library_parse_path(const char *path, struct buf *version)
{
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; slash && i < COUNT_OF(names); i++) {
        const size_t size = strlen(names[i]);
        if (strncmp(slash + 1, names[i], size) == 0 && parse_suffix(slash + 1 + size, version))
            return names[i];
    }
    return NULL;
}

static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return offset <= INT64_MAX && pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static size_t padded(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

static void find_build_id(struct buf *out, const uint8_t *notes, size_t size)
{
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof(note) <= size;) {
        memcpy(&note, notes + at, sizeof(note));
        const size_t name = at + sizeof(note);
        const size_t id = name + padded(note.n_namesz);
        at = id + padded(note.n_descsz);
        if (at > size || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
            memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0 ||
            note.n_descsz > MAX_BUILD_ID_BYTES)
            continue;
        for (size_t i = 0; i < note.n_descsz; i++)
            buf_printf(out, "%02x", notes[id + i]);
        return;
    }
}

static void read_build_id(struct buf *out, uint32_t pid, const struct mapping *mapping)
{
    const int fd = file_of_mapping(&(struct file_search){.root = &ROOT_NONE, .pid = pid}, mapping);
    if (fd < 0)
        return;
    Elf64_Ehdr file;
    const bool is_elf = read_at(fd, &file, sizeof(file), 0) && memcmp(file.e_ident, ELFMAG, SELFMAG) == 0 &&
                        file.e_ident[EI_CLASS] == ELFCLASS64;
    for (size_t i = 0; is_elf && !out->size && i < MIN(file.e_phnum, MAX_SEGMENTS); i++) {
        Elf64_Phdr segment;
        uint8_t notes[1024];
        if (read_at(fd, &segment, sizeof(segment), file.e_phoff + i * sizeof(segment)) &&
            segment.p_type == PT_NOTE &&
            read_at(fd, notes, MIN(segment.p_filesz, sizeof(notes)), segment.p_offset))
            find_build_id(out, notes, MIN(segment.p_filesz, sizeof(notes)));
    }
    close(fd);
}

/* PyTorch's build writes its version, such as 2.5.1+rocm6.2, to torch/version.py. That file says nothing
 * about a library that has been replaced since it was loaded, whose path does not end as expected here. */
static void read_torch_version(struct buf *out, uint32_t pid, const char *library)
{
    static const char ending[] = "/lib/" TORCH ".so";
    static const char key[] = "__version__ = '";
    const size_t directory = strlen(library) - MIN(strlen(library), strlen(ending));
    if (strcmp(library + directory, ending) != 0)
        return;
    struct buf path = {0};
    buf_add(&path, library, directory);
    buf_str(&path, "/version.py");
    const int fd = file_open_as_seen_by(pid, buf_text(&path));
    buf_free(&path);
    if (fd < 0)
        return;
    char text[1024] = "";
    const char *version = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, key) : NULL;
    close(fd);
    if (!version)
        return;
    version += strlen(key);
    const size_t size = strspn(version, "abcdefghijklmnopqrstuvwxyz0123456789.+");
    if (version[size] == '\'' && size <= MAX_VERSION_BYTES && strspn(version, "0123456789"))
        buf_add(out, version, size);
}

static bool has_file(const struct library_set *set, const struct file_id *id)
{
    for (size_t i = 0; i < set->file_count; i++) {
        if (file_id_equal(&set->files[i], id))
            return true;
    }
    return false;
}

static void add_mapping(struct library_set *set, uint32_t pid, const struct mapping *mapping)
{
    struct buf version = {0};
    struct buf build_id = {0};
    struct fact fact = {FACT_LIBRARY, .name = library_parse_path(mapping->path, &version)};
    if (fact.name && !has_file(set, &mapping->id)) {
        *MEM_PUSH(set->files, set->file_count) = mapping->id;
        if (!version.size)
            read_torch_version(&version, pid, mapping->path);
        if (!version.size)
            read_build_id(&build_id, pid, mapping);
        fact.value = version.size ? buf_text(&version) : NULL;
        fact.reason = version.size ? NULL : "its file name has no version";
        fact.build_id = build_id.size ? buf_text(&build_id) : NULL;
        facts_add(set->facts, fact);
    }
    buf_free(&version);
    buf_free(&build_id);
}

static int compare_libraries(const void *a, const void *b)
{
    return fact_compare(a, b);
}

void library_set_add(struct library_set *set, uint32_t pid, const struct mappings *mappings)
{
    if (!set->facts)
        set->facts = facts_new(NULL);
    for (size_t i = 0; i < mappings->count && set->file_count < MAX_LIBRARIES; i++)
        add_mapping(set, pid, &mappings->items[i]);
    mem_sort(set->facts->items, set->facts->count, sizeof(struct fact), compare_libraries);
}

void library_set_clear(struct library_set *set)
{
    facts_release(set->facts);
    free(set->files);
    *set = (struct library_set){0};
}
