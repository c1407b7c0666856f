#include "analyzer/run/gaps.h"

#include "common/alloc.h"
#include "common/text.h"
#include "common/units.h"

enum {
    /* Empty copies and graphs leave no record either, so a few without one are normal. */
    OPS_FOR_EACH_LOST = 10
};

/* Memsets do not count: real traces lack many, which are empty or too small to matter. */
static bool lost_its_work(const gt_gaps *gaps, const gt_call *call)
{
    const gt_call_row *row = call->row;
    gt_role role = call->type->role;
    bool is_launch_or_copy =
        role == GT_ROLE_LAUNCH || role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC;
    return call->op_count == 0 && is_launch_or_copy && row->depth == 0 && row->flags == 0 &&
           row->result <= 0 && row->bytes != 0 && gaps->open_captures == 0 &&
           !(gt_memory_is_host(call->source) && gt_memory_is_host(call->target));
}

void gt_gaps_add(gt_gaps *gaps, const gt_call *call, bool wanted)
{
    bool is_matched = call->row->id != 0;
    gaps->has_begun |= is_matched;
    /* Other profilers do not mark the calls that went into a graph. */
    if (call->type->role == GT_ROLE_OTHER && call->row->depth == 0 && call->row->result <= 0) {
        gaps->open_captures += gt_text_contains(call->name, "StreamBeginCapture");
        gaps->open_captures -= gaps->open_captures && gt_text_ends(call->name, "StreamEndCapture");
    }
    if (!wanted || !gaps->has_begun)
        return;
    gaps->calls += is_matched;
    gaps->ops += (int64_t)call->op_count;
    gaps->lost_work += lost_its_work(gaps, call);
    for (size_t i = 0; !is_matched && i < call->op_count; i++) {
        gaps->unmatched_ops++;
        gaps->unmatched_copies += call->ops[i].kind == GT_OP_COPY;
    }
}

/* A missing launch seldom hides a wait, but a missing copy often does. */
char *gt_gaps_describe(const gt_gaps *gaps, const gt_trace *trace)
{
    if (gaps->unmatched_copies > 0 || 2 * gaps->unmatched_ops > gaps->ops)
        return gt_format("the calls behind %s of %s GPU operation%s were not recorded",
                         GT_NUMBER(gaps->unmatched_ops), GT_NUMBER(gaps->ops),
                         GT_PLURAL(gaps->ops));
    if (!trace->light && gaps->lost_work * OPS_FOR_EACH_LOST > gaps->ops)
        return gt_format("the GPU work of %s call%s was not recorded", GT_NUMBER(gaps->lost_work),
                         GT_PLURAL(gaps->lost_work));
    return NULL;
}
