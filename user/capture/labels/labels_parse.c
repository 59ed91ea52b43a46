#include "capture/labels/labels_parse.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "capture/labels/command_parse.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"

enum {
    MAX_JOB_DIGITS = 20,
    CONTAINER_DIGITS = 64,
    UUID_SIZE = 36,
    /* A static pod's uid is a hash, without dashes. */
    STATIC_POD_DIGITS = 32,
};

void labels_clear(struct labels *labels)
{
    for (size_t i = 0; i < LABEL_COUNT; i++)
        free(labels->values[i]);
    *labels = (struct labels){0};
}

static void set_if_missing(struct labels *labels, enum process_label label, const char *text, size_t size)
{
    if (!labels->values[label] && size)
        labels->values[label] = memcpy(mem_alloc(size + 1, 1), text, size);
}

static bool begins(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool ends(const char *text, const char *suffix)
{
    const size_t size = strlen(text);
    return size > strlen(suffix) && strcmp(text + size - strlen(suffix), suffix) == 0;
}

static void set_job_if_missing(struct labels *labels, const char *id)
{
    const size_t size = strspn(id, DIGITS);
    if (!id[size] && size <= MAX_JOB_DIGITS)
        set_if_missing(labels, LABEL_JOB, id, size);
}

/* slurm[_NODE]/uid_U/job_J/step_S under version 1, and [NODE_]slurmstepd.scope/job_J/step_S under version 2.
 */
static void find_job(struct labels *labels, char *const *names, size_t count)
{
    bool below_slurm = false;
    for (size_t i = 0; i < count; i++) {
        if (below_slurm && begins(names[i], "job_"))
            set_job_if_missing(labels, names[i] + strlen("job_"));
        labels->in_slurm_step |= below_slurm && begins(names[i], "step_");
        below_slurm |= strcmp(names[i], "slurm") == 0 || begins(names[i], "slurm_") ||
                       strstr(names[i], "slurmstepd.scope");
    }
}

/* ID alone, ENGINE-ID[.scope] or SLICE:ENGINE:ID. conmon is an engine's monitor, outside the container. */
static void find_container(struct labels *labels, const char *name)
{
    const size_t size = strlen(name) - (ends(name, ".scope") ? strlen(".scope") : 0);
    if (size < CONTAINER_DIGITS || strstr(name, "conmon-"))
        return;
    const char *id = name + size - CONTAINER_DIGITS;
    if (strspn(id, HEX) == CONTAINER_DIGITS && (id == name || id[-1] == '-' || id[-1] == ':'))
        set_if_missing(labels, LABEL_CONTAINER, id, CONTAINER_DIGITS);
}

/* The kubelet's podUID and kubepods-CLASS-podUID.slice, and Podman's PARENT-libpod_pod_ID.slice. */
static void find_pod(struct labels *labels, const char *name, bool has_kubelet)
{
    const char *id = strstr(name, "libpod_pod_");
    if (id && strspn(id + strlen("libpod_pod_"), HEX) == CONTAINER_DIGITS)
        set_if_missing(labels, LABEL_POD, id + strlen("libpod_pod_"), CONTAINER_DIGITS);
    id = begins(name, "pod") ? name : strstr(name, "-pod");
    if (!id || !has_kubelet)
        return;
    id += strlen(id == name && *id != '-' ? "pod" : "-pod");
    const size_t size = strspn(id, HEX "-_");
    if (size != UUID_SIZE && size != STATIC_POD_DIGITS)
        return;
    /* In a slice's name a dash means nesting, so the kubelet writes underscores. */
    char uid[UUID_SIZE];
    for (size_t i = 0; i < size; i++)
        uid[i] = (char)(id[i] == '_' ? '-' : id[i]);
    set_if_missing(labels, LABEL_POD, uid, size);
}

/* The unit is the first name below the slices. Deeper names count only under a user's systemd (user@UID). */
static void find_unit(struct labels *labels, char *const *names, size_t count)
{
    const char *unit = "";
    for (size_t i = 0; i < count; i++) {
        if (ends(names[i], ".slice"))
            continue;
        if (!ends(names[i], ".service") && !ends(names[i], ".scope"))
            break;
        unit = names[i];
        if (!begins(unit, "user@"))
            break;
    }
    set_if_missing(labels, LABEL_UNIT, unit, strlen(unit));
}

void labels_parse_path(struct labels *labels, const char *path)
{
    set_if_missing(labels, LABEL_CGROUP, path, strlen(path));
    char *copy = mem_string(path);
    char **names = NULL;
    size_t count = 0;
    for (char *rest, *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        /* From inside a cgroup namespace, other cgroups are reached through its root's parents. */
        if (strcmp(name, "..") != 0)
            *MEM_PUSH(names, count) = name;
    }
    find_job(labels, names, count);
    find_unit(labels, names, count);
    const bool has_kubelet = strstr(path, "kubepods") != NULL;
    /* With nested containers, take the outermost: this machine's engine knows that one. */
    for (size_t i = 0; i < count; i++) {
        find_container(labels, names[i]);
        find_pod(labels, names[i], has_kubelet);
    }
    free(names);
    free(copy);
}

static void parse_lines(struct labels *labels, const char *text, const char *marker)
{
    char *copy = mem_string(text);
    for (char *rest, *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *controllers = strchr(line, ':');
        char *path = controllers ? strchr(controllers + 1, ':') : NULL;
        if (!path || !begins(controllers, marker))
            continue;
        if (ends(++path, " (deleted)"))
            path[strlen(path) - strlen(" (deleted)")] = '\0';
        labels_parse_path(labels, path);
    }
    free(copy);
}

void labels_parse_cgroups(struct labels *labels, const char *text)
{
    /* Version 2, then systemd's own hierarchy, then the controllers', where Slurm has its version 1 jobs. */
    parse_lines(labels, text, "::");
    parse_lines(labels, text, ":name=systemd:");
    parse_lines(labels, text, ":");
}

void labels_parse_environment(struct labels *labels, const struct buf *bytes)
{
    const char *id = environment_value(bytes, "SLURM_JOB_ID");
    if (id)
        set_job_if_missing(labels, id);
}
