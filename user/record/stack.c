#include "record/stack.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "record/stacks/libraries.h"

struct stack *stack_new(void)
{
    return stack_hold(mem_alloc(1, sizeof(struct stack)));
}

static char *copy_of(const char *text)
{
    return text ? mem_string(text) : NULL;
}

void stack_push(struct stack *stack, const char *function, const char *module, uint64_t offset)
{
    *MEM_PUSH(stack->frames, stack->count) = (struct frame){.function = copy_of(function),
                                                            .module = copy_of(module),
                                                            .offset = offset,
                                                            .is_library = is_native_library(function, module),
                                                            .is_api = is_gpu_api(function)};
}

void stack_push_python(struct stack *stack, const char *function, struct source_line source)
{
    *MEM_PUSH(stack->frames, stack->count) =
        (struct frame){.function = copy_of(function),
                       .file = copy_of(source.file),
                       .line = source.line,
                       .language = LANGUAGE_PYTHON,
                       .is_library = source.file && is_python_library(source.file)};
}

void stack_set_source(struct stack *stack, struct source_line source)
{
    struct frame *frame = &stack->frames[stack->count - 1];
    frame->file = copy_of(source.file);
    frame->line = source.line;
}

struct stack *stack_hold(struct stack *stack)
{
    if (stack)
        stack->references++;
    return stack;
}

void stack_release(struct stack *stack)
{
    if (!stack || --stack->references)
        return;
    for (size_t i = 0; i < stack->count; i++) {
        free(stack->frames[i].function);
        free(stack->frames[i].module);
        free(stack->frames[i].file);
    }
    free(stack->frames);
    free(stack->python_note);
    free(stack);
}

const struct frame *stack_user_line(const struct stack *stack)
{
    const struct frame *python = NULL;
    const struct frame *native = NULL;
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        if (frame->language == LANGUAGE_PYTHON && !frame->is_library && frame->file)
            return frame;
        if (frame->language == LANGUAGE_PYTHON && !python)
            python = frame;
        if (!frame->is_library && frame->line && !native)
            native = frame;
    }
    return stack->python_note ? NULL : python ? python : native;
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool frame_is_same(const struct frame *a, const struct frame *b)
{
    return a->offset == b->offset && a->line == b->line && is_same_text(a->function, b->function) &&
           is_same_text(a->module, b->module) && is_same_text(a->file, b->file);
}
