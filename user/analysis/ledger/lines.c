/* Sums the live memory by the user's line that allocated it. */
#include "analysis/ledger/ledger_state.h"
#include "base/buf.h"
#include "base/hash.h"
#include "base/mem.h"
#include "base/units.h"

/* A burst of allocations at the end of a run is steady too. */
#define MIN_STEADY_NS (2 * SECOND)

struct line_entry {
    struct stack *stack;
    uint64_t count;
    struct series bytes;
    UT_hash_handle hh;
    char key[];
};

/* Returns false if the stack has no line, and no note on why. */
static bool make_key(struct buf *key, const struct stack *stack)
{
    const struct frame *frame = stack_user_line(stack);
    if (!frame) {
        buf_str(key, stack->python_note ? stack->python_note : "");
        return key->size > 0;
    }
    buf_add(key, &frame->line, sizeof(frame->line));
    buf_str(key, frame->function ? frame->function : "");
    buf_char(key, '\0');
    buf_str(key, frame->file ? frame->file : "");
    return true;
}

static struct line_entry *entry_of(struct ledger *ledger, struct stack *stack, bool may_add)
{
    struct buf key = {0};
    struct line_entry *entry = NULL;
    const bool has_key = make_key(&key, stack);
    if (has_key)
        HASH_FIND(hh, ledger->lines, key.data, key.size, entry);
    if (has_key && !entry && may_add && HASH_COUNT(ledger->lines) < LEDGER_MAX_LINES) {
        entry = mem_alloc(1, sizeof(*entry) + key.size);
        entry->stack = stack_hold(stack);
        memcpy(entry->key, key.data, key.size);
        HASH_ADD_KEYPTR(hh, ledger->lines, entry->key, key.size, entry);
    }
    buf_free(&key);
    return entry;
}

void lines_count(struct ledger *ledger, const struct allocation *alloc, bool increase, uint64_t time_ns)
{
    const bool is_counted = alloc->stack && alloc->bytes && alloc->kind != MEMORY_IMPORTED;
    struct line_entry *line = is_counted ? entry_of(ledger, alloc->stack, increase) : NULL;
    if (!line)
        return;
    line->count += increase ? 1 : UINT64_MAX;
    series_set(&line->bytes, time_ns, line->bytes.level + (increase ? alloc->bytes : -alloc->bytes));
}

void lines_clear(struct ledger *ledger)
{
    HASH_DRAIN(ledger->lines, entry) {
        stack_release(entry->stack);
        free(entry);
    }
}

struct line_use *ledger_lines(const struct ledger *ledger, uint64_t now_ns, size_t *count)
{
    struct line_use *uses = NULL;
    *count = 0;
    for (const struct line_entry *line = ledger->lines; line; line = line->hh.next) {
        if (!line->count)
            continue;
        const struct trend trend = series_trend(&line->bytes, now_ns);
        const bool grows = trend.steady && trend.steady_ns >= MIN_STEADY_NS;
        *MEM_PUSH(uses, *count) = (struct line_use){.stack = line->stack,
                                                    .bytes = line->bytes.level,
                                                    .count = line->count,
                                                    .first_ns = line->bytes.start_ns,
                                                    .per_second = grows ? trend.per_second : 0,
                                                    .steady_ns = grows ? trend.steady_ns : 0};
    }
    return uses;
}
