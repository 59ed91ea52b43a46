// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Delays and replies that tests have ordered for the coming calls of each ioctl number, in any process. */
#include "standin.h"

#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

static struct script {
    u64 delay_us, delays_left;
    struct list_head replies;
} scripts[256];

static DEFINE_MUTEX(scripts_lock);
int open_errno;

static struct script *lock_script(u8 number)
{
    mutex_lock(&scripts_lock);
    if (!scripts[number].replies.next)
        INIT_LIST_HEAD(&scripts[number].replies);
    return &scripts[number];
}

/* Only SIGKILL cuts it short, as with slow work in the real driver. */
void pause_us(u64 microseconds)
{
    ktime_t end = ktime_add_us(ktime_get(), microseconds);

    while (microseconds && ktime_before(ktime_get(), end) && !fatal_signal_pending(current)) {
        set_current_state(TASK_KILLABLE);
        schedule_hrtimeout(&end, HRTIMER_MODE_ABS);
    }
}

void script_delay(u8 number, u64 microseconds, u64 times)
{
    struct script *script = lock_script(number);

    script->delay_us = microseconds;
    script->delays_left = times;
    mutex_unlock(&scripts_lock);
}

void apply_delay(u8 number)
{
    struct script *script = lock_script(number);
    u64 microseconds = 0;

    if (script->delays_left) {
        script->delays_left--;
        microseconds = script->delay_us;
    }
    mutex_unlock(&scripts_lock);
    pause_us(microseconds);
}

void free_reply(struct reply *reply)
{
    for (unsigned int i = 0; i < reply->patch_count; i++)
        kfree(reply->patches[i].bytes);
    kfree(reply);
}

void script_reply(u8 number, struct reply *reply)
{
    list_add_tail(&reply->link, &lock_script(number)->replies);
    mutex_unlock(&scripts_lock);
}

bool has_reply(u8 number)
{
    bool found = !list_empty(&lock_script(number)->replies);

    mutex_unlock(&scripts_lock);
    return found;
}

static int apply_patch(const struct patch *patch, u8 *args, size_t size)
{
    u64 pointer;

    if ((size_t)patch->offset + (patch->indirect ? sizeof(pointer) : patch->size) > size)
        return -E2BIG;
    if (!patch->indirect) {
        memcpy(args + patch->offset, patch->bytes, patch->size);
        return 0;
    }
    memcpy(&pointer, args + patch->offset, sizeof(pointer));
    return copy_to_user(u64_to_user_ptr(pointer + patch->skip), patch->bytes, patch->size) ? -EFAULT : 0;
}

bool apply_reply(u8 number, void *args, size_t size, int *result)
{
    struct reply *reply = list_first_entry_or_null(&lock_script(number)->replies, struct reply, link);
    bool applies = reply && !reply->skip;
    int error = 0;

    if (applies) {
        for (unsigned int i = 0; !error && i < reply->patch_count; i++)
            error = apply_patch(&reply->patches[i], args, size);
        *result = error ?: reply->result;
        if (!--reply->times) {
            list_del(&reply->link);
            free_reply(reply);
        }
    } else if (reply) {
        reply->skip--;
    }
    mutex_unlock(&scripts_lock);
    return applies;
}

void script_reset(void)
{
    WRITE_ONCE(open_errno, 0);
    for (int number = 0; number < ARRAY_SIZE(scripts); number++) {
        struct script *script = lock_script(number);
        struct reply *reply, *next;

        script->delays_left = 0;
        list_for_each_entry_safe(reply, next, &script->replies, link) {
            list_del(&reply->link);
            free_reply(reply);
        }
        mutex_unlock(&scripts_lock);
    }
}
