#include "analyzer/import/kineto/host_events.h"

#include <string.h>

#include "analyzer/import/kineto/python_frames.h"

void gt_kineto_read_range(gt_kineto_reader *read, const gt_object *event, int kind)
{
    gt_time_range_row range = gt_time_range_blank;
    range.start_ns = event->numbers[GT_FIELD_START_NS];
    range.duration_ns = gt_or(event->numbers[GT_FIELD_DURATION_NS], -1);
    range.thread = gt_kineto_thread(read, event);
    range.name = gt_kineto_name(read, event);
    /* In 2021 annotations were operators too, and only their names tell. */
    const char *name = gt_kineto_label(event, GT_LABEL_NAME);
    range.kind = kind == GT_RANGE_OPERATOR && strchr(name, '#') ? GT_RANGE_NVTX : kind;
    const gt_text *text = &event->labels[GT_LABEL_CALL_STACK];
    if (text->length > 0) {
        gt_kineto_name_cache *stack = gt_kineto_cached_name(read, text);
        if (stack->stack == GT_KINETO_UNSET)
            stack->stack = gt_python_stack(read->stage->writer, text->data, text->length);
        range.stack = stack->stack;
    }
    if (range.stack && range.duration_ns >= 0) {
        read->python_stacks = true;
        gt_stage_scope(read->stage, &(gt_scope_row){.start_ns = range.start_ns,
                                                    .duration_ns = range.duration_ns,
                                                    .thread = range.thread,
                                                    .stack = range.stack});
    }
    gt_stage_range(read->stage, &range);
}

void gt_kineto_read_function(gt_kineto_reader *read, const gt_object *event, int kind)
{
    (void)kind;
    const gt_text *text = &event->labels[GT_LABEL_NAME];
    /* PyTorch files under pid 0 the threads that it has never seen run. */
    if (event->numbers[GT_FIELD_PID] == 0 && event->numbers[GT_FIELD_TID] == 0)
        return;
    int64_t thread = gt_kineto_thread(read, event);
    gt_kineto_name_cache *name = gt_kineto_cached_name(read, text);
    if (name->frame == GT_KINETO_UNSET) {
        name->frame = gt_python_frame(read->stage->writer, gt_text_string(text), text->length);
        name->state = gt_python_state(gt_text_string(text));
    }
    if (name->frame == 0 && name->state != GT_THREAD_GC)
        return;
    if (name->frame)
        read->python_functions = read->python_stacks = true;
    gt_stage_scope(read->stage, &(gt_scope_row){.start_ns = event->numbers[GT_FIELD_START_NS],
                                                .duration_ns = event->numbers[GT_FIELD_DURATION_NS],
                                                .thread = thread,
                                                .frame = name->frame,
                                                .host_thread = gt_kineto_host_thread(read, event),
                                                .state = (int32_t)name->state});
}
