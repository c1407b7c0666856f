/* The records in a spool's chunks; wire.h says how they travel.
 *
 * Ids belong to one process, and 0 means "none" or "not known" unless a field says otherwise.
 * Strings, modules, stacks, allocations and ranges are numbered from 1 without gaps. Contexts and
 * streams have CUPTI's numbers, a stream's being unique only within its context. Devices have
 * CUDA's ordinals in that process, -1 if unknown. Threads have the kernel's ids. A correlation id
 * ties a call to what it caused; it is widened to 64 bits and never wraps.
 * `text` ends with a 0 byte and need not be valid UTF-8. */
#ifndef GT_SCHEMAS_WIRE_RECORDS_H
#define GT_SCHEMAS_WIRE_RECORDS_H

#include <stdint.h>

enum gt_wire_type {
    /* In the SHARED lane. */
    GT_WIRE_STRING = 1,
    GT_WIRE_MODULE,
    GT_WIRE_STACK,
    GT_WIRE_NOTE,
    GT_WIRE_THREAD,
    GT_WIRE_WINDOW,
    GT_WIRE_DEVICE,
    GT_WIRE_CONTEXT,
    GT_WIRE_STREAM,
    GT_WIRE_STREAM_NAME,
    GT_WIRE_ALLOCATION,
    GT_WIRE_RELEASE,
    /* In THREAD lanes. */
    GT_WIRE_CALL,
    GT_WIRE_ADVICE,
    GT_WIRE_RANGE,
    GT_WIRE_GPU_OP,
    GT_WIRE_OVERHEAD,
    GT_WIRE_MANAGED,
    /* From the adapters and the memory readings, in the SHARED lane: see wire_pools.h. */
    GT_WIRE_POOL,
    GT_WIRE_PIECE,
    GT_WIRE_POOL_SAMPLE,
    GT_WIRE_READING,
    GT_WIRE_VARIABLE,     /* in the SHARED lane */
    GT_WIRE_COMMUNICATOR, /* likewise */
    GT_WIRE_COLLECTIVE,   /* in THREAD lanes */
    GT_WIRE_TYPES,
};

enum {
    GT_WIRE_MAX_TEXT = 16384,
    GT_WIRE_MAX_FRAMES = 512
};

struct gt_wire_head {
    uint16_t type; /* gt_wire_type */
    uint16_t size; /* bytes of the whole record, a multiple of 8 */
};

struct gt_wire_string {
    struct gt_wire_head head;
    uint32_t id;
    char text[];
};

/* An executable or library that some stack passes through. It may be unloaded by now. */
struct gt_wire_module {
    struct gt_wire_head head;
    uint32_t id;
    uint64_t bias; /* what was added to its ELF addresses when it was loaded */
    uint8_t build_id_size;
    uint8_t build_id[39];
    char text[]; /* its absolute path */
};

struct gt_wire_frame {
    /* Native: the return address less the module's bias, so look up `address` - 1. With no module
     * (generated code), the bare address. Python: the line, or 0. */
    uint64_t address;
    uint32_t module;
    uint32_t function; /* a string; not 0 in Python frames, and only there */
    uint32_t file;     /* a string, in Python frames: as the interpreter has it, maybe relative */
    uint32_t padding;
};

/* Innermost first, without the tracer's and CUPTI's own frames. Python frames stand in place of
 * the interpreter's evaluation frames. A quick launch has no native frames outside its innermost
 * Python frame. */
struct gt_wire_stack {
    struct gt_wire_head head;
    uint32_t id;
    uint32_t count;
    uint32_t truncated; /* 1 if outer frames are missing */
    struct gt_wire_frame frames[];
};

/* Something that the user should know about the recording, as a sentence. */
struct gt_wire_note {
    struct gt_wire_head head;
    uint32_t topic; /* a string: one word, such as "python" or "managed" */
    char text[];
};

/* Written when a thread is first seen, and again when NVTX names it. */
struct gt_wire_thread {
    struct gt_wire_head head;
    uint32_t thread;
    char text[];
};

/* From the environment as it is when CUDA starts, since scripts set theirs before that. */
struct gt_wire_variable {
    struct gt_wire_head head;
    uint32_t is_rank;
    char text[]; /* NAME=VALUE, or the rank */
};

struct gt_wire_window {
    struct gt_wire_head head;
    uint32_t open; /* 1 opened, 0 closed; it can open many times */
    int64_t time_ns;
};

struct gt_wire_device {
    struct gt_wire_head head;
    int32_t device;
    uint8_t uuid[16];
    uint64_t memory_bytes;
    uint32_t compute_major, compute_minor;
    uint32_t sm_count;
    uint32_t max_threads_per_sm, max_blocks_per_sm, registers_per_sm, shared_bytes_per_sm;
    uint32_t warp_size;
    uint32_t copy_engines;
    uint32_t clock_khz;
    char text[]; /* its name */
};

/* Written when a context has been made, and again as it is destroyed (or reset). */
struct gt_wire_context {
    struct gt_wire_head head;
    uint32_t context;
    int64_t time_ns;
    int64_t begun_ns;     /* when the driver call that makes or destroys it began */
    uint64_t correlation; /* of the outermost call */
    int32_t device;
    uint32_t thread;
    uint32_t stack;
    uint8_t destroyed;
    uint8_t primary;
    uint8_t padding[2];
};

enum gt_wire_stream_kind {
    GT_WIRE_STREAM_UNKNOWN,
    GT_WIRE_STREAM_LEGACY,
    GT_WIRE_STREAM_BLOCKING,
    GT_WIRE_STREAM_NON_BLOCKING,
    GT_WIRE_STREAM_PER_THREAD,
};

/* A stream can be described more than once: keep the first kind that is known. */
struct gt_wire_stream {
    struct gt_wire_head head;
    uint32_t context;
    uint32_t stream;
    uint32_t kind; /* gt_wire_stream_kind */
    int32_t priority;
    uint32_t padding;
};

struct gt_wire_stream_name {
    struct gt_wire_head head;
    uint32_t context;
    uint32_t stream;
    uint32_t name; /* a string, from NVTX */
};

enum gt_wire_memory {
    GT_WIRE_MEMORY_UNKNOWN,
    GT_WIRE_MEMORY_PAGEABLE,
    GT_WIRE_MEMORY_PINNED,
    GT_WIRE_MEMORY_DEVICE,
    GT_WIRE_MEMORY_ARRAY,
    GT_WIRE_MEMORY_MANAGED,
};

enum gt_wire_allocation_flag {
    GT_WIRE_STREAM_ORDERED = 1, /* cudaMallocAsync; `handle` is the pool, 0 for the current one */
    GT_WIRE_PHYSICAL = 2,       /* cuMemCreate; `handle` is its handle, and it has no address */
    GT_WIRE_REGISTERED = 4,     /* cudaHostRegister: pinned, but allocated by the program */
    GT_WIRE_IN_GRAPH = 8,       /* asked for during stream capture: the graph owns it */
};

/* Every attempt to allocate, inside the window or not. */
struct gt_wire_allocation {
    struct gt_wire_head head;
    uint32_t id; /* 0 if it failed */
    int64_t time_ns;
    uint64_t correlation; /* of the outermost call, which may lie outside the window */
    uint64_t address;
    uint64_t bytes;
    uint64_t handle;
    uint32_t name; /* a string: the outermost call */
    uint32_t stack;
    uint32_t thread;
    uint32_t context;
    uint32_t stream;
    int32_t device;
    int32_t result; /* a CUresult: 2 is out of memory */
    uint8_t memory; /* gt_wire_memory */
    uint8_t flags;  /* gt_wire_allocation_flag */
    uint8_t padding[2];
};

/* An allocation's end, dated from the start of the call: for cuMemCreate, once it is both released
 * and unmapped. */
struct gt_wire_release {
    struct gt_wire_head head;
    uint32_t id; /* of the allocation */
    int64_t time_ns;
    uint64_t correlation;
    uint32_t stack;
    uint32_t thread;
    uint32_t stream;
    uint32_t with_context; /* 1 if nobody freed it: it went with its context */
};

enum gt_wire_call_flag {
    GT_WIRE_DRIVER_API = 1,
    GT_WIRE_CAPTURED = 2,    /* its stream was being captured: it built a graph and ran nothing */
    GT_WIRE_PER_THREAD = 4,  /* a _ptsz or _ptds entry point */
    GT_WIRE_POOL_MEMORY = 8, /* a free of stream-ordered memory */
};

/* A finished runtime or driver call. The driver call that does a runtime call's own job (the
 * cuLaunchKernel in cudaLaunchKernel, the cuMemFree in cudaFree) is folded into it; other nested
 * calls, such as making a context or loading a module, have their own records. */
struct gt_wire_call {
    struct gt_wire_head head;
    uint32_t thread;
    int64_t start_ns, end_ns;
    uint64_t correlation; /* a nested call may share its caller's */
    uint64_t handle;      /* the event, or the executable graph; the address that is freed */
    uint64_t bytes;       /* copied, set, allocated or freed: 0 for cudaFree(NULL) */
    uint32_t name;        /* a string, without version or per-thread suffix */
    uint32_t stack;
    int32_t result; /* cudaError_t or CUresult: 600 is "not ready" in both */
    uint32_t context;
    uint32_t stream; /* copies and memsets that take no stream have the default one */
    /* The tracer's own time around the call, outside [start_ns, end_ns], and within it. */
    uint32_t cost_ns, inner_cost_ns;
    uint8_t depth; /* 0 is outermost */
    uint8_t flags; /* gt_wire_call_flag */
    /* gt_wire_memory. Copies have both, which gives the direction; memsets, allocations and frees
     * have `target`. */
    uint8_t source, target;
};

/* A prefetch of managed memory, or advice on it. */
struct gt_wire_advice {
    struct gt_wire_head head;
    uint32_t advice; /* a CUmem_advise, or 0 for a prefetch */
    int64_t time_ns;
    uint64_t correlation;
    uint64_t address;
    uint64_t bytes;
    int32_t device; /* -1 is the host */
    uint32_t padding;
};

enum gt_wire_range_event {
    GT_WIRE_RANGE_BEGIN,
    GT_WIRE_RANGE_END,
    GT_WIRE_MARK
};

/* NVTX and OpenACC. A range is two records, so one that never ended still shows. Ranges that are
 * not `nested` (nvtxRangeStart) can end on another thread, so their end may be read first.
 * Pushed ranges that are open when the window opens are not recorded. */
struct gt_wire_range {
    struct gt_wire_head head;
    uint32_t thread;
    int64_t time_ns;
    uint64_t id;     /* joins begin and end; unique, with gaps */
    uint32_t domain; /* a string */
    uint32_t stack;  /* only where the range itself does not say where it is */
    uint8_t event;   /* gt_wire_range_event */
    uint8_t nested;  /* 1 for push and pop */
    uint8_t padding[6];
    char text[]; /* its name; empty at the end */
};

/* One of NCCL's. It is written before its first operation, and again when more is known. */
struct gt_wire_communicator {
    struct gt_wire_head head;
    int32_t device;
    uint64_t communicator; /* NCCL's hash, the same on all of its ranks */
    int32_t size, rank;    /* -1 if unknown */
};

enum gt_wire_collective_event {
    GT_WIRE_COLLECTIVE_BEGIN,
    GT_WIRE_COLLECTIVE_END,    /* has only `index` */
    GT_WIRE_COLLECTIVE_ISSUED, /* of the thread's whole group; has only `correlation` */
};

/* An operation of NCCL's is three records, so one that never returns still shows. */
struct gt_wire_collective {
    struct gt_wire_head head;
    uint32_t thread;
    int64_t time_ns;
    uint64_t communicator;
    uint64_t sequence;
    int64_t bytes;        /* -1 if unknown */
    uint64_t correlation; /* of the group's launch */
    uint32_t index;       /* in its group, from 0 */
    uint32_t stack;
    int32_t peer;      /* or the root, or -1 */
    uint8_t event;     /* gt_wire_collective_event */
    uint8_t operation; /* gt_collective_kind */
    uint8_t padding[2];
};

enum gt_wire_op_kind {
    GT_WIRE_KERNEL,
    GT_WIRE_COPY,
    GT_WIRE_MEMSET
};

/* A graph that is traced as a whole is a kernel of this name, without a grid. */
#define GT_WIRE_GRAPH_NAME "CUDA graph"

struct gt_wire_gpu_op {
    struct gt_wire_head head;
    uint32_t name; /* a string: a kernel's mangled name */
    int64_t start_ns, end_ns;
    uint64_t correlation;
    uint64_t bytes;      /* copied or set; a kernel's local memory, for all its threads */
    uint64_t graph_node; /* 0 unless a graph launched it */
    uint32_t context;
    uint32_t stream;
    int32_t device;
    uint32_t graph;
    uint32_t grid[3];
    uint32_t shared_bytes; /* per block, static and dynamic */
    uint16_t block[3];
    uint16_t registers;     /* per thread */
    uint32_t local_bytes;   /* per thread */
    uint8_t kind;           /* gt_wire_op_kind */
    uint8_t source, target; /* gt_wire_memory */
    uint8_t peer;           /* 1 for a copy between two devices */
};

/* Time that CUPTI or the driver spent for reasons of its own. */
struct gt_wire_overhead {
    struct gt_wire_head head;
    /* A string: "compiler", "buffer-flush", "instrumentation", "resource", "module-load",
     * "lazy-load", "queue-full", "buffer-request", "managed-init" or "unknown". */
    uint32_t name;
    int64_t start_ns, end_ns;
    uint64_t correlation;
    uint32_t thread;
    uint32_t padding;
};

enum gt_wire_managed_kind {
    GT_WIRE_TO_DEVICE = 1, /* value: bytes; cause: 1 prefetch call, 2 fault, 3 the driver's own */
    GT_WIRE_TO_HOST,       /*   prefetch, 4 eviction, 5 access counters */
    GT_WIRE_CPU_FAULT,     /* value: 1; cause: 1 read, 2 write, 3 atomic, 4 prefetch */
    GT_WIRE_GPU_FAULT,     /* value: fault groups; cause: as for the CPU */
    GT_WIRE_THRASHING,     /* value: bytes; cause: 1 if on the CPU */
    GT_WIRE_THROTTLING,    /* cause: 1 if on the CPU */
    GT_WIRE_REMOTE_MAP,    /* value: bytes */
    GT_WIRE_TO_PEER,       /* value: bytes */
};

/* A unified-memory counter. It names no call or thread. */
struct gt_wire_managed {
    struct gt_wire_head head;
    uint32_t kind;            /* gt_wire_managed_kind */
    int64_t start_ns, end_ns; /* equal for what takes no time */
    uint64_t address;
    uint64_t value;
    int32_t device; /* the GPU involved (the target, between peers), or -1 */
    uint32_t cause;
    uint32_t stack; /* for a CPU fault, one frame: the instruction */
    uint32_t padding;
};

#define GT_WIRE_SIZE(record, bytes) _Static_assert(sizeof(struct record) == (bytes), "wire layout")
GT_WIRE_SIZE(gt_wire_string, 8);
GT_WIRE_SIZE(gt_wire_module, 56);
GT_WIRE_SIZE(gt_wire_frame, 24);
GT_WIRE_SIZE(gt_wire_stack, 16);
GT_WIRE_SIZE(gt_wire_note, 8);
GT_WIRE_SIZE(gt_wire_thread, 8);
GT_WIRE_SIZE(gt_wire_variable, 8);
GT_WIRE_SIZE(gt_wire_window, 16);
GT_WIRE_SIZE(gt_wire_device, 72);
GT_WIRE_SIZE(gt_wire_context, 48);
GT_WIRE_SIZE(gt_wire_stream, 24);
GT_WIRE_SIZE(gt_wire_stream_name, 16);
GT_WIRE_SIZE(gt_wire_allocation, 80);
GT_WIRE_SIZE(gt_wire_release, 40);
GT_WIRE_SIZE(gt_wire_call, 80);
GT_WIRE_SIZE(gt_wire_advice, 48);
GT_WIRE_SIZE(gt_wire_range, 40);
GT_WIRE_SIZE(gt_wire_communicator, 24);
GT_WIRE_SIZE(gt_wire_collective, 64);
GT_WIRE_SIZE(gt_wire_gpu_op, 96);
GT_WIRE_SIZE(gt_wire_overhead, 40);
GT_WIRE_SIZE(gt_wire_managed, 56);

#endif
