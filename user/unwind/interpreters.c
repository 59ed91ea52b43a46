#include "unwind/interpreters.h"

#include <string.h>

#include "base/mem.h"
#include "unwind/python/python_sets.h"

static void clear_changes(struct change *changes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(changes[i].mapping.path);
    free(changes);
}

void interpreters_clear(struct interpreters *interpreters)
{
    clear_changes(interpreters->changes, interpreters->change_count);
}

static bool has_python_name(const struct mapping *mapping)
{
    const char *name = basename(mapping->path);
    return strncmp(name, "python", strlen("python")) == 0 ||
           strncmp(name, "libpython", strlen("libpython")) == 0;
}

/* A fork matters if it comes after its parent's mapping, which may not have been looked at yet. */
void interpreters_on_change(void *self, const struct change *change)
{
    struct interpreters *interpreters = self;
    const bool is_map = change->kind == CHANGE_MAP;
    if (!interpreters->sets || !(is_map ? has_python_name(&change->mapping) : change->kind == CHANGE_FORK))
        return;
    struct change *kept = MEM_PUSH(interpreters->changes, interpreters->change_count);
    *kept = *change;
    kept->mapping.path = is_map ? mem_string(change->mapping.path) : NULL;
}

/* Returns false unless the mapping has an interpreter's code. */
static bool target_in(const struct module *module, const struct mapping *mapping,
                      struct python_target *target)
{
    const struct interpreter *interpreter = module_interpreter(module);
    const uint64_t code = interpreter ? mapping->start + interpreter->code_offset - mapping->offset : 0;
    if (!interpreter || !mapping_covers(mapping, code))
        return false;
    *target = interpreter_target(interpreter, code - interpreter->target.code);
    return true;
}

static void add_mapping(struct interpreters *interpreters, uint32_t pid, const struct mapping *mapping)
{
    struct module *module = address_spaces_open(interpreters->spaces, pid, mapping);
    struct python_target target;
    if (target_in(module, mapping, &target))
        python_sets_put(interpreters->sets, pid, &target, false);
    module_release(module);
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
        else
            add_mapping(interpreters, change->pid, &change->mapping);
    }
    clear_changes(changes, count);
}

void interpreters_add_process(struct interpreters *interpreters, struct address_space *space, uint32_t pid)
{
    const struct mappings *listed = address_space_listed(space);
    struct known_python *known = address_space_python(space);
    if (known->is_searched)
        return;
    known->is_searched = true;
    struct python_target *target = &known->target;
    for (size_t i = 0; i < listed->count && !target->runtime; i++) {
        const struct mapping *mapping = &listed->items[i];
        /* The first is usually the program, which may have an interpreter linked in. */
        if (!i || has_python_name(mapping))
            target_in(address_spaces_module(interpreters->spaces, space, mapping), mapping, target);
    }
    if (listed->count)
        python_sets_put(interpreters->sets, pid, target, true);
}

void interpreters_add_site(struct interpreters *interpreters, struct address_space *space, uint32_t pid,
                           const struct site *site, uint64_t address)
{
    struct python_target *target = &address_space_python(space)->target;
    *target = interpreter_target(module_interpreter(site->module), address - site->address);
    python_sets_put(interpreters->sets, pid, target, true);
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
