#include "analyzer/passes/waits/advice.h"

#include <fnmatch.h>
#include <string.h>

#define KIND(name) GT_KIND_BIT(GT_KIND_##name)
#define COPIES (KIND(BLOCKING_COPY) | KIND(PAGEABLE_COPY))
#define READS (COPIES | KIND(LIBRARY_SYNC))
#define FREES (KIND(FREE_SYNC) | KIND(DESTRUCTOR_SYNC))
#define ANY_FRAMEWORK (-1)

typedef enum {
    ANY_WAY,
    TO_DEVICE,
    TO_HOST,
    WITHIN_HOST,
} direction;

/* The first row that fits wins. Patterns have alternatives between bars, and NULL fits all. */
static const struct {
    int framework;
    gt_kind_set kinds;
    const char *via, *call;
    direction way;
    const char *fix;
} fixes[] = {
    {GT_FRAMEWORK_PYTORCH, READS, "*item|*_scalar*|*tolist|*float*|*integral*|*format*|*repr*",
     NULL, ANY_WAY,
     "keep the value on the GPU (total += loss.detach()), and read it once every few steps."},
    {GT_FRAMEWORK_PYTORCH, READS, "*is_nonzero|*bool*|*allclose|*equal", NULL, ANY_WAY,
     "do not branch on a tensor's value each step: use torch.where, or torch._assert_async for a "
     "check."},
    {GT_FRAMEWORK_PYTORCH, READS,
     "*nonzero*|*etitem*|*index*|*Index*|*masked_select|*unique*|*repeat_interleave|*bincount",
     NULL, ANY_WAY,
     "the result's size depends on the data. Keep shapes fixed with torch.where or masked_fill, "
     "and keep index tensors on the GPU."},
    {GT_FRAMEWORK_PYTORCH, READS, "*linalg*|*inverse|*cholesky*", NULL, ANY_WAY,
     "use the _ex form, such as torch.linalg.inv_ex, which does not read the error flag back."},
    {GT_FRAMEWORK_PYTORCH, READS, "*.tensor|*as_tensor|*new_tensor", NULL, ANY_WAY,
     "make the tensor once outside the loop, or on the GPU with torch.full or torch.arange."},
    {GT_FRAMEWORK_PYTORCH, READS, "*cpu|*numpy", NULL, ANY_WAY,
     "copy into a pinned tensor with copy_(x, non_blocking=True), and read it after an event."},
    {GT_FRAMEWORK_PYTORCH, READS, "*.to|*::to|*to_copy|*cuda|*copy_", NULL, ANY_WAY,
     "pin the host tensor (pin_memory=True) and pass non_blocking=True."},
    {GT_FRAMEWORK_PYTORCH, FREES | KIND(LIBRARY_SYNC), "*empty*ache", NULL, ANY_WAY,
     "do not call torch.cuda.empty_cache() in the loop; the allocator reuses what it holds."},
    {GT_FRAMEWORK_PYTORCH, KIND(FREE_SYNC), NULL, NULL, ANY_WAY,
     "PyTorch frees its cache when memory runs short. Use less, or set "
     "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
    {GT_FRAMEWORK_PYTORCH, READS, NULL, NULL, ANY_WAY,
     "keep the data on the GPU. torch.cuda.set_sync_debug_mode(\"error\") shows the operator that "
     "reads it back."},
    {GT_FRAMEWORK_PYTORCH, KIND(LAZY_LOAD) | KIND(ALLOC_SYNC), NULL, NULL, ANY_WAY,
     "run a warm-up step of the largest shape before the part that you time."},
    {GT_FRAMEWORK_PYTORCH, KIND(EXPLICIT_SYNC), NULL, NULL, ANY_WAY,
     "PyTorch orders its own work, so drop this unless it is for timing; torch.cuda.Event times "
     "without waiting."},

    {GT_FRAMEWORK_CUPY, FREES, NULL, NULL, ANY_WAY,
     "leave CuPy's memory pool on, and do not call free_all_blocks() in the loop."},
    {GT_FRAMEWORK_CUPY, READS, NULL, NULL, TO_DEVICE,
     "upload once before the loop, or from a cupyx.empty_pinned array with array.set(host)."},
    {GT_FRAMEWORK_CUPY, READS, "*get|*asnumpy", NULL, ANY_WAY,
     "copy into a cupyx.empty_pinned array with get(out=host, blocking=False), and synchronize "
     "where you read it."},
    {GT_FRAMEWORK_CUPY, READS, NULL, NULL, ANY_WAY,
     "keep the value in a CuPy array, and call float() or .get() once after the loop."},
    {GT_FRAMEWORK_JAX, READS, NULL, NULL, ANY_WAY,
     "keep the value as a JAX array, and read it some steps later."},

    {GT_FRAMEWORK_THRUST, KIND(DESTRUCTOR_SYNC), NULL, NULL, ANY_WAY,
     "declare the vector outside the loop and reuse it, or give it a pooled allocator "
     "(thrust::mr::allocator)."},
    {GT_FRAMEWORK_THRUST, KIND(FREE_SYNC), NULL, NULL, ANY_WAY,
     "give Thrust a caching allocator for its temporaries: thrust::cuda::par_nosync(allocator)."},
    {GT_FRAMEWORK_THRUST, READS, "*device_vector*|*vector_base*", NULL, ANY_WAY,
     "a device_vector waits whenever it is made, filled or resized: make it once, outside the "
     "loop."},
    {GT_FRAMEWORK_THRUST, READS, NULL, NULL, ANY_WAY,
     "pass thrust::cuda::par_nosync.on(stream). For a result, use CUB's form, which leaves it on "
     "the GPU."},
    {GT_FRAMEWORK_OPENACC, READS | FREES, NULL, NULL, ANY_WAY,
     "keep the data on the GPU in an enclosing data region, and add an async clause."},

    {ANY_FRAMEWORK, GT_ALL_KINDS, "cu*Destroy*|cu*Plan*|cu*Create*", NULL, ANY_WAY,
     "create the handle or plan once, and keep it until the work is done."},
    {ANY_FRAMEWORK, READS, "cublas*", NULL, TO_HOST,
     "call cublasSetPointerMode(CUBLAS_POINTER_MODE_DEVICE) and keep the result on the GPU."},
    {ANY_FRAMEWORK, KIND(FREE_SYNC), "*", NULL, ANY_WAY,
     "the library frees scratch memory in each call. Use a form that takes the caller's workspace, "
     "and allocate that once."},
    {ANY_FRAMEWORK, COPIES, "*", NULL, ANY_WAY,
     "the library copies through host memory. Use a form that takes device pointers and a stream, "
     "or call it less often."},
    {ANY_FRAMEWORK, KIND(FREE_SYNC), NULL, "*Host*", ANY_WAY,
     "pin the buffer once, outside the loop, and reuse it."},
    {ANY_FRAMEWORK, KIND(FREE_SYNC), NULL, "*Array*", ANY_WAY,
     "make the array once, outside the loop, and reuse it."},
    {ANY_FRAMEWORK, COPIES, NULL, NULL, WITHIN_HOST, "copy between host buffers with memcpy."},
    {ANY_FRAMEWORK, KIND(IMPLICIT_SYNC), NULL, "*Memset*", ANY_WAY,
     "use cudaMemsetAsync, or memset if the GPU is not using the buffer."},
    {ANY_FRAMEWORK, KIND(IMPLICIT_SYNC), NULL, "*Launch*", ANY_WAY,
     "a kernel's first launch can load code or grow local memory: launch it once before the loop."},
    {ANY_FRAMEWORK, KIND(LAZY_LOAD), NULL, "cu*Load*", ANY_WAY,
     "load the module before the work starts, and keep it loaded."},
    {ANY_FRAMEWORK, KIND(EXPLICIT_SYNC), NULL, "*Query", ANY_WAY,
     "do other work between the queries, or wait with a synchronize call."},
};

static bool fits(const char *patterns, const char *text)
{
    char pattern[64];
    while (patterns && text && *patterns) {
        size_t length = strcspn(patterns, "|");
        memcpy(pattern, patterns, length);
        pattern[length] = '\0';
        if (fnmatch(pattern, text, 0) == 0)
            return true;
        patterns += length + (patterns[length] == '|');
    }
    return patterns == NULL;
}

static direction direction_of(const gt_call *call)
{
    bool from_host = gt_memory_is_host(call->source), to_host = gt_memory_is_host(call->target);
    return from_host && to_host ? WITHIN_HOST : from_host ? TO_DEVICE : to_host ? TO_HOST : ANY_WAY;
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
    if (finding->kind == GT_KIND_PAGEABLE_COPY && direction_of(call) == WITHIN_HOST)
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
    for (size_t i = 0; i < GT_COUNT(fixes); i++) {
        if ((fixes[i].framework == ANY_FRAMEWORK ||
             fixes[i].framework == (int)finding->site->framework) &&
            fixes[i].kinds & GT_KIND_BIT(finding->kind) && fits(fixes[i].via, finding->site->via) &&
            fits(fixes[i].call, call->name) &&
            (fixes[i].way == ANY_WAY || fixes[i].way == direction_of(call))) {
            finding->row.fix = fixes[i].fix;
            return;
        }
    }
}
