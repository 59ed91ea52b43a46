/* --folded. */
#include "base/mem.h"
#include "run/say.h"
#include "views/folded/folded_text.h"
#include "views/views.h"

struct folded_writer {
    struct stage stage;
    struct sink *sink;
    struct folded folded;
    bool has_warned;
};

static void on_event(struct stage *stage, const struct event *event)
{
    struct folded_writer *writer = (struct folded_writer *)stage;
    if (event->type == EVENT_START && !(event->record->source->features & CAPTURES_STACKS) &&
        !writer->has_warned) {
        say("kfdprof: a recording has no stacks, so --folded shows only its ioctls. Record with --stack.");
        writer->has_warned = true;
    }
    if (event->type == EVENT_CALL || event->type == EVENT_TALLY)
        folded_add(&writer->folded, event->record, event->role);
}

static void finish(struct stage *stage)
{
    struct folded_writer *writer = (struct folded_writer *)stage;
    folded_text(&writer->sink->buf, &writer->folded);
    folded_losses(&writer->sink->buf, &stage->run->tracker.lost);
}

static void destroy(struct stage *stage)
{
    folded_clear(&((struct folded_writer *)stage)->folded);
}

int writer_folded(struct run *run)
{
    const struct folded_writer writer = {
        .stage = {.on_event = on_event, .finish = finish, .destroy = destroy},
        .sink = run->sinks[OUTPUT_FOLDED]};
    run_add(run, mem_copy(&writer, sizeof(writer)));
    return STATUS_OK;
}
