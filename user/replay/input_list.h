/* The recordings of one replay. A file has several if they were joined, as with cat. */
#pragma once

#include "replay/input.h"

/* Zero it, and set `options`. */
struct input_list {
    const struct options *options;
    struct replay_input **items;
    size_t count;
    struct known_capture *captures;
};

/* Adds every recording of a regular file, or the first one of a pipe. `path` is "-" for standard input. */
int input_list_add_file(struct input_list *list, const char *path, struct error *error);
/* Adds the recording that follows `earlier` in its file. See reader_has_following. */
int input_list_add_following(struct input_list *list, struct replay_input *earlier, struct error *error);
/* Also frees each recording's capture_info. */
void input_list_clear(struct input_list *list);

static inline struct replay_input *input_list_last(const struct input_list *list)
{
    return list->items[list->count - 1];
}
