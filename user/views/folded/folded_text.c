#include "views/folded/folded_text.h"

#include <inttypes.h>

#include "abi/abi.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/losses.h"

struct folded_line {
    struct buf frames;
    uint64_t total_ns;
};

/* The format cannot escape its separator, `;`, so that becomes `:`. */
static void add_name(struct buf *out, const char *name)
{
    size_t at = out->size;
    text_safe(out, name);
    for (; at < out->size; at++) {
        if (out->data[at] == ';')
            out->data[at] = ':';
    }
}

/* A frame without a function name shows only its file, so that a stripped library is one box in the flame
 * graph, not hundreds. */
static void add_frame(struct buf *out, const struct frame *frame)
{
    if (frame->language == LANGUAGE_PYTHON) {
        add_name(out, frame->function ? frame->function : "?");
        buf_str(out, " (");
        add_name(out, frame->file ? frame->file : "?");
        if (frame->line)
            buf_printf(out, ":%u", frame->line);
        buf_char(out, ')');
    } else if (frame->function) {
        add_name(out, frame->function);
    } else {
        const char *path = frame->module ? frame->module : "unknown";
        const char *slash = strrchr(path, '/');
        buf_char(out, '[');
        add_name(out, slash ? slash + 1 : path);
        buf_char(out, ']');
    }
    buf_char(out, ';');
}

static struct folded_line line_of(const struct folded_entry *entry)
{
    const struct stack *stack = entry->key.stack;
    struct folded_line line = {.total_ns = entry->total_ns};
    add_name(&line.frames, *entry->key.comm ? entry->key.comm : "[unnamed]");
    if (entry->key.role == ROLE_RUNTIME)
        buf_str(&line.frames, ";[runtime_listener]");
    buf_str(&line.frames, !stack ? ";[no stack];" : stack->truncated ? ";[truncated];" : ";");
    if (stack && stack->python_note) {
        buf_char(&line.frames, '[');
        add_name(&line.frames, stack->python_note);
        buf_str(&line.frames, "];");
    }
    for (size_t i = stack ? stack->count : 0; i--;)
        add_frame(&line.frames, &stack->frames[i]);
    buf_str(&line.frames, abi_name(entry->key.nr));
    buf_text(&line.frames);
    return line;
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct folded_line *)left)->frames.data,
                  ((const struct folded_line *)right)->frames.data);
}

void folded_text(struct buf *out, const struct folded *folded)
{
    struct folded_line *lines = NULL;
    size_t count = 0;
    for (const struct folded_entry *entry = folded->entries; entry; entry = entry->hh.next)
        *MEM_PUSH(lines, count) = line_of(entry);
    mem_sort(lines, count, sizeof(*lines), compare_lines);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && !compare_lines(&lines[i], &lines[i + 1])) {
            lines[i + 1].total_ns += lines[i].total_ns;
        } else {
            buf_add(out, lines[i].frames.data, lines[i].frames.size);
            buf_char(out, ' ');
            buf_uint(out, lines[i].total_ns);
            buf_char(out, '\n');
        }
        buf_free(&lines[i].frames);
    }
    free(lines);
}

void folded_losses(struct buf *out, const struct losses *lost)
{
    static const enum loss_kind kinds[] = {LOSS_CALLS, LOSS_BLOCKS, LOSS_UNTRACED_MS};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (lost->counts[kinds[i]])
            buf_printf(out, "[lost];%s=%" PRIu64 " 0\n", losses_key(kinds[i]), lost->counts[kinds[i]]);
    }
}
