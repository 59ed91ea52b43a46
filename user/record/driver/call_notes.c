#include "record/driver/call_notes.h"

#include "base/mem.h"

struct call_notes *call_notes_new(void)
{
    struct call_notes *notes = mem_alloc(1, sizeof(*notes));
    notes->references = 1;
    return notes;
}

static void append(struct call_notes *notes, const struct driver_message *message)
{
    struct driver_message *copy = MEM_PUSH(notes->messages, notes->message_count);
    *copy = *message;
    copy->text = mem_string_up_to(message->text, MAX_MESSAGE_SIZE);
}

void call_notes_unshare(struct call_notes **notes)
{
    struct call_notes *shared = *notes;
    if (shared->references == 1)
        return;
    *notes = call_notes_new();
    for (size_t i = 0; i < shared->message_count; i++)
        append(*notes, &shared->messages[i]);
    (*notes)->messages_left_out = shared->messages_left_out;
    (*notes)->holders = gpu_holders_hold(shared->holders);
    (*notes)->has_time = shared->has_time;
    (*notes)->time = shared->time;
    for (size_t i = 0; i < shared->site_count; i++)
        *MEM_PUSH((*notes)->sites, (*notes)->site_count) = shared->sites[i];
    for (size_t i = 0; i < shared->step_count; i++)
        *MEM_PUSH((*notes)->steps, (*notes)->step_count) = shared->steps[i];
    call_notes_release(shared);
}

void call_notes_add_message(struct call_notes **notes, const struct driver_message *message)
{
    if ((*notes)->message_count == MAX_CALL_MESSAGES) {
        (*notes)->messages_left_out++;
        return;
    }
    call_notes_unshare(notes);
    append(*notes, message);
}

struct call_notes *call_notes_hold(struct call_notes *notes)
{
    if (notes)
        notes->references++;
    return notes;
}

void call_notes_release(struct call_notes *notes)
{
    if (!notes || --notes->references)
        return;
    for (size_t i = 0; i < notes->message_count; i++)
        free((void *)notes->messages[i].text);
    free(notes->messages);
    free(notes->sites);
    free(notes->steps);
    gpu_holders_release(notes->holders);
    free(notes);
}
