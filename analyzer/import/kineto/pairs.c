#include "analyzer/import/kineto/pairs.h"

#include <string.h>

#include "common/vector.h"

enum {
    /* An end looks for its name among this many of the innermost open events. */
    DEEPEST_SEARCH = 64
};

typedef struct {
    gt_object event;
    bool wanted;
} open_event;

typedef GT_VECTOR(open_event) event_stack;

static void free_labels(gt_object *event)
{
    for (int i = 0; i < GT_LABEL_COUNT; i++)
        gt_text_free(&event->labels[i]);
}

void gt_event_pairs_open(gt_event_pairs *pairs)
{
    *pairs = (gt_event_pairs){.open = GT_MAP(event_stack)};
}

void gt_event_pairs_close(gt_event_pairs *pairs)
{
    size_t position = 0;
    for (event_stack *stack; (stack = gt_map_next(&pairs->open, &position, NULL)) != NULL;) {
        for (size_t i = 0; i < stack->count; i++)
            free_labels(&stack->items[i].event);
        gt_vector_free(stack);
    }
    gt_map_free(&pairs->open);
    free_labels(&pairs->whole);
}

/* Adds what `to` lacks. */
static void fill(gt_object *to, const gt_object *from)
{
    for (int i = 0; i < GT_FIELD_COUNT; i++)
        to->numbers[i] = gt_or(to->numbers[i], from->numbers[i]);
    for (int i = 0; i < GT_LABEL_COUNT; i++)
        if (to->labels[i].length == 0 && from->labels[i].length > 0)
            gt_text_add_bytes(&to->labels[i], from->labels[i].data, from->labels[i].length);
}

void gt_event_pairs_begin(gt_event_pairs *pairs, int64_t pid, int64_t tid, const gt_object *event,
                          bool wanted)
{
    open_event begun = {.wanted = wanted};
    memcpy(begun.event.numbers, event->numbers, sizeof event->numbers);
    fill(&begun.event, event);
    event_stack *stack = gt_map_put(&pairs->open, pid, tid, NULL);
    gt_vector_push(stack, begun);
}

const gt_object *gt_event_pairs_end(gt_event_pairs *pairs, int64_t pid, int64_t tid,
                                    const gt_object *end)
{
    event_stack *stack = gt_map_find(&pairs->open, pid, tid);
    const char *name = gt_text_string(&end->labels[GT_LABEL_NAME]);
    for (size_t inner = 0; stack && inner < stack->count && inner < DEEPEST_SEARCH; inner++) {
        open_event *begun = gt_vector_last(stack) - inner;
        if (*name && strcmp(name, gt_text_string(&begun->event.labels[GT_LABEL_NAME])) != 0)
            continue;
        free_labels(&pairs->whole);
        pairs->whole = begun->event;
        memmove(begun, begun + 1, inner * sizeof *begun);
        if (--stack->count == 0) {
            gt_vector_free(stack);
            gt_map_remove(&pairs->open, pid, tid);
        }
        int64_t start_ns = pairs->whole.numbers[GT_FIELD_START_NS];
        int64_t end_ns = end->numbers[GT_FIELD_START_NS];
        fill(&pairs->whole, end);
        pairs->whole.numbers[GT_FIELD_DURATION_NS] =
            start_ns == GT_NONE || end_ns == GT_NONE ? GT_NONE : gt_sum(end_ns, -start_ns);
        return &pairs->whole;
    }
    return NULL;
}

int64_t gt_event_pairs_unended(const gt_event_pairs *pairs)
{
    int64_t count = 0;
    size_t position = 0;
    for (const event_stack *stack; (stack = gt_map_next(&pairs->open, &position, NULL)) != NULL;)
        for (size_t i = 0; i < stack->count; i++)
            count += stack->items[i].wanted;
    return count;
}
