#include "analyzer/passes/waits/advice.h"

/* Tried after the advice of the site's framework. */
static const gt_advice general_advice[] = {
    {"*", "cu*Destroy*|cu*Plan*|cu*Create*", NULL, GT_COPY_ANY_WAY,
     "create the handle or plan once, and keep it until the work is done."},
    {GT_TOPICS_READS, "cublas*", NULL, GT_COPY_TO_HOST,
     "call cublasSetPointerMode(CUBLAS_POINTER_MODE_DEVICE) and keep the result on the GPU."},
    {"free-sync", "*", NULL, GT_COPY_ANY_WAY,
     "the library frees scratch memory in each call. Use a form that takes the caller's workspace, "
     "and allocate that once."},
    {GT_TOPICS_COPIES, "*", NULL, GT_COPY_ANY_WAY,
     "the library copies through host memory. Use a form that takes device pointers and a stream, "
     "or call it less often."},
    {"free-sync", NULL, "*Host*", GT_COPY_ANY_WAY,
     "pin the buffer once, outside the loop, and reuse it."},
    {"free-sync", NULL, "*Array*", GT_COPY_ANY_WAY,
     "make the array once, outside the loop, and reuse it."},
    {GT_TOPICS_COPIES, NULL, NULL, GT_COPY_WITHIN_HOST, "copy between host buffers with memcpy."},
    {"implicit-sync", NULL, "*Memset*", GT_COPY_ANY_WAY,
     "use cudaMemsetAsync, or memset if the GPU is not using the buffer."},
    {"implicit-sync", NULL, "*Launch*", GT_COPY_ANY_WAY,
     "the kernel had not run earlier in this trace, and a first launch can load code or grow "
     "local memory: launch it once before the loop."},
    {"lazy-load", NULL, "cu*Load*", GT_COPY_ANY_WAY,
     "load the module before the work starts, and keep it loaded."},
    {"explicit-sync", NULL, "*Query", GT_COPY_ANY_WAY,
     "do other work between the queries, or wait with a synchronize call."},
    {0},
};

static gt_copy_direction direction_of(const gt_call *call)
{
    bool from_host = gt_memory_is_host(call->source), to_host = gt_memory_is_host(call->target);
    return from_host && to_host ? GT_COPY_WITHIN_HOST
           : from_host          ? GT_COPY_TO_DEVICE
           : to_host            ? GT_COPY_TO_HOST
                                : GT_COPY_ANY_WAY;
}

static const char *title_of(gt_findings *findings, const gt_finding *finding, const gt_call *call)
{
    const char *via = finding->site->via;
    bool whole = call->stall->scope == GT_SCOPE_DEVICE;
    if (call->stall->polled && finding->kind == GT_KIND_EXPLICIT_SYNC)
        return "a loop polls until the GPU is done";
    if (finding->kind == GT_KIND_DESTRUCTOR_SYNC && whole)
        return "a destructor waits for the whole GPU";
    if (finding->kind == GT_KIND_FREE_SYNC && via)
        return "a library frees memory, which waits for the whole GPU";
    if (finding->kind == GT_KIND_PAGEABLE_COPY && direction_of(call) == GT_COPY_WITHIN_HOST)
        return "an async copy blocks because both sides are host memory";
    if (finding->kind == GT_KIND_IMPLICIT_SYNC)
        return gt_findings_keep(findings, "%s waits for the %sGPU", call->name,
                                whole ? "whole " : "");
    return finding->row.title;
}

void gt_advice_give(gt_findings *findings, gt_finding *finding, const gt_call *call)
{
    finding->row.title = title_of(findings, finding, call);
    if (finding->kind == GT_KIND_QUEUE_FULL || finding->kind == GT_KIND_LOCK_WAIT)
        return;
    if (finding->kind == GT_KIND_IMPLICIT_SYNC && call->stall->repeats_launch) {
        finding->row.fix = "the trace does not show why this launch waited. A full queue, or a "
                           "profiler that empties its buffers, can hold one up; so does "
                           "CUDA_LAUNCH_BLOCKING=1, if that is set.";
        return;
    }
    const gt_site *site = finding->site;
    gt_advice_query query = {gt_kinds[finding->kind].name, site->via, call->name,
                             direction_of(call)};
    finding->row.fix = gt_advice_find(site->framework ? site->framework->advice : NULL, &query,
                                      gt_advice_find(general_advice, &query, finding->row.fix));
}
