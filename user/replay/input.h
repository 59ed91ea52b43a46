/* One recording that is being read, and the window and filters that its records pass through. */
#pragma once

#include "recording/read/reader.h"
#include "replay/date_window.h"
#include "replay/window.h"
#include "run/options/options.h"

struct replay_input {
    size_t index; /* in its input_list */
    /* The file's name, and the recording's number in that file, from 1. `name` has both. */
    const char *file;
    size_t number;
    char *name;
    int fd; /* only a file's first recording owns the descriptor; otherwise -1 */
    bool is_file;
    struct reader *reader;
    /* The next record, and the wall-clock time at which it ended. */
    const struct record *head;
    uint64_t head_unix_ns;
    struct date_window dates;
    struct window window;
};

/* Opens a file's first recording, and reads its START into `head`. `input` must be zeroed. `path` is "-" for
 * standard input. Call replay_input_close even if this fails. */
int replay_input_open(struct replay_input *input, const char *path, struct error *error);
/* The same, for the recording that follows `earlier` in its file. */
int replay_input_open_following(struct replay_input *input, struct replay_input *earlier,
                                struct error *error);
/* Also frees the recording's capture_info. */
void replay_input_close(struct replay_input *input);
/* Tells the user if the recording lacks data that the options or the view ask for. */
void replay_input_warn_missing(const struct replay_input *input, const struct options *options);
/* Places the recording in time, and sets `dates`. `head` must be the START. */
void replay_input_place(struct replay_input *input, const struct options *options, bool is_merged);
/* After the replay, tells the user of a clock step that the merge, --from or --to could not allow for. */
void replay_input_warn_stepped(const struct replay_input *input, const struct options *options,
                               bool is_merged);
/* Connects the window to the tracker, and sets its filters from the options. */
void replay_input_connect(struct replay_input *input, const struct options *options, struct tracker *tracker,
                          struct filter_notes *notes);
/* Reads the next record into `head`, which becomes null after the END. */
void replay_input_advance(struct replay_input *input);
