#include "views/threads/places.h"

#include "analysis/sentences/line_text.h"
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
    const struct stack *stack; /* of the first process; null for those whose place is unknown */
    const struct process **processes;
    size_t count;
};

struct code_places {
    struct code_place *items;
    size_t count;
    size_t processes;
};

/* Ranks that spin in one function of the user's are each at another instruction of it. */
static bool is_same_start(const struct stack *a, const struct stack *b)
{
    const struct frame *left = a->frames;
    const struct frame *right = b->frames;
    return left->language == LANGUAGE_NATIVE && !left->is_library && !right->is_library && left->function &&
           right->function && strcmp(left->function, right->function) == 0;
}

static bool is_same_place(const struct stack *a, const struct stack *b)
{
    if (!a || !b)
        return a == b;
    const size_t first = is_same_start(a, b);
    for (size_t i = first, j = first;;) {
        const struct frame *left = next_own_frame(a, &i);
        const struct frame *right = next_own_frame(b, &j);
        if (!left || !right || !frame_is_same(left, right))
            return !left && !right;
    }
}

static void add_process(struct code_places *places, const struct thread_row *row)
{
    const struct stack *stack = thread_is_in_user_code(row) ? row->user_stack->stack : NULL;
    size_t index = 0;
    while (index < places->count && !is_same_place(places->items[index].stack, stack))
        index++;
    if (index == places->count)
        MEM_PUSH(places->items, places->count)->stack = stack;
    *MEM_PUSH(places->items[index].processes, places->items[index].count) = row->process;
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
    for (size_t i = 0; i < listing->count; i++) {
        const struct process_threads *item = &listing->processes[i];
        for (size_t j = 0; j < item->count; j++) {
            if (item->rows[j].tid == item->process->pid && item->rows[j].user_stack)
                add_process(&places, &item->rows[j]);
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

/* Two places may differ only in frames that the text folds. */
static void add_innermost(struct buf *out, const struct stack *stack)
{
    size_t index = 0;
    const struct frame *frame = next_own_frame(stack, &index);
    if (!frame || !frame->is_library)
        return;
    buf_str(out, "    The innermost Python frame is at ");
    line_text_source(out, frame, true);
    buf_char(out, '\n');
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
    if (place->stack)
        add_innermost(out, place->stack);
    else
        buf_str(out, "      unknown: the stack could not be read, or has only native libraries\n");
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
            if (!place->stack)
                json_null(out, "stack");
            json_object_end(out);
        }
        json_array_end(out);
    }
    clear_places(&places);
}
