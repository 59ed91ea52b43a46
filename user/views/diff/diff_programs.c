#include "views/diff/diff_programs.h"

#include "base/hash.h"
#include "base/mem.h"
#include "base/text.h"

struct named_program {
    char comm[16];
    char *program; /* of the first process that had one */
    bool is_mixed;
    UT_hash_handle hh;
};

void diff_programs_clear(struct diff_programs *programs)
{
    HASH_DRAIN(programs->by_comm, entry) {
        free(entry->program);
        free(entry);
    }
}

static struct named_program *find(const struct diff_programs *programs, const char *comm)
{
    struct named_program *entry;
    HASH_FIND_STR(programs->by_comm, comm, entry);
    return entry;
}

void diff_programs_add(struct diff_programs *programs, const struct process *process)
{
    const char *program = process->labels[LABEL_PROGRAM];
    struct named_program *entry = find(programs, process->comm);
    if (!entry) {
        entry = mem_alloc(1, sizeof(*entry));
        memcpy(entry->comm, process->comm, sizeof(entry->comm));
        HASH_ADD_STR(programs->by_comm, comm, entry);
    }
    if (program && !entry->program)
        entry->program = mem_string(program);
    entry->is_mixed |= program && strcmp(program, entry->program) != 0;
}

bool diff_programs_has(const struct diff_programs *programs, const char *comm)
{
    return find(programs, comm);
}

const char *diff_programs_find(const struct diff_programs *programs, const char *comm)
{
    const struct named_program *entry = find(programs, comm);
    return entry && !entry->is_mixed ? entry->program : NULL;
}

static bool is_shared(const struct diff_programs *programs, const char *program)
{
    size_t count = 0;
    for (const struct named_program *entry = programs->by_comm; entry; entry = entry->hh.next)
        count += entry->program && strcmp(entry->program, program) == 0;
    return count > 1;
}

void diff_programs_name(struct buf *out, const struct diff_programs *programs, const char *comm)
{
    const char *program = diff_programs_find(programs, comm);
    text_safe(out, program ? program : comm);
    if (program && strncmp(program, comm, sizeof(programs->by_comm->comm) - 1) != 0 &&
        is_shared(programs, program)) {
        buf_char(out, '/');
        text_safe(out, comm);
    }
}
