#include "replay/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"
#include "format/losses.h"
#include "record/wall_clock.h"
#include "run/say.h"

static void warn(void *self, const char *text)
{
    (void)self;
    say("kfdprof: warning: %s", text);
}

static const char *open_advice(int code)
{
    if (code == EACCES)
        return ". Only the user who made a recording can read it: ask them for a copy.";
    return code == EMFILE ? ". Raise the limit with `ulimit -n`, or give files in place of pipes." : "";
}

int replay_input_open(struct replay_input *input, const char *path, struct error *error)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    input->file = is_stdin ? "standard input" : path;
    input->number = 1;
    input->name = mem_string(input->file);
    input->fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status))
        return error_set(error, errno, "cannot read %s: %s%s", path, strerror(errno), open_advice(errno));
    if (isatty(input->fd))
        return error_set(error, EINVAL, "%s is a terminal, not a kfdprof recording", input->name);
    input->is_file = S_ISREG(status.st_mode);
    const int failure =
        reader_open(&input->reader, input->fd, input->name, (struct reader_listener){warn, NULL}, error);
    if (!failure)
        replay_input_advance(input);
    return failure;
}

int replay_input_open_following(struct replay_input *input, struct replay_input *earlier, struct error *error)
{
    input->file = earlier->file;
    input->number = earlier->number + 1;
    struct buf name = {0};
    buf_printf(&name, "%s (recording %zu)", input->file, input->number);
    buf_text(&name);
    input->name = name.data;
    input->fd = -1;
    input->is_file = earlier->is_file;
    const int failure = reader_open_following(&input->reader, earlier->reader, input->name, error);
    if (!failure)
        replay_input_advance(input);
    return failure;
}

void replay_input_close(struct replay_input *input)
{
    window_clear(&input->window);
    reader_free(input->reader);
    free(input->name);
    if (input->fd >= 0)
        close(input->fd);
}

void replay_input_warn_missing(const struct replay_input *input, const struct options *options)
{
    const struct capture_info *source = reader_source(input->reader);
    if (source->filters[0])
        say("%s was recorded with `%s`, so it lacks what those filters excluded.", input->name,
            source->filters);
    if (options->request.stacks && !options->outputs[OUTPUT_FOLDED] && !(source->features & CAPTURES_STACKS))
        say("%s has no stacks: it was recorded without --stack.", input->name);
    if (options->request.why && !(source->features & CAPTURES_WHY))
        say("%s does not look inside calls: it was recorded without --why.", input->name);
    if (options->request.all_ioctls && !(source->features & CAPTURES_OTHER_IOCTLS))
        say("%s has no ioctls of other devices: it was recorded without --all-ioctls.", input->name);
    if (options->view == VIEW_TRACE && losses_missing_hooks(source->features))
        say("%s: %s", input->name, losses_missing_hooks(source->features));
}

void replay_input_place(struct replay_input *input, const struct options *options, bool is_merged)
{
    input->dates = date_window_find(input->reader, input->head->time_ns, options, is_merged);
    input->head_unix_ns = capture_unix_ns(input->head->source, input->head->time_ns);
}

void replay_input_warn_stepped(const struct replay_input *input, const struct options *options,
                               bool is_merged)
{
    const struct clock_step *step = wall_clock_step_at(reader_source(input->reader), input->window.to_ns);
    if (!step || step->time_ns <= input->dates.aligned_ns)
        return;
    if (!input->is_file && date_window_has_date(options))
        say("kfdprof: warning: the clock of %s was stepped to %s. In a pipe, --from and --to use the clock "
            "as it was before. Save it to a file first.",
            input->name, AS_DATE(step->date_ns));
    else if (is_merged)
        say("kfdprof: warning: the clock of %s was stepped to %s, but the merge orders its calls by the "
            "clock as it was before. To use the new clock, give --from a later date.",
            input->name, AS_DATE(step->date_ns));
}

/* A report lists all the filters that apply: those of the capture, and those of this replay. */
static void add_filters(struct capture_info *source, const char *filters)
{
    const size_t used = strlen(source->filters);
    if (*filters)
        snprintf(source->filters + used, sizeof(source->filters) - used, "%s%s", used ? " " : "", filters);
}

void replay_input_connect(struct replay_input *input, const struct options *options, struct tracker *tracker,
                          struct filter_notes *notes)
{
    add_filters(reader_source(input->reader), options->filters);
    input->window.tracker = tracker;
    input->window.filter = filter_new(options->request.calls, options->request.processes, notes);
}

void replay_input_advance(struct replay_input *input)
{
    const struct record *head = input->window.has_ended ? NULL : reader_next(input->reader);
    input->head = head;
    if (head)
        input->head_unix_ns = capture_unix_ns(head->source, record_end_ns(head));
}
