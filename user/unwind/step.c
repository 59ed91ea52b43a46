#include "unwind/step.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

enum {
    MAX_OPERATIONS = 32,
};

struct expression {
    Dwarf_Op *operations;
    size_t count;
    int target; /* the register that it recovers */
    /* Nearly every saved register is at a fixed distance from the CFA. */
    bool is_at_distance;
    uint64_t distance;
};

/* Kept for each address, so that a file's tables are searched and run only once. */
struct frame_rules {
    struct expression cfa;
    struct expression *saved;
    size_t saved_count;
    int return_register;
    bool outermost;
    bool signal;
};

#ifdef __aarch64__
void unwind_start(struct unwind_state *state, const struct wire_stack *copy)
{
    *state = (struct unwind_state){
        .copy = copy, .base = copy->registers[UNWIND_SP], .pc = copy->registers[32], .interrupted = true};
    memcpy(state->registers, copy->registers, sizeof(state->registers));
}

/* Pointer authentication keeps its signature in the upper bits. */
#define CODE_ADDRESS_MASK (UINT64_MAX >> 16)
#else
void unwind_start(struct unwind_state *state, const struct wire_stack *copy)
{
    /* Where struct pt_regs has rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, and rip. */
    static const uint8_t places[UNWIND_REGISTERS] = {10, 12, 11, 5, 13, 14, 4, 19, 9,
                                                     8,  7,  6,  3, 2,  1,  0, 16};
    *state = (struct unwind_state){.copy = copy, .interrupted = true};
    for (size_t i = 0; i < UNWIND_REGISTERS; i++)
        state->registers[i] = copy->registers[places[i]];
    state->base = state->registers[UNWIND_SP];
    state->pc = state->registers[UNWIND_REGISTERS - 1];
}

#define CODE_ADDRESS_MASK UINT64_MAX
#endif

/* An expression that is too long is stored empty, and fails when it is evaluated. */
static struct expression keep(const Dwarf_Op *operations, size_t count, int target)
{
    count = count > MAX_OPERATIONS ? 0 : count;
    const bool is_at_distance =
        count == 2 && operations[0].atom == DW_OP_call_frame_cfa && operations[1].atom == DW_OP_plus_uconst;
    return (struct expression){mem_copy(operations, count * sizeof(*operations)), count, target,
                               is_at_distance, is_at_distance ? operations[1].number : 0};
}

struct frame_rules *rules_find(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
        return NULL;
    Dwarf_Op *operations;
    size_t count;
    bool signal;
    const int return_register = dwarf_frame_info(frame, NULL, NULL, &signal);
    if (return_register < 0 || return_register >= UNWIND_REGISTERS ||
        dwarf_frame_cfa(frame, &operations, &count)) {
        free(frame);
        return NULL;
    }
    struct frame_rules *rules = mem_alloc(1, sizeof(*rules));
    *rules = (struct frame_rules){
        .cfa = keep(operations, count, 0), .return_register = return_register, .signal = signal};
    for (int target = 0; target < UNWIND_REGISTERS; target++) {
        Dwarf_Op spare[3];
        if (dwarf_frame_register(frame, target, spare, &operations, &count))
            continue;
        /* libdw reports a register without a rule as undefined, even rbx, which every function preserves. */
        if (count)
            *MEM_PUSH(rules->saved, rules->saved_count) = keep(operations, count, target);
        else if (operations && target == return_register)
            rules->outermost = true;
    }
    free(frame);
    return rules;
}

void rules_free(struct frame_rules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < rules->saved_count; i++)
        free(rules->saved[i].operations);
    free(rules->saved);
    free(rules->cfa.operations);
    free(rules);
}

static bool load(const struct unwind_state *state, uint64_t address, uint64_t *value)
{
    const uint64_t offset = address - state->base;
    if (offset >= state->copy->size || state->copy->size - offset < sizeof(*value))
        return false;
    memcpy(value, (const char *)(state->copy + 1) + offset, sizeof(*value));
    return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool operand(const struct unwind_state *state, const Dwarf_Op *operation, uint64_t cfa,
                    uint64_t *value)
{
    const uint8_t atom = operation->atom;
    if (atom == DW_OP_call_frame_cfa)
        *value = cfa;
    else if ((atom == DW_OP_bregx || atom == DW_OP_regx) && operation->number < UNWIND_REGISTERS)
        *value = state->registers[operation->number] + (atom == DW_OP_bregx ? operation->number2 : 0);
    else if (atom >= DW_OP_breg0 && atom < DW_OP_breg0 + UNWIND_REGISTERS)
        *value = state->registers[atom - DW_OP_breg0] + operation->number;
    else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        *value = (uint64_t)atom - DW_OP_lit0;
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        *value = operation->number;
    else
        return false;
    return true;
}

/* The part of DWARF's language that compilers use for signal frames, realigned stacks and the PLT. */
static bool evaluate(const struct unwind_state *state, const struct expression *expression, uint64_t cfa,
                     uint64_t *result)
{
    uint64_t values[MAX_OPERATIONS];
    size_t depth = 0;
    for (size_t i = 0; i < expression->count; i++) {
        const Dwarf_Op *operation = &expression->operations[i];
        if (operand(state, operation, cfa, &values[depth])) {
            depth++;
        } else if (depth && operation->atom == DW_OP_plus_uconst) {
            values[depth - 1] += operation->number;
        } else if (depth && operation->atom == DW_OP_deref) {
            if (!load(state, values[depth - 1], &values[depth - 1]))
                return false;
        } else if (depth > 1 && combine(operation->atom, &values[depth - 2], values[depth - 1])) {
            depth--;
        } else if (operation->atom != DW_OP_stack_value) {
            return false;
        }
    }
    if (depth)
        *result = values[depth - 1];
    return depth;
}

static bool recover(const struct unwind_state *state, const struct expression *expression, uint64_t cfa,
                    uint64_t *value)
{
    if (expression->is_at_distance)
        return load(state, cfa + expression->distance, value);
    if (!evaluate(state, expression, cfa, value))
        return false;
    const uint8_t last = expression->operations[expression->count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx || load(state, *value, value);
}

enum step unwind_step(struct unwind_state *state, const struct frame_rules *rules)
{
    if (rules && rules->outermost)
        return STEP_OUTERMOST;
    uint64_t cfa;
    if (!rules || !evaluate(state, &rules->cfa, 0, &cfa))
        return STEP_FAILED;
    uint64_t caller[UNWIND_REGISTERS];
    memcpy(caller, state->registers, sizeof(caller));
    caller[UNWIND_SP] = cfa;
    for (size_t i = 0; i < rules->saved_count; i++) {
        const struct expression *saved = &rules->saved[i];
        uint64_t value;
        /* In an epilogue, a rule can point below the stack pointer, for a register that is already
         * restored. */
        if (recover(state, saved, cfa, &value))
            caller[saved->target] = value;
        else if (saved->target == rules->return_register)
            return STEP_FAILED;
    }
    const uint64_t pc = caller[rules->return_register] & CODE_ADDRESS_MASK;
    if (!pc)
        return STEP_OUTERMOST;
    if (pc == state->pc && caller[UNWIND_SP] == state->registers[UNWIND_SP])
        return STEP_FAILED;
    memcpy(state->registers, caller, sizeof(caller));
    state->pc = pc;
    state->interrupted = rules->signal;
    return STEP_TAKEN;
}
