#include "collector/record/sampling/unwinder.h"

#include <string.h>

enum {
    MOST_FRAMES = 512,
    LONGEST_SEARCH = 64 << 10, /* bytes of stack, for the end of a frame of varying size */
    LONGEST_ENTRY = 32,        /* bytes of code before a function sets its frame pointer */
    RETURN_AND_BP = 16,
};

/* What holds in a stub of the linker's, and at the start of any function. */
static const gt_frame_rule entry_rule = {
    .frame = {GT_REGISTER_SP, 8},
    .saved = {[GT_REGISTER_BP] = {GT_NOT_SAVED, 0},
              [GT_REGISTER_BX] = {GT_NOT_SAVED, 0},
              [GT_REGISTER_PC] = {GT_FROM_FRAME, -8}},
};

/* 0 if the address is not on the stack. */
static uint64_t stack_word(gt_unwinder *self, uint64_t address)
{
    const gt_stack_snapshot *snapshot = self->snapshot;
    uint64_t word = 0, sp = snapshot->registers[GT_REGISTER_SP];
    if (address < sp || address > UINT64_MAX - sizeof word)
        return 0;
    if (address - sp + sizeof word <= snapshot->size) {
        memcpy(&word, snapshot->stack + (address - sp), sizeof word);
        return word;
    }
    if (address + sizeof word > self->stack_end)
        return 0;
    if (address < self->chunk_start ||
        address + sizeof word > self->chunk_start + self->chunk_size) {
        /* A frame's saved registers lie just below its return address. */
        self->chunk_start = address - sp > 64 ? address - 64 : sp;
        uint64_t left = self->stack_end - self->chunk_start;
        self->chunk_size = left < sizeof self->chunk ? left : sizeof self->chunk;
        if (!gt_address_space_read(self->space, self->chunk_start, self->chunk, self->chunk_size)) {
            self->stack_end = 0;
            return 0;
        }
    }
    memcpy(&word, self->chunk + (address - self->chunk_start), sizeof word);
    return word;
}

/* The mapping of the call that a word on the stack returns to, or NULL if it is no such word. */
static const gt_mapping *caller_at(gt_unwinder *self, uint64_t word)
{
    const gt_mapping *code = word ? gt_address_space_guess(self->space, word - 1) : NULL;
    if (code == NULL || code->binary == NULL)
        return NULL;
    gt_frame_rule rule = gt_frame_rules_at(&self->rules, code->binary, word - 1 - code->bias);
    return rule.ends_call || rule.is_signal ? code : NULL;
}

/* Of a blocked thread the kernel tells no frame pointer. The function's prologue says how far it
 * lies above the stack pointer. If the frame has grown since, as with alloca, it ends at the first
 * return address whose call names this very function. Returns 0 if neither holds. */
static uint64_t find_frame_pointer(gt_unwinder *self, const gt_unwound_frame *frame,
                                   const gt_frame_rule *rule)
{
    gt_prologue prologue = gt_frame_rules_prologue(&self->rules, frame->binary, frame->address);
    if (prologue.address == 0 || rule->frame.offset != RETURN_AND_BP)
        return 0;
    uint64_t least = frame->low + (uint64_t)rule->pushed_bytes + (uint64_t)prologue.reserved_bytes;
    uint64_t expected = caller_at(self, stack_word(self, least + 8)) ? least : 0;
    for (uint64_t bp = least; bp < least + LONGEST_SEARCH && bp < self->stack_end; bp += 8) {
        uint64_t word = stack_word(self, bp + 8);
        const gt_mapping *code = caller_at(self, word);
        if (code == NULL)
            continue;
        uint64_t target = gt_frame_rules_call_target(code->binary, word - 1 - code->bias);
        if (code->binary == frame->binary && prologue.address - target < LONGEST_ENTRY)
            return bp;
        if (expected)
            break;
    }
    return expected;
}

static uint64_t address_of(gt_frame_place place, const uint64_t *registers, uint64_t frame)
{
    uint64_t base = place.from == GT_FROM_FRAME      ? frame
                    : place.from < GT_REGISTER_COUNT ? registers[place.from]
                                                     : 0;
    return base ? base + (uint64_t)(int64_t)place.offset : 0;
}

/* Sets the frame's end, and turns the registers into its caller's. */
static bool step(gt_unwinder *self, gt_unwound_frame *frame, const gt_frame_rule *rule,
                 uint64_t *registers)
{
    if (rule->frame.from == GT_REGISTER_BP && registers[GT_REGISTER_BP] == 0)
        registers[GT_REGISTER_BP] = find_frame_pointer(self, frame, rule);
    uint64_t end = address_of(rule->frame, registers, 0), caller[GT_REGISTER_COUNT];
    if (rule->frame_is_stored)
        end = stack_word(self, end);
    if (end <= frame->low)
        return false;
    frame->high = caller[GT_REGISTER_SP] = end;
    for (int i = 0; i < GT_REGISTER_SP; i++) {
        uint64_t place = address_of(rule->saved[i], registers, end);
        /* In an epilogue, the rules still name the place that a register was popped from. */
        bool is_kept = rule->saved[i].from == GT_NOT_SAVED || (place && place < frame->low);
        caller[i] = !is_kept ? stack_word(self, place) : i == GT_REGISTER_PC ? 0 : registers[i];
    }
    memcpy(registers, caller, sizeof caller);
    return registers[GT_REGISTER_PC] != 0;
}

static void walk(gt_unwinder *self)
{
    uint64_t registers[GT_REGISTER_COUNT];
    memcpy(registers, self->snapshot->registers, sizeof registers);
    self->frames.count = self->chunk_size = 0;
    self->stack_end = gt_address_space_stack_end(self->space, registers[GT_REGISTER_SP]);
    for (bool has_called = false, is_sure = true; self->frames.count < MOST_FRAMES;) {
        uint64_t pc = registers[GT_REGISTER_PC] - has_called;
        const gt_mapping *code = is_sure ? gt_address_space_code(self->space, pc)
                                         : gt_address_space_guess(self->space, pc);
        if (code == NULL || code->binary == NULL)
            return;
        gt_unwound_frame frame = {code->binary, pc - code->bias, code->is_program,
                                  registers[GT_REGISTER_SP], 0};
        gt_frame_rule rule = gt_frame_rules_at(&self->rules, frame.binary, frame.address);
        if (has_called && !rule.ends_call && !rule.is_signal)
            return;
        bool is_guess = GT_CAN_UNWIND && !has_called && rule.frame.from == GT_FROM_NOWHERE;
        bool goes_on = step(self, &frame, is_guess ? &entry_rule : &rule, registers);
        gt_vector_push(&self->frames, frame);
        if (!goes_on)
            return;
        has_called = !rule.is_signal;
        /* Past a snapshot's copy, the stack may have changed since. */
        is_sure &= !is_guess &&
                   (self->snapshot->size == 0 ||
                    frame.high - self->snapshot->registers[GT_REGISTER_SP] <= self->snapshot->size);
        if (!is_sure && gt_address_space_guess(self->space, registers[GT_REGISTER_PC]) == NULL)
            gt_address_space_expire(self->space);
    }
}

void gt_unwinder_walk(gt_unwinder *unwinder, gt_address_space *space,
                      const gt_stack_snapshot *snapshot)
{
    unwinder->space = space;
    unwinder->snapshot = snapshot;
    walk(unwinder);
    if (gt_address_space_update(space))
        walk(unwinder);
}

void gt_unwinder_free(gt_unwinder *unwinder)
{
    gt_vector_free(&unwinder->frames);
    gt_frame_rules_free(&unwinder->rules);
}
