#include "record/driver/call_notes.h"

#include "base/mem.h"

struct call_notes *call_notes_new(void)
{
    return call_notes_hold(mem_alloc(1, sizeof(struct call_notes)));
}

void call_notes_add_message(struct call_notes *notes, const struct driver_message *message)
{
    if (notes->message_count == MAX_CALL_MESSAGES) {
        notes->messages_left_out++;
        return;
    }
    struct driver_message *copy = MEM_PUSH(notes->messages, notes->message_count);
    *copy = *message;
    copy->text = mem_string(message->text);
}

struct call_notes *call_notes_copy_messages(const struct call_notes *notes)
{
    struct call_notes *copy = call_notes_new();
    for (size_t i = 0; i < notes->message_count; i++)
        call_notes_add_message(copy, &notes->messages[i]);
    copy->messages_left_out = notes->messages_left_out;
    return copy;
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
    gpu_holders_release(notes->holders);
    free(notes);
}
