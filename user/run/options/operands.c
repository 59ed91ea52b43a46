#include "run/options/operands.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "recording/format.h"

#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* run.kfd, and also run.kfd.partial or run.kfd.gz, for which the reader has a message. */
static bool has_extension(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *last = strrchr(name, '.');
    return (last && strcmp(last, ".kfd") == 0) || strstr(name, ".kfd.");
}

bool operand_has_recording_header(const char *path)
{
    struct file_header header;
    const int fd = open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool found =
        pread(fd, &header, sizeof(header), 0) == sizeof(header) && file_header_is_valid(&header);
    close(fd);
    return found;
}

bool operand_is_recording(const char *word)
{
    struct stat status;
    return has_extension(word) ||
           (stat(word, &status) == 0 &&
            (S_ISFIFO(status.st_mode) || (S_ISREG(status.st_mode) && operand_has_recording_header(word))));
}

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool operand_is_program(const char *word)
{
    if (strchr(word, '/'))
        return is_executable(word);
    bool found = false;
    struct buf path = {0};
    for (const char *at = getenv("PATH"); at && *at && !found;) {
        const size_t size = strcspn(at, ":");
        path.size = 0;
        buf_printf(&path, "%.*s/%s", (int)size, at, word);
        found = size && is_executable(buf_text(&path));
        at += size + (at[size] == ':');
    }
    buf_free(&path);
    return found;
}

/* Writes a word as a shell needs it. */
static void add_word(struct buf *out, const char *word)
{
    const bool is_plain = word[0] && !word[strspn(word, NAME_CHARS "%+,-./:=@")];
    buf_str(out, is_plain ? " " : " '");
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            buf_str(out, "'\"'\"'");
        else
            buf_char(out, *at);
    }
    buf_str(out, is_plain ? "" : "'");
}

static bool sets_variable(const char *word)
{
    const size_t size = strspn(word, NAME_CHARS);
    return size && word[size] == '=';
}

/* Suggests the whole command line, with `--` before argv[index]. */
static int suggest_command(char *const *argv, int index, bool is_certain, struct error *error)
{
    const char *word = argv[index];
    struct buf line = {0};
    for (int i = 1; argv[i]; i++) {
        if (i == index)
            buf_str(&line, sets_variable(word) ? " -- env" : " --");
        if (i == index && !strchr(word, '/') && !is_certain && is_executable(word))
            buf_printf(&line, " ./%s", word);
        else
            add_word(&line, argv[i]);
    }
    /* A line that the message would cut or escape is no longer the user's command. */
    struct buf shown = {0};
    text_safe(&shown, buf_text(&line));
    const bool fits = shown.size == line.size && line.size < sizeof(error->text) / 2;
    buf_free(&shown);
    const int status = error_set(error, EINVAL, "unexpected '%.200s'. %s goes after --%s%s%s", word,
                                 is_certain ? "A command" : "If it is a command, it",
                                 fits ? ": `kfdprof" : ".", fits ? buf_text(&line) : "", fits ? "`." : "");
    buf_free(&line);
    return status;
}

static bool has_command_later(char *const *words)
{
    while (*words && strcmp(*words, "--") != 0)
        words++;
    return *words != NULL;
}

int operand_refuse(const struct options *options, char *const *argv, int index,
                   const struct option_info *list, struct error *error)
{
    const char *word = argv[index];
    const bool is_command = operand_is_program(word) || sets_variable(word);
    if (list && !is_command)
        return error_set(error, EINVAL, "unexpected '%s'. %s --%s%s.%s", word,
                         list->type->list == LIST_OF_WORDS ? "It is no value for" : "If it belongs to",
                         list->name, list->type->list == LIST_OF_WORDS ? "" : ", put a comma before it",
                         view_runs_command(options->view) ? " A command goes after --." : "");
    if (!view_runs_command(options->view))
        return error_set(error, EINVAL, "unexpected '%s'. `kfdprof %s` takes only options%s.", word,
                         view_table[options->view].name, is_command ? ", and does not run a command" : "");
    if (!is_command && !is_executable(word) && access(word, F_OK) == 0)
        return error_set(error, EINVAL,
                         "unexpected '%s', which is neither a recording nor executable. A command goes after "
                         "--, and an output after its option, such as -o.",
                         word);
    if (options->request.processes.pid_count)
        return error_set(error, EINVAL, "unexpected '%s'.%s", word,
                         is_command ? " Give either -p, or a command after --." : "");
    if (!word[0] || has_command_later(argv + index))
        return error_set(error, EINVAL, "unexpected '%s'. Only a view and options go before --.", word);
    return suggest_command(argv, index, is_command, error);
}

static int apply_count(struct options *options, const char *word, struct error *error)
{
    uint64_t count;
    if (!units_parse_count(word, &count) || !count || count > INT64_MAX / options->interval_ns)
        return error_set(error, EINVAL,
                         "the number after the interval is a count of reports, such as 3, not '%s'.", word);
    if (options->recordings.count)
        return error_set(error, EINVAL, "a count of reports is for a live run. --to ends a recording early.");
    if (options->duration_ns)
        return error_set(error, EINVAL, "give a count of reports or -d, not both.");
    options->duration_ns = count * options->interval_ns;
    return 0;
}

int operands_apply_interval(struct options *options, const char *word, const char *count, struct error *error)
{
    const struct option_info *option = option_named("interval");
    const enum view_id view = options->view;
    uint64_t number = 0;
    const bool is_plain = units_parse_count(word, &number);
    if (!option_is_for(option_named("pid"), view))
        return error_set(error, EINVAL, "unexpected '%s'. `kfdprof %s` takes only options.", word,
                         view_table[view].name);
    if (!option_is_for(option, view))
        return error_set(error, EINVAL,
                         "unexpected '%s'. `kfdprof %s` has no intervals. A duration goes after -d%s.", word,
                         view_table[view].name, is_plain ? ", and a PID after -p" : "");
    if (options->interval_ns)
        return error_set(error, EINVAL,
                         "unexpected '%s', as -i gives the interval. A duration goes after -d%s.", word,
                         is_plain ? ", and a PID after -p" : "");
    if (is_plain && number > MAX_PLAIN_INTERVAL)
        return error_set(error, EINVAL, "'%s' could be a PID or an interval. Write -p %s, or -i %s.", word,
                         word, word);
    if (!option->type->parse(&options->interval_ns, word))
        return error_set(error, EINVAL, "an interval is %s, not '%s'.", option->type->expected, word);
    return count ? apply_count(options, count, error) : 0;
}
