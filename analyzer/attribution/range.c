#include "analyzer/attribution/range.h"

#include <ctype.h>
#include <string.h>

size_t gt_range_stem(const char *name)
{
    size_t whole = strlen(name), length = whole;
    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    size_t digits_at = length;
    while (length && strchr(" #_-:=.", name[length - 1]))
        length--;
    /* The digits of "layer1" and "fp16" belong to the name. */
    return length && length < digits_at && digits_at < whole ? length : whole;
}

void gt_range_stack_trim(gt_range_stack *stack, int64_t now_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < stack->count; i++)
        if (gt_range_end(&stack->items[i]) > now_ns)
            stack->items[kept++] = stack->items[i];
    stack->count = kept;
}

void gt_range_stack_push(gt_range_stack *stack, const gt_time_range_row *range)
{
    /* Ranges that are pushed and never popped must not make every later call slower. */
    enum {
        DEEPEST = 256
    };
    gt_range_stack_trim(stack, range->start_ns);
    if (stack->count == DEEPEST)
        memmove(stack->items, stack->items + 1, --stack->count * sizeof *stack->items);
    gt_vector_push(stack, *range);
    /* Of two that start together, the longer is the outer. */
    for (gt_time_range_row *at = gt_vector_last(stack);
         at > stack->items && at[-1].start_ns == at->start_ns &&
         gt_range_end(&at[-1]) < gt_range_end(at);
         at--) {
        *at = at[-1];
        at[-1] = *range;
    }
}
