/* Reads a list of ioctls as a user types it. */
#include "abi/abi.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#include "abi/tables.h"
#include "base/buf.h"
#include "base/mem.h"
#include "base/text.h"

#define BLANKS " \t\n"

enum {
    MAX_NAME_SIZE = 128,
};

/* The second is that of the driver's functions, as perf and stack traces show them. */
static const char *without_prefix(const char *word)
{
    static const char *const prefixes[] = {ABI_PREFIX, "KFD_IOCTL_", "KFD_IOC_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!strncasecmp(word, prefixes[i], strlen(prefixes[i])))
            return word + strlen(prefixes[i]);
    }
    return word;
}

/* A name without what separates its words, so that AllocMemory and alloc-memory equal ALLOC_MEMORY. */
struct joined_name {
    char text[MAX_NAME_SIZE];
};

static struct joined_name join_words(const char *name)
{
    struct joined_name joined = {{0}};
    for (size_t size = 0; *name && size + 1 < sizeof(joined.text); name++) {
        if (!strchr("_- ", *name))
            joined.text[size++] = *name;
    }
    return joined;
}

/* A number below 256, or a whole command as strace and /proc show it, which may be sign-extended. */
static bool parse_number(const char *word, uint32_t *nr)
{
    char *end;
    errno = 0;
    const unsigned long long value = strtoull(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);
    const bool is_command = CMD_TYPE(value) == 'K' && (value >> 32 == 0 || value >> 32 == UINT32_MAX);
    *nr = (uint32_t)CMD_NR(value);
    return !*end && !errno && (value < PLAN_NUMBERS || is_command);
}

static bool matches(const char *word, uint32_t nr)
{
    uint32_t number;
    if (isdigit((unsigned char)*word))
        return parse_number(word, &number) && number == nr;
    for (unsigned bit = 0; bit < ABI_GROUPS; bit++) {
        if (!strcasecmp(word, abi_group_name(bit)))
            return abi_ioctl(nr)->groups >> bit & 1;
    }
    if (!strcasecmp(word, "all"))
        return true;
    return !fnmatch(word, abi_short_name(nr), FNM_CASEFOLD) || !fnmatch(word, abi_name(nr), FNM_CASEFOLD);
}

static bool matches_joined(const char *word, uint32_t nr)
{
    const struct joined_name pattern = join_words(without_prefix(word));
    const struct joined_name name = join_words(abi_short_name(nr));
    /* In brackets, a dash makes a range. */
    return !strchr(word, '[') && !fnmatch(pattern.text, name.text, FNM_CASEFOLD);
}

/* Returns whether any ioctl matches. */
static bool mark(bool marks[PLAN_NUMBERS], const char *word, bool (*test)(const char *, uint32_t))
{
    bool found = false;
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        if (test(word, nr))
            found = marks[nr] = true;
    }
    return found;
}

/* Ranks the suggestions for an unknown word. One typo ranks first, then a prefix of the name, then any other
 * part of it, then more typos. Returns SIZE_MAX if more than a quarter of the word would have to change. */
static size_t name_distance(const char *word, const char *name)
{
    const char *part = strlen(word) >= 3 ? strcasestr(name, word) : NULL;
    const size_t edits = text_distance(word, name);
    if (part)
        return MIN(4 * edits, part == name ? 5U : 6U);
    return edits <= (strlen(word) + 1) / 4 ? 4 * edits : SIZE_MAX;
}

/* Returns null if no name is near. */
static const char *nearest(const char *word)
{
    const struct joined_name typed = join_words(without_prefix(word));
    const char *best = NULL;
    size_t min_distance = SIZE_MAX;
    for (uint32_t i = 0; i < ABI_GROUPS + PLAN_NUMBERS; i++) {
        if (i >= ABI_GROUPS && !abi_is_known(i - ABI_GROUPS))
            continue;
        const char *name = i < ABI_GROUPS ? abi_group_name(i) : abi_short_name(i - ABI_GROUPS);
        const struct joined_name joined = join_words(name);
        const size_t distance = name_distance(typed.text, joined.text);
        if (distance < min_distance) {
            min_distance = distance;
            best = name;
        }
    }
    return best;
}

static bool is_runtime_function(const char *word)
{
    static const char *const prefixes[] = {"hip", "hsa", "cuda"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!strncasecmp(word, prefixes[i], strlen(prefixes[i])))
            return true;
    }
    return false;
}

static int refuse(const char *word, struct error *error)
{
    struct buf shown = {0};
    text_safe(&shown, word);
    const char *text = buf_text(&shown);
    int status;
    if (isdigit((unsigned char)*word))
        status =
            error_set(error, EINVAL,
                      "'%.80s' is not an ioctl number. Numbers run from 0 to 255, or 0x00 to 0xff.", text);
    else if (is_runtime_function(word))
        status =
            error_set(error, EINVAL,
                      "'%.80s' is no ioctl, and kfdprof does not trace the runtime's functions. `kfdprof "
                      "trace --stack` shows which function made each ioctl.",
                      text);
    else if (strpbrk(word, "*?["))
        status = error_set(error, EINVAL, "no ioctl matches '%.80s'. `kfdprof list` shows them all.", text);
    else if (nearest(word))
        status = error_set(error, EINVAL,
                           "no ioctl is named '%.80s'. Did you mean %s? `kfdprof list` shows them all.", text,
                           nearest(word));
    else
        status = error_set(error, EINVAL, "no ioctl is named '%.80s'. `kfdprof list` shows them all.", text);
    buf_free(&shown);
    return status;
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t size = strlen(text);
    while (size && strchr(BLANKS, text[size - 1]))
        size--;
    text[size] = '\0';
    return text;
}

/* A word with `!` excludes its ioctls, wherever it is in the list. If every word has `!`, all other ioctls
 * are selected. */
int abi_select(const char *list, bool selected[PLAN_NUMBERS], struct error *error)
{
    bool added[PLAN_NUMBERS] = {0};
    bool removed[PLAN_NUMBERS] = {0};
    bool any_word = false;
    bool any_added = false;
    int status = 0;
    char *copy = mem_string(list);
    for (char *rest = copy; rest && !status;) {
        char *word = trim(strsep(&rest, ","));
        if (!*word)
            continue;
        const bool negated = *word == '!';
        if (negated && word[1])
            word = trim(word + 1);
        bool *marks = negated ? removed : added;
        const bool found = mark(marks, word, matches) || mark(marks, word, matches_joined);
        any_word = true;
        any_added |= !negated;
        status = found ? 0 : refuse(word, error);
    }
    free(copy);
    if (status)
        return status;
    if (!any_word)
        return error_set(error, EINVAL, "the list of ioctls is empty. `kfdprof list` shows their names.");

    bool any_left = false;
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        selected[nr] = (added[nr] || !any_added) && !removed[nr];
        any_left |= selected[nr];
    }
    return any_left ? 0
                    : error_set(error, EINVAL, "the list excludes every ioctl. Remove one of its `!` items.");
}
