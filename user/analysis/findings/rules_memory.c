/* The rules on memory: GPU faults, running out of it, and growth. */
#include "analysis/findings/rules.h"
#include "analysis/sentences/fault_text.h"
#include "analysis/sentences/holder_text.h"
#include "analysis/sentences/line_text.h"
#include "analysis/sentences/naming.h"
#include "base/mem.h"

#define GROWTH_BYTES (64 * MIB)
#define GROWTH_NS (2 * SECOND)

static const char *fault_advice(const struct fault *fault)
{
    const struct location *location = &fault->location;
    if (location->place == PLACE_FREED)
        return "GPU work probably used the memory after it was freed. Wait for that work before freeing.";
    if (location->place == PLACE_HOST)
        return "Give the GPU the address from hipHostGetDevicePointer.";
    if (location->place == PLACE_INSIDE && location->unmapped)
        return "Give that GPU access to the memory, as hipDeviceEnablePeerAccess does, or use the GPU that "
               "has it.";
    if (location_is_beside(location) && !location_is_in_doubt(location))
        return "Check the indices and sizes of the kernels that use that allocation.";
    return "Check the pointers that the kernels get.";
}

/* Later exceptions are usually consequences of the first, so there is one finding. */
static void gpu_exception(struct findings *findings, const struct evidence *evidence)
{
    const struct summary *summary = evidence->summary;
    if (!summary->fault_count)
        return;
    const struct fault *fault = &summary->faults[0];
    const bool is_memory = fault->exception.is_memory;
    struct finding *finding = findings_add(findings, is_memory ? RULE_GPU_FAULT : RULE_HARDWARE_EXCEPTION,
                                           SEVERITY_ERROR, fault->process);
    finding->time_ns = fault->time_ns;
    finding->gpu_id = fault->exception.gpu_id;
    finding->kind = is_memory ? 0 : fault->exception.gpu_id;
    finding->allocated_by = stack_hold(fault->location.allocation.stack);
    finding->freed_by = stack_hold(fault->location.allocation.freed_by);
    buf_str(&finding->statement, is_memory ? "had a memory fault" : "lost its GPU to a reset");
    fault_text(&finding->evidence, fault);
    const uint64_t more = summary->fault_count - 1 + summary->faults_left_out;
    if (more)
        buf_printf(&finding->evidence, " It had %s after that.", AS_COUNTED(more, "other exception"));
    rules_add_later_failures(finding, evidence);
    if (is_memory)
        buf_printf(&finding->next_step,
                   "%s With AMD_SERIALIZE_KERNEL=3, HIP waits for each kernel, so the program stops at the "
                   "launch that faults.",
                   fault_advice(fault));
    else
        buf_str(&finding->next_step, "dmesg says why the GPU was reset. Every process on that GPU gets this "
                                     "exception, so the cause may be in another one.");
}

static void add_request(struct buf *out, const struct shortage *shortage)
{
    buf_printf(out, "%s of %s", AS_SIZE(shortage->size), memory_kinds[shortage->kind].text);
}

static void add_holdings(struct buf *out, const struct shortage *shortage, uint32_t gaps)
{
    buf_printf(out, "The process already held %s%s of %s", gaps ? "at least " : "",
               AS_SIZE(shortage->held_bytes), memory_kinds[shortage->kind].text);
    if (shortage->kind == MEMORY_VRAM) {
        buf_str(out, " on ");
        names_gpu(out, shortage->call->source, shortage->gpu_id);
    }
    buf_char(out, '.');
}

/* A process that exits at once is gone before the GPU can be read. An earlier reading may still show that it
 * kept freed memory. */
static struct gpu_holders *holders_of(const struct tracked_process *tracked, const struct shortage *shortage)
{
    struct gpu_holders *holders = shortage->call->notes ? shortage->call->notes->holders : NULL;
    const bool has_outgrown = shortage->kind == MEMORY_VRAM && tracked->outgrown &&
                              tracked->outgrown->use.gpu_id == shortage->gpu_id &&
                              tracked->outgrown->time_ns < shortage->call->time_ns;
    return has_outgrown && !gpu_holders_find(holders, tracked->process->pid) ? tracked->outgrown : holders;
}

static void add_holders(struct finding *finding, const struct evidence *evidence,
                        const struct shortage *shortage)
{
    const struct holder_subject subject = {finding->process->pid, finding->time_ns, shortage->held_bytes > 0};
    finding->holders = gpu_holders_hold(holders_of(evidence->tracked, shortage));
    if (finding->holders)
        (shortage->kind == MEMORY_VRAM ? holders_vram_text : holders_gtt_text)(&finding->evidence,
                                                                               finding->holders, subject);
}

/* Returns the other process that holds the most VRAM, if the request would have fitted in its place. */
static const struct holder *holder_in_the_way(const struct finding *finding, const struct shortage *shortage)
{
    const struct gpu_holders *holders = finding->holders;
    if (!holders || !holders->count || shortage->kind != MEMORY_VRAM)
        return NULL;
    const struct holder *largest = holders->items;
    const uint64_t needed =
        holders->use.vram_held - MIN(largest->vram_bytes, holders->use.vram_held) + shortage->size;
    return largest != gpu_holders_find(holders, finding->process->pid) && !(largest->flags & HOLDER_EXITED) &&
                   largest->vram_bytes > shortage->held_bytes && needed < holders->use.vram_total
               ? largest
               : NULL;
}

static void add_shortage_advice(struct finding *finding, const struct shortage *shortage)
{
    struct buf *out = &finding->next_step;
    const struct holder *own = gpu_holders_find(finding->holders, finding->process->pid);
    const struct holder *other = holder_in_the_way(finding, shortage);
    if (shortage->kind == MEMORY_VRAM && finding->holders &&
        shortage->size > finding->holders->use.vram_total)
        buf_str(
            out,
            "The request alone is larger than the GPU's memory. --stack --failed shows which code makes it.");
    else if (shortage->kind == MEMORY_VRAM && own && own->kept_bytes)
        buf_str(out,
                "Unmap each buffer with munmap when it is freed. The driver releases it only after both.");
    else if (other && !other->pid)
        buf_str(out, "Use another GPU, or ask for one that no other job shares. The operator can see whose "
                     "job that is.");
    else if (other)
        buf_printf(out,
                   "If process %u%s should not be on this GPU, end it. Otherwise use another GPU. `kfdprof "
                   "resources` lists all the holders.",
                   other->pid, other->flags & HOLDER_OUTSIDE ? " of the host" : "");
    else
        buf_str(
            out,
            "All processes share this memory. `kfdprof resources` shows what each one holds, live or in a "
            "recording. With --stack it also shows which code allocated that.");
}

static struct finding *add_shortage(struct findings *findings, const struct evidence *evidence,
                                    const struct shortage *shortage, enum severity severity)
{
    struct finding *finding =
        findings_add(findings, RULE_OUT_OF_MEMORY, severity, evidence->tracked->process);
    finding_set_call(finding, shortage->call);
    finding->time_ns = record_end_ns(shortage->call);
    finding->kind = (uint32_t)shortage->kind * 2 + (shortage->recovered_ns ? 1 : 2);
    return finding;
}

static struct finding *gave_up(struct findings *findings, const struct evidence *evidence)
{
    const struct shortage_totals *totals = &evidence->incidents->given_up;
    const struct shortage *shortage = &totals->latest;
    const uint32_t gaps = ledger_totals(evidence->tracked->ledger)->gaps;
    const bool saw_retries = !(gaps & (GAP_FILTERED | GAP_LOST)) && !shortage->is_cut_short;
    struct finding *finding =
        add_shortage(findings, evidence, shortage, saw_retries ? SEVERITY_ERROR : SEVERITY_WARNING);
    buf_str(&finding->statement, "could not allocate ");
    add_request(&finding->statement, shortage);
    buf_str(&finding->evidence, "ALLOC_MEMORY_OF_GPU returned ENOMEM");
    if (shortage->tries > 1)
        buf_printf(&finding->evidence, " %s times", AS_COUNT(shortage->tries));
    buf_str(&finding->evidence, ", and ");
    if (saw_retries)
        buf_str(&finding->evidence, "no retry succeeded. ");
    else if (shortage->is_cut_short)
        buf_str(&finding->evidence, "tracing ended too soon to see whether a retry succeeds. ");
    else
        buf_printf(&finding->evidence, "a retry that succeeded may not have been seen: %s. ",
                   ledger_gap_names(gaps & GAP_FILTERED ? GAP_FILTERED : GAP_LOST).text);
    add_holdings(&finding->evidence, shortage, gaps);
    add_holders(finding, evidence, shortage);
    if (totals->count > 1)
        buf_printf(&finding->evidence, " The same happened %s before.",
                   AS_COUNTED(totals->count - 1, "time"));
    if (evidence->incidents->recovered.count)
        buf_printf(&finding->evidence, " A retry did succeed on %s.",
                   AS_COUNTED(evidence->incidents->recovered.count, "other occasion"));
    add_shortage_advice(finding, shortage);
    return finding;
}

static void retried(struct findings *findings, const struct evidence *evidence)
{
    const struct shortage_totals *totals = &evidence->incidents->recovered;
    struct finding *finding = add_shortage(findings, evidence, &totals->latest,
                                           totals->count > 1 ? SEVERITY_WARNING : SEVERITY_NOTE);
    finding->title = "Retried allocation";
    finding->cost_ns = totals->cost_ns;
    buf_printf(&finding->statement, "recovered from ENOMEM %s, which cost %s",
               totals->count > 1 ? AS_COUNTED(totals->count, "time") : "once", AS_TIME(totals->cost_ns));
    buf_str(&finding->evidence, totals->count > 1 ? "The last time, an allocation of " : "An allocation of ");
    add_request(&finding->evidence, &totals->latest);
    buf_str(&finding->evidence, " failed with ENOMEM, and a retry succeeded. ");
    add_holdings(&finding->evidence, &totals->latest, ledger_totals(evidence->tracked->ledger)->gaps);
    add_holders(finding, evidence, &totals->latest);
    buf_str(&finding->next_step,
            "A caching allocator, such as PyTorch's, does this when memory is nearly full: it frees its "
            "cache and tries again. Use less memory, or fewer different sizes.");
}

/* Returns a line without a stack unless one explains at least a quarter of the growth. */
static struct line_use line_of_growth(const struct evidence *evidence, const struct trend *trend)
{
    size_t count;
    struct line_use *lines = ledger_lines(evidence->tracked->ledger, evidence->end_ns, &count);
    struct line_use best = {0};
    double most = (double)trend->per_second * (double)trend->steady_ns / 4;
    for (size_t i = 0; i < count; i++) {
        const double gain = (double)lines[i].per_second * (double)MIN(lines[i].steady_ns, trend->steady_ns);
        best = gain > most ? lines[i] : best;
        most = MAX(gain, most);
    }
    free(lines);
    return best;
}

static void add_line(struct finding *finding, const struct line_use *line)
{
    if (!line->stack)
        return;
    finding->line = stack_hold(line->stack);
    buf_str(&finding->evidence,
            stack_user_line(line->stack) ? " The memory from " : " The memory from calls with no line ");
    line_text(&finding->evidence, line->stack, false);
    buf_printf(&finding->evidence, " grew by %s a second, to %s.", AS_SIZE(line->per_second),
               AS_SIZE(line->bytes));
}

/* `shortage` is the finding that the growth led to, or null. */
static void memory_growth(struct findings *findings, const struct evidence *evidence,
                          struct finding *shortage)
{
    const struct ledger *ledger = evidence->tracked->ledger;
    const struct ledger_totals *totals = ledger_totals(ledger);
    const struct trend trend = series_trend(ledger_byte_series(ledger), evidence->end_ns);
    /* Frees that were lost or filtered out look just like a leak. */
    if (!trend.steady || trend.steady_ns < GROWTH_NS ||
        trend.floors[TREND_PARTS - 1] - trend.floors[0] < GROWTH_BYTES ||
        (totals->gaps & (GAP_LOST | GAP_FILTERED)))
        return;
    const struct line_use line = line_of_growth(evidence, &trend);
    if (shortage) {
        buf_printf(&shortage->evidence, " Its memory had grown steadily for %s, by %s a second.",
                   AS_TIME(trend.steady_ns), AS_SIZE(trend.per_second));
        add_line(shortage, &line);
    }
    struct finding *finding =
        findings_add(findings, RULE_MEMORY_GROWTH, shortage ? SEVERITY_NOTE : SEVERITY_WARNING,
                     evidence->tracked->process);
    finding->kind = 1;
    buf_printf(&finding->statement, "grew by %s a second", AS_SIZE(trend.per_second));
    buf_printf(&finding->evidence, "Its live memory rose steadily for %s, to %s.", AS_TIME(trend.steady_ns),
               AS_SIZE(totals->held.total_bytes.live));
    add_line(finding, &line);
    buf_str(&finding->next_step,
            "It may be a leak, or a cache that is still filling. `kfdprof resources --stack -- COMMAND` "
            "lists the lines of code that hold the memory.");
}

void rules_of_memory(struct findings *findings, const struct evidence *evidence)
{
    const struct incidents *incidents = evidence->incidents;
    gpu_exception(findings, evidence);
    /* On newer kernels, an allocation that the OOM killer interrupts fails with ENOMEM. */
    const bool ran_out =
        incidents->given_up.count && incidents->given_up.failed_ns < rules_fatal_ns(evidence);
    if (incidents->recovered.count && !ran_out)
        retried(findings, evidence);
    memory_growth(findings, evidence, ran_out ? gave_up(findings, evidence) : NULL);
}
