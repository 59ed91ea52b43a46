#include "record/stack.h"

#include <stdlib.h>

#include "base/mem.h"

struct stack *stack_new(void)
{
    return stack_hold(mem_alloc(1, sizeof(struct stack)));
}

void stack_push(struct stack *stack, const char *function, const char *module, uint64_t offset)
{
    struct frame *frame = MEM_PUSH(stack->frames, stack->count);
    frame->function = function ? mem_string(function) : NULL;
    frame->module = module ? mem_string(module) : NULL;
    frame->offset = offset;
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
    }
    free(stack->frames);
    free(stack);
}
