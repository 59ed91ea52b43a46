#include "replay/input_list.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/mem.h"
#include "run/say.h"

enum {
    /* The descriptors that are left free for outputs and pipes. */
    SPARE_DESCRIPTORS = 32,
};

struct known_capture {
    struct buf key;
    const char *name;
    UT_hash_handle hh;
};

static void warn_if_duplicate(struct input_list *list, const struct replay_input *input)
{
    const struct capture_info *source = reader_source(input->reader);
    struct buf key = {0};
    buf_add(&key, &source->start_unix_ns, sizeof(source->start_unix_ns));
    buf_str(&key, source->host);
    struct known_capture *known;
    HASH_FIND(hh, list->captures, key.data, (unsigned)key.size, known);
    if (known) {
        say("kfdprof: warning: %s and %s are the same recording, so its calls count twice.", known->name,
            input->name);
        buf_free(&key);
        return;
    }
    known = mem_alloc(1, sizeof(*known));
    *known = (struct known_capture){.key = key, .name = input->name};
    HASH_ADD_KEYPTR(hh, list->captures, key.data, (unsigned)key.size, known);
}

static struct replay_input *add_input(struct input_list *list)
{
    struct replay_input *input = mem_alloc(1, sizeof(*input));
    input->index = list->count;
    return *MEM_PUSH(list->items, list->count) = input;
}

static void warn_about(struct input_list *list, const struct replay_input *input)
{
    warn_if_duplicate(list, input);
    replay_input_warn_missing(input, list->options);
}

int input_list_add_following(struct input_list *list, struct replay_input *earlier, struct error *error)
{
    struct replay_input *input = add_input(list);
    const int status = replay_input_open_following(input, earlier, error);
    if (!status)
        warn_about(list, input);
    return status;
}

/* Raises the limit on open files as far as it can, if this descriptor is near it. */
static bool may_stay_open(int fd)
{
    struct rlimit limit;
    const rlim_t needed = (rlim_t)fd + SPARE_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &limit) || needed < limit.rlim_cur)
        return true;
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0 &&
           needed < limit.rlim_max;
}

int input_list_add_file(struct input_list *list, const char *path, struct error *error)
{
    struct replay_input *first = add_input(list);
    int status = replay_input_open(first, path, error);
    if (status)
        return status;
    warn_about(list, first);
    while (!status && reader_has_following(input_list_last(list)->reader))
        status = input_list_add_following(list, input_list_last(list), error);
    if (status || may_stay_open(first->fd) || !first->is_file || strcmp(path, "-") == 0)
        return status;
    for (size_t i = first->index; i < list->count; i++)
        reader_use_path(list->items[i]->reader, path);
    close(first->fd);
    first->fd = -1;
    return 0;
}

void input_list_clear(struct input_list *list)
{
    HASH_DRAIN(list->captures, known) {
        buf_free(&known->key);
        free(known);
    }
    for (size_t i = 0; i < list->count; i++) {
        replay_input_close(list->items[i]);
        free(list->items[i]);
    }
    free(list->items);
    *list = (struct input_list){0};
}
