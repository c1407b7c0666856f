#include "analyzer/attribution/origin.h"

#include <string.h>

#include "common/alloc.h"
#include "common/intern.h"
#include "common/pattern.h"
#include "schemas/calls.h"

/* Known by their entry points, so that static linking changes nothing. The first match wins. */
static const struct {
    const char *library, *function, *object;
    gt_handle_action action;
} entries[] = {
    {"cuBLAS", "cublasCreate*", "handle", GT_HANDLE_CREATE},
    {"cuBLAS", "cublasLtCreate", "handle", GT_HANDLE_CREATE},
    {"cuBLAS", "cublasDestroy*", "handle", GT_HANDLE_DESTROY},
    {"cuBLAS", "cublasLtDestroy", "handle", GT_HANDLE_DESTROY},
    {"cuBLAS", "cublas[A-Z]*", NULL, GT_HANDLE_USE},
    {"cuSPARSE", "cusparseCreate", "handle", GT_HANDLE_CREATE},
    {"cuSPARSE", "cusparseDestroy", "handle", GT_HANDLE_DESTROY},
    {"cuSPARSE", "cusparse[A-Z]*", NULL, GT_HANDLE_USE},
    {"cuFFT", "cufftPlan*", "plan", GT_HANDLE_CREATE},
    {"cuFFT", "cufft*MakePlan*", "plan", GT_HANDLE_CREATE},
    {"cuFFT", "cufftDestroy", "plan", GT_HANDLE_DESTROY},
    {"cuFFT", "cufft[A-Z]*", NULL, GT_HANDLE_USE},
    {"cuSOLVER", "cusolver??Create", "handle", GT_HANDLE_CREATE},
    {"cuSOLVER", "cusolver??Destroy", "handle", GT_HANDLE_DESTROY},
    {"cuSOLVER", "cusolver[A-Z]*", NULL, GT_HANDLE_USE},
    {"cuDNN", "cudnnCreate", "handle", GT_HANDLE_CREATE},
    {"cuDNN", "cudnnDestroy", "handle", GT_HANDLE_DESTROY},
    {"cuDNN", "cudnn[A-Z]*", NULL, GT_HANDLE_USE},
    {"cuRAND", "curandCreateGenerator", "generator", GT_HANDLE_CREATE},
    {"cuRAND", "curandDestroyGenerator", "generator", GT_HANDLE_DESTROY},
    {"cuRAND", "curand[A-Z]*", NULL, GT_HANDLE_USE},
    {"NCCL", "ncclCommInit*", "communicator", GT_HANDLE_CREATE},
    {"NCCL", "ncclCommDestroy", "communicator", GT_HANDLE_DESTROY},
    {"NCCL", "nccl[A-Z]*", NULL, GT_HANDLE_USE},
};

struct gt_origins {
    const gt_trace *trace;
    gt_origin *of_stack; /* by id; a stack's callers have lower ids, and are known before it */
    int64_t known;
    gt_origin *of_frame;
    bool *frame_known;
    gt_intern names;
};

gt_origins *gt_origins_new(const gt_trace *trace)
{
    gt_origins *origins = GT_NEW(gt_origins);
    origins->trace = trace;
    origins->of_stack = gt_alloc(trace->stacks.count + 1, sizeof(gt_origin));
    origins->of_frame = gt_alloc(trace->frames.count + 1, sizeof(gt_origin));
    origins->frame_known = gt_alloc(trace->frames.count + 1, sizeof(bool));
    return origins;
}

void gt_origins_free(gt_origins *origins)
{
    if (!origins)
        return;
    free(origins->of_stack);
    free(origins->of_frame);
    free(origins->frame_known);
    gt_intern_free(&origins->names);
    free(origins);
}

static void find_entry(gt_origins *origins, const char *function, gt_origin *origin)
{
    for (size_t i = 0; i < GT_COUNT(entries); i++) {
        if (!gt_pattern_matches(entries[i].function, function))
            continue;
        char *name = gt_calls_plain_name(function);
        *origin = (gt_origin){entries[i].library, gt_intern_keep(&origins->names, name),
                              entries[i].object, entries[i].action, NULL};
        free(name);
        return;
    }
}

static const gt_origin *of_frame(gt_origins *origins, int64_t id)
{
    if (id < 1 || (uint64_t)id > origins->trace->frames.count)
        return origins->of_frame;
    gt_origin *origin = &origins->of_frame[id];
    if (origins->frame_known[id])
        return origin;
    origins->frame_known[id] = true;

    const gt_frame_row *frame = gt_trace_frame(origins->trace, id);
    const char *function = gt_trace_text(origins->trace, frame->function);
    const char *module = gt_trace_module(origins->trace, frame->module)->path;
    /* The libraries' entry points are C functions and ship without lines, which tells them from
     * a user's own cublasExample(). */
    if (function && frame->file == 0 && !strpbrk(function, "(:<"))
        find_entry(origins, function, origin);
    origin->allocator = gt_framework_of_allocator(function, module);
    return origin;
}

const gt_origin *gt_origins_of_stack(gt_origins *origins, int64_t stack)
{
    if (stack < 1 || (uint64_t)stack > origins->trace->stacks.count)
        return origins->of_stack;
    while (origins->known < stack) {
        int64_t id = ++origins->known;
        const gt_stack_row *row = gt_trace_stack(origins->trace, id);
        const gt_origin *own = of_frame(origins, row->frame);
        const gt_origin *caller =
            &origins->of_stack[row->caller > 0 && row->caller < id ? row->caller : 0];
        origins->of_stack[id] = caller->library ? *caller : *own;
        origins->of_stack[id].allocator = own->allocator ? own->allocator : caller->allocator;
    }
    return &origins->of_stack[stack];
}
