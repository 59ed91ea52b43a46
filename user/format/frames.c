#include "format/frames.h"

#include "analysis/sentences/line_text.h"
#include "base/json.h"
#include "base/text.h"
#include "record/stacks/libraries.h"

static void add_address(struct buf *out, const struct frame *frame)
{
    if (frame->module) {
        text_safe(out, basename(frame->module));
        buf_char(out, '+');
    }
    buf_hex(out, frame->offset);
}

/* A frame in full has a Python file's whole path, and a native frame's address. */
static void add_frame(struct buf *out, const struct frame *frame, bool in_full)
{
    text_safe(out, frame->function ? frame->function : "?");
    buf_str(out, " (");
    if (frame->language == LANGUAGE_PYTHON || (frame->file && !in_full))
        line_text_source(out, frame, in_full);
    else
        add_address(out, frame);
    buf_char(out, ')');
}

static void add_all(struct buf *out, const struct stack *stack, size_t indent)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        buf_repeat(out, " ", indent);
        add_frame(out, frame, true);
        if (frame->language == LANGUAGE_NATIVE && frame->file) {
            buf_str(out, " at ");
            line_text_source(out, frame, true);
        }
        buf_char(out, '\n');
    }
}

struct folding {
    struct buf *out;
    size_t indent;
    bool has_python;
    bool shows_python_libraries; /* because the user has no Python frame */
    const struct frame *last;    /* that has a line to itself, if that is the last line */
    size_t repeats;
};

static void end_repeats(struct folding *folding)
{
    if (folding->repeats) {
        folding->out->size--;
        buf_printf(folding->out, " [%zu times]\n", folding->repeats + 1);
    }
    folding->last = NULL;
    folding->repeats = 0;
}

static void add_single(struct folding *folding, const struct frame *frame)
{
    if (folding->last && frame_is_same(folding->last, frame)) {
        folding->repeats++;
        return;
    }
    end_repeats(folding);
    buf_repeat(folding->out, " ", folding->indent);
    add_frame(folding->out, frame, false);
    buf_char(folding->out, '\n');
    folding->last = frame;
}

/* The native frame that stands for a run. The interpreter's own frames between two Python frames say nothing.
 */
static const struct frame *native_name_of(const struct frame *run, size_t count, bool is_innermost,
                                          bool has_python)
{
    for (size_t i = count; i--;) {
        if (run[i].is_api)
            return &run[i];
    }
    for (size_t i = 0; i < count && (is_innermost || !has_python); i++) {
        const struct frame *frame = &run[is_innermost ? i : count - 1 - i];
        if (frame->language == LANGUAGE_NATIVE && frame->function)
            return frame;
    }
    return NULL;
}

static void add_run(struct folding *folding, const struct frame *run, size_t count, bool is_innermost)
{
    const struct frame *native = native_name_of(run, count, is_innermost, folding->has_python);
    const struct frame *python = NULL;
    for (size_t i = 0; i < count; i++)
        python = run[i].language == LANGUAGE_PYTHON ? &run[i] : python;
    if (folding->has_python && !is_innermost && !native && !python)
        return;
    if (count == 1) {
        add_single(folding, run);
        return;
    }
    struct buf *out = folding->out;
    end_repeats(folding);
    buf_repeat(out, " ", folding->indent);
    if (native) {
        const size_t start = out->size;
        text_safe(out, native->function);
        const char *suffix = strstr(buf_text(out) + start, STUB_SUFFIX);
        out->size = suffix ? (size_t)(suffix - out->data) : out->size;
        buf_str(out, python ? " < " : " ");
    }
    if (python) {
        add_frame(out, python, false);
        buf_char(out, ' ');
    }
    buf_char(out, '[');
    buf_uint(out, count);
    buf_str(out, " library frames]\n");
}

static bool is_folded(const struct folding *folding, const struct frame *frame)
{
    return frame->is_library && !(frame->language == LANGUAGE_PYTHON && folding->shows_python_libraries);
}

static void add_folded(struct buf *out, const struct stack *stack, size_t indent)
{
    struct folding folding = {.out = out, .indent = indent, .shows_python_libraries = true};
    for (size_t i = 0; i < stack->count; i++) {
        const bool is_python = stack->frames[i].language == LANGUAGE_PYTHON;
        folding.has_python |= is_python;
        folding.shows_python_libraries &= !is_python || stack->frames[i].is_library;
    }
    for (size_t first = 0, end = 0; first < stack->count; first = end) {
        while (end < stack->count && is_folded(&folding, &stack->frames[end]))
            end++;
        if (end > first)
            add_run(&folding, &stack->frames[first], end - first, first == 0);
        else
            add_single(&folding, &stack->frames[end++]);
    }
    end_repeats(&folding);
}

void frames_text(struct buf *out, const struct stack *stack, size_t indent, bool all)
{
    if (!stack)
        return;
    if (all)
        add_all(out, stack, indent);
    else
        add_folded(out, stack, indent);
    if (stack->truncated) {
        const bool ends_in_python =
            stack->count && stack->frames[stack->count - 1].language == LANGUAGE_PYTHON;
        buf_repeat(out, " ", indent);
        buf_str(out, ends_in_python ? "(the outer native frames are missing)\n"
                                    : "(could not be unwound further)\n");
    }
    if (stack->python_note) {
        buf_repeat(out, " ", indent);
        buf_char(out, '(');
        text_safe(out, stack->python_note);
        buf_str(out, ")\n");
    }
}

void frames_line(struct buf *out, const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->count; i++) {
        buf_str(out, i ? " < " : "");
        add_frame(out, &stack->frames[i], true);
    }
    if (stack && stack->truncated)
        buf_str(out, stack->count ? " < ..." : "...");
    if (stack && stack->python_note) {
        buf_str(out, " (");
        text_safe(out, stack->python_note);
        buf_char(out, ')');
    }
}

static void add_array(struct buf *out, const char *key, const struct stack *stack, bool is_users)
{
    json_array(out, key);
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        json_object(out, NULL);
        json_string(out, "function", frame->function);
        json_string(out, "module", frame->module);
        json_hex(out, "offset", frame->offset);
        if (is_users) {
            json_text(out, "language", frame->language == LANGUAGE_PYTHON ? "python" : "native");
            json_string(out, "file", frame->file);
            json_uint_if(out, "line", frame->line, frame->line);
        }
        json_object_end(out);
    }
    json_array_end(out);
}

void frames_array_json(struct buf *out, const char *key, const struct stack *stack)
{
    add_array(out, key, stack, false);
}

void frames_json(struct buf *out, const struct stack *stack)
{
    if (!stack)
        return;
    add_array(out, "stack", stack, true);
    if (stack->truncated)
        json_bool(out, "stack_truncated", true);
    if (stack->python_note)
        json_string(out, "python_note", stack->python_note);
}

void frames_user_line_json(struct buf *out, const struct stack *stack)
{
    const struct frame *found = stack_user_line(stack);
    const struct frame frame = found ? *found : (struct frame){0};
    json_string(out, "function", frame.function);
    json_string(out, "file", frame.file);
    json_uint_if(out, "line", frame.line, frame.line);
    json_string(out, "python_note", found ? NULL : stack->python_note);
}
