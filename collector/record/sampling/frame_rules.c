#include "collector/record/sampling/frame_rules.h"

#include <dwarf.h>
#include <string.h>

#include "common/error.h"

enum {
    MOST_RULES = 1 << 17,
    LONGEST_FUNCTION = 1 << 17,
    LONGEST_PROLOGUE = 64,
    LONGEST_CALL = 7,
    DIRECT_CALL = 0xe8,
    INDIRECT_CALL = 0xff,
};

static const int dwarf_numbers[GT_REGISTER_COUNT] = {
    [GT_REGISTER_BP] = 6, [GT_REGISTER_BX] = 3, [GT_REGISTER_PC] = 16, [GT_REGISTER_SP] = 7};
static const int callee_saved[] = {3, 12, 13, 14, 15};
static const gt_frame_place nowhere = {GT_FROM_NOWHERE, 0};

/* The place that "a register plus a number" names. */
static gt_frame_place relative_place(const Dwarf_Op *op)
{
    for (int i = 0; i < GT_REGISTER_COUNT; i++) {
        if (op->atom == DW_OP_bregx && op->number == (Dwarf_Word)dwarf_numbers[i])
            return (gt_frame_place){i, (int32_t)op->number2};
        if (op->atom == DW_OP_breg0 + dwarf_numbers[i])
            return (gt_frame_place){i, (int32_t)op->number};
    }
    return nowhere;
}

static gt_frame_place saved_place(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return nowhere;
    if (count == 0)
        return (gt_frame_place){GT_NOT_SAVED, 0};
    if (count > 2 || ops[0].atom != DW_OP_call_frame_cfa)
        return nowhere;
    if (count == 1 || ops[1].atom == DW_OP_plus_uconst)
        return (gt_frame_place){GT_FROM_FRAME, count == 1 ? 0 : (int32_t)ops[1].number};
    return relative_place(&ops[1]);
}

static void translate(Dwarf_Frame *frame, gt_frame_rule *rule)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return;
    rule->frame_is_stored = count == 2 && ops[1].atom == DW_OP_deref;
    if (count == 1 || rule->frame_is_stored)
        rule->frame = relative_place(&ops[0]);
    dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
    for (int i = 0; i < GT_REGISTER_SP; i++)
        rule->saved[i] = saved_place(frame, dwarf_numbers[i]);
    for (size_t i = 0; i < GT_COUNT(callee_saved) && rule->frame.from == GT_REGISTER_BP; i++)
        rule->pushed_bytes += saved_place(frame, callee_saved[i]).from == GT_FROM_FRAME ? 8 : 0;
}

/* The length of `call r/m64`, from the two bytes after its opcode; 0 for another instruction. */
static size_t indirect_call_length(unsigned char mod_rm, unsigned char next)
{
    unsigned mod = mod_rm >> 6, rm = mod_rm & 7;
    if ((mod_rm >> 3 & 7) != 2)
        return 0;
    bool has_index = mod != 3 && rm == 4;
    bool has_long_offset = mod == 2 || (mod == 0 && (has_index ? next & 7 : rm) == 5);
    return 2 + (size_t)has_index + (has_long_offset ? 4 : mod == 1);
}

static bool ends_call(const gt_binary *binary, uint64_t address)
{
    const unsigned char *bytes = gt_binary_bytes(binary, address + 1 - LONGEST_CALL, LONGEST_CALL);
    for (size_t length = 2; bytes && length <= LONGEST_CALL; length++) {
        const unsigned char *call = bytes + LONGEST_CALL - length;
        if ((call[0] == DIRECT_CALL && length == 5) ||
            (call[0] == INDIRECT_CALL &&
             indirect_call_length(call[1], length > 2 ? call[2] : 0) == length))
            return true;
    }
    return false;
}

uint64_t gt_frame_rules_call_target(const gt_binary *binary, uint64_t address)
{
    const unsigned char *call = gt_binary_bytes(binary, address - 4, 5);
    int32_t distance;
    if (call == NULL || call[0] != DIRECT_CALL)
        return 0;
    memcpy(&distance, call + 1, sizeof distance);
    return address + 1 + (uint64_t)(int64_t)distance;
}

/* The value for an address, which is zeroed and `added` if it is new. */
static void *cached(gt_map *map, size_t value_size, const gt_binary *binary, uint64_t address,
                    bool *added)
{
    if (map->count >= MOST_RULES)
        gt_map_free(map);
    map->value_size = value_size;
    return gt_map_put(map, binary->number, (int64_t)address, added);
}

gt_frame_rule gt_frame_rules_at(gt_frame_rules *rules, const gt_binary *binary, uint64_t address)
{
    bool added;
    gt_frame_rule *rule = cached(&rules->rules, sizeof *rule, binary, address, &added);
    if (!added)
        return *rule;
    rule->frame = nowhere;
    rule->ends_call = GT_CAN_UNWIND && ends_call(binary, address);
    Dwarf_Frame *frame;
    if (GT_CAN_UNWIND && binary->cfi && dwarf_cfi_addrframe(binary->cfi, address, &frame) == 0) {
        translate(frame, rule);
        free(frame);
    }
    return *rule;
}

/* The operand of the first `sub rsp, N` from an address on, or 0. */
static int32_t reserved_bytes(const gt_binary *binary, uint64_t from, uint64_t to)
{
    for (uint64_t at = from; at < to && at < from + LONGEST_PROLOGUE; at++) {
        const unsigned char *code = gt_binary_bytes(binary, at, 7);
        int32_t size;
        if (code && memcmp(code, "\x48\x83\xec", 3) == 0)
            return code[3] < 0x80 ? code[3] : 0;
        if (code && memcmp(code, "\x48\x83\xc4\x80", 4) == 0) /* add rsp, -128 */
            return 128;
        if (code && memcmp(code, "\x48\x81\xec", 3) == 0) {
            memcpy(&size, code + 3, sizeof size);
            return size > 0 ? size : 0;
        }
    }
    return 0;
}

/* The instruction's bytes count only where the rules agree that the frame pointer is set there. */
static gt_prologue find_prologue(gt_frame_rules *rules, const gt_binary *binary, uint64_t address)
{
    for (uint64_t at = address; address - at < LONGEST_FUNCTION; at--) {
        const unsigned char *code = gt_binary_bytes(binary, at, 3);
        if (code == NULL)
            break;
        if (memcmp(code, "\x48\x89\xe5", 3) == 0 &&
            gt_frame_rules_at(rules, binary, at).frame.from == GT_REGISTER_SP &&
            gt_frame_rules_at(rules, binary, at + 3).frame.from == GT_REGISTER_BP)
            return (gt_prologue){at, reserved_bytes(binary, at + 3, address)};
    }
    return (gt_prologue){0};
}

gt_prologue gt_frame_rules_prologue(gt_frame_rules *rules, const gt_binary *binary,
                                    uint64_t address)
{
    bool added;
    gt_prologue *prologue = cached(&rules->prologues, sizeof *prologue, binary, address, &added);
    if (added)
        *prologue = find_prologue(rules, binary, address);
    return *prologue;
}

void gt_frame_rules_free(gt_frame_rules *rules)
{
    gt_map_free(&rules->rules);
    gt_map_free(&rules->prologues);
}
