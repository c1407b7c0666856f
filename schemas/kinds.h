/* The enumerations behind the numbered columns of trace.sql. Traces hold these numbers, so none
 * may ever change. */
#ifndef GT_SCHEMAS_KINDS_H
#define GT_SCHEMAS_KINDS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    GT_STREAM_UNKNOWN = 0,
    GT_STREAM_LEGACY = 1,
    GT_STREAM_BLOCKING = 2,
    GT_STREAM_NON_BLOCKING = 3,
    GT_STREAM_PER_THREAD = 4, /* orders itself against the legacy stream as a blocking one does */
} gt_stream_kind;

typedef enum {
    GT_FRAME_NATIVE = 0,
    GT_FRAME_INLINED = 1, /* into its caller */
    GT_FRAME_PYTHON = 2,
} gt_frame_kind;

typedef enum {
    GT_CALL_CAPTURED = 1,   /* built a graph node and ran nothing */
    GT_CALL_UNFINISHED = 2, /* the process ended inside it */
} gt_call_flags;

typedef enum {
    GT_MEMORY_UNKNOWN = 0,
    GT_MEMORY_PAGEABLE = 1,
    GT_MEMORY_PINNED = 2,
    GT_MEMORY_DEVICE = 3,
    GT_MEMORY_ARRAY = 4,
    GT_MEMORY_MANAGED = 5,
    GT_MEMORY_STATIC = 6, /* a __device__ variable */
    GT_MEMORY_MANAGED_STATIC = 7,
    GT_MEMORY_STREAM_ORDERED = 8, /* from cudaMallocAsync */
    GT_MEMORY_VIRTUAL = 9,        /* from cuMemCreate; live until released and unmapped */
    GT_MEMORY_REGISTERED = 10,    /* pinned by cudaHostRegister */
    GT_MEMORY_PIECE = 11,         /* handed out by a pool from memory that is already counted */
    GT_MEMORY_HOST = 12,          /* pageable or pinned: the producer did not say */
} gt_memory_kind;

typedef enum {
    GT_OP_KERNEL = 1,
    GT_OP_COPY = 2,
    GT_OP_MEMSET = 3,
} gt_op_kind;

typedef enum {
    GT_RANGE_NVTX = 1,      /* pushed and popped on one thread; also a framework's annotation */
    GT_RANGE_START_END = 2, /* need not nest, and may end on another thread */
    GT_RANGE_MARK = 3,
    GT_RANGE_OPERATOR = 4,
    GT_RANGE_OPENACC = 5,
    GT_RANGE_CHECKPOINT = 6,
} gt_range_kind;

typedef enum {
    GT_POOL_CUDA = 1,
    GT_POOL_PYTORCH = 2,
    GT_POOL_CUPY = 3,
    GT_POOL_ANNOUNCED = 4, /* through gputrace.h or NVTX */
} gt_pool_kind;

typedef enum {
    GT_MEMORY_ALLOCATED = 1,
    GT_MEMORY_RELEASED = 2, /* also when its context was destroyed: then there is no call */
    GT_MEMORY_REFUSED = 3,
} gt_memory_action;

typedef enum {
    GT_READING_TIMER = 0,
    GT_READING_BEFORE = 1,
    GT_READING_AFTER = 2,
} gt_reading_occasion;

/* The kind of call that a process made between two of its readings. */
typedef enum {
    GT_SINCE_NOTHING = 0, /* none that is known to take memory */
    GT_SINCE_LAUNCH = 1,  /* the first reading: all that came before CUDA or the tracer started */
    GT_SINCE_TRACER = 2,  /* loading the tracer, CUPTI and NVML */
    GT_SINCE_CUDA_START = 3,
    GT_SINCE_CONTEXT = 4,
    GT_SINCE_MODULE = 5,
    GT_SINCE_LIMIT = 6,      /* cuCtxSetLimit: kernel stacks, or the heap for malloc in kernels */
    GT_SINCE_FIRST_USE = 7,  /* a launch that may have loaded code or grown kernel stacks */
    GT_SINCE_ALLOCATION = 8, /* allocations and frees, also of and by CUDA's pools */
    GT_SINCE_OBJECT = 9,     /* streams and executable graphs */
} gt_reading_cause;

/* CUPTI's numbers. */
typedef enum {
    GT_MIGRATION_TO_DEVICE = 1,
    GT_MIGRATION_TO_HOST = 2,
    GT_MIGRATION_CPU_FAULT = 3,
    GT_MIGRATION_GPU_FAULT = 4,
    GT_MIGRATION_THRASHING = 5,
    GT_MIGRATION_THROTTLING = 6,
    GT_MIGRATION_REMOTE_MAP = 7,
    GT_MIGRATION_BETWEEN_DEVICES = 8,
    GT_MIGRATION_REQUEST = 100, /* not CUPTI's: the program's prefetch or advice; moves nothing */
} gt_migration_kind;

/* CUPTI's numbers. */
typedef enum {
    GT_CAUSE_UNKNOWN = 0,
    GT_CAUSE_PREFETCH = 1, /* asked for by the program */
    GT_CAUSE_FAULT = 2,
    GT_CAUSE_SPECULATION = 3, /* the driver's own prefetch around a fault */
    GT_CAUSE_EVICTION = 4,
    GT_CAUSE_ACCESS_COUNTERS = 5,
    GT_CAUSE_ADVICE = 100, /* of a request, plus its CUmem_advise */
} gt_migration_cause;

typedef enum {
    GT_OVERHEAD_OTHER = 0,
    GT_OVERHEAD_TRACER = 1, /* CUPTI's buffers, instrumentation and resources */
    GT_OVERHEAD_COMPILER = 2,
    GT_OVERHEAD_MODULE_LOAD = 3,
    GT_OVERHEAD_FUNCTION_LOAD = 4,
    GT_OVERHEAD_QUEUE_FULL = 5,
} gt_overhead_kind;

/* What a sampled thread was doing. */
typedef enum {
    GT_THREAD_RUNNING = 1,
    GT_THREAD_RUNNABLE = 2, /* ready, but without a core or over its quota */
    GT_THREAD_GIL = 3,      /* waits for another thread to give up Python's GIL */
    GT_THREAD_GC = 4,       /* runs Python's cycle collector */
    GT_THREAD_SLEEP = 5,    /* waits for time to pass, or for a signal */
    GT_THREAD_IO = 6,       /* waits for a file, a socket, a pipe or a child process */
    GT_THREAD_LOCK = 7, /* waits for a mutex, a condition, a semaphore or another thread's end */
    GT_THREAD_CUDA = 8, /* inside CUDA's libraries or the tracer, running or not */
} gt_thread_state;

typedef enum {
    GT_COLLECTIVE_OTHER = 0,
    GT_COLLECTIVE_ALL_REDUCE = 1,
    GT_COLLECTIVE_ALL_GATHER = 2,
    GT_COLLECTIVE_REDUCE_SCATTER = 3,
    GT_COLLECTIVE_ALL_TO_ALL = 4, /* its bytes are those for each peer */
    GT_COLLECTIVE_BROADCAST = 5,
    GT_COLLECTIVE_REDUCE = 6,
    GT_COLLECTIVE_GATHER = 7,
    GT_COLLECTIVE_SCATTER = 8,
    GT_COLLECTIVE_SEND = 9,
    GT_COLLECTIVE_RECEIVE = 10,
} gt_collective_kind;

/* As in the view collectives; NULL for any other number. */
static inline const char *gt_collective_kind_name(int64_t kind)
{
    static const char *const names[] = {"all-reduce", "all-gather", "reduce-scatter", "all-to-all",
                                        "broadcast",  "reduce",     "gather",         "scatter",
                                        "send",       "receive"};
    return kind >= GT_COLLECTIVE_ALL_REDUCE && kind <= GT_COLLECTIVE_RECEIVE ? names[kind - 1] : 0;
}

static inline bool gt_collective_is_pairwise(int64_t kind)
{
    return kind == GT_COLLECTIVE_SEND || kind == GT_COLLECTIVE_RECEIVE;
}

/* File names of the libraries that make the state GT_THREAD_CUDA, for gt_pattern_matches. */
#define GT_CUDA_LIBRARIES "libcuda.so*|libcudart.so*|libcudart-*|libcupti.so*|libcupti-*"

/* As in the view host_samples; NULL for a number that is no state. */
static inline const char *gt_thread_state_name(int64_t state)
{
    static const char *const names[] = {"running", "runnable", "gil",  "gc",
                                        "sleep",   "io",       "lock", "cuda"};
    return state >= GT_THREAD_RUNNING && state <= GT_THREAD_CUDA ? names[state - 1] : 0;
}

static inline bool gt_memory_is_pinned(int64_t kind)
{
    return kind == GT_MEMORY_PINNED || kind == GT_MEMORY_REGISTERED;
}

static inline bool gt_memory_is_host(int64_t kind)
{
    return kind == GT_MEMORY_PAGEABLE || kind == GT_MEMORY_HOST || gt_memory_is_pinned(kind);
}

/* The name of the GT_POOL_CUDA pool that stands for the memory of a device's graphs. */
#define GT_GRAPH_POOL_NAME "CUDA's pool for graphs"

/* The `object` of a call that sets a limit is CUDA's number for the limit plus one. */
enum {
    GT_OBJECT_STACK_LIMIT = 1,
    GT_OBJECT_HEAP_LIMIT = 3,
};

#endif
