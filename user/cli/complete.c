#include "cli/complete.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "abi/abi.h"
#include "abi/tables.h"
#include "base/mem.h"
#include "base/units.h"
#include "run/options/option_table.h"
#include "sys/procfs.h"
#include "sys/sysfs.h"
#include "sys/task/task_stat.h"

#define SHELL_SAFE_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-"

struct completion {
    struct buf *out;
    const char *word;
    const char *item; /* the last part of the word, which is being completed */
};

static void offer(const struct completion *completion, const char *name, const char *description)
{
    const size_t typed = strlen(completion->item);
    if (strncmp(name, completion->item, typed) == 0)
        buf_printf(completion->out, "%s%s\t%s\n", completion->word, name + typed, description);
}

static void skip_to_last_item(struct completion *completion)
{
    const char *comma = strrchr(completion->item, ',');
    completion->item = comma ? comma + 1 : completion->item;
}

/* Names are offered in upper case, unless the user began in lower case. */
static void offer_in_typed_case(const struct completion *completion, const char *upper)
{
    char *name = mem_string(upper);
    for (char *c = name; islower((unsigned char)completion->item[0]) && *c; c++)
        *c = (char)tolower((unsigned char)*c);
    offer(completion, name, "");
    free(name);
}

static void offer_ioctls(struct completion completion)
{
    skip_to_last_item(&completion);
    completion.item += completion.item[0] == '!';
    for (unsigned bit = 0; bit < ABI_GROUPS; bit++)
        offer(&completion, abi_group_name(bit), "a group");
    /* Once "AM" is typed, offer the full names, which start with AMDKFD_IOC_. */
    const bool is_full = strncasecmp(completion.item, ABI_PREFIX, strlen("AM")) == 0;
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        if (abi_is_known(nr))
            offer_in_typed_case(&completion, is_full ? abi_name(nr) : abi_short_name(nr));
    }
}

static void offer_errnos(struct completion completion)
{
    skip_to_last_item(&completion);
    for (uint32_t error = 1; error < ABI_ERRNO_END; error++) {
        char unnamed[ABI_ERRNO_NAME_SIZE];
        const char *name = abi_errno_name(error, unnamed);
        if (name != unnamed)
            offer_in_typed_case(&completion, name);
    }
}

static void offer_gpus(struct completion completion)
{
    skip_to_last_item(&completion);
    struct capture_info machine = {0};
    sysfs_add_gpus(&machine, SYSFS_TOPOLOGY);
    for (size_t i = 0; i < machine.gpu_count; i++) {
        const struct gpu *gpu = &machine.gpus[i];
        char description[96];
        snprintf(description, sizeof(description), "index %zu, %s at %s", i, gpu->name, gpu->pci);
        offer(&completion, AS_HEX(gpu->id), description);
    }
    free(machine.gpus);
}

/* Offers the processes that use KFD, or all processes if those are not known. A name with characters that are
 * special to a shell is not shown. */
static void offer_processes(struct completion completion, bool by_name)
{
    skip_to_last_item(&completion);
    struct id_list pids = procfs_list("", "/sys/class/kfd/kfd/proc");
    if (!pids.count || procfs_namespace("pid")) {
        free(pids.ids);
        pids = procfs_list("", "/proc");
    }
    for (size_t i = 0; i < pids.count; i++) {
        struct task_stat stat;
        if (!task_lives(pids.ids[i], &stat))
            continue;
        const char *name = stat.comm[strspn(stat.comm, SHELL_SAFE_CHARS)] ? "" : stat.comm;
        char number[16];
        snprintf(number, sizeof(number), "%u", pids.ids[i]);
        if (!by_name)
            offer(&completion, number, name);
        else if (name[0])
            offer(&completion, name, "");
    }
    free(pids.ids);
}

static void complete_value(struct completion completion, const struct option_info *option)
{
    const enum completion_kind kind = option->type->completion;
    switch (kind) {
    case COMPLETE_FILES:
    case COMPLETE_DIRECTORIES:
    case COMPLETE_USERS:
        buf_printf(completion.out, "%s %td\n",
                   kind == COMPLETE_FILES ? "files" : (kind == COMPLETE_USERS ? "users" : "directories"),
                   completion.item - completion.word);
        break;
    case COMPLETE_IOCTLS:
        buf_str(completion.out, "words\n");
        offer_ioctls(completion);
        break;
    case COMPLETE_ERRNOS:
        buf_str(completion.out, "words\n");
        offer_errnos(completion);
        break;
    case COMPLETE_GPUS:
        buf_str(completion.out, "words\n");
        offer_gpus(completion);
        break;
    case COMPLETE_PIDS:
    case COMPLETE_COMMS:
        buf_str(completion.out, "words\n");
        offer_processes(completion, kind == COMPLETE_COMMS);
        break;
    case COMPLETE_CHOICE_LIST:
    case COMPLETE_CHOICE:
        buf_str(completion.out, "words\n");
        if (kind == COMPLETE_CHOICE_LIST)
            skip_to_last_item(&completion);
        for (size_t i = 0; option->type->choice && option->type->choice(i); i++)
            offer(&completion, option->type->choice(i), "");
        break;
    }
}

/* If the word has an option that takes a value, returns that option; otherwise returns null. `*value` is set
 * to the start of the value, or to null if the value is the next word. */
static const struct option_info *option_with_value(const char *word, const char **value)
{
    if (word[0] != '-')
        return NULL;
    for (const char *at = word + 1; *at; at++) {
        for (const struct option_info *option = option_table; option->name; option++) {
            const size_t size = strlen(option->name);
            if (option->argument && word[1] != '-' && option->letter == *at) {
                *value = at[1] ? at + 1 : NULL;
                return option;
            }
            if (option->argument && word[1] == '-' && strcspn(word + 2, "=") == size &&
                strncmp(word + 2, option->name, size) == 0) {
                *value = word[2 + size] ? word + 3 + size : NULL;
                return option;
            }
        }
    }
    return NULL;
}

static void offer_options(const struct completion *completion, enum view_id view)
{
    for (const struct option_info *option = option_table; option->name; option++) {
        char name[32];
        if (!option_is_for(option, view))
            continue;
        snprintf(name, sizeof(name), "--%s", option->name);
        offer(completion, name, option->help);
        if (option->letter)
            offer(completion, (const char[]){'-', option->letter, '\0'}, option->help);
    }
    if (view_runs_command(view))
        offer(completion, "--", "the command to run follows");
}

static void complete_operand(const struct completion *completion, enum view_id view)
{
    const bool is_option = completion->word[0] == '-';
    if (view == VIEW_DIFF && !is_option) {
        buf_str(completion->out, "files 0\n");
        return;
    }
    buf_str(completion->out, "words\n");
    if (is_option || (view != VIEW_SUMMARY && view != VIEW_LIST))
        offer_options(completion, view);
    else if (view == VIEW_LIST)
        offer_ioctls(*completion);
    for (enum view_id other = VIEW_SUMMARY + 1; view == VIEW_SUMMARY && other < VIEW_COUNT; other++)
        offer(completion, view_table[other].name, view_table[other].help);
}

void complete_line(struct buf *out, char *const *words, size_t count)
{
    const char *word = count ? words[count - 1] : "";
    struct completion completion = {out, word, word};
    enum view_id view = VIEW_SUMMARY;
    const char *value = NULL;
    for (size_t i = 0; i + 1 < count; i++) {
        if (strcmp(words[i], "--") == 0) {
            buf_printf(out, "command %zu\n", i + 1);
            return;
        }
        const struct option_info *option = option_with_value(words[i], &value);
        if (option && !value && ++i == count - 1) {
            complete_value(completion, option);
            return;
        }
        for (enum view_id other = 0; !option && view == VIEW_SUMMARY && other < VIEW_COUNT; other++)
            view = strcmp(words[i], view_table[other].name) == 0 ? other : view;
    }
    const struct option_info *option = option_with_value(word, &value);
    if (option && value)
        complete_value((struct completion){out, word, value}, option);
    else
        complete_operand(&completion, view);
}
