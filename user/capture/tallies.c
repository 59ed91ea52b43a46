#include "capture/tallies.h"

#include "base/mem.h"
#include "sys/procfs.h"

/* Returns the flag of the first used group from `first` on, or null. */
static uint8_t *next_group(const struct loader *loader, uint32_t epoch, size_t first)
{
    uint8_t *flags = (uint8_t *)loader->state->used_tally_groups[epoch];
    return memchr(flags + first, 1, loader->tally_count / TALLY_GROUP_SIZE - first);
}

int tallies_switch_epoch(struct tallies *tallies, uint64_t now_ns)
{
    const struct loader *loader = tallies->loader;
    const uint32_t epoch = loader->state->epoch;
    /* If a probe sets a flag just after this test, its tallies are collected at the next tick. */
    if (!next_group(loader, epoch, 0))
        return -1;
    tallies->since_ns[!epoch] = now_ns;
    loader->state->epoch = !epoch;
    loader_wait_for_probes(loader);
    return (int)epoch;
}

/* No call in the tally returned after `until_ns`. */
static void send(const struct tallies *tallies, const struct tally_value *value, uint32_t epoch,
                 uint64_t time_ns, uint64_t until_ns)
{
    const uint64_t key = value->key;
    struct record record = {
        .type = RECORD_TALLY,
        .tid = value->tid,
        .time_ns = time_ns,
        .tally = {.total_ns = value->total_ns,
                  .min_ns = value->min_ns,
                  .max_ns = value->max_ns,
                  .octave = key >> TALLY_OCTAVE_SHIFT & TALLY_OCTAVE_MASK,
                  .nr = CMD_NR(key),
                  .error = key >> TALLY_ERRNO_SHIFT & TALLY_ERRNO_MASK,
                  .gpu_id = (uint32_t)(key >> TALLY_GPU_SHIFT),
                  .ring_full = key & TALLY_RING_FULL},
    };
    memcpy(record.tally.counts, value->counts, sizeof(value->counts));
    const uint64_t since_ns = tallies->since_ns[epoch];
    if ((key & TALLY_DOUBTFUL) &&
        misses_drop_doubtful(tallies->misses, tallies->loader, since_ns - MIN(since_ns, value->max_ns),
                             until_ns, tally_calls(&record.tally)))
        return;
    struct process_entry *entry = process_table_get_or_add(tallies->table, &value->who);
    entry->called = true;
    record.process = entry->process;
    capture_emit(&tallies->table->emitter, &record);
}

void tallies_collect(struct tallies *tallies, uint32_t epoch, uint64_t time_ns)
{
    const uint64_t until_ns = procfs_boot_ns();
    const struct loader *loader = tallies->loader;
    const uint8_t *flags = (const uint8_t *)loader->state->used_tally_groups[epoch];
    for (uint8_t *flag = next_group(loader, epoch, 0); flag;
         flag = next_group(loader, epoch, (size_t)(flag - flags))) {
        *flag = 0;
        volatile struct tally_value *group = loader->tallies + (flag - flags) * TALLY_GROUP_SIZE;
        for (volatile struct tally_value *value = group; value < group + TALLY_GROUP_SIZE; value++) {
            const uint64_t key = value->key;
            if (!key || (key >> TALLY_EPOCH_SHIFT & 1) != epoch)
                continue;
            send(tallies, (const struct tally_value *)value, epoch, time_ns, until_ns);
            value->key = 0;
            __atomic_store_n(&value->claims, 0, __ATOMIC_RELEASE);
        }
    }
}
