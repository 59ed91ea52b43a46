#include "capture/labels/command_parse.h"

#include "base/mem.h"
#include "base/units.h"

enum {
    MAX_PROGRAM_BYTES = 255,
};

/* The innermost launcher comes first: srun may start mpirun, and either may start torchrun. */
static const struct launcher {
    const char *rank;
    const char *local_rank;
    /* These are equal in all the ranks of one launch, on every host. */
    const char *ids[3];
} launchers[] = {
    {"RANK", "LOCAL_RANK", {"TORCHELASTIC_RUN_ID", "MASTER_PORT", "WORLD_SIZE"}},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_LOCAL_RANK",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_COMM_WORLD_SIZE"}},
    {"SLURM_PROCID", "SLURM_LOCALID", {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_NTASKS"}},
};

/* Returns the string after `previous`, or the first if that is null. An unfinished last string is left out.
 */
static const char *next_string(const struct buf *bytes, const char *previous)
{
    const size_t at = previous ? (size_t)(previous - bytes->data) + strlen(previous) + 1 : 0;
    return at < bytes->size && memchr(bytes->data + at, '\0', bytes->size - at) ? bytes->data + at : NULL;
}

const char *environment_value(const struct buf *bytes, const char *name)
{
    const size_t size = strlen(name);
    for (const char *entry = next_string(bytes, NULL); entry; entry = next_string(bytes, entry)) {
        if (strncmp(entry, name, size) == 0 && entry[size] == '=')
            return entry + size + 1;
    }
    return NULL;
}

/* Returns -1 unless the variable is a number. */
static int32_t number_of(const struct buf *environment, const char *name)
{
    const char *text = environment_value(environment, name);
    uint64_t number;
    return text && units_parse_count(text, &number) && number <= INT32_MAX ? (int32_t)number : -1;
}

/* FNV-1a of the values, which are not kept themselves. */
static uint32_t launch_id_of(const struct buf *environment, const struct launcher *launcher)
{
    uint32_t hash = 2166136261U + (uint32_t)(launcher - launchers);
    for (size_t i = 0; i < COUNT_OF(launcher->ids); i++) {
        const char *value = environment_value(environment, launcher->ids[i]);
        for (; value && *value; value++)
            hash = (hash ^ (uint8_t)*value) * 16777619U;
        hash *= 16777619U;
    }
    return hash;
}

struct rank command_parse_rank(const struct buf *environment)
{
    for (const struct launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers);
         launcher++) {
        const int32_t rank = number_of(environment, launcher->rank);
        if (rank >= 0)
            return (struct rank){rank, number_of(environment, launcher->local_rank),
                                 launch_id_of(environment, launcher)};
    }
    return (struct rank){.rank = -1, .local_rank = -1};
}

/* python3, python3.12, python3.13t, pypy3 and so on. */
static bool is_python(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const size_t stem = strncmp(name, "python", 6) == 0 ? 6 : strncmp(name, "pypy", 4) == 0 ? 4 : 0;
    return stem && !name[stem + strspn(name + stem, "0123456789.dmt")];
}

/* Returns the script or the module, or null if there is none or the options are not understood. */
static const char *python_program(const struct buf *arguments)
{
    const char *word = next_string(arguments, NULL);
    /* A process that has set its title has overwritten its arguments. */
    if (!word || !is_python(word))
        return NULL;
    while ((word = next_string(arguments, word)) && word[0] == '-') {
        if (strcmp(word, "--") == 0) {
            word = next_string(arguments, word);
            return word && strcmp(word, "-") != 0 ? word : NULL;
        }
        /* Flags can be joined, and the last may take a value: -u, -uOO, -um module, -Wignore. */
        const char *option = word + 1 + strspn(word + 1, "bBdEiIOPqRsSuvx");
        if (*option == 'm')
            return option[1] ? option + 1 : next_string(arguments, word);
        const bool takes_value = *option == 'W' || *option == 'X';
        if (!word[1] || (*option && !takes_value))
            return NULL;
        if (takes_value && !option[1] && !(word = next_string(arguments, word)))
            return NULL;
    }
    return word;
}

static void add_base_name(struct buf *out, const char *path)
{
    size_t end = strlen(path);
    while (end && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start && path[start - 1] != '/')
        start--;
    buf_add(out, path + start, MIN(end - start, MAX_PROGRAM_BYTES));
}

void command_parse_program(struct buf *out, const char *executable, const struct buf *arguments)
{
    static const char deleted[] = " (deleted)";
    char *path = mem_string(executable);
    char *suffix = path + strlen(path) - MIN(strlen(path), strlen(deleted));
    if (strcmp(suffix, deleted) == 0)
        *suffix = '\0';
    const char *script = is_python(path) ? python_program(arguments) : NULL;
    add_base_name(out, script && *script ? script : path);
    free(path);
}
