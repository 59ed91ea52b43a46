#include "unwind/address_space.h"

#include "base/hash.h"
#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"
#include "unwind/mapped_file.h"

enum {
    /* Each held root directory uses two file descriptors. */
    MAX_HELD_ROOTS = 128,
};

/* The min time between two reads of /proc for addresses that are in no mapping. */
#define REREAD_NS (100 * MILLISECOND)
/* Without perf's records, the mappings from /proc are trusted for this long. */
#define TRUST_NS SECOND

struct used_file {
    struct file_id id;
    uint64_t mapped_ns;
    struct module *module;
};

struct known_address {
    uint64_t address;
    struct site *site;
    UT_hash_handle hh;
};

struct address_space {
    const struct process *process;
    uint32_t parent_pid;
    struct process_log *log;
    struct root root;
    struct mappings listed; /* read from /proc */
    uint64_t listed_ns;
    bool last_read_missed;
    struct used_file *files;
    size_t file_count;
    struct known_address *known; /* valid for `known_revision` of the log */
    uint64_t known_revision;
    struct known_python python;
    UT_hash_handle hh;
};

static void forget_addresses(struct address_space *space)
{
    HASH_DRAIN(space->known, known)
        free(known);
    space->known_revision = space->log->revision;
}

/* If the process has exited, its last list is kept. */
static void list_mappings(struct address_spaces *spaces, struct address_space *space)
{
    struct mappings fresh;
    space->listed_ns = procfs_boot_ns();
    if (mappings_read(&fresh, space->log->pid)) {
        mappings_free(&space->listed);
        space->listed = fresh;
    }
    /* The log must be newer than the list, to show which listed mappings were made after a stack was
     * copied. */
    watch_drain(spaces->watch, history_add, &spaces->history);
    forget_addresses(space);
}

static struct address_space *find_space(const struct address_spaces *spaces, const struct process *process)
{
    struct address_space *space;
    HASH_FIND_PTR(spaces->table, &process, space);
    return space;
}

struct address_space *address_spaces_get(struct address_spaces *spaces, const struct process *process)
{
    struct address_space *space = find_space(spaces, process);
    if (space)
        return space;
    space = mem_alloc(1, sizeof(*space));
    space->process = process;
    space->parent_pid = process->parent_pid;
    space->root = ROOT_NONE;
    if (spaces->held_roots < MAX_HELD_ROOTS)
        spaces->held_roots += root_hold(&space->root, process->pid);
    space->log = history_log(&spaces->history, process->pid);
    space->log->holders++;
    list_mappings(spaces, space);
    HASH_ADD_PTR(spaces->table, process, space);
    return space;
}

static void free_space(struct address_spaces *spaces, struct address_space *space)
{
    forget_addresses(space);
    for (size_t i = 0; i < space->file_count; i++)
        module_release(space->files[i].module);
    free(space->files);
    mappings_free(&space->listed);
    spaces->held_roots -= space->root.directory >= 0;
    root_release(&space->root);
    space->log->holders--;
    free(space);
}

void address_spaces_forget(struct address_spaces *spaces, const struct process *process)
{
    struct address_space *space = find_space(spaces, process);
    if (space) {
        HASH_DEL(spaces->table, space);
        free_space(spaces, space);
    }
}

void address_spaces_free(struct address_spaces *spaces)
{
    HASH_DRAIN(spaces->table, space)
        free_space(spaces, space);
    modules_free(&spaces->modules);
    history_free(&spaces->history);
    watch_free(spaces->watch);
    watch_free(spaces->own_watch);
}

static const struct mapping *find_mapping(const struct address_spaces *spaces,
                                          const struct address_space *space, uint64_t address,
                                          uint64_t time_ns)
{
    const struct mapping *seen = history_find(&spaces->history, space->log->pid, address, time_ns);
    if ((seen && seen->time_ns > spaces->history.lost_ns) || log_changed_since(space->log, address, time_ns))
        return seen;
    const struct mapping *listed = mappings_find(&space->listed, address);
    return listed && (!seen || seen->time_ns < space->listed_ns) ? listed : seen;
}

struct module *address_spaces_module(struct address_spaces *spaces, struct address_space *space,
                                     const struct mapping *mapping)
{
    for (size_t i = 0; i < space->file_count; i++) {
        const struct used_file *file = &space->files[i];
        if (file_id_equal(&file->id, &mapping->id) &&
            (!file->id.inode || file->mapped_ns == mapping->time_ns))
            return file->module;
    }
    const struct file_search search = {spaces->own_watch, &spaces->history, &space->root, space->log->pid,
                                       space->parent_pid};
    char no_path[] = "";
    struct module *module = mapping->id.inode
                                ? modules_get(&spaces->modules, mapping, file_of_mapping(&search, mapping))
                                : modules_get(&spaces->modules, &(struct mapping){.path = no_path}, -1);
    *MEM_PUSH(space->files, space->file_count) = (struct used_file){mapping->id, mapping->time_ns, module};
    return module;
}

static struct site *look_up(struct address_spaces *spaces, struct address_space *space, uint64_t address,
                            uint64_t time_ns)
{
    const struct mapping *mapping = find_mapping(spaces, space, address, time_ns);
    if (!mapping && time_ns > space->listed_ns + (space->last_read_missed ? REREAD_NS : 0)) {
        list_mappings(spaces, space);
        mapping = find_mapping(spaces, space, address, time_ns);
        space->last_read_missed = !mapping;
    }
    if (!mapping)
        return NULL;
    return modules_site(&spaces->modules, address_spaces_module(spaces, space, mapping),
                        mapping->id.inode ? address - mapping->start + mapping->offset : address);
}

struct site *address_spaces_site(struct address_spaces *spaces, struct address_space *space, uint64_t address,
                                 uint64_t time_ns)
{
    if (spaces->watch ? space->listed_ns < spaces->history.lost_ns : time_ns > space->listed_ns + TRUST_NS)
        list_mappings(spaces, space);
    if (space->known_revision != space->log->revision)
        forget_addresses(space);
    struct known_address *known;
    HASH_FIND(hh, space->known, &address, sizeof(address), known);
    if (known && time_ns >= space->log->latest_ns)
        return known->site;
    struct site *site = look_up(spaces, space, address, time_ns);
    if (site && time_ns >= space->log->latest_ns) {
        known = mem_alloc(1, sizeof(*known));
        *known = (struct known_address){.address = address, .site = site};
        HASH_ADD(hh, space->known, address, sizeof(address), known);
    }
    return site;
}

const struct mappings *address_space_listed(const struct address_space *space)
{
    return &space->listed;
}

struct known_python *address_space_python(struct address_space *space)
{
    return &space->python;
}
