/* The rules on a GPU as a whole: too many queues, resets, and the driver's own warnings. */
#include "analysis/findings/rules.h"
#include "analysis/sentences/driver_text.h"
#include "analysis/sentences/holder_text.h"
#include "analysis/sentences/naming.h"
#include "base/mem.h"

void rules_of_sharing(struct findings *findings, const struct evidence *evidence)
{
    struct gpu_holders *holders = evidence->incidents->oversubscribed;
    if (!holders)
        return;
    struct process *process = evidence->tracked->process;
    struct finding *finding = findings_add(findings, RULE_OVERSUBSCRIPTION, SEVERITY_WARNING, process);
    finding->holders = gpu_holders_hold(holders);
    finding->time_ns = holders->time_ns;
    finding->kind = finding->gpu_id = holders->use.gpu_id;
    buf_printf(&finding->statement, "is on a GPU that has %s for %s",
               AS_COUNTED(holders->use.compute_queues, "compute queue"),
               AS_COUNTED(holders->use.compute_slots, "hardware slot"));
    buf_str(&finding->evidence, "The queues of ");
    names_gpu(&finding->evidence, process->source, holders->use.gpu_id);
    buf_str(&finding->evidence, " take turns, even the idle ones, so work can wait for a slot.");
    holders_queue_owners_text(&finding->evidence, holders, process->pid, false);
    buf_str(&finding->next_step,
            "Run fewer processes on this GPU, or give each fewer queues: GPU_MAX_HW_QUEUES "
            "limits those of a HIP process, and is 4 by default.");
}

static const struct logged_message *first_of_topic(const struct driver_log *log, enum message_topic topic)
{
    for (size_t i = 0; i < log->count; i++) {
        if (log->items[i].known && log->items[i].known->topic == topic)
            return &log->items[i];
    }
    return NULL;
}

static void add_quote(struct buf *out, const char *before, const struct logged_message *logged)
{
    if (!logged)
        return;
    buf_str(out, before);
    message_quote(out, &logged->message);
    if (logged->count > 1)
        buf_printf(out, ", and %s like it", AS_COUNTED(logged->count - 1, "more line"));
    buf_char(out, '.');
}

/* Appends the text to each finding of this rule and source. Returns false if there is none. */
static bool add_to_findings(const struct findings *findings, const struct driver_log *log, enum rule_id rule,
                            const struct buf *text)
{
    bool has_any = false;
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        if (finding->rule == rule && finding->source == log->source) {
            buf_add(&finding->evidence, text->data, text->size);
            has_any = true;
        }
    }
    return has_any;
}

static struct finding *add_for_host(struct findings *findings, const struct driver_log *log,
                                    enum rule_id rule, enum severity severity, uint64_t time_ns)
{
    struct finding *finding = findings_add(findings, rule, severity, NULL);
    finding->source = log->source;
    finding->time_ns = time_ns;
    return finding;
}

/* A process that lost its GPU has a finding already, which then gets the driver's account. */
static void gpu_reset(struct findings *findings, const struct driver_log *log)
{
    struct buf text = {0};
    if (log->resets > log->resets_done)
        buf_str(&text, " The reset was not seen to finish.");
    else if (log->reset_total_ns)
        buf_printf(&text, " Resetting took %s.", AS_TIME(log->reset_total_ns));
    else
        buf_str(&text, " The reset began before tracing.");
    add_quote(&text, " The driver had logged ", first_of_topic(log, TOPIC_TIMEOUT));
    add_quote(&text, " The driver logged ", first_of_topic(log, TOPIC_RESET));
    if (!add_to_findings(findings, log, RULE_HARDWARE_EXCEPTION, &text)) {
        struct finding *finding =
            add_for_host(findings, log, RULE_GPU_RESET, SEVERITY_ERROR, log->first_reset_ns);
        finding->cost_ns = log->reset_total_ns;
        buf_printf(&finding->statement, "had %s",
                   AS_COUNTED(MAX(log->resets, log->resets_done), "GPU reset"));
        buf_str(&finding->evidence, buf_text(&text) + 1);
        buf_str(&finding->next_step,
                "Every process on that GPU has lost its queues, and must be started again. "
                "dmesg has the driver's full account.");
    }
    buf_free(&text);
}

/* What another program makes the driver log is that program's matter, and a call has its own findings. */
static bool is_unknown_warning(const struct logged_message *logged)
{
    return !logged->known && logged_message_is_bad(logged) && !logged->follows_fault &&
           !logged->message.call_ns && (logged->message.context != IN_PROCESS || logged->is_traced);
}

static const struct logged_message *first_unknown_warning(const struct driver_log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        if (is_unknown_warning(&log->items[i]))
            return &log->items[i];
    }
    return NULL;
}

static void driver_warning(struct findings *findings, const struct driver_log *log,
                           const struct logged_message *logged, const char *statement)
{
    if (!logged)
        return;
    struct finding *finding =
        add_for_host(findings, log, RULE_DRIVER_WARNING, SEVERITY_WARNING, logged->time_ns);
    buf_str(&finding->statement, statement);
    add_quote(&finding->evidence, "The driver logged ", logged);
    if (logged->known)
        buf_printf(&finding->evidence, " %s", logged->known->meaning);
    buf_str(&finding->next_step, logged->known
                                     ? logged->known->advice
                                     : "kfdprof does not know this message. `kfdprof trace` shows the "
                                       "calls around it, and dmesg the kernel's other lines.");
}

void rules_of_driver_log(struct findings *findings, const struct driver_log *log)
{
    const struct logged_message *crowded = first_of_topic(log, TOPIC_OVERSUBSCRIPTION);
    struct buf quote = {0};
    add_quote(&quote, " The driver logged ", crowded);
    if (!add_to_findings(findings, log, RULE_OVERSUBSCRIPTION, &quote))
        driver_warning(findings, log, crowded, "had an oversubscribed GPU");
    buf_free(&quote);
    /* A reset comes with many lines, which are all its causes or its consequences. */
    if (log->resets || log->resets_done) {
        gpu_reset(findings, log);
        return;
    }
    const struct logged_message *timeout = first_of_topic(log, TOPIC_TIMEOUT);
    if (timeout)
        driver_warning(findings, log, timeout, "had a GPU that did not answer in time");
    else
        driver_warning(findings, log, first_unknown_warning(log), "had a warning from amdgpu");
}
