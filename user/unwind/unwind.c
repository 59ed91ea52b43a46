#include "unwind/unwind.h"

#include "base/hash.h"
#include "base/mem.h"
#include "base/units.h"
#include "sys/procfs.h"
#include "unwind/interpreters.h"
#include "unwind/python/placement.h"
#include "unwind/python/python_sets.h"
#include "unwind/thread_copy.h"

enum {
    /* An exited process's mappings are kept for at least this many passes over the ring, and two seconds. */
    SWEEP_POLLS = 16,
    /* This many stacks are cached even if nothing else refers to them. */
    KEPT_STACKS = 4096,
    /* The copies of a running thread that are tried, to get a whole stack. */
    MAX_COPIES = 8,
    KEY_HEAD = 2,
};

#define SWEEP_NS (2 * SECOND)
#define EVAL_FUNCTION "_PyEval_EvalFrameDefault"

struct cached_stack {
    struct stack *stack;
    size_t key_size;
    unsigned hash;
    UT_hash_handle hh;
    uint64_t key[]; /* whether it is truncated, its note's serial, and then its sites' serials */
};

/* The frames of one stack. */
struct walk {
    struct site *sites[STACK_MAX_FRAMES];
    uint64_t stack_pointers[STACK_MAX_FRAMES];
    struct native_frames native;
    /* The innermost frame of a Python interpreter's loop, or else the outermost in its file, or null. */
    const struct site *interpreter;
    uint64_t interpreter_address;
    const struct python_chain *python; /* never null */
    uint8_t places[STACK_MAX_PYTHON_FRAMES];
    const struct python_site *note; /* or null */
    uint64_t key[KEY_HEAD + STACK_MAX_FRAMES + STACK_MAX_PYTHON_FRAMES];
};

struct unwinder {
    struct address_spaces spaces;
    struct interpreters interpreters;
    struct python_frames python;
    struct cached_stack *stacks;
    size_t stack_limit;
    uint64_t swept_ns;
    uint32_t polls;
    struct walk walk;
};

struct unwinder *unwinder_with_watch(struct watch *watch)
{
    struct unwinder *unwinder = mem_alloc(1, sizeof(*unwinder));
    unwinder->spaces.watch = watch;
    unwinder->spaces.own_watch = watch ? watch_new(WATCH_THREAD) : NULL;
    unwinder->spaces.history.observe = interpreters_on_change;
    unwinder->spaces.history.observer = &unwinder->interpreters;
    unwinder->interpreters.spaces = &unwinder->spaces;
    unwinder->stack_limit = KEPT_STACKS;
    return unwinder;
}

struct unwinder *unwinder_new(struct python_set *sets)
{
    struct unwinder *unwinder = unwinder_with_watch(watch_new(WATCH_MACHINE));
    unwinder->interpreters.sets = sets;
    return unwinder;
}

static void drop_stacks(struct unwinder *unwinder, bool all)
{
    HASH_DRAIN(unwinder->stacks, known) {
        if (all || known->stack->references == 1) {
            stack_release(known->stack);
            free(known);
        } else {
            HASH_ADD_KEYPTR_BYHASHVALUE(hh, unwinder->stacks, known->key, known->key_size, known->hash,
                                        known);
        }
    }
    unwinder->stack_limit = KEPT_STACKS + 2 * (size_t)HASH_COUNT(unwinder->stacks);
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    drop_stacks(unwinder, true);
    python_frames_free(&unwinder->python);
    interpreters_clear(&unwinder->interpreters);
    address_spaces_free(&unwinder->spaces);
    free(unwinder);
}

void unwinder_find_pythons(struct unwinder *unwinder, const uint32_t *pids, size_t count)
{
    const struct id_list all = count ? (struct id_list){0} : procfs_list("", "/proc");
    for (size_t i = 0; i < count + all.count; i++)
        interpreters_add_earlier(&unwinder->interpreters, i < count ? pids[i] : all.ids[i]);
    free(all.ids);
}

void unwinder_poll(struct unwinder *unwinder)
{
    watch_drain(unwinder->spaces.watch, history_add, &unwinder->spaces.history);
    interpreters_poll(&unwinder->interpreters);
    if (++unwinder->polls < SWEEP_POLLS || procfs_boot_ns() < unwinder->swept_ns + SWEEP_NS)
        return;
    history_sweep(&unwinder->spaces.history);
    unwinder->swept_ns = procfs_boot_ns();
    unwinder->polls = 0;
}

void unwinder_add_process(struct unwinder *unwinder, const struct process *process)
{
    interpreters_add_process(&unwinder->interpreters, address_spaces_get(&unwinder->spaces, process),
                             process->pid);
}

void unwinder_forget(struct unwinder *unwinder, const struct process *process)
{
    python_sets_release(unwinder->interpreters.sets, process->pid);
    address_spaces_forget(&unwinder->spaces, process);
}

/* `room` counts down the native frames. */
static void push(struct stack *stack, size_t *room, const char *function, const struct site *site,
                 uint64_t address)
{
    stack->truncated |= !*room;
    if (!*room)
        return;
    --*room;
    stack_push(stack, function, site->path, address);
    if (address == site->address)
        stack_set_source(stack, site->source);
}

static struct stack *name_frames(const struct walk *walk)
{
    struct stack *stack = stack_new();
    stack->truncated = !walk->native.is_whole;
    stack->python_note = walk->note ? mem_string(walk->note->function) : NULL;
    size_t room = STACK_MAX_FRAMES;
    for (size_t i = 0, link = 0; i <= walk->native.count; i++) {
        for (; link < walk->python->count && walk->places[link] == i; link++) {
            const struct python_site *line = walk->python->links[link].site;
            if (line)
                stack_push_python(stack, line->function, line->source);
        }
        if (i == walk->native.count)
            break;
        struct site *site = walk->sites[i];
        const struct import *import = i && !walk->sites[i - 1]->function ? site_import(site) : NULL;
        if (import && import->function)
            push(stack, &room, import->function, site, import->address);
        push(stack, &room, site->function, site, site->address);
    }
    return stack;
}

/* Returns its size in words. */
static size_t make_key(struct walk *walk)
{
    uint64_t *key = walk->key;
    *key++ = !walk->native.is_whole;
    *key++ = walk->note ? walk->note->serial : 0;
    for (size_t i = 0, link = 0; i <= walk->native.count; i++) {
        for (; link < walk->python->count && walk->places[link] == i; link++) {
            if (walk->python->links[link].site)
                *key++ = walk->python->links[link].site->serial;
        }
        if (i < walk->native.count)
            *key++ = walk->sites[i]->serial;
    }
    return (size_t)(key - walk->key);
}

static struct stack *stack_of(struct unwinder *unwinder, struct walk *walk)
{
    const size_t words = make_key(walk);
    const size_t key_size = words * sizeof(uint64_t);
    uint64_t hash = 0;
    for (size_t i = 0; i < words; i++)
        hash = (hash + walk->key[i]) * UINT64_C(0x9e3779b97f4a7c15);
    struct cached_stack *known;
    HASH_FIND_BYHASHVALUE(hh, unwinder->stacks, walk->key, key_size, (unsigned)(hash >> 32), known);
    if (known)
        return stack_hold(known->stack);
    if (HASH_COUNT(unwinder->stacks) >= unwinder->stack_limit)
        drop_stacks(unwinder, false);
    known = mem_alloc(1, sizeof(*known) + key_size);
    memcpy(known->key, walk->key, key_size);
    known->key_size = key_size;
    known->hash = (unsigned)(hash >> 32);
    known->stack = name_frames(walk);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, unwinder->stacks, known->key, key_size, known->hash, known);
    return stack_hold(known->stack);
}

static void walk_native(struct unwinder *unwinder, struct address_space *space, const struct wire_stack *copy)
{
    struct walk *walk = &unwinder->walk;
    struct unwind_state state;
    unwind_start(&state, copy);
    size_t count = 0;
    size_t first_eval = SIZE_MAX;
    walk->interpreter = NULL;
    enum step step = STEP_TAKEN;
    while (step == STEP_TAKEN && count < STACK_MAX_FRAMES) {
        /* A value that is not a code address could be any stack data, even a secret. It never becomes a
         * frame. */
        const uint64_t address = state.pc - !state.interrupted;
        struct site *site = address_spaces_site(&unwinder->spaces, space, address, copy->header.time_ns);
        if (!site)
            break;
        if (first_eval == SIZE_MAX && module_interpreter(site->module)) {
            walk->interpreter = site;
            walk->interpreter_address = address;
            first_eval = site->function && strcmp(site->function, EVAL_FUNCTION) == 0 ? count : SIZE_MAX;
        }
        walk->stack_pointers[count] = state.registers[UNWIND_SP];
        walk->sites[count++] = site;
        step = unwind_step(&state, site->rules);
    }
    walk->native =
        (struct native_frames){walk->stack_pointers, count, step == STEP_OUTERMOST, MIN(first_eval, count)};
}

/* For a walk whose frames, if it has any, have no place on this thread's stack. */
static void explain_absence(struct buf *note, const struct walk *walk, const struct wire_python *python)
{
    const bool has_none = (python->end == PYTHON_WHOLE && !walk->python->has_code) ||
                          (python->end == PYTHON_NOT_NEAR && walk->native.is_whole);
    if (python->end == PYTHON_CHANGING)
        buf_str(note, "no Python frames: they changed each time that they were read");
    else if (!has_none || walk->native.first_eval < walk->native.count)
        buf_str(note, "no Python frames: none could be read");
    else
        buf_printf(note, "no Python frames in thread %.*s", (int)sizeof(python->thread), python->thread);
}

static void explain_gaps(struct buf *note, const struct python_chain *chain, const struct wire_python *python)
{
    if (python->end != PYTHON_WHOLE)
        buf_printf(note, "the outer Python frames are missing: they %s",
                   python->end == PYTHON_TOO_DEEP ? "did not fit" : "could not be read");
    else if (chain->lacks_details)
        buf_str(note, "some Python names or lines could not be read");
}

static void walk_python(struct unwinder *unwinder, struct address_space *space, uint32_t pid,
                        const struct wire_python *python)
{
    static const struct python_chain none;
    struct walk *walk = &unwinder->walk;
    struct buf note = {0};
    walk->python = python ? python_frames_decode(&unwinder->python, python) : &none;
    if (python && walk->python->has_code && place_python_frames(walk->python, &walk->native, walk->places)) {
        explain_gaps(&note, walk->python, python);
    } else {
        /* The interpreter that runs may be another than the one that was known. */
        if (walk->interpreter)
            interpreters_add_site(&unwinder->interpreters, space, pid, walk->interpreter,
                                  walk->interpreter_address);
        const char *problem = address_space_python(space)->problem;
        if (python)
            explain_absence(&note, walk, python);
        else if (problem || walk->interpreter)
            buf_printf(&note, "no Python frames: %s",
                       problem ? problem : "kfdprof had yet to find the interpreter");
        walk->python = &none;
    }
    walk->note = note.size ? python_frames_note(&unwinder->python, buf_text(&note)) : NULL;
    buf_free(&note);
}

struct stack *unwinder_unwind(struct unwinder *unwinder, const struct process *process,
                              const struct wire_stack *copy, const struct wire_python *python)
{
    /* The call may have come from a library that was loaded since the last poll. */
    watch_drain(unwinder->spaces.watch, history_add, &unwinder->spaces.history);
    struct address_space *space = address_spaces_get(&unwinder->spaces, process);
    walk_native(unwinder, space, copy);
    const bool is_confirmed =
        python && interpreters_confirm(&unwinder->interpreters, space, &python->target, copy->header.time_ns);
    walk_python(unwinder, space, process->pid, is_confirmed ? python : NULL);
    return stack_of(unwinder, &unwinder->walk);
}

struct stack *unwinder_read_thread(struct unwinder *unwinder, const struct process *process, uint32_t tid,
                                   const char **reason)
{
    unwinder_add_process(unwinder, process);
    const struct python_target *target =
        &address_space_python(address_spaces_get(&unwinder->spaces, process))->target;
    struct stack *best = NULL;
    int best_faults = 0;
    for (int i = 0; i < MAX_COPIES; i++) {
        const uint64_t runtime = target->runtime;
        struct thread_copy copy = thread_copy_take(process->pid, tid, target);
        struct stack *stack = copy.stack ? unwinder_unwind(unwinder, process, copy.stack, copy.python) : NULL;
        const bool lacks_python =
            stack && stack->python_note && target->runtime &&
            (unwinder->walk.interpreter || !copy.python || copy.python->end == PYTHON_CHANGING);
        const int faults = stack ? 2 * lacks_python + stack->truncated : 0;
        thread_copy_clear(&copy);
        *reason = copy.problem;
        if (stack && (!best || faults < best_faults)) {
            stack_release(best);
            best = stack_hold(stack);
            best_faults = faults;
        }
        stack_release(stack);
        if ((best && !best_faults) || (!copy.has_run && target->runtime == runtime))
            break;
    }
    return best;
}
