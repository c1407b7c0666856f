#include "analyzer/attribution/phase.h"

#include <string.h>

#include "common/alloc.h"
#include "common/intern.h"
#include "common/pattern.h"

struct gt_phases {
    const gt_trace *trace;
    gt_stack_phase *of_stack; /* by id; a stack's callers have lower ids, and are known before it */
    int64_t known;
    gt_stack_phase *of_frame;
    bool *frame_known;
    gt_intern names;
};

gt_phases *gt_phases_new(const gt_trace *trace)
{
    gt_phases *phases = GT_NEW(gt_phases);
    phases->trace = trace;
    phases->of_stack = gt_alloc(trace->stacks.count + 1, sizeof(gt_stack_phase));
    phases->of_frame = gt_alloc(trace->frames.count + 1, sizeof(gt_stack_phase));
    phases->frame_known = gt_alloc(trace->frames.count + 1, sizeof(bool));
    return phases;
}

void gt_phases_free(gt_phases *phases)
{
    free(phases->of_stack);
    free(phases->of_frame);
    free(phases->frame_known);
    gt_intern_free(&phases->names);
    free(phases);
}

/* "Block" for "build.<locals>.Block.forward"; NULL for a wrapper. */
static const char *module_class(gt_phases *phases, const gt_framework *framework,
                                const char *function)
{
    const char *end = strrchr(function, '.'), *start = end;
    if (end == NULL || strcmp(end, ".forward") != 0)
        return NULL;
    while (start > function && start[-1] != '.')
        start--;
    char *name = gt_format("%.*s", (int)(end - start), start);
    const char *kept = *name == '<' || gt_pattern_matches(framework->wrapper_modules, name)
                           ? NULL
                           : gt_intern_keep(&phases->names, name);
    free(name);
    return kept;
}

static const gt_stack_phase *of_frame(gt_phases *phases, int64_t id)
{
    const gt_frame_row *frame = gt_trace_frame(phases->trace, id);
    gt_stack_phase *own = &phases->of_frame[frame->id];
    if (phases->frame_known[frame->id])
        return own;
    phases->frame_known[frame->id] = true;
    const char *function = gt_trace_text(phases->trace, frame->function);
    const char *file = gt_path_within_packages(gt_trace_text(phases->trace, frame->file));
    own->in_python = frame->kind == GT_FRAME_PYTHON;
    for (GT_EACH_FRAMEWORK(framework)) {
        if (gt_pattern_matches(framework->autograd.engine, function)) {
            own->phase = GT_PHASE_BACKWARD;
            own->on_engine = true;
        }
        for (const gt_phase_marker *marker = framework->phases;
             marker && marker->phase && !own->phase; marker++) {
            if (!gt_pattern_matches(marker->paths, file ? file : "") ||
                !gt_pattern_matches(marker->functions, function))
                continue;
            own->phase = marker->phase;
            if (own->phase == GT_PHASE_FORWARD)
                own->module = module_class(phases, framework, function);
        }
    }
    return own;
}

static gt_stack_phase within(gt_stack_phase caller, const gt_stack_phase *own)
{
    if (own->phase && (own->phase != GT_PHASE_FUNCTIONAL || caller.phase != GT_PHASE_FORWARD))
        caller.phase = own->phase;
    if (own->module && own->module != caller.module) {
        caller.parent = caller.module;
        caller.module = own->module;
    }
    caller.on_engine |= own->on_engine;
    caller.in_python |= own->in_python;
    return caller;
}

const gt_stack_phase *gt_phases_of_stack(gt_phases *phases, int64_t stack)
{
    if (stack < 1 || (uint64_t)stack > phases->trace->stacks.count)
        return phases->of_stack;
    while (phases->known < stack) {
        int64_t id = ++phases->known;
        const gt_stack_row *row = gt_trace_stack(phases->trace, id);
        phases->of_stack[id] =
            within(phases->of_stack[row->caller > 0 && row->caller < id ? row->caller : 0],
                   of_frame(phases, row->frame));
    }
    return &phases->of_stack[stack];
}
