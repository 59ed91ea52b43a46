/* The table of record types. */
#include "outcome.h"

#include "record/record.h"
#include "record/wall_clock.h"

#define RESULT(member) .result_offset = offsetof(struct record, member)
#define FIELDS(...) .fields = STORED_FIELDS(__VA_ARGS__)
#define NO_FIELDS .fields = ((const struct stored_field[]){{0}})
#define TIME(member) STORE_UP_TO(record, member, STORED_MAX_TIME)
#define UP_TO(member, max) STORE_UP_TO(record, member, max)
#define UNSIGNED(member) STORE_UNSIGNED(record, member)
#define SIGNED(member) STORE_SIGNED(record, member)
#define STRING(member) STORE_STRING(record, member)
#define TEXT(member) STORE_TEXT(record, member)
#define WORD(member) STORE_WORD(record, member)
#define COUNT(member) UP_TO(member, STORED_MAX_COUNT)
#define BYTES(member) UP_TO(member, STORED_MAX_COUNT)

const struct record_traits record_traits[RECORD_TYPE_LIMIT] = {
    [RECORD_START] = {.name = "start"},
    [RECORD_END] = {.name = "end", .is_tick = true, NO_FIELDS},
    [RECORD_TICK] = {.name = "tick", .is_tick = true, NO_FIELDS},
    [RECORD_CALL] = {.name = "call", .has_process = true, .has_snapshot = true, RESULT(call.snapshot.ret)},
    [RECORD_PENDING] = {.name = "in_progress", .has_process = true, .is_in_set = true, .has_snapshot = true},
    [RECORD_TALLY] = {.name = "tally",
                      .has_process = true,
                      FIELDS(STORE_ARRAY(record, tally.counts, STORED_MAX_COUNT), TIME(tally.total_ns),
                             TIME(tally.min_ns), TIME(tally.max_ns), UP_TO(tally.octave, BUCKET_OCTAVES - 1),
                             UP_TO(tally.nr, PLAN_NUMBERS - 1), UP_TO(tally.error, OUTCOME_MAX_ERRNO),
                             UNSIGNED(tally.gpu_id), UP_TO(tally.ring_full, 1))},
    [RECORD_LOSS] = {.name = "lost",
                     FIELDS(UP_TO(loss.kind, LOSS_KINDS - 1), UP_TO(loss.count, STORED_MAX_COUNT))},
    [RECORD_EXEC] = {.name = "exec", .has_process = true, NO_FIELDS},
    [RECORD_EXIT] = {.name = "exit",
                     .has_process = true,
                     FIELDS(STORE_LATER, UP_TO(exit.is_known, 1), UNSIGNED(exit.code),
                            UP_TO(exit.signal, 127), UP_TO(exit.is_fork, 1),
                            UP_TO(exit.origin, ORIGIN_COUNT - 1), TIME(exit.signal_ns),
                            UNSIGNED(exit.address), UNSIGNED(exit.sender_pid), TEXT(exit.sender))},
    [RECORD_FORGET] = {.name = "forget", .has_process = true, NO_FIELDS},
    [RECORD_OPEN] = {.name = "open",
                     .has_process = true,
                     RESULT(open.ret),
                     FIELDS(SIGNED(open.ret), UNSIGNED(open.flags), UP_TO(open.reached_driver, 1),
                            STORE_LATER, UNSIGNED(ns_tid))},
    [RECORD_MMAP] = {.name = "mmap",
                     .has_process = true,
                     RESULT(mmap.ret),
                     FIELDS(SIGNED(mmap.ret), UNSIGNED(mmap.address), UNSIGNED(mmap.size),
                            UNSIGNED(mmap.offset), STORE_LATER, UNSIGNED(ns_tid))},
    [RECORD_OTHER_IOCTL] = {.name = "other_ioctl",
                            .has_process = true,
                            RESULT(other_ioctl.ret),
                            FIELDS(SIGNED(other_ioctl.ret), SIGNED(other_ioctl.fd), UNSIGNED(other_ioctl.cmd),
                                   UNSIGNED(other_ioctl.arg), STRING(other_ioctl.path), STORE_LATER,
                                   UNSIGNED(ns_tid))},
    [RECORD_EVICTION] = {.name = "eviction",
                         .has_process = true,
                         FIELDS(UP_TO(eviction.restore, 1), UNSIGNED(eviction.trigger),
                                UNSIGNED(eviction.device), STORE_LATER,
                                UP_TO(eviction.origin.cause, EVICTION_CAUSES - 1),
                                UNSIGNED(eviction.origin.by.pid), TEXT(eviction.origin.by.comm),
                                UNSIGNED(eviction.origin.address))},
    [RECORD_USAGE] = {.name = "usage",
                      .has_process = true,
                      FIELDS(UNSIGNED(usage.gpu_id), UNSIGNED(usage.queues), UNSIGNED(usage.vram_bytes),
                             UNSIGNED(usage.evicted_ms))},
    [RECORD_CPU] = {.name = "cpu", .has_process = true, FIELDS(TIME(cpu_ns))},
    [RECORD_THREAD] = {.name = "thread",
                       .has_process = true,
                       .is_in_set = true,
                       FIELDS(TEXT(thread.name), UP_TO(thread.state, 'z'), UP_TO(thread.called, 1),
                              TIME(thread.cpu_ns))},
    [RECORD_CLOCK_STEP] = {.name = "clock_step",
                           FIELDS(UP_TO(clock.old_date_ns, INT64_MAX), UP_TO(clock.new_date_ns, INT64_MAX))},
    [RECORD_GPU] = {.name = "gpu",
                    FIELDS(UNSIGNED(gpu.id), WORD(gpu.name), WORD(gpu.pci), UP_TO(gpu.is_gone, 1))},
    [RECORD_QUEUE] = {.name = "queue",
                      .has_process = true,
                      .is_in_set = true,
                      FIELDS(UNSIGNED(queue.id), UNSIGNED(queue.gpu_id),
                             UP_TO(queue.format, QUEUE_FORMATS - 1), UP_TO(queue.state, QUEUE_STATES - 1),
                             UNSIGNED(queue.read_index), UNSIGNED(queue.write_index), TEXT(queue.reason))},
    [RECORD_KERNEL_STACK] = {.name = "kernel_stack",
                             .has_process = true,
                             .is_in_set = true,
                             FIELDS(TEXT(reason))},
    [RECORD_USER_STACK] = {.name = "user_stack",
                           .has_process = true,
                           .is_in_set = true,
                           FIELDS(TEXT(reason))},
    [RECORD_MESSAGE] = {.name = "driver_message",
                        FIELDS(STRING(message.text), TIME(message.call_ns),
                               UP_TO(message.level, LEVEL_UNKNOWN), UP_TO(message.context, LOG_CONTEXTS - 1),
                               UNSIGNED(message.by.pid), TEXT(message.by.comm))},
    [RECORD_RESET] = {.name = "gpu_reset", FIELDS(UP_TO(reset.is_done, 1), UNSIGNED(reset.device))},
    [RECORD_SVM] = {.name = "svm",
                    .has_process = true,
                    FIELDS(UP_TO(svm.kind, SVM_KINDS - 1), UNSIGNED(svm.trigger), UNSIGNED(svm.address),
                           UNSIGNED(svm.bytes), UNSIGNED(svm.from), UNSIGNED(svm.to))},
    [RECORD_REFUSAL] = {.name = "refusal",
                        .has_process = true,
                        FIELDS(UP_TO(refusal.kind, REFUSAL_KINDS - 1), UNSIGNED(refusal.node),
                               UNSIGNED(refusal.gpu_id), UP_TO(refusal.error, OUTCOME_MAX_ERRNO),
                               UNSIGNED(refusal.uid), TEXT(refusal.user), UP_TO(refusal.view, NODE_VIEWS - 1),
                               UNSIGNED(refusal.mode), UNSIGNED(refusal.group_id), TEXT(refusal.group),
                               UP_TO(refusal.is_owner, 1), UP_TO(refusal.lacks_group, 1))},
    [RECORD_HOLDER] = {.name = "holder",
                       FIELDS(UNSIGNED(holder.pid), UNSIGNED(holder.uid), UNSIGNED(holder.flags),
                              UNSIGNED(holder.compute_queues), UNSIGNED(holder.sdma_queues),
                              BYTES(holder.vram_bytes), BYTES(holder.kfd_bytes), BYTES(holder.kept_bytes),
                              BYTES(holder.gtt_bytes), STRING(holder.comm), STRING(holder.program),
                              STRING(holder.user), STRING(holder.job), STRING(holder.container))},
    [RECORD_GPU_USE] = {.name = "gpu_use",
                        FIELDS(UNSIGNED(gpu_use.gpu_id), UNSIGNED(gpu_use.compute_slots),
                               UNSIGNED(gpu_use.compute_queues), UNSIGNED(gpu_use.sdma_queues),
                               UNSIGNED(gpu_use.holder_count), BYTES(gpu_use.vram_held),
                               BYTES(gpu_use.gtt_held), UNSIGNED(gpu_use.kfd_processes),
                               UNSIGNED(gpu_use.unread_processes), BYTES(gpu_use.vram_total),
                               UP_TO(gpu_use.has_use, 1), BYTES(gpu_use.vram_used), BYTES(gpu_use.gtt_total),
                               BYTES(gpu_use.gtt_used))},
    [RECORD_CALL_TIME] = {.name = "call_time",
                          FIELDS(TIME(call_time.runnable_ns), TIME(call_time.blocked_ns),
                                 COUNT(call_time.minor_faults), COUNT(call_time.major_faults),
                                 UP_TO(call_time.backing, EVERY_BACKING))},
    [RECORD_CALL_SITE] = {.name = "call_site",
                          FIELDS(UP_TO(site.kind, SITE_KINDS - 1), COUNT(site.count), TIME(site.total_ns),
                                 WORD(site.function), WORD(site.driver_function), UNSIGNED(site.holder.pid),
                                 TEXT(site.holder.comm), UP_TO(site.holder_is_own, 1))},
    [RECORD_FAILED_STEP] = {.name = "failed_step",
                            FIELDS(WORD(step.function), UP_TO(step.is_null, 1), UP_TO(step.has_buffer, 1),
                                   UNSIGNED(step.address), UNSIGNED(step.size))},
    [RECORD_EARLIER] = {.name = "earlier",
                        .has_process = true,
                        FIELDS(UP_TO(earlier.kind, EARLIER_KINDS - 1), UNSIGNED(earlier.flags),
                               UNSIGNED(earlier.context), UNSIGNED(earlier.gpu_id),
                               UNSIGNED(earlier.memory_kind), UNSIGNED(earlier.id), UNSIGNED(earlier.address),
                               UNSIGNED(earlier.host_address), UNSIGNED(earlier.size),
                               UNSIGNED(earlier.bytes), TIME(earlier.created_ns), TIME(earlier.freed_ns))},
};

int32_t record_result(const struct record *record)
{
    const size_t offset = record_traits[record->type].result_offset;
    return offset ? *(const int32_t *)(const void *)((const char *)record + offset) : 0;
}

uint64_t tally_calls(const struct tally *tally)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < BUCKET_STEPS; i++)
        calls += tally->counts[i];
    return calls;
}

void record_update_source(const struct record *record, struct capture_info *source)
{
    if (record->type == RECORD_CLOCK_STEP)
        wall_clock_add_step(source, (struct clock_step){record->time_ns, record->clock.new_date_ns});
    else if (record->type == RECORD_GPU)
        capture_info_set_gpu(source, record->gpu);
}
