/* The union of the SVM ranges that a process has registered. Overlapping ranges are merged. */
#include <search.h>
#include <stdlib.h>
#include <utlist.h>

#include "analysis/ledger/ledger_state.h"
#include "base/mem.h"

static int compare_ranges(const void *left, const void *right)
{
    const struct allocation *a = &((const struct range *)left)->alloc;
    const struct allocation *b = &((const struct range *)right)->alloc;
    return allocation_end(a) <= b->address ? -1 : allocation_end(b) <= a->address;
}

static void count_range(struct ledger *ledger, const struct range *range, bool increase)
{
    level_change(&ledger->totals.held.bytes[MEMORY_SVM], range->alloc.bytes, increase);
    level_change(&ledger->totals.held.counts[MEMORY_SVM], 1, increase);
}

static void drop(struct ledger *ledger, struct range *range)
{
    tdelete(range, &ledger->range_tree, compare_ranges);
    DL_DELETE(ledger->ranges, range);
    ledger->range_count--;
    stack_release(range->alloc.stack);
    free(range);
}

void ranges_add(struct ledger *ledger, struct allocation alloc)
{
    struct range wanted = {.alloc = alloc};
    wanted.alloc.size = allocation_end(&alloc) - alloc.address;
    if (!wanted.alloc.size)
        return;
    for (struct range **node; (node = tfind(&wanted, &ledger->range_tree, compare_ranges));) {
        struct range *other = *node;
        /* Within a known range, the call only changes attributes. */
        if (other->alloc.address <= alloc.address && allocation_end(&other->alloc) >= allocation_end(&alloc))
            return;
        const uint64_t end = MAX(allocation_end(&wanted.alloc), allocation_end(&other->alloc));
        wanted.alloc.address = MIN(wanted.alloc.address, other->alloc.address);
        wanted.alloc.size = end - wanted.alloc.address;
        count_range(ledger, other, false);
        drop(ledger, other);
    }
    if (ledger->range_count == LEDGER_MAX_RANGES) {
        drop(ledger, ledger->ranges);
        ledger->totals.forgotten_ranges++;
    }
    struct range *range = mem_copy(&wanted, sizeof(wanted));
    range->alloc.bytes = range->alloc.size;
    stack_hold(range->alloc.stack);
    if (!tsearch(range, &ledger->range_tree, compare_ranges))
        mem_exhausted();
    DL_APPEND(ledger->ranges, range);
    ledger->range_count++;
    count_range(ledger, range, true);
}

static void free_range(void *range)
{
    stack_release(((struct range *)range)->alloc.stack);
    free(range);
}

void ranges_clear(struct ledger *ledger)
{
    tdestroy(ledger->range_tree, free_range);
    ledger->range_tree = NULL;
    ledger->ranges = NULL;
    ledger->range_count = 0;
}
