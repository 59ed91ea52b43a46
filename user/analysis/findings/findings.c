#include "analysis/findings/findings.h"

#include "abi/abi.h"
#include "base/mem.h"

static const struct {
    const char *name;
    const char *title;
} rules[RULE_COUNT] = {
    [RULE_HARDWARE_EXCEPTION] = {"hardware_exception", "Hardware exception"},
    [RULE_GPU_RESET] = {"gpu_reset", "GPU reset"},
    [RULE_GPU_FAULT] = {"gpu_fault", "GPU fault"},
    [RULE_STUCK_CALL] = {"stuck_call", "Stuck call"},
    [RULE_OVERSUBSCRIPTION] = {"oversubscription", "Too many queues"},
    [RULE_STUCK_QUEUE] = {"stuck_queue", "Stuck queue"},
    [RULE_IDLE_WAIT] = {"idle_wait", "Idle queues"},
    [RULE_SLOW_HOST] = {"slow_host", "Slow host"},
    [RULE_SLOW_PROCESS] = {"slow_process", "Slow process"},
    [RULE_OUT_OF_MEMORY] = {"out_of_memory", "Out of memory"},
    [RULE_REFUSED_OPEN] = {"refused_open", "Refused open"},
    [RULE_GPU_ACCESS] = {"gpu_access", "No access"},
    [RULE_FAILED_CALL] = {"failed_call", "Failed call"},
    [RULE_RUNTIME_AHEAD] = {"runtime_ahead", "Unsupported call"},
    [RULE_RANK_FAILED] = {"rank_failed", "Failed rank"},
    [RULE_KILLED] = {"killed", "Killed"},
    [RULE_DRIVER_WARNING] = {"driver_warning", "Driver warning"},
    [RULE_SLOW_CALL] = {"slow_call", "Slow call"},
    [RULE_EVICTION_STORM] = {"eviction_storm", "Eviction storm"},
    [RULE_MEMORY_GROWTH] = {"memory_growth", "Memory growth"},
    [RULE_RETRY_STORM] = {"retry_storm", "Retry storm"},
    [RULE_EVENT_SLOTS] = {"event_slots", "Event slots"},
    [RULE_WAIT_SPIN] = {"wait_spin", "Spinning wait"},
    [RULE_BUSY_WITHOUT_CALLS] = {"busy_without_calls", "Busy without calls"},
};

const char *rule_name(enum rule_id rule)
{
    return rules[rule].name;
}

bool rule_is_about_now(enum rule_id rule)
{
    return rule == RULE_STUCK_CALL || rule == RULE_STUCK_QUEUE || rule == RULE_IDLE_WAIT;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[SEVERITY_COUNT] = {"error", "warning", "note"};
    return names[severity];
}

struct finding *findings_add(struct findings *findings, enum rule_id rule, enum severity severity,
                             struct process *process)
{
    struct finding *finding = MEM_PUSH(findings->items, findings->count);
    *finding = (struct finding){.rule = rule,
                                .severity = severity,
                                .title = rules[rule].title,
                                .source = process ? process->source : NULL,
                                .process = process ? process_hold(process) : NULL,
                                .owner = process ? process_hold(process) : NULL,
                                .nr = FINDING_NO_IOCTL};
    return finding;
}

void finding_set_call(struct finding *finding, const struct record *call)
{
    finding->call = call ? record_copy(call) : NULL;
    if (call && record_traits[call->type].has_snapshot) {
        finding->nr = CMD_NR(call->call.snapshot.cmd);
        finding->gpu_id = abi_gpu_of(&call->call.snapshot);
    }
}

static void finding_clear(struct finding *finding)
{
    process_release(finding->process);
    process_release(finding->owner);
    for (size_t i = 0; i < finding->also_ended_count; i++)
        process_release(finding->also_ended[i]);
    free(finding->also_ended);
    buf_free(&finding->statement);
    buf_free(&finding->evidence);
    buf_free(&finding->next_step);
    record_free(finding->call);
    record_free(finding->kernel_stack);
    record_list_clear(&finding->queues);
    stack_release(finding->allocated_by);
    stack_release(finding->freed_by);
    stack_release(finding->line);
    gpu_holders_release(finding->holders);
}

static uint64_t unix_ns_of(const struct finding *finding)
{
    return finding->time_ns ? capture_unix_ns(finding->source, finding->time_ns) : UINT64_MAX;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    if (a->severity != b->severity)
        return ORDER(a->severity, b->severity);
    if (a->rule != b->rule)
        return ORDER(a->rule, b->rule);
    if (a->cost_ns != b->cost_ns)
        return ORDER(b->cost_ns, a->cost_ns);
    if (unix_ns_of(a) != unix_ns_of(b))
        return ORDER(unix_ns_of(a), unix_ns_of(b));
    const int order =
        a->process && b->process ? process_compare(a->process, b->process) : !b->process - !a->process;
    return order ? order : strcmp(a->evidence.data, b->evidence.data);
}

void findings_sort(struct findings *findings)
{
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        buf_text(&finding->statement);
        buf_text(&finding->evidence);
        buf_text(&finding->next_step);
        if (finding->is_dropped)
            finding_clear(finding);
        else
            findings->items[kept++] = *finding;
    }
    findings->count = kept;
    mem_sort(findings->items, findings->count, sizeof(*findings->items), compare_findings);
}

size_t findings_count(const struct findings *findings, enum severity severity)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += findings->items[i].severity == severity;
    return count;
}

void findings_clear(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        finding_clear(&findings->items[i]);
    free(findings->items);
    *findings = (struct findings){0};
}
