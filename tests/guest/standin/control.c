// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The control file: each write is one command. docs/testing.md lists them. */
#include "standin.h"

#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#include <linux/string.h>

#define MAX_COMMAND_BYTES (64 << 10)
#define UNLIMITED U64_MAX

struct words {
    char **next;
    int error; /* the first mistake; parsing goes on regardless, and the command checks once */
};

#define ERRNO(name)                                                                                          \
    {                                                                                                        \
#name, name                                                                                          \
    }
static const struct {
    const char *name;
    int value;
} errnos[] = {
    ERRNO(EPERM),  ERRNO(ENOENT), ERRNO(ESRCH),      ERRNO(EINTR),      ERRNO(EIO),
    ERRNO(EBADF),  ERRNO(EAGAIN), ERRNO(ENOMEM),     ERRNO(EACCES),     ERRNO(EFAULT),
    ERRNO(EBUSY),  ERRNO(EEXIST), ERRNO(ENODEV),     ERRNO(EINVAL),     ERRNO(ENOTTY),
    ERRNO(ENOSPC), ERRNO(ETIME),  ERRNO(EADDRINUSE), ERRNO(EOPNOTSUPP), ERRNO(ENOTSUPP),
};

static const char *word(struct words *words)
{
    return *words->next ? *words->next++ : "";
}

static u64 number(struct words *words)
{
    u64 value = 0;

    if (kstrtou64(word(words), 0, &value))
        words->error = -EINVAL;
    return value;
}

static u64 number_or(struct words *words, u64 fallback)
{
    return *words->next ? number(words) : fallback;
}

static int errno_value(struct words *words)
{
    for (int i = 0; *words->next && i < ARRAY_SIZE(errnos); i++) {
        if (!strcmp(*words->next, errnos[i].name)) {
            words->next++;
            return errnos[i].value;
        }
    }
    return min_t(u64, number(words), MAX_ERRNO);
}

static u8 ioctl_word(struct words *words)
{
    int found = ioctl_number(word(words));

    if (found < 0)
        words->error = -EINVAL;
    return found;
}

static int mistake(const struct words *words)
{
    return *words->next ? -EINVAL : words->error;
}

/* OFFSET=HEX, *OFFSET=HEX or *OFFSET+SKIP=HEX */
static int parse_patch(char *text, struct patch *patch)
{
    char *place = strsep(&text, "=");
    const char *offset;

    patch->indirect = *place == '*';
    place += patch->indirect;
    offset = strsep(&place, "+");
    if (!text || strlen(text) % 2 || kstrtou32(offset, 0, &patch->offset) ||
        (place && (!patch->indirect || kstrtou32(place, 0, &patch->skip))))
        return -EINVAL;
    patch->size = strlen(text) / 2;
    patch->bytes = kmalloc(patch->size, GFP_KERNEL);
    return patch->bytes ? hex2bin(patch->bytes, text, patch->size) : -ENOMEM;
}

static void parse_reply(struct words *words, struct reply *reply)
{
    reply->times = 1;
    words->error = words->error ?: kstrtoint(word(words), 0, &reply->result);
    for (; !words->error && *words->next && reply->patch_count < ARRAY_SIZE(reply->patches); words->next++) {
        if (strstarts(*words->next, "times="))
            words->error = kstrtou64(*words->next + strlen("times="), 0, &reply->times);
        else
            words->error = parse_patch(*words->next, &reply->patches[reply->patch_count++]);
    }
}

static void parse_failure(struct words *words, struct reply *reply)
{
    reply->result = -errno_value(words);
    reply->times = number_or(words, UNLIMITED);
    reply->skip = number_or(words, 0);
}

static int add_reply(struct words *words, void (*parse)(struct words *, struct reply *))
{
    struct reply *reply = kzalloc(sizeof(*reply), GFP_KERNEL);
    u8 ioctl = ioctl_word(words);

    if (!reply)
        return -ENOMEM;
    parse(words, reply);
    if (mistake(words) || !reply->times) {
        free_reply(reply);
        return -EINVAL;
    }
    script_reply(ioctl, reply);
    return 0;
}

static int reply_command(struct words *words)
{
    return add_reply(words, parse_reply);
}

static int fail_command(struct words *words)
{
    return add_reply(words, parse_failure);
}

static int delay_command(struct words *words)
{
    u8 ioctl = ioctl_word(words);
    u64 microseconds = number(words);
    u64 times = number_or(words, UNLIMITED);

    if (!mistake(words))
        script_delay(ioctl, microseconds, times);
    return mistake(words);
}

static int refuse_open_command(struct words *words)
{
    int value = errno_value(words);

    if (!mistake(words))
        WRITE_ONCE(open_errno, value);
    return mistake(words);
}

static int reset_command(struct words *words)
{
    script_reset();
    return mistake(words);
}

static int fault_command(struct words *words, struct kfd_process *process)
{
    struct kfd_event_data data = {};
    struct kfd_hsa_memory_exception_data *fault = &data.memory_exception_data;
    u64 causes;

    fault->gpu_id = number(words);
    fault->va = number(words);
    causes = number_or(words, 1);
    fault->failure =
        (struct kfd_memory_exception_failure){causes & 1, causes >> 1 & 1, causes >> 2 & 1, causes >> 3 & 1};
    fault->ErrorType = number_or(words, 0);
    if (!mistake(words))
        raise_exception(process, KFD_IOC_EVENT_MEMORY, &data);
    return mistake(words);
}

static int hang_command(struct words *words, struct kfd_process *process)
{
    struct kfd_event_data data = {};

    data.hw_exception_data.gpu_id = number(words);
    data.hw_exception_data.reset_type = number_or(words, 0);
    data.hw_exception_data.reset_cause = number_or(words, 0);
    data.hw_exception_data.memory_lost = number_or(words, 1);
    if (!mistake(words))
        raise_exception(process, KFD_IOC_EVENT_HW_EXCEPTION, &data);
    return mistake(words);
}

static int signal_command(struct words *words, struct kfd_process *process)
{
    u32 id = number(words);

    return mistake(words) ?: signal_event(process, id);
}

static int evict_begin_command(struct words *words, struct kfd_process *process)
{
    u32 trigger = number(words);

    return mistake(words) ?: evict(process, trigger);
}

static int evict_end_command(struct words *words, struct kfd_process *process)
{
    return mistake(words) ?: restore(process);
}

static void pause_unlocked(struct kfd_process *process, u64 microseconds)
{
    mutex_unlock(&process->lock);
    pause_us(microseconds);
    mutex_lock(&process->lock);
}

static int evict_command(struct words *words, struct kfd_process *process)
{
    u32 trigger = number(words);
    u64 microseconds = number(words);
    u64 times = number_or(words, 1);
    u64 gap = number_or(words, 0);

    while (!mistake(words) && times-- && !fatal_signal_pending(current)) {
        evict(process, trigger);
        pause_unlocked(process, microseconds);
        restore(process);
        pause_unlocked(process, times ? gap : 0);
    }
    return mistake(words);
}

static const struct command {
    const char *name;
    int (*run)(struct words *words);
    int (*run_on)(struct words *words, struct kfd_process *process); /* for those whose first word is a PID */
} commands[] = {
    {"delay", delay_command},
    {"fail", fail_command},
    {"reply", reply_command},
    {"refuse-open", refuse_open_command},
    {"reset", reset_command},
    {"fault", NULL, fault_command},
    {"hw-exception", NULL, hang_command},
    {"signal", NULL, signal_command},
    {"evict", NULL, evict_command},
    {"evict-begin", NULL, evict_begin_command},
    {"evict-end", NULL, evict_end_command},
};

static int run_on_process(const struct command *command, struct words *words)
{
    const char *whom = word(words);
    pid_t pid = current->tgid;
    struct kfd_process *process;
    int error;

    if (strcmp(whom, "self") && kstrtoint(whom, 10, &pid))
        return -EINVAL;
    process = process_find(pid);
    if (!process)
        return -ESRCH;
    mutex_lock(&process->lock);
    error = command->run_on(words, process);
    mutex_unlock(&process->lock);
    process_put(process);
    return error;
}

static int run(struct words *words)
{
    const char *name = word(words);

    for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands); command++)
        if (!strcmp(command->name, name))
            return command->run ? command->run(words) : run_on_process(command, words);
    return -EINVAL;
}

static ssize_t control_write(struct file *file, const char __user *buffer, size_t size, loff_t *position)
{
    char *text = size > MAX_COMMAND_BYTES ? ERR_PTR(-E2BIG) : memdup_user_nul(buffer, size);
    char **argv;
    int error;

    if (IS_ERR(text))
        return PTR_ERR(text);
    argv = argv_split(GFP_KERNEL, text, NULL);
    kfree(text);
    if (!argv)
        return -ENOMEM;
    error = run(&(struct words){argv});
    argv_free(argv);
    return error ?: size;
}

static const struct proc_ops control_ops = {.proc_write = control_write};

int control_init(void)
{
    return proc_create(STANDIN_CONTROL_NAME, 0222, NULL, &control_ops) ? 0 : -ENOMEM;
}

void control_exit(void)
{
    remove_proc_entry(STANDIN_CONTROL_NAME, NULL);
}
