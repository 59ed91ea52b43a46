/* The rules on a GPU as a whole: too many queues, resets, and the driver's own warnings. */
#include "analysis/findings/rules.h"
#include "analysis/sentences/driver_text.h"
#include "analysis/sentences/holder_text.h"
#include "analysis/sentences/naming.h"
#include "base/mem.h"

/* A message this long before a reset may be about its cause. */
#define BEFORE_RESET_NS (60 * SECOND)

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

static bool has_topic(const struct logged_message *logged, enum message_topic topic)
{
    return logged->known && logged->known->topic == topic;
}

/* Returns the first that was logged at some time between the two. */
static const struct logged_message *first_of_topic(const struct driver_log *log, enum message_topic topic,
                                                   uint64_t from_ns, uint64_t to_ns)
{
    for (size_t i = 0; i < log->count; i++) {
        const struct logged_message *logged = &log->items[i];
        if (has_topic(logged, topic) && logged->time_ns <= to_ns && logged->last_ns >= from_ns)
            return logged;
    }
    return NULL;
}

/* A message may begin with its device's address. The partitions of a device differ only in the last digit. */
static bool may_be_about(const struct logged_message *logged, const struct gpu *gpu)
{
    const char *text = logged->message.text;
    return !gpu || strncmp(text, "amdgpu ", strlen("amdgpu ")) != 0 ||
           strncmp(text + strlen("amdgpu "), gpu->pci, strcspn(gpu->pci, ".")) == 0;
}

static void add_quote(struct buf *out, const char *before, const struct logged_message *logged)
{
    if (!logged)
        return;
    buf_str(out, before);
    message_quote(out, &logged->message);
    if (logged->count > 1)
        buf_printf(out, ", and %s like it", AS_COUNTED(logged->count - 1, "more line"));
    message_end_sentence(out);
}

/* Appends the text to each finding of this rule and source, unless `logged` is about another GPU. Returns
 * false if there is none. */
static bool add_to_findings(const struct findings *findings, const struct driver_log *log, enum rule_id rule,
                            const struct logged_message *logged, const struct buf *text)
{
    bool has_any = false;
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        if (finding->rule == rule && finding->source == log->source &&
            (!logged || may_be_about(logged, capture_info_gpu(log->source, finding->gpu_id)))) {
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
static void gpu_reset(struct findings *findings, const struct driver_log *log,
                      const struct logged_message *timeout)
{
    struct buf text = {0};
    if (log->resets > log->resets_done)
        buf_str(&text, " The reset was not seen to finish.");
    else if (log->reset_total_ns)
        buf_printf(&text, " Resetting took %s.", AS_TIME(log->reset_total_ns));
    else
        buf_str(&text, " The reset began before tracing.");
    add_quote(&text, " The driver had logged ", timeout);
    add_quote(&text, " The driver logged ", first_of_topic(log, TOPIC_RESET, 0, UINT64_MAX));
    if (!add_to_findings(findings, log, RULE_HARDWARE_EXCEPTION, NULL, &text)) {
        /* The report of an earlier interval has had the error. */
        const bool began_earlier = !log->resets && log->reset_total_ns;
        struct finding *finding =
            add_for_host(findings, log, RULE_GPU_RESET, began_earlier ? SEVERITY_NOTE : SEVERITY_ERROR,
                         log->first_reset_ns);
        finding->cost_ns = log->reset_total_ns;
        buf_printf(&finding->statement, "%s %s", began_earlier ? "finished" : "had",
                   AS_COUNTED(log->resets ? log->resets : log->resets_done, "GPU reset"));
        buf_str(&finding->evidence, buf_text(&text) + 1);
        buf_str(&finding->next_step,
                "Every process on that GPU has lost its queues, and must be started again. "
                "dmesg has the driver's full account.");
    }
    buf_free(&text);
}

static bool is_timeout(const struct logged_message *logged)
{
    return has_topic(logged, TOPIC_TIMEOUT);
}

static uint64_t before_resets_ns(const struct driver_log *log)
{
    return log->first_reset_ns - MIN(BEFORE_RESET_NS, log->first_reset_ns);
}

/* A reset comes with many lines, which are its causes or its consequences. */
static const struct logged_message *first_apart_from_resets(const struct driver_log *log,
                                                            bool (*is_wanted)(const struct logged_message *))
{
    for (size_t i = 0; i < log->count; i++) {
        const struct logged_message *logged = &log->items[i];
        if (is_wanted(logged) && !logged->follows_reset &&
            (logged->time_ns <= before_resets_ns(log) || logged->last_ns > log->last_reset_ns))
            return logged;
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
    finding->kind = logged->known ? logged->known->topic + 1 : logged->shape;
    buf_str(&finding->statement, statement);
    add_quote(&finding->evidence, "The driver logged ", logged);
    if (logged->known)
        buf_printf(&finding->evidence, " %s", logged->known->meaning);
    buf_str(&finding->next_step, logged->known
                                     ? logged->known->advice
                                     : "kfdprof does not know this message. `kfdprof trace` shows the "
                                       "calls around it, and dmesg the kernel's other lines.");
}

static void oversubscription_messages(struct findings *findings, const struct driver_log *log)
{
    const struct logged_message *unexplained = NULL;
    for (size_t i = 0; i < log->count; i++) {
        const struct logged_message *logged = &log->items[i];
        if (!has_topic(logged, TOPIC_OVERSUBSCRIPTION))
            continue;
        struct buf quote = {0};
        add_quote(&quote, " The driver logged ", logged);
        if (!add_to_findings(findings, log, RULE_OVERSUBSCRIPTION, logged, &quote) && !unexplained)
            unexplained = logged;
        buf_free(&quote);
    }
    driver_warning(findings, log, unexplained, "had an oversubscribed GPU");
}

void rules_of_driver_log(struct findings *findings, const struct driver_log *log)
{
    oversubscription_messages(findings, log);
    if (log->resets || log->resets_done)
        gpu_reset(findings, log,
                  first_of_topic(log, TOPIC_TIMEOUT, before_resets_ns(log), log->first_reset_ns));
    const struct logged_message *timeout = first_apart_from_resets(log, is_timeout);
    if (timeout)
        driver_warning(findings, log, timeout, "had a GPU that did not answer in time");
    else
        driver_warning(findings, log, first_apart_from_resets(log, logged_message_is_unknown_warning),
                       "had a warning from amdgpu");
}
