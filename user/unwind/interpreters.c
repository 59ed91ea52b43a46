#include "unwind/interpreters.h"

#include <string.h>
#include <unistd.h>

#include "base/mem.h"
#include "sys/deadline.h"
#include "unwind/elf/elf_file.h"
#include "unwind/mapped_file.h"
#include "unwind/python/python_sets.h"

enum {
    KNOWN_FILES = 64,
    MAX_PATH = 1024,
};

struct known_file {
    struct file_id id;
    bool has_interpreter;
    struct interpreter interpreter;
};

struct file_read {
    struct guard guard;
    char path[MAX_PATH];
    struct known_file file;
};

static void clear_changes(struct change *changes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(changes[i].mapping.path);
    free(changes);
}

void interpreters_clear(struct interpreters *interpreters)
{
    clear_changes(interpreters->changes, interpreters->change_count);
    free(interpreters->files);
}

static bool has_python_name(const struct mapping *mapping)
{
    const char *name = basename(mapping->path);
    return strncmp(name, "python", strlen("python")) == 0 ||
           strncmp(name, "libpython", strlen("libpython")) == 0 ||
           strncmp(name, "libpypy", strlen("libpypy")) == 0;
}

void interpreters_on_change(void *self, const struct change *change)
{
    struct interpreters *interpreters = self;
    const bool is_map = change->kind == CHANGE_MAP;
    if (!interpreters->sets || (is_map && !has_python_name(&change->mapping)))
        return;
    struct change *kept = MEM_PUSH(interpreters->changes, interpreters->change_count);
    *kept = *change;
    kept->mapping.path = is_map ? mem_string(change->mapping.path) : NULL;
}

/* Returns false unless the mapping has the interpreter's code. */
static bool find_bias(const struct interpreter *interpreter, const struct mapping *mapping, uint64_t *bias)
{
    const uint64_t code = mapping->start + interpreter->code_offset - mapping->offset;
    *bias = code - interpreter->target.code;
    return mapping_covers(mapping, code);
}

static void read_file(void *item)
{
    struct file_read *read = item;
    const int fd = file_open_as_seen_by(read->guard.pid, read->path);
    if (fd < 0) {
        /* Another process may still have the file. */
        read->file.id.inode = 0;
        return;
    }
    Elf *elf = elf_file_open(fd);
    struct interpreter *interpreter = elf ? interpreter_read(elf, fd) : NULL;
    read->file.has_interpreter = interpreter != NULL;
    if (interpreter)
        read->file.interpreter = *interpreter;
    free(interpreter);
    elf_end(elf);
    close(fd);
}

/* The process need not be traced, and its file system may hang. If the path is now another file's,
 * interpreters_confirm finds that out. */
static const struct known_file *file_of(struct interpreters *interpreters, uint32_t pid,
                                        const struct mapping *mapping)
{
    static const struct guarded_read how = {LOCK_MEMORY, sizeof(struct file_read), read_file, NULL};
    if (!interpreters->files)
        interpreters->files = mem_alloc(KNOWN_FILES, sizeof(*interpreters->files));
    for (size_t i = 0; i < KNOWN_FILES; i++) {
        if (file_id_equal(&interpreters->files[i].id, &mapping->id))
            return &interpreters->files[i];
    }
    struct file_read read = {.guard.pid = pid, .file.id = mapping->id};
    memcpy(read.path, mapping->path, strnlen(mapping->path, MAX_PATH - 1));
    deadline_read(&how, &read, 1);
    struct known_file *file = &interpreters->files[interpreters->files_read++ % KNOWN_FILES];
    *file = read.file;
    return file;
}

static void add_mapping(struct interpreters *interpreters, uint32_t pid, const struct mapping *mapping)
{
    /* An extension module can bring a libpython that never runs. */
    if (python_sets_has(interpreters->sets, pid))
        return;
    const struct known_file *file = file_of(interpreters, pid, mapping);
    uint64_t bias;
    if (file->has_interpreter && find_bias(&file->interpreter, mapping, &bias)) {
        const struct python_target target = interpreter_target(&file->interpreter, bias);
        python_sets_put(interpreters->sets, pid, &target, false);
    }
}

void interpreters_add_earlier(struct interpreters *interpreters, uint32_t pid)
{
    struct mappings mappings;
    mappings_read(&mappings, pid);
    for (size_t i = 0; i < mappings.count; i++) {
        if (has_python_name(&mappings.items[i]))
            add_mapping(interpreters, pid, &mappings.items[i]);
    }
    mappings_free(&mappings);
}

static int compare_times(const void *a, const void *b)
{
    return ORDER(((const struct change *)a)->mapping.time_ns, ((const struct change *)b)->mapping.time_ns);
}

void interpreters_poll(struct interpreters *interpreters)
{
    struct change *changes = interpreters->changes;
    const size_t count = interpreters->change_count;
    interpreters->changes = NULL;
    interpreters->change_count = 0;
    mem_sort(changes, count, sizeof(*changes), compare_times);
    for (size_t i = 0; i < count; i++) {
        const struct change *change = &changes[i];
        if (change->kind == CHANGE_FORK)
            python_sets_fork(interpreters->sets, change->parent_pid, change->pid);
        else if (change->kind == CHANGE_EXEC)
            python_sets_exec(interpreters->sets, change->pid);
        else
            add_mapping(interpreters, change->pid, &change->mapping);
    }
    clear_changes(changes, count);
}

static void set_known(struct known_python *known, const struct interpreter *interpreter, uint64_t bias)
{
    known->target = interpreter_target(interpreter, bias);
    known->problem = interpreter->problem[0] ? interpreter->problem : NULL;
}

void interpreters_add_process(struct interpreters *interpreters, struct address_space *space, uint32_t pid)
{
    const struct mappings *listed = address_space_listed(space);
    struct known_python *known = address_space_python(space);
    if (known->is_searched)
        return;
    known->is_searched = true;
    for (size_t i = 0; i < listed->count && !known->target.runtime && !known->problem; i++) {
        const struct mapping *mapping = &listed->items[i];
        /* The first is usually the program, which may have an interpreter linked in. */
        if (i && !has_python_name(mapping))
            continue;
        const struct interpreter *interpreter =
            module_interpreter(address_spaces_module(interpreters->spaces, space, mapping));
        uint64_t bias;
        if (interpreter && find_bias(interpreter, mapping, &bias))
            set_known(known, interpreter, bias);
    }
    if (listed->count)
        python_sets_put(interpreters->sets, pid, &known->target, true);
}

void interpreters_add_site(struct interpreters *interpreters, struct address_space *space, uint32_t pid,
                           const struct site *site, uint64_t address)
{
    struct known_python *known = address_space_python(space);
    set_known(known, module_interpreter(site->module), address - site->address);
    python_sets_put(interpreters->sets, pid, &known->target, true);
}

bool interpreters_confirm(struct interpreters *interpreters, struct address_space *space,
                          const struct python_target *target, uint64_t time_ns)
{
    const struct site *site = address_spaces_site(interpreters->spaces, space, target->code, time_ns);
    const struct interpreter *interpreter = site ? module_interpreter(site->module) : NULL;
    if (!interpreter)
        return false;
    const struct python_target real = interpreter_target(interpreter, target->code - site->address);
    return real.runtime && memcmp(&real, target, sizeof(real)) == 0;
}
