#include "capture/facts/machine_watch.h"

#include "capture/facts/machine_facts.h"

static void store(const struct machine_watch *watch, struct capture_info *source, struct facts *facts)
{
    machine_facts_set_abi(facts, watch->abi[0] ? watch->abi : NULL,
                          "no GET_VERSION call was traced, and a trace does not ask the driver. Run `kfdprof "
                          "info` on that machine");
    facts_replace(&source->facts, facts);
}

struct machine_watch machine_watch_start(struct capture_info *source, const struct gpu_watch *gpus)
{
    const struct machine_watch watch = {.read = gpus->version, .driver = gpus->version.inode};
    store(&watch, source, machine_facts_read(""));
    return watch;
}

void machine_watch_update(struct machine_watch *watch, struct capture_info *source,
                          const struct gpu_watch *gpus, char seen_abi[ABI_VERSION_SIZE])
{
    const struct topology_version now = gpus->version;
    /* After the driver is unloaded, the facts stay those of the driver that was traced. */
    const bool is_new_driver = now.inode && now.inode != watch->driver;
    const bool has_new_abi = seen_abi[0] && strcmp(seen_abi, watch->abi) != 0;
    if (is_new_driver)
        watch->driver = now.inode;
    if (is_new_driver || has_new_abi)
        memcpy(watch->abi, seen_abi, sizeof(watch->abi));
    seen_abi[0] = '\0';
    /* The driver may still be filling in a new GPU's files while the watch has ticks left. */
    if (now.inode && (now.inode != watch->read.inode || now.generation != watch->read.generation) &&
        (is_new_driver || !gpus->ticks_left)) {
        if (!gpus->ticks_left)
            watch->read = now;
        store(watch, source, machine_facts_read(""));
    } else if (has_new_abi) {
        store(watch, source, facts_copy(source->facts));
    }
}
