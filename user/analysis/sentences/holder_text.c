#include "analysis/sentences/holder_text.h"

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"

enum {
    MAX_NAMED = 3,
    CONTAINER_DIGITS = 12,
    /* A sentence leaves out what is less than this part of the memory. */
    MINOR_PART = 100,
    UNACCOUNTED_PART = 20,
};

const char *holder_name(const struct holder *holder)
{
    return holder->program[0] ? holder->program : holder->comm[0] ? holder->comm : "unknown";
}

struct detail_writer {
    struct buf *out;
    const char *separator;
};

static void add_detail(struct detail_writer *writer, bool applies, const char *words, const char *text)
{
    if (!applies)
        return;
    buf_printf(writer->out, "%s%s", writer->separator, words);
    text_safe(writer->out, text);
    writer->separator = ", ";
}

void holder_details(struct buf *out, const char *before, const struct holder *holder)
{
    struct detail_writer writer = {out, before};
    struct buf text = {0};
    add_detail(&writer,
               holder->comm[0] && strncmp(holder_name(holder), holder->comm, strlen(holder->comm)) != 0,
               "comm ", holder->comm);
    buf_uint(&text, holder->uid);
    add_detail(&writer, holder->flags & HOLDER_HAS_UID, "user ",
               holder->user[0] ? holder->user : buf_text(&text));
    add_detail(&writer, holder->job[0], "job ", holder->job);
    text.size = 0;
    buf_printf(&text, "%.*s", CONTAINER_DIGITS, holder->container);
    add_detail(&writer, holder->container[0], "container ", buf_text(&text));
    add_detail(&writer, !(holder->flags & HOLDER_USES_KFD), "a graphics client", "");
    add_detail(&writer, holder->flags & HOLDER_ORPHANED, "orphaned", "");
    add_detail(&writer, holder->flags & HOLDER_EXITED, "exiting", "");
    add_detail(&writer, holder->flags & HOLDER_OUTSIDE, "a PID of the host", "");
    add_detail(&writer, holder->pid && (holder->flags & (HOLDER_USES_KFD | HOLDER_TRACED)) == HOLDER_USES_KFD,
               "not traced", "");
    buf_free(&text);
}

void holder_text(struct buf *out, const struct holder *holder)
{
    text_safe(out, holder_name(holder));
    if (!holder->pid)
        return;
    buf_printf(out, " (%u", holder->pid);
    holder_details(out, ", ", holder);
    buf_char(out, ')');
}

/* One thing that holders have, and how it is written. */
struct measure {
    uint64_t (*of)(const struct holder *holder);
    void (*write)(struct buf *out, uint64_t amount);
    const char *verb;
    uint64_t total;
    uint64_t min; /* that is worth naming */
};

static uint64_t vram_of(const struct holder *holder)
{
    return holder->vram_bytes;
}

static uint64_t gtt_of(const struct holder *holder)
{
    return holder->gtt_bytes;
}

static uint64_t compute_queues_of(const struct holder *holder)
{
    return holder->compute_queues;
}

static uint64_t sdma_queues_of(const struct holder *holder)
{
    return holder->sdma_queues;
}

static const struct holder *next_largest(const struct gpu_holders *holders, const struct measure *measure,
                                         const struct holder *after)
{
    const struct holder *largest = NULL;
    for (size_t i = 0; i < holders->count; i++) {
        const struct holder *holder = &holders->items[i];
        const uint64_t amount = measure->of(holder);
        const bool is_later =
            !after || amount < measure->of(after) || (amount == measure->of(after) && holder > after);
        if (is_later && amount >= measure->min && (!largest || amount > measure->of(largest)))
            largest = holder;
    }
    return largest;
}

/* ` A (1) held 3 GiB, this process 1 GiB, and others 20 MiB.` Returns false if nobody is worth naming. */
static bool add_largest(struct buf *out, const struct gpu_holders *holders, uint32_t pid,
                        struct measure measure)
{
    const struct holder *own = gpu_holders_find(holders, pid);
    const struct holder *named[MAX_NAMED];
    size_t count = 0;
    for (const struct holder *holder = NULL;
         count < MAX_NAMED && (holder = next_largest(holders, &measure, holder));) {
        named[count++] = holder;
        measure.total -= MIN(measure.of(holder), measure.total);
    }
    const bool has_others = count && measure.total >= measure.min;
    for (size_t i = 0; i < count; i++) {
        buf_str(out, !i ? " " : i + 1 == count && !has_others ? ", and " : ", ");
        if (named[i] == own)
            buf_str(out, i ? "this process" : "This process");
        else if (!named[i]->pid)
            buf_str(out, i ? "another job" : "Another job");
        else
            holder_text(out, named[i]);
        buf_printf(out, " %s", i ? "" : measure.verb);
        measure.write(out, measure.of(named[i]));
    }
    if (has_others) {
        buf_str(out, ", and others ");
        measure.write(out, measure.total);
    }
    buf_str(out, count ? "." : "");
    return count;
}

static void add_moment(struct buf *out, const struct gpu_holders *holders, uint64_t moment_ns)
{
    const bool is_later = holders->time_ns >= moment_ns;
    buf_printf(out, " %s %s, ",
               AS_TIME(is_later ? holders->time_ns - moment_ns : moment_ns - holders->time_ns),
               is_later ? "later" : "earlier");
}

void holders_unread_text(struct buf *out, const struct gpu_use *use)
{
    if (use->unread_processes)
        buf_printf(out, " The open files of %s could not be read.",
                   AS_COUNTED(use->unread_processes, "process"));
}

void holders_vram_text(struct buf *out, const struct gpu_holders *holders, struct holder_subject subject)
{
    const struct gpu_use *use = &holders->use;
    const struct holder *own = gpu_holders_find(holders, subject.pid);
    const uint64_t min = MAX(use->vram_total / MINOR_PART, 1);
    add_moment(out, holders, subject.moment_ns);
    buf_printf(out, "%s of the GPU's %s %s.", AS_SIZE(use->has_use ? use->vram_used : use->vram_held),
               AS_SIZE(use->vram_total), use->has_use ? "was in use" : "was held by processes");
    add_largest(out, holders, subject.pid,
                (struct measure){vram_of, units_size, "held ", use->vram_held, min});
    if (own && holder_outgrowth(own))
        holder_outgrowth_text(out, own);
    if (!own && subject.held_memory) {
        buf_str(out, " This process was no longer a holder by then.");
    } else if (gpu_use_unaccounted(use) > use->vram_total / UNACCOUNTED_PART) {
        buf_printf(out, " No process accounts for %s.", AS_SIZE(gpu_use_unaccounted(use)));
        holders_unread_text(out, use);
    }
}

void holders_gtt_text(struct buf *out, const struct gpu_holders *holders, struct holder_subject subject)
{
    const struct gpu_use *use = &holders->use;
    if (!use->has_use)
        return;
    add_moment(out, holders, subject.moment_ns);
    buf_printf(out, "%s of the GPU's %s of GTT was in use.", AS_SIZE(use->gtt_used), AS_SIZE(use->gtt_total));
    add_largest(
        out, holders, subject.pid,
        (struct measure){gtt_of, units_size, "held ", use->gtt_held, MAX(use->gtt_total / MINOR_PART, 1)});
    holders_unread_text(out, use);
}

void holders_queue_counts_text(struct buf *out, const struct gpu_holders *holders,
                               struct holder_subject subject)
{
    const struct gpu_use *use = &holders->use;
    add_moment(out, holders, subject.moment_ns);
    buf_printf(out, "%s used KFD, and the GPU had %s and %s.", AS_COUNTED(use->kfd_processes, "process"),
               AS_COUNTED(use->compute_queues, "compute queue"), AS_COUNTED(use->sdma_queues, "SDMA queue"));
}

void holders_queue_owners_text(struct buf *out, const struct gpu_holders *holders, uint32_t pid, bool of_sdma)
{
    const struct measure measure = {of_sdma ? sdma_queues_of : compute_queues_of, units_count, "had ",
                                    of_sdma ? holders->use.sdma_queues : holders->use.compute_queues, 1};
    if (add_largest(out, holders, pid, measure))
        return;
    size_t named = 0;
    for (size_t i = 0; i < holders->count && named < MAX_NAMED - 1; i++) {
        if (holders->items[i].pid == pid || !(holders->items[i].flags & HOLDER_USES_KFD))
            continue;
        buf_str(out, named++ ? " and " : " The processes include ");
        holder_text(out, &holders->items[i]);
    }
    buf_str(out, named ? "." : "");
}

void holder_outgrowth_text(struct buf *out, const struct holder *holder)
{
    buf_printf(out, " Its use of VRAM had outgrown its ledger: %s, against %s allocated and not freed.",
               AS_SIZE(holder->vram_bytes), AS_SIZE(holder->kfd_bytes));
    if (holder->kept_bytes)
        buf_printf(out,
                   " It mapped more of the render node than it held, so those mappings probably keep %s of "
                   "freed memory.",
                   AS_SIZE(holder->kept_bytes));
    else
        buf_str(
            out,
            " The rest is imported, or was allocated through the render node, where KFD does not see it.");
}
