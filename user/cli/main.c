/* The entry point: parses the command line, and connects a source, a view and the outputs (see run/run.h). */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "abi/abi.h"
#include "cli/complete.h"
#include "cli/help.h"
#include "replay/replay.h"
#include "run/live.h"
#include "run/options/option_table.h"
#include "run/options/parser.h"
#include "run/say.h"
#include "sys/signals.h"
#include "views/views.h"

static const struct {
    int (*start)(struct run *run);
    bool has_source;
} views[VIEW_COUNT] = {
    [VIEW_SUMMARY] = {view_summary, true},
    [VIEW_TRACE] = {view_trace, true},
    [VIEW_THREADS] = {view_threads, true},
    [VIEW_RESOURCES] = {view_resources, true},
    [VIEW_TOP] = {view_top, true},
    [VIEW_RECORD] = {NULL, true}, /* its only stage is the recorder, in `writers` below */
    [VIEW_DIFF] = {view_diff, false},
    [VIEW_SERVE] = {view_serve, true},
    [VIEW_LIST] = {view_list, false},
    [VIEW_CHECK] = {view_check, false},
    [VIEW_INFO] = {view_info, false}, /* it reads recordings, but never traces */
};

/* These outputs are stages of their own. The view fills the others. */
static int (*const writers[OUTPUT_COUNT])(struct run *run) = {
    [OUTPUT_HTML] = writer_html,
    [OUTPUT_PERFETTO] = writer_perfetto,
    [OUTPUT_FOLDED] = writer_folded,
    [OUTPUT_RECORDING] = view_record,
};

/* Prints the text and frees it. */
static int print(struct buf *text)
{
    const bool written = fwrite(text->data, 1, text->size, stdout) == text->size && fflush(stdout) == 0;
    buf_free(text);
    return written ? STATUS_OK : STATUS_FAILED;
}

static int print_help_or_version(const struct options *options)
{
    struct buf text = {0};
    if (options->help)
        help_text(&text, options->view);
    else
        buf_printf(&text, "kfdprof %s (KFD ABI %s)\n", KFDPROF_VERSION, abi_version());
    return print(&text);
}

static int run_view(const struct options *options, const struct account *sudo_user, struct launch *launch)
{
    struct run run;
    int status = run_open(&run, options, sudo_user);
    if (!status && views[options->view].start)
        status = views[options->view].start(&run);
    for (enum output_id id = 0; id < OUTPUT_COUNT && !status; id++)
        status = writers[id] && options->outputs[id] ? writers[id](&run) : STATUS_OK;
    if (!status && options->recordings.count)
        replay_run(&run);
    else if (!status && views[options->view].has_source)
        live_run(&run, launch);
    const int close_status = run_close(&run);
    return close_status ? close_status : status;
}

/* These three are the ordinary ways to end a run. After any other signal, the status says which it was. */
static int status_of_signal(int number)
{
    return !number || number == SIGINT || number == SIGTERM || number == SIGHUP ? STATUS_OK : 128 + number;
}

static int execute(const struct options *options)
{
    struct account *sudo_user = account_of_sudo();
    struct launch launch = {0};
    struct error error;
    int status = options->command && launch_prepare(&launch, options, sudo_user, &error) ? say_error(&error)
                                                                                         : STATUS_OK;
    signals_ignore_write_faults();
    status = status ? status : run_view(options, sudo_user, &launch);
    const int ending = launch.pid ? launch_finish(&launch) : status_of_signal(signals_seen().number);
    status = status ? status : ending;
    account_free(sudo_user);
    return status;
}

/* Opens /dev/null for each standard stream that is closed. Otherwise the next file to be opened would get
 * that stream's descriptor. */
static void open_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            _exit(STATUS_FAILED);
    }
}

int main(int argc, char **argv)
{
    open_standard_streams();
    if (argc > 1 && strcmp(argv[1], "--complete") == 0) {
        struct buf answer = {0};
        complete_line(&answer, argv + 2, (size_t)argc - 2);
        return print(&answer);
    }
    struct options options;
    struct error error;
    int status = STATUS_USAGE;
    if (options_parse(&options, argc, argv, &error)) {
        say_error(&error);
        say("Try `kfdprof %s%s--help`.", view_table[options.view].name,
            options.view == VIEW_SUMMARY ? "" : " ");
    } else if (options.help || options.version) {
        status = print_help_or_version(&options);
    } else {
        status = execute(&options);
    }
    options_free(&options);
    return status;
}
