#include "cli/help.h"

#include <stdbool.h>

#include "base/mem.h"

enum {
    HELP_COLUMN = 28,
    EXAMPLE_COLUMN = 52,
};

static const struct {
    enum view_id view;
    const char *command;
    const char *description;
} examples[] = {
    {VIEW_SUMMARY, "sudo kfdprof -- python train.py", "profile a program from its start"},
    {VIEW_SUMMARY, "sudo kfdprof -p 4242 -d 10", "profile a running program for ten seconds"},
    {VIEW_SUMMARY, "sudo kfdprof -i 5 --csv node.csv", "report on the whole machine every five seconds"},
    {VIEW_SUMMARY, "kfdprof run.kfd --rank 0-3 --gpu 0", "see some ranks' calls on one GPU, in a recording"},
    {VIEW_TRACE, "sudo kfdprof trace --failed -- ./app", "see each failed call and its arguments"},
    {VIEW_TRACE, "sudo kfdprof trace --slower-than 10ms --stack", "see slow calls and their callers"},
    {VIEW_THREADS, "sudo kfdprof threads -p 4242", "see where a process hangs"},
    {VIEW_RESOURCES, "sudo kfdprof resources --stack -- ./app", "see what a program leaks"},
    {VIEW_TOP, "sudo kfdprof top --by job", "watch a node"},
    {VIEW_RECORD, "sudo kfdprof record -o run.kfd -- ./app", "record; `kfdprof -r run.kfd` shows it"},
    {VIEW_DIFF, "kfdprof diff good.kfd bad.kfd", "compare two runs"},
    {VIEW_SERVE, "sudo kfdprof serve", "serve metrics on 127.0.0.1"},
    {VIEW_LIST, "kfdprof list create_queue", "see one ioctl's fields and errnos"},
    {VIEW_CHECK, "sudo kfdprof check", "can this machine be traced?"},
    {VIEW_INFO, "kfdprof info -r run.kfd", "see the versions and settings of a recorded run"},
};

static void add_description(struct buf *out, size_t start, size_t column, const char *description)
{
    buf_char(out, ' ');
    buf_align_left(out, start, column);
    buf_str(out, description);
}

static void add_views(struct buf *out)
{
    buf_str(out, "\nViews:\n");
    for (enum view_id view = 0; view < VIEW_COUNT; view++) {
        const size_t start = out->size;
        buf_printf(out, "  kfdprof %s %s", view_table[view].name, view_table[view].operands);
        add_description(out, start, HELP_COLUMN, view_table[view].help);
        buf_char(out, '\n');
    }
}

static void add_options(struct buf *out, enum view_id view)
{
    const char *section = NULL;
    for (const struct option_info *option = option_table; option->name; option++) {
        section = option->section ? option->section : section;
        if (view != VIEW_SUMMARY && !option_is_for(option, view))
            continue;
        if (section)
            buf_printf(out, "\n%s:\n", section);
        section = NULL;
        const size_t start = out->size;
        if (option->letter)
            buf_printf(out, "  -%c, ", option->letter);
        buf_align_left(out, start, 6);
        buf_printf(out, "--%s %s", option->name, option->argument ? option->argument : "");
        add_description(out, start, HELP_COLUMN + 3, option->help);
        if (option->type->choice) {
            buf_char(out, ' ');
            value_list_choices(out, option->type);
        }
        if (option->default_value)
            buf_printf(out, " (default %s)", option->default_value);
        buf_char(out, '\n');
    }
}

void help_text(struct buf *out, enum view_id view)
{
    const struct view_info *info = &view_table[view];
    const bool is_general = view == VIEW_SUMMARY;
    buf_printf(out, "Usage: kfdprof %s%s%s [OPTION...]%s%s%s\n", is_general ? "[VIEW]" : info->name,
               info->operands[0] ? " " : "", info->operands,
               option_is_for(option_named("read"), view) ? " [RECORDING...]" : "",
               option_is_for(option_named("interval"), view) ? " [INTERVAL [COUNT]]" : "",
               view_runs_command(view) ? " [-- COMMAND [ARG...]]" : "");
    if (is_general) {
        buf_str(
            out,
            "Shows what programs ask of AMD's GPU compute driver (KFD, /dev/kfd), and what that costs.\n");
        add_views(out);
    } else {
        buf_printf(out, "%c%s.\n", info->help[0] & ~0x20, info->help + 1);
    }
    add_options(out, view);
    buf_str(out, "\nExamples:\n");
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        const size_t start = out->size;
        if (is_general || examples[i].view == view) {
            buf_printf(out, "  %s", examples[i].command);
            add_description(out, start, EXAMPLE_COLUMN, examples[i].description);
            buf_char(out, '\n');
        }
    }
    if (is_general)
        buf_str(out, "\nExit status: 0 for success, 1 for a failure, 2 for wrong usage, 3 for a diff above "
                     "--fail-above.\n"
                     "With a COMMAND, the status is the command's, unless kfdprof itself failed.\n");
}
