#include "analyzer/run/wait_reason.h"

#include "common/alloc.h"
#include "common/intern.h"
#include "common/map.h"
#include "common/pattern.h"

#define READS GT_TOPICS_READS
#define UPLOAD .direction = GT_COPY_TO_DEVICE
#define DOWNLOAD .direction = GT_COPY_TO_HOST
#define PINNED .memory = GT_HOST_PINNED
#define UNTIL_DONE "Do not change the host buffer until the copy is done."
#define BEFORE_READING "Synchronize the stream or an event before the CPU reads the data."

/* For plain CUDA and NVIDIA's libraries. Tried after the frameworks' advice. */
static const gt_advice general_advice[] = {
    {.via = "cu*Destroy*|cu*Plan*|cu*Create*",
     .within = "*",
     .fix = "create the handle or plan once, and keep it until the work is done."},
    {.call = "cu*Unload*",
     .within = "*libcudnn*|*libcublas*|*libcufft*|*libcusolver*|*libcusparse*",
     .cause = "unload",
     .outlook = GT_UNAVOIDABLE,
     .title = "a library unloads GPU code, which waits for the whole GPU",
     .fix = "none, because the library decides when it unloads its code."},
    {READS, .within = "*:cusolver[A-Z]*", .cause = "solver", .outlook = GT_UNAVOIDABLE,
     .title = "cuSOLVER waits for its own intermediate results",
     .fix = "none, because the solver itself needs the values, not your code."},
    {READS, .within = "*:cusparseSpGEMM*", .cause = "solver", .outlook = GT_UNAVOIDABLE,
     .title = "cuSPARSE reads back the size of a sparse product",
     .fix = "none, because the library itself needs the size, not your code."},

    {READS, "cublas[GS]et[MV]*",
     .fix =
         "use this function's Async form with pinned memory, and synchronize before the CPU reads "
         "or changes that memory."},
    {READS, "cublas*", DOWNLOAD,
     .fix = "call cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE), and pass a pointer to "
            "GPU memory for the result and for every scalar."},
    {"free-sync", "*",
     .fix = "the library frees scratch memory in each call. Use a form that takes the caller's "
            "workspace, and allocate that once."},
    {GT_TOPICS_COPIES, "*",
     .fix = "the library copies through host memory. Use a form that takes device pointers and a "
            "stream, or call it less often."},
    {"free-sync", .call = "*Host*", .fix = "pin the buffer once, outside the loop, and reuse it."},
    {"free-sync", .call = "*Array*", .fix = "make the array once, outside the loop, and reuse it."},
    {GT_TOPICS_COPIES, .direction = GT_COPY_WITHIN_HOST,
     .fix = "copy between host buffers with memcpy, once the GPU has finished with both."},
    {"blocking-copy", .call = "*ToSymbol",
     .fix = "use cudaMemcpyToSymbolAsync, or pass the value as a kernel argument."},
    {"blocking-copy", .call = "*FromSymbol",
     .fix = "use cudaMemcpyFromSymbolAsync into pinned memory. " BEFORE_READING},
    {"blocking-copy", UPLOAD, PINNED,
     .fix = "use cudaMemcpyAsync; the memory is pinned already. " UNTIL_DONE},
    {"blocking-copy", DOWNLOAD, PINNED,
     .fix = "use cudaMemcpyAsync; the memory is pinned already. " BEFORE_READING},
    {"blocking-copy", UPLOAD, .fix = "use cudaMemcpyAsync with pinned memory. " UNTIL_DONE},
    {"blocking-copy", DOWNLOAD, .fix = "use cudaMemcpyAsync with pinned memory. " BEFORE_READING},
    {"pageable-copy", UPLOAD,
     .fix = "allocate the host buffer once with cudaMallocHost. " UNTIL_DONE},
    {"pageable-copy", DOWNLOAD,
     .fix = "allocate the host buffer once with cudaMallocHost. " BEFORE_READING},
    {"implicit-sync", .call = "*Memset*",
     .fix = "use cudaMemsetAsync, or memset if the GPU is not using the buffer."},
    {"implicit-sync", .call = "*Launch*",
     .fix =
         "the kernel had not run earlier in this trace, and a first launch can load code or grow "
         "local memory: launch it once before the loop."},
    {"lazy-load", "*", "cu*Load*",
     .fix = "the library loads its code at first use: make this call once before the work that "
            "matters."},
    {"lazy-load", .call = "cu*Load*",
     .fix = "load the module before the work starts, and keep it loaded."},
    {"explicit-sync", .call = "*Query",
     .fix = "do other work between the queries, or wait with a synchronize call."},
    {0},
};

/* For a line of a Python library that no row knows. */
static const gt_advice library_line_advice = {
    .cause = "library",
    .outlook = GT_UNAVOIDABLE,
    .title = "a library's own code waits for the GPU",
    .fix = "none known in your code. Fewer, larger calls wait less often. If you can change the "
           "library, name it with --user-code for advice on its lines.",
};

typedef struct {
    gt_copy_direction direction;
    gt_host_memory memory;
} copy_sides;

/* A thread's last call that queued work, if that was a copy and nothing has waited since. */
typedef struct {
    copy_sides sides;
    int64_t stack;
} last_copy;

struct gt_wait_reasons {
    const gt_trace *trace;
    gt_sites *sites;
    last_copy *copies; /* by thread */
    gt_map known;      /* by stack and site, and the rest of the evidence */
    gt_intern variants;
};

gt_wait_reasons *gt_wait_reasons_new(const gt_trace *trace, gt_sites *sites)
{
    gt_wait_reasons *reasons = GT_NEW(gt_wait_reasons);
    reasons->trace = trace;
    reasons->sites = sites;
    reasons->copies = gt_alloc(trace->threads.count + 1, sizeof *reasons->copies);
    reasons->known = GT_MAP(gt_wait_reason *);
    return reasons;
}

void gt_wait_reasons_free(gt_wait_reasons *reasons)
{
    if (!reasons)
        return;
    size_t position = 0;
    for (gt_wait_reason **one;
         (one = (gt_wait_reason **)gt_map_next(&reasons->known, &position, NULL)) != NULL;)
        free(*one);
    gt_map_free(&reasons->known);
    gt_intern_free(&reasons->variants);
    free(reasons->copies);
    free(reasons);
}

void gt_wait_reasons_rewind(gt_wait_reasons *reasons)
{
    for (size_t id = 0; id <= reasons->trace->threads.count; id++)
        reasons->copies[id] = (last_copy){0};
}

static bool is_copy(const gt_call *call)
{
    return call->type->role == GT_ROLE_COPY || call->type->role == GT_ROLE_COPY_ASYNC;
}

static copy_sides sides_of(const gt_call *call)
{
    bool from_host = gt_memory_is_host(call->source), to_host = gt_memory_is_host(call->target);
    /* The GPU's side of such a call may be host memory that is mapped for it. */
    if (from_host && to_host) {
        from_host = !gt_text_contains(call->name, "DtoH");
        to_host = !gt_text_contains(call->name, "HtoD");
    }
    int64_t host = to_host ? call->target : call->source;
    return (copy_sides){from_host && to_host ? GT_COPY_WITHIN_HOST
                        : from_host          ? GT_COPY_TO_DEVICE
                        : to_host            ? GT_COPY_TO_HOST
                                             : GT_COPY_ANY_WAY,
                        host == GT_MEMORY_PAGEABLE  ? GT_HOST_PAGEABLE
                        : gt_memory_is_pinned(host) ? GT_HOST_PINNED
                                                    : GT_HOST_ANY_MEMORY};
}

void gt_wait_reasons_advance(gt_wait_reasons *reasons, const gt_call *call)
{
    if (is_copy(call))
        reasons->copies[gt_rows_id(&reasons->trace->threads, call->row->thread)] =
            (last_copy){sides_of(call), call->row->stack};
    else if (call->op_count || call->type->role == GT_ROLE_SYNCHRONIZE)
        reasons->copies[gt_rows_id(&reasons->trace->threads, call->row->thread)] = (last_copy){0};
}

/* The part of a stack up to its innermost line of Python or of the user's. */
static int64_t calling_stack(gt_wait_reasons *reasons, int64_t stack)
{
    int64_t user = gt_sites_user_stack(reasons->sites, stack);
    for (const gt_stack_row *row; stack > 0 && stack != user; stack = row->caller) {
        row = gt_trace_stack(reasons->trace, stack);
        if (gt_trace_frame(reasons->trace, row->frame)->kind == GT_FRAME_PYTHON)
            break;
    }
    return stack;
}

/* A library makes a blocking copy as an asynchronous one and a synchronize, from the same line. */
static copy_sides copy_behind(gt_wait_reasons *reasons, const gt_call *call, gt_kind_id kind)
{
    if (is_copy(call))
        return sides_of(call);
    const last_copy *last =
        &reasons->copies[gt_rows_id(&reasons->trace->threads, call->row->thread)];
    bool completes = kind == GT_KIND_LIBRARY_SYNC && last->sides.direction &&
                     (!last->stack || calling_stack(reasons, last->stack) ==
                                          calling_stack(reasons, call->row->stack));
    return completes ? last->sides : (copy_sides){0};
}

static bool is_wrapper(const char *file)
{
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->wrappers, file))
            return true;
    return false;
}

/* Frames say most, so their rows come first, whichever framework the user called. */
static const gt_advice *choose(gt_advice_query *query, const gt_framework *called)
{
    const gt_advice *row = gt_framework_advice_by_frames(query);
    row = row ? row : gt_advice_find(general_advice, query);
    /* The other rows for a read ask the user to rewrite the call, which is not theirs here. */
    if (!row && query->at && gt_pattern_matches(READS, query->topic))
        return &library_line_advice;
    query->by_frames = false;
    row = row || !called ? row : gt_advice_find(called->advice, query);
    return row ? row : gt_advice_find(general_advice, query);
}

static gt_wait_reason work_out(gt_wait_reasons *reasons, const gt_call *call, const gt_site *site,
                               gt_kind_id kind, copy_sides sides)
{
    gt_advice_query query = {gt_kinds[kind].name, site->via, call->name, sides.direction,
                             .memory = sides.memory};
    query.frames = gt_sites_library_frames(reasons->sites, call->row->stack, &query.frame_count);
    for (size_t i = 0; !query.at && i < query.frame_count; i++)
        if (query.frames[i].file && !is_wrapper(query.frames[i].file))
            query.at = &query.frames[i];
    /* Without a stack, the operator is the one frame that is known. */
    char *label = gt_format(":%s", site->via ? site->via : "");
    gt_library_frame entry = {.label = label};
    if (!query.frame_count) {
        query.frames = &entry;
        query.frame_count = 1;
    }
    gt_wait_reason reason = {choose(&query, site->framework), sides.direction, .at.line = GT_NONE};
    const gt_advice *row = reason.advice;
    /* The line to show is the one that the row knows, or else the one that waits. */
    if (row && row->cause) {
        const gt_library_frame *known = gt_advice_frame(row, &query);
        if (known && known->file)
            reason.at = *known;
        else if (query.at && (row->at || row == &library_line_advice))
            reason.at = *query.at;
    }
    free(label);
    /* In plain CUDA a line has one finding for each function, whichever way its copies go. */
    if (row && (row->cause || site->framework)) {
        int64_t key[] = {(intptr_t)row, (intptr_t)reason.at.file, reason.at.line};
        reason.variant = gt_intern_bytes(&reasons->variants, key, sizeof key, NULL);
    }
    return reason;
}

const gt_wait_reason *gt_wait_reasons_find(gt_wait_reasons *reasons, const gt_call *call,
                                           const gt_site *site, gt_kind_id kind)
{
    static const gt_wait_reason none = {.at.line = GT_NONE};
    /* These hold up whichever call comes next, so that call is no evidence. */
    if (kind == GT_KIND_QUEUE_FULL || kind == GT_KIND_LOCK_WAIT)
        return &none;
    const gt_trace *trace = reasons->trace;
    copy_sides sides = copy_behind(reasons, call, kind);
    int64_t where = gt_rows_id(&trace->stacks, call->row->stack) << 32 | site->id;
    int64_t what = gt_rows_id(&trace->apis, call->row->api) << 16 | (int64_t)kind << 8 |
                   (int64_t)sides.direction << 4 | sides.memory;
    gt_wait_reason **known = (gt_wait_reason **)gt_map_put(&reasons->known, where, what, NULL);
    if (!*known) {
        *known = GT_NEW(gt_wait_reason);
        **known = work_out(reasons, call, site, kind, sides);
    }
    return *known;
}
