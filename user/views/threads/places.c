#include "views/threads/places.h"

#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "format/frames.h"
#include "format/names.h"

enum {
    MAX_NAMED = 4,
    MAX_PLACES = 8,
};

struct code_place {
    const struct stack *stack; /* of the first process */
    const struct process **processes;
    size_t count;
};

struct code_places {
    struct code_place *items;
    size_t count;
    size_t processes;
};

/* Ranks that spin in one call of a library are each at another instruction of it. */
static const struct frame *next_frame(const struct stack *stack, size_t *index)
{
    const struct frame *line = stack_user_line(stack);
    const bool has_only_libraries = line && line->is_library;
    while (*index < stack->count) {
        const struct frame *frame = &stack->frames[(*index)++];
        if (!frame->is_library || (has_only_libraries && frame->language == LANGUAGE_PYTHON))
            return frame;
    }
    return NULL;
}

static bool is_same_place(const struct stack *a, const struct stack *b)
{
    for (size_t i = 0, j = 0;;) {
        const struct frame *left = next_frame(a, &i);
        const struct frame *right = next_frame(b, &j);
        if (!left || !right || !frame_is_same(left, right))
            return !left && !right;
    }
}

static void add_process(struct code_places *places, const struct process *process, const struct stack *stack)
{
    size_t index = 0;
    while (index < places->count && !is_same_place(places->items[index].stack, stack))
        index++;
    if (index == places->count)
        MEM_PUSH(places->items, places->count)->stack = stack;
    *MEM_PUSH(places->items[index].processes, places->items[index].count) = process;
    places->processes++;
}

static int compare_places(const void *left, const void *right)
{
    const struct code_place *a = left;
    const struct code_place *b = right;
    return a->count != b->count ? ORDER(a->count, b->count)
                                : process_compare(a->processes[0], b->processes[0]);
}

static struct code_places find_places(const struct thread_listing *listing)
{
    struct code_places places = {0};
    for (const struct process_threads *item = listing->processes; item < listing->processes + listing->count;
         item++) {
        for (const struct thread_row *row = item->rows; row < item->rows + item->count; row++) {
            if (row->tid == item->process->pid && thread_is_in_user_code(row))
                add_process(&places, item->process, row->user_stack->stack);
        }
    }
    mem_sort(places.items, places.count, sizeof(*places.items), compare_places);
    return places;
}

static void clear_places(struct code_places *places)
{
    for (size_t i = 0; i < places->count; i++)
        free(places->items[i].processes);
    free(places->items);
}

static void add_place(struct buf *out, const struct code_place *place, const struct style *style,
                      bool with_host)
{
    struct buf text = {0};
    const size_t named = style->all ? place->count : MIN(place->count, MAX_NAMED);
    buf_printf(&text, "%s: ", AS_COUNTED(place->count, "process"));
    for (size_t i = 0; i < named; i++) {
        buf_str(&text, i ? ", " : "");
        names_process(&text, place->processes[i], with_host);
    }
    if (named < place->count)
        buf_printf(&text, ", and %zu more", place->count - named);
    text_wrap(out, buf_text(&text), 2, STYLE_WIDTH);
    frames_text(out, place->stack, 6, false);
    buf_free(&text);
}

void places_text(struct buf *out, const struct thread_listing *listing, const struct style *style,
                 bool with_host)
{
    struct code_places places = find_places(listing);
    const size_t shown = style->all ? places.count : MIN(places.count, MAX_PLACES);
    if (places.processes > 1) {
        style_set(out, style, ATTR_BOLD);
        buf_printf(out, "The main threads are at %s%s", AS_COUNTED(places.count, "place"),
                   places.count > 1 ? ", the rarest first" : "");
        style_set(out, style, ATTR_NORMAL);
        buf_char(out, '\n');
        for (size_t i = 0; i < shown; i++)
            add_place(out, &places.items[i], style, with_host);
        if (shown < places.count)
            buf_printf(out, "  %s; --all shows them\n", AS_COUNTED(places.count - shown, "more place"));
        buf_char(out, '\n');
    }
    clear_places(&places);
}

void places_json(struct buf *out, const struct thread_listing *listing)
{
    struct code_places places = find_places(listing);
    if (places.processes > 1) {
        json_array(out, "places");
        for (const struct code_place *place = places.items; place < places.items + places.count; place++) {
            json_object(out, NULL);
            json_array(out, "processes");
            for (size_t i = 0; i < place->count; i++) {
                json_object(out, NULL);
                names_process_json(out, place->processes[i]);
                json_object_end(out);
            }
            json_array_end(out);
            frames_json(out, place->stack);
            json_object_end(out);
        }
        json_array_end(out);
    }
    clear_places(&places);
}
