#include "run/options/parser.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "abi/abi.h"
#include "analysis/profile/grouping.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "run/options/open_list.h"
#include "run/options/operands.h"
#include "run/options/option_table.h"

enum {
    /* What getopt_long returns for an operand, and for the first long option. */
    GOT_OPERAND = 1,
    GOT_LONG = 256,
};

#define DEFAULT_RING_BYTES (4 * MIB)
#define SEND_ALL_RING_BYTES (16 * MIB)
#define STACK_RING_BYTES (64 * MIB)

struct parser {
    struct options *options;
    struct error *error;
    bool given[MAX_OPTIONS]; /* by row of the option table */
    struct buf filters;
    char *const *argv;
    struct open_list list;
    /* A word that was taken for an item of this option's list, but could also be an interval. */
    const struct option_info *doubtful_list;
    const char *doubtful_word;
    /* The operands INTERVAL and COUNT, or null. */
    const char *interval;
    const char *count;
};

static bool given(const struct parser *parser, const char *name)
{
    const struct option_info *option = option_named(name);
    assert(option);
    return parser->given[option - option_table];
}

/* Writes the shortest spelling: -p, or --follow. */
static void write_name(struct buf *out, const struct option_info *option)
{
    if (option->letter)
        buf_printf(out, "-%c", option->letter);
    else
        buf_printf(out, "--%s", option->name);
}

static int store(struct parser *parser, const struct option_info *option, const char *value)
{
    if (option->type->parse((char *)parser->options + option->destination, value))
        return 0;
    struct buf rule = {0};
    write_name(&rule, option);
    buf_printf(&rule, " takes %s", option->type->expected ? option->type->expected : "");
    if (!option->type->expected)
        value_list_choices(&rule, option->type);
    const int status = error_set(parser->error, EINVAL, "%s, not '%s'.", buf_text(&rule), value);
    buf_free(&rule);
    return status;
}

static int refuse_missing(const struct parser *parser, const struct option_info *option, const char *word)
{
    const char *hint = option->type->if_missing;
    return error_set(parser->error, EINVAL, "%s needs a value: %s%s.%s%s", word, option->argument,
                     option->type == &value_output ? ", or - for standard output" : "", hint ? " " : "",
                     hint ? hint : "");
}

/* After `-p $(pgrep x)` has found nothing, getopt_long takes the next option for the value. */
static bool is_missing(const struct option_info *option, const char *value)
{
    return option->type->if_missing &&
           (list_is_blank(value) || (value[0] == '-' && !isdigit((unsigned char)value[1])));
}

static int parse_option(struct parser *parser, const struct option_info *option, const char *value)
{
    if (is_missing(option, value)) {
        struct buf name = {0};
        write_name(&name, option);
        const int status = refuse_missing(parser, option, buf_text(&name));
        buf_free(&name);
        return status;
    }
    parser->list = (struct open_list){option->type->list ? option : NULL, value, value};
    if (given(parser, option->name) && (option->traits & TRAIT_ONCE))
        return error_set(parser->error, EINVAL, "--%s can be given only once.", option->name);
    parser->given[option - option_table] = true;
    if (option->traits & TRAIT_FILTER) {
        buf_str(&parser->filters, parser->filters.size ? " " : "");
        write_name(&parser->filters, option);
        buf_printf(&parser->filters, "%s%s", option->argument ? " " : "", value);
    }
    return store(parser, option, value);
}

static int unknown_option(const char *word, struct error *error)
{
    char name[64];
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + strspn(word, "-"), "="),
             word + strspn(word, "-"));
    const struct option_info *nearest = NULL;
    size_t min_distance = strlen(name) / 3 + 1;
    for (const struct option_info *option = option_table; option->name; option++) {
        const bool begins = strlen(name) > 2 && strncmp(option->name, name, strlen(name)) == 0;
        const size_t distance = begins ? strcmp(option->name, name) != 0 : text_distance(name, option->name);
        if (distance < min_distance || (distance == min_distance && !nearest && strlen(name) > 2)) {
            min_distance = distance;
            nearest = option;
        }
    }
    if (nearest && min_distance == 0 && word[1] == '-' && !nearest->argument && strchr(word, '='))
        return error_set(error, EINVAL, "--%s takes no value.", nearest->name);
    if (nearest)
        return error_set(error, EINVAL, "there is no option %s. Did you mean --%s?", word, nearest->name);
    return error_set(error, EINVAL, "there is no option %s. A command to run goes after --.", word);
}

static int continue_list(struct parser *parser, const char *word, enum list_word kind)
{
    const struct option_info *option = parser->list.option;
    assert(option);
    if (kind == WORD_MAY_BE_INTERVAL && !parser->doubtful_word) {
        parser->doubtful_list = option;
        parser->doubtful_word = word;
    }
    if (option->traits & TRAIT_FILTER)
        buf_printf(&parser->filters, "%s%s", kind == WORD_AFTER_COMMA ? "" : ",", word);
    parser->list.latest_word = word;
    return list_is_blank(word) ? 0 : store(parser, option, word);
}

static int take_interval_or_count(struct parser *parser, const char *word)
{
    if (parser->count)
        return error_set(parser->error, EINVAL,
                         "unexpected '%s'. Two numbers are an interval and a count, and PIDs go after -p.",
                         word);
    *(parser->interval ? &parser->count : &parser->interval) = word;
    return 0;
}

static const char *similar_view(const char *word)
{
    const char *similar = NULL;
    for (enum view_id view = VIEW_SUMMARY + 1; view < VIEW_COUNT; view++) {
        if (text_distance(word, view_table[view].name) <= (strlen(word) > 4 ? 2U : 1U))
            similar = view_table[view].name;
    }
    return similar && !operand_is_program(word) ? similar : NULL;
}

static int parse_recording(struct parser *parser, const char *word)
{
    const enum view_id view = parser->options->view;
    if (view == VIEW_RECORD)
        return error_set(parser->error, EINVAL, "`kfdprof record` takes its file after -o: -o %s.", word);
    if (!option_is_for(option_named("read"), view))
        return error_set(parser->error, EINVAL, "`kfdprof %s` cannot read a recording. `kfdprof %s` can.",
                         view_table[view].name, word);
    return parse_option(parser, option_named("read"), word);
}

static int parse_operand(struct parser *parser, int index)
{
    struct options *options = parser->options;
    const char *word = parser->argv[index];
    const struct option_info *list = parser->list.option;
    parser->list.option = NULL;
    if (options->view == VIEW_LIST || options->view == VIEW_DIFF) {
        *MEM_PUSH(options->operands.items, options->operands.count) = word;
        return 0;
    }
    if (options->view == VIEW_SUMMARY && view_named(word) != VIEW_SUMMARY) {
        options->view = view_named(word);
        return 0;
    }
    if (operand_is_recording(word))
        return parse_recording(parser, word);
    uint64_t ns;
    if (units_parse_time(word, &ns))
        return take_interval_or_count(parser, word);
    const bool means_default = strcmp(word, "report") == 0 || strcmp(word, "summary") == 0;
    if (options->view == VIEW_SUMMARY && means_default && access(word, F_OK) != 0)
        return error_set(parser->error, EINVAL,
                         "there is no view '%s'. The report is the default, so leave that word out.", word);
    const char *similar = options->view == VIEW_SUMMARY ? similar_view(word) : NULL;
    if (similar)
        return error_set(parser->error, EINVAL, "there is no view '%s'. Did you mean `kfdprof %s`?", word,
                         similar);
    /* The shell expands `-r *.kfd` to one value followed by operands. */
    if (options->recordings.count && (!list || strcmp(word, "-") == 0 || access(word, F_OK) == 0))
        return parse_option(parser, option_named("read"), word);
    if (options->view == VIEW_SUMMARY && strcmp(word, "help") == 0) {
        options->help = true;
        return 0;
    }
    if (list && list->type->list == LIST_OF_WORDS && isdigit((unsigned char)word[0]))
        return store(parser, list, word);
    if (word[0] && !word[strspn(word, "0123456789,")])
        return error_set(parser->error, EINVAL, "unexpected '%s'. PIDs go after -p: -p PID,PID.", word);
    return operand_refuse(options, parser->argv, index, list, parser->error);
}

/* Returns the option that getopt_long found, or null if there is none or the user did not spell it exactly.
 * An abbreviation would stop working when a later release adds a similar name. And `-csv` is a typing mistake
 * for `--csv`, not three options. */
static const struct option_info *option_found(const char *word, int got)
{
    if (got >= GOT_LONG) {
        const struct option_info *option = &option_table[got - GOT_LONG];
        return strcspn(word + 2, "=") == strlen(option->name) ? option : NULL;
    }
    for (const struct option_info *option = option_table; option->name; option++) {
        if (option->letter && option->letter == got)
            return option_named(word + 1) ? NULL : option;
    }
    return NULL;
}

static int parse_arguments(struct parser *parser, int argc, char *const *argv)
{
    struct option longs[MAX_OPTIONS] = {0};
    char letters[2 * MAX_OPTIONS + 3] = "-:";
    size_t used = strlen(letters);
    for (int i = 0; option_table[i].name; i++) {
        const struct option_info *option = &option_table[i];
        longs[i] = (struct option){option->name, option->argument ? required_argument : no_argument, NULL,
                                   GOT_LONG + i};
        if (option->letter)
            letters[used++] = option->letter;
        if (option->letter && option->argument)
            letters[used++] = ':';
    }
    optind = 0;
    opterr = 0;
    for (int status = 0;;) {
        const char *word = argv[MIN(MAX(optind, 1), argc)];
        const enum list_word kind = open_list_classify(&parser->list, word);
        if (kind != WORD_ENDS_LIST) {
            optind++;
            status = continue_list(parser, word, kind);
            if (status)
                return status;
            continue;
        }
        const int got = getopt_long(argc, argv, letters, longs, NULL);
        if (got == -1 && word && optind == argc)
            return error_set(parser->error, EINVAL, "there is no command after --.");
        if (got == -1) {
            parser->options->command = optind < argc ? argv + optind : NULL;
            return 0;
        }
        const struct option_info *option = option_found(word, got == ':' ? optopt : got);
        if (got == GOT_OPERAND)
            status = parse_operand(parser, optind - 1);
        else if (!option)
            status = unknown_option(word, parser->error);
        else if (got == ':')
            status = refuse_missing(parser, option, word);
        else
            status = parse_option(parser, option, optarg ? optarg : "");
        if (status)
            return status;
    }
}

static int check_doubtful_word(const struct parser *parser)
{
    const struct options *options = parser->options;
    if (!parser->doubtful_word || given(parser, "interval") || options->recordings.count ||
        !option_is_for(option_named("interval"), options->view))
        return 0;
    struct buf name = {0};
    write_name(&name, parser->doubtful_list);
    const int status = error_set(parser->error, EINVAL,
                                 "'%s' could belong to %s, or be an interval. Put a comma or -i before it.",
                                 parser->doubtful_word, buf_text(&name));
    buf_free(&name);
    return status;
}

static int check_view(const struct parser *parser)
{
    const struct options *options = parser->options;
    char view[32] = "the default view";
    if (options->view != VIEW_SUMMARY)
        snprintf(view, sizeof(view), "`kfdprof %s`", view_table[options->view].name);
    for (const struct option_info *option = option_table; option->name; option++) {
        if (!given(parser, option->name))
            continue;
        char name[32];
        if (option->letter)
            snprintf(name, sizeof(name), "-%c (--%s)", option->letter, option->name);
        else
            snprintf(name, sizeof(name), "--%s", option->name);
        if (!option_is_for(option, options->view))
            return error_set(parser->error, EINVAL, "%s makes no sense for %s.", name, view);
        if ((option->traits & TRAIT_LIVE) && options->recordings.count)
            return error_set(parser->error, EINVAL, "%s makes no sense for a recording (-r).", name);
    }
    if (options->command && !view_runs_command(options->view))
        return error_set(parser->error, EINVAL, "%s does not run a command.", view);
    return 0;
}

static int check_combinations(const struct parser *parser)
{
    const struct options *options = parser->options;
    const enum view_id view = options->view;
    size_t on_stdout = 0;
    for (enum output_id id = 0; id < OUTPUT_COUNT; id++)
        on_stdout += options->outputs[id] && strcmp(options->outputs[id], "-") == 0;
    const struct {
        bool is_broken;
        const char *message;
    } rules[] = {
        {options->command && (given(parser, "pid") || given(parser, "read")),
         "give one source: -p, -r or a command."},
        {(given(parser, "user") || given(parser, "env")) && !options->command,
         "--user and --env are for a command, after --."},
        {given(parser, "follow") && !given(parser, "pid") && !options->command, "--follow needs -p."},
        {(given(parser, "from") || given(parser, "to")) && !given(parser, "read") && view != VIEW_DIFF,
         "--from and --to are for a recording (-r). Use -d to limit a live run."},
        {given(parser, "from") && options->from.kind == options->to.kind &&
             options->from.ns >= options->to.ns,
         "--from must be earlier than --to."},
        {given(parser, "clock") && !given(parser, "perfetto"), "--clock needs --perfetto."},
        {given(parser, "namespace-pids") && !given(parser, "perfetto"), "--namespace-pids needs --perfetto."},
        {(given(parser, "await-cgroup") || given(parser, "private")) && !given(parser, "cgroup"),
         "--await-cgroup and --private need --cgroup PATH."},
        {(given(parser, "history-time") || given(parser, "history-memory") ||
          given(parser, "history-disk")) &&
             !given(parser, "history"),
         "--history-time, --history-memory and --history-disk need --history DIRECTORY."},
        {options->history_memory < MIB || options->history_disk < 64 * KIB,
         "--history-memory takes 1M or more, and --history-disk 64K or more."},
        {given(parser, "history") &&
             options->history_ns / 2 <
                 (options->interval_ns ? options->interval_ns : view_table[view].interval_ns),
         "--history-time must be at least twice the interval (-i)."},
        {given(parser, "max-size") && !given(parser, "record") && view != VIEW_RECORD,
         "--max-size is for `kfdprof record` and --record."},
        {view == VIEW_RECORD && !given(parser, "output"), "`kfdprof record` needs -o FILE."},
        {view == VIEW_DIFF && options->operands.count != 2, "`kfdprof diff` takes two recordings."},
        {given(parser, "listen") && given(parser, "textfile"), "give --listen or --textfile, not both."},
        {on_stdout > 1, "only one output can go to standard output (-)."},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].is_broken)
            return error_set(parser->error, EINVAL, "%s", rules[i].message);
    }
    return 0;
}

/* All -e options are joined into one list, because the effect of a `!` item depends on the other items. */
static int select_ioctls(struct options *options, struct error *error)
{
    struct buf list = {0};
    for (size_t i = 0; i < options->ioctls.count; i++)
        buf_printf(&list, "%s%s", i ? "," : "", options->ioctls.items[i]);
    bool selected[PLAN_NUMBERS];
    const int status = abi_select(buf_text(&list), selected, error);
    for (uint32_t nr = 0; nr < PLAN_NUMBERS && !status; nr++) {
        if (!selected[nr])
            ioctl_set_add(&options->request.calls.excluded, nr);
    }
    buf_free(&list);
    return status;
}

static void apply_view_defaults(struct options *options)
{
    const struct view_info *view = &view_table[options->view];
    options->duration_ns = options->duration_ns ? options->duration_ns : view->duration_ns;
    options->interval_ns = options->interval_ns ? options->interval_ns : view->interval_ns;
    options->by = options->by ? options->by : view->by;
    const char **outputs = options->outputs;
    if (options->view == VIEW_RECORD) {
        outputs[OUTPUT_RECORDING] = outputs[OUTPUT_TEXT];
        outputs[OUTPUT_TEXT] = NULL;
    } else if (!outputs[OUTPUT_TEXT] && !options_take_stdout(options)) {
        outputs[OUTPUT_TEXT] = "-";
    }
}

static enum holder_reads holder_reads_of(const struct options *options)
{
    if (options->view == VIEW_RESOURCES)
        return HOLDERS_ALWAYS;
    if (options->outputs[OUTPUT_RECORDING])
        return HOLDERS_IF_CHANGED;
    return options->request.reasons ? HOLDERS_IF_SHORT : HOLDERS_NEVER;
}

/* Asks the capture for what the view and the outputs need. */
static void complete_request(struct options *options)
{
    const char *const *outputs = options->outputs;
    struct request *request = &options->request;
    request->processes.follow |= options->command != NULL;
    request->stacks |= outputs[OUTPUT_FOLDED] != NULL;
    /* A recording may be replayed with --by gpu. */
    request->by_gpu = (options->by & BY_GPU) || options->user_filter.gpus.count || outputs[OUTPUT_RECORDING];
    request->calls.failed |= user_filter_implies_failed(&options->user_filter);
    request->calls.by_gpu_or_errno = user_filter_selects_calls(&options->user_filter);
    request->as_service = options->view == VIEW_SERVE;
    request->sample_threads = outputs[OUTPUT_RECORDING] || options->view == VIEW_THREADS;
    request->hangs = request->sample_threads || options->view == VIEW_SUMMARY || options->view == VIEW_TOP ||
                     request->as_service || outputs[OUTPUT_HTML] || outputs[OUTPUT_PERFETTO];
    request->all_queues = options->view == VIEW_THREADS;
    request->facts = outputs[OUTPUT_RECORDING] || outputs[OUTPUT_HTML];
    request->ioctls_only = !outputs[OUTPUT_RECORDING] && options->view == VIEW_THREADS;
    request->reasons =
        outputs[OUTPUT_RECORDING] || outputs[OUTPUT_HTML] || outputs[OUTPUT_PERFETTO] ||
        (options->view != VIEW_SERVE && options->view != VIEW_THREADS && options->view != VIEW_RESOURCES);
    request->holders = holder_reads_of(options);
    request->send_all |= options->view == VIEW_TRACE || outputs[OUTPUT_RECORDING] ||
                         outputs[OUTPUT_PERFETTO] || outputs[OUTPUT_HTML] || outputs[OUTPUT_FOLDED];
    if (!request->ring_bytes && request->stacks)
        request->ring_bytes = STACK_RING_BYTES;
    if (!request->ring_bytes)
        request->ring_bytes = request->send_all || request->why ? SEND_ALL_RING_BYTES : DEFAULT_RING_BYTES;
}

int options_parse(struct options *options, int argc, char *const *argv, struct error *error)
{
    *options = (struct options){0};
    struct parser parser = {.options = options, .error = error, .argv = argv};
    int status = 0;
    for (const struct option_info *option = option_table; option->name && !status; option++)
        status = option->default_value ? store(&parser, option, option->default_value) : 0;
    status = status ? status : parse_arguments(&parser, argc, argv);
    if (!status && !options->help && !options->version) {
        status = check_doubtful_word(&parser);
        if (!status && parser.interval)
            status = operands_apply_interval(options, parser.interval, parser.count, error);
        status = status ? status : check_view(&parser);
        status = status ? status : check_combinations(&parser);
        if (!status && options->ioctls.count)
            status = select_ioctls(options, error);
    }
    snprintf(options->filters, sizeof(options->filters), "%s", buf_text(&parser.filters));
    buf_free(&parser.filters);
    options->request.send_all |= given(&parser, "slower-than");
    apply_view_defaults(options);
    complete_request(options);
    return status;
}
