#include "collector/record/sampling/stack_merge.h"

#include <string.h>

#include "common/alloc.h"

size_t gt_stack_cuda_frame(const gt_unwound_frame *native, size_t count)
{
    while (count > 0 && !native[count - 1].binary->is_cuda)
        count--;
    return count;
}

static void add_python(gt_stack_merger *merger, const gt_stack_parts *parts, size_t index)
{
    const gt_interpreter_frame *frame = &parts->python_frames->items[index];
    gt_sampled_frame added = {
        .function = gt_python_process_keep(parts->python, &merger->texts, frame->function),
        .file = gt_python_process_keep(parts->python, &merger->texts, frame->file),
        .place = frame->line};
    gt_vector_push(&merger->frames, added);
}

/* Adds frames as far as the native ones go, and returns how many Python frames that took. Stops
 * where a Python frame's anchor lies outside the interpreter's frames. */
static size_t interleave(gt_stack_merger *merger, const gt_stack_parts *parts, size_t first)
{
    const gt_interpreter_frames *python = parts->python_frames;
    size_t next = 0;
    for (size_t i = first; i < parts->native_count; i++) {
        const gt_unwound_frame *frame = &parts->native[i];
        bool is_interpreter = python->count > 0 && frame->binary == parts->python->binary;
        for (; next < python->count; next++) {
            uint64_t anchor = python->items[next].anchor;
            if (anchor < frame->low || (anchor < frame->high && !is_interpreter)) {
                merger->frames.count = next ? merger->frames.count : 0;
                return next;
            }
            if (anchor >= frame->high)
                break;
            add_python(merger, parts, next);
        }
        if (!is_interpreter)
            gt_vector_push(&merger->frames, (gt_sampled_frame){.binary = frame->binary,
                                                               .place = (int64_t)frame->address,
                                                               .is_program = frame->is_program});
    }
    return next;
}

gt_sampled_stack *gt_stack_merge(gt_stack_merger *merger, const gt_stack_parts *parts,
                                 gt_sampled_stack *previous)
{
    size_t cuda = gt_stack_cuda_frame(parts->native, parts->native_count);
    merger->frames.count = 0;
    for (size_t next = interleave(merger, parts, cuda ? cuda - 1 : 0);
         next < parts->python_frames->count; next++)
        add_python(merger, parts, next);
    size_t count = merger->frames.count, bytes = count * sizeof *merger->frames.items;
    if (count == 0)
        return NULL;
    const gt_sampled_frame *innermost = merger->frames.items;
    bool is_mid_flight =
        innermost->binary &&
        (cuda || (parts->is_mid_flight && innermost->binary == parts->native[0].binary &&
                  innermost->place == (int64_t)parts->native[0].address));
    if (previous && previous->count == count && previous->is_mid_flight == is_mid_flight &&
        memcmp(previous->frames, innermost, bytes) == 0)
        return gt_sampled_stack_share(previous);
    gt_sampled_stack *stack = gt_alloc(1, sizeof *stack + bytes);
    stack->references = 1;
    stack->is_mid_flight = is_mid_flight;
    stack->count = count;
    memcpy(stack->frames, innermost, bytes);
    return stack;
}

void gt_stack_merger_free(gt_stack_merger *merger)
{
    gt_intern_free(&merger->texts);
    gt_vector_free(&merger->frames);
}
