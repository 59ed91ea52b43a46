#include "capture/attach/misses.h"

#include "base/mem.h"
#include "sys/procfs.h"

/* A hook with a backup misses only what both skipped, which is at most the lower of their two counts. */
static uint64_t newly_missed(const uint64_t *now, const uint64_t *before, bool has_backup)
{
    return has_backup ? MIN(now[0] - before[0], now[1] - before[1]) : now[0] - before[0];
}

void misses_read(struct misses *misses, const struct loader *loader)
{
    uint64_t now[MISS_KINDS];
    misses->read_ns = procfs_boot_ns();
    hooks_read_misses(loader->probes, now);
    /* A kernel that counts skipped kprobes counts those too that the exit hook noticed. */
    const uint64_t unmatched = loader->state->unmatched_returns;
    now[MISS_ENTRY] = MAX(now[MISS_ENTRY], unmatched);
    misses->forks += newly_missed(&now[MISS_FORK], &misses->skipped[MISS_FORK], loader->has_backups);
    misses->exits += newly_missed(&now[MISS_EXIT], &misses->skipped[MISS_EXIT], loader->has_backups);
    for (enum miss_kind kind = 0; kind < MISS_KINDS; kind++) {
        if (now[kind] > misses->skipped[kind])
            misses->rose_ns[kind] = procfs_boot_ns();
        misses->skipped[kind] = now[kind];
    }
}

bool misses_drop_doubtful(struct misses *misses, const struct loader *loader, uint64_t start_ns,
                          uint64_t end_ns, uint64_t calls)
{
    if (misses->read_ns < end_ns && misses->rose_ns[MISS_ENTRY] < start_ns)
        misses_read(misses, loader);
    if (misses->rose_ns[MISS_ENTRY] < start_ns)
        return false;
    misses->dropped_calls += calls;
    return true;
}
