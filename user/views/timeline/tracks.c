#include "views/timeline/tracks.h"

#include "analysis/sentences/naming.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"

enum {
    /* Larger than any PID, and round so that the real PID is still easy to read. */
    REUSE_OFFSET = 10000000,
};

struct id_count {
    uint32_t id;
    uint32_t uses;
    enum thread_role role; /* by which a thread was last named */
    UT_hash_handle hh;
};

static struct id_count *get_or_add_id(struct id_count **set, uint32_t id)
{
    struct id_count *entry;
    HASH_FIND(hh, *set, &id, sizeof(id), entry);
    if (!entry) {
        entry = mem_alloc(1, sizeof(*entry));
        entry->id = id;
        HASH_ADD(hh, *set, id, sizeof(id), entry);
    }
    return entry;
}

/* Counts one use of the id, and returns the number of earlier uses. */
static uint32_t count_use(struct id_count *entry)
{
    const uint32_t uses = entry->uses;
    entry->uses += uses < UINT32_MAX;
    return uses;
}

static void clear_ids(struct id_count **set)
{
    HASH_DRAIN(*set, entry)
        free(entry);
}

/* Frees `name`, which must be safe to print. */
static void add_name(struct buf *out, const struct track *track, const char *kind, uint32_t tid,
                     struct buf *name)
{
    buf_str(out, ",\n{\"ph\":\"M\",\"cat\":\"__metadata\",\"ts\":0");
    json_text(out, "name", kind);
    json_uint(out, "pid", track->offset + track->pid);
    json_uint(out, "tid", track->offset + tid);
    json_object(out, "args");
    json_text(out, "name", buf_text(name));
    buf_str(out, "}}");
    buf_free(name);
}

struct track *tracks_find(struct tracks *tracks, struct buf *out, struct process *process)
{
    struct track *track;
    HASH_FIND_PTR(tracks->live, &process, track);
    if (track && track->revision == process->revision)
        return track;
    if (!track) {
        track = mem_alloc(1, sizeof(*track));
        track->process = process_hold(process);
        track->pid = tracks->namespace_pids && process->ns_pid ? process->ns_pid : process->pid;
        track->offset = (uint64_t)count_use(get_or_add_id(&tracks->pids, track->pid)) * REUSE_OFFSET;
        tracks->shifted_processes += tracks->namespace_pids && track->offset;
        HASH_ADD_PTR(tracks->live, process, track);
    }
    track->revision = process->revision;
    clear_ids(&track->threads);
    struct buf name = {0};
    names_program(&name, process);
    if (tracks->name_hosts) {
        buf_str(&name, " on ");
        text_safe(&name, process->source->host);
    }
    add_name(out, track, "process_name", track->pid, &name);
    return track;
}

uint32_t tracks_tid_of(struct tracks *tracks, const struct record *call)
{
    const struct process *process = call->process;
    if (!tracks->namespace_pids || !process->ns_pid)
        return call->tid;
    if (call->ns_tid || call->tid == process->pid)
        return call->ns_tid ? call->ns_tid : process->ns_pid;
    tracks->has_unknown_thread |= process->ns_pid != process->pid;
    return call->tid;
}

void track_name_thread(struct track *track, struct buf *out, uint32_t tid, enum thread_role role)
{
    struct id_count *thread = get_or_add_id(&track->threads, tid);
    if (count_use(thread) && thread->role == role)
        return;
    thread->role = role;
    struct buf name = {0};
    if (role == ROLE_RUNTIME)
        buf_str(&name, "the runtime's listener");
    else
        names_program(&name, track->process);
    add_name(out, track, "thread_name", tid, &name);
}

void tracks_forget_threads(const struct tracks *tracks, const struct process *process)
{
    struct track *track;
    HASH_FIND_PTR(tracks->live, &process, track);
    if (track)
        clear_ids(&track->threads);
}

static void free_track(struct track *track)
{
    clear_ids(&track->threads);
    process_release(track->process);
    free(track);
}

void tracks_forget(struct tracks *tracks, const struct process *process)
{
    struct track *track;
    HASH_FIND_PTR(tracks->live, &process, track);
    if (!track)
        return;
    HASH_DEL(tracks->live, track);
    free_track(track);
}

void tracks_clear(struct tracks *tracks)
{
    HASH_DRAIN(tracks->live, track)
        free_track(track);
    clear_ids(&tracks->pids);
}
