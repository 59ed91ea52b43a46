#include "capture/facts/fact_files.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/mem.h"

/* Sets `files->path`, and writes it after the root to the array `whole`. */
#define FORMAT_PATHS(files, whole, format)                                                                   \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        vsnprintf((files)->path, sizeof((files)->path), format, arguments);                                  \
        va_end(arguments);                                                                                   \
        snprintf(whole, sizeof(whole), "%s%s", (files)->root, (files)->path);                                \
    } while (0)

bool fact_files_read(struct fact_files *files, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATHS(files, path, path_format);
    struct buf *text = &files->text;
    files->error = procfs_read(text, "%s", path) ? 0 : errno;
    while (text->size && text->data[text->size - 1] == '\n')
        text->size--;
    buf_text(text);
    return !files->error;
}

bool fact_files_exists(struct fact_files *files, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATHS(files, path, path_format);
    files->error = access(path, F_OK) ? errno : 0;
    return !files->error;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

struct file_names fact_files_list(struct fact_files *files, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATHS(files, path, path_format);
    struct file_names names = {0};
    DIR *directory = opendir(path);
    files->error = directory ? 0 : errno;
    if (!directory)
        return names;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] != '.')
            *MEM_PUSH(names.items, names.count) = mem_string(entry->d_name);
    }
    closedir(directory);
    mem_sort(names.items, names.count, sizeof(*names.items), compare_names);
    return names;
}

void file_names_free(struct file_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
}

void fact_files_add(struct fact_files *files, struct fact fact)
{
    struct buf reason = {0};
    if (files->error == ENOENT)
        buf_printf(&reason, "there is no %s", files->path);
    else if (files->error)
        buf_printf(&reason, "cannot read %s: %s", files->path, strerror(files->error));
    if (files->error)
        fact.reason = buf_text(&reason);
    else
        fact.value = files->text.data;
    facts_add(files->facts, fact);
    buf_free(&reason);
}

void fact_files_add_number(struct fact_files *files, struct fact fact, uint64_t number)
{
    struct buf text = {0};
    buf_uint(&text, number);
    fact.value = buf_text(&text);
    facts_add(files->facts, fact);
    buf_free(&text);
}

struct facts *fact_files_finish(struct fact_files *files)
{
    buf_free(&files->text);
    return files->facts;
}
