/* kfdprof serve. */
#include "analysis/profile/profile.h"
#include "base/mem.h"
#include "run/say.h"
#include "sys/privileges.h"
#include "views/serve/http_process.h"
#include "views/serve/job_histories.h"
#include "views/serve/metrics.h"
#include "views/serve/textfile.h"
#include "views/views.h"

enum {
    MAX_GROUPS = 256,
    MAX_ROWS = 1024,
    /* A window holds each of its processes, even one that has exited, until its end. */
    MAX_WINDOW_PROCESSES = 1024,
};

enum serve_mode {
    SERVE_HTTP,
    SERVE_FILE,
    SERVE_STDOUT, /* once, at the end */
};

struct serve_view {
    struct stage stage;
    struct rolling_stats rolling;
    struct recent_findings findings;
    struct job_histories history;
    enum serve_mode mode;
    struct http_process server;
    struct textfile file;
    bool server_is_current;
    bool is_ending;
};

static void on_event(struct stage *stage, const struct event *event)
{
    struct serve_view *view = (struct serve_view *)stage;
    if (event->type == EVENT_START)
        view->rolling.source = event->record->source;
    profile_add(view->findings.window, event);
}

static void on_record(struct stage *stage, const struct record *record)
{
    job_histories_add(&((struct serve_view *)stage)->history, record);
}

static void add_metrics(struct buf *out, const struct serve_view *view)
{
    metrics_text(out, &view->rolling, &view->findings,
                 view->history.files.path ? &view->history.files : NULL);
}

static int publish(struct serve_view *view, struct error *error)
{
    struct buf text = {0};
    add_metrics(&text, view);
    const int status = view->mode == SERVE_FILE ? textfile_replace(&view->file, &text, error)
                                                : http_process_answer(&view->server, &text, error);
    buf_free(&text);
    return status;
}

static int attached(struct stage *stage, struct error *error)
{
    struct serve_view *view = (struct serve_view *)stage;
    const bool to_file = view->mode == SERVE_FILE;
    const struct history_files *files = &view->history.files;
    int status = privileges_keep_for_capture(to_file ? view->file.uid : files->uid,
                                             to_file ? view->file.gid : files->gid, error);
    if (!status && files->path)
        status = history_files_check(files, error);
    if (status || view->mode == SERVE_STDOUT)
        return status;
    if (to_file)
        return publish(view, error);
    status = http_process_listen(&view->server, error);
    struct buf address = {0};
    address_text(&address, &view->server.address);
    if (!status)
        say("Serving metrics at http://%s/metrics", buf_text(&address));
    buf_free(&address);
    return status;
}

static void report(struct stage *stage)
{
    struct serve_view *view = (struct serve_view *)stage;
    struct report *result = profile_report(stage->profile, &stage->run->tracker.lost_in_interval);
    rolling_stats_add(&view->rolling, result, &stage->run->tracker);
    job_histories_update(&view->history, &result->findings, view->is_ending);
    recent_findings_update(&view->findings, result, &view->rolling);
    report_free(result);
    view->server_is_current = false;
    struct error error;
    if (view->mode == SERVE_FILE && !stage->run->failed && publish(view, &error))
        stage->run->failed = say_error(&error);
}

/* The metrics are formatted only when a scrape requests them, and at most once for each interval. */
static bool idle(struct stage *stage)
{
    struct serve_view *view = (struct serve_view *)stage;
    struct error error;
    int status = view->mode == SERVE_HTTP ? http_process_is_waiting(&view->server, &error) : 0;
    if (status > 0) {
        status = view->server_is_current ? http_process_answer(&view->server, NULL, &error)
                                         : publish(view, &error);
        view->server_is_current = true;
    }
    if (status)
        stage->run->failed = say_error(&error);
    return status != 0;
}

static void finish(struct stage *stage)
{
    struct serve_view *view = (struct serve_view *)stage;
    view->is_ending = true;
    report(stage);
    if (view->mode == SERVE_STDOUT)
        add_metrics(&stage->run->sinks[OUTPUT_TEXT]->buf, view);
}

static void destroy(struct stage *stage)
{
    struct serve_view *view = (struct serve_view *)stage;
    if (view->mode == SERVE_HTTP)
        http_process_close(&view->server);
    if (view->mode == SERVE_FILE)
        textfile_close(&view->file);
    job_histories_clear(&view->history);
    history_files_close(&view->history.files);
    recent_findings_clear(&view->findings);
    rolling_stats_clear(&view->rolling);
}

int view_serve(struct run *run)
{
    const struct options *options = run->options;
    const char *path = options->textfile;
    struct serve_view *view = mem_alloc(1, sizeof(*view));
    *view = (struct serve_view){
        .stage = {.profile = profile_new(&run->tracker, options->by, options->max_processes),
                  .on_event = on_event,
                  .on_record = options->history ? on_record : NULL,
                  .report = report,
                  .finish = finish,
                  .destroy = destroy,
                  .attached = attached,
                  .idle = idle},
        .rolling = {.by = options->by, .limits = {MAX_GROUPS, MAX_ROWS, options->expiry_ns}},
        .findings.window =
            profile_new(&run->tracker, BY_PROCESS, MIN(options->max_processes, MAX_WINDOW_PROCESSES)),
        .history = {options->history_ns, options->history_memory,
                    .files = {.directory = -1, .uid = PRIVILEGES_NOBODY, .gid = PRIVILEGES_NOBODY}},
        .mode = !path ? SERVE_HTTP : (strcmp(path, "-") == 0 ? SERVE_STDOUT : SERVE_FILE),
    };
    run_add(run, &view->stage);
    struct error error;
    if (view->mode == SERVE_FILE && textfile_open(&view->file, path, run->sudo_user, &error))
        return say_error(&error);
    if (view->mode == SERVE_HTTP && http_process_open(&view->server, &options->listen, &error))
        return say_error(&error);
    if (options->history && history_files_open(&view->history.files, options->history, options->history_disk,
                                               run->sudo_user, &error))
        return say_error(&error);
    view->stage.has_fd = view->mode == SERVE_HTTP;
    view->stage.fd = view->server.channel;
    return STATUS_OK;
}
