/* The spool: how libgputrace-inject.so, inside the traced program, hands its records to
 * `gputrace record`, outside it. This header has the files, the protocol and the settings;
 * wire_records.h has the records. Both sides come from one build, so unlike a trace a spool is
 * never migrated: a reader refuses any other GT_WIRE_VERSION.
 *
 * FILES. The recorder makes a private directory and names it in GPUTRACE_SPOOL. Each process that
 * starts CUDA or uses NVTX creates one file there, PID-XXXXXX.spool, and maps it shared, so what it
 * wrote outlives a SIGKILL. It holds a POSIX write lock on the file (F_GETLK shows it) until it
 * exits or execs. The file is a gt_wire_header, then GT_WIRE_SLOTS slots, then chunks:
 *
 *     0                     gt_wire_header; ignore the file until `magic` is set
 *     GT_WIRE_SLOTS_OFFSET  gt_wire_slot[slots_used]
 *     GT_WIRE_CHUNKS_OFFSET chunk[chunk_count], GT_WIRE_CHUNK_BYTES each; the file grows
 *
 * CHUNKS. A chunk is a gt_wire_chunk followed by records. One writer at a time owns it:
 *
 *     FREE --writer--> OPEN --writer--> SEALED --recorder, once it is all stored--> FREE
 *
 * The writer fills in a record and then raises `used` (release), so bytes below `used` are whole
 * and never change. It sets `sequence`, `lane` and `used` = 0 before the state becomes OPEN.
 * OPEN chunks can be read as they fill; a reader's position in one is valid for one `sequence`.
 *
 * ORDER. Each thread's records are in order when chunks are read by rising `sequence`. A call is
 * written when it returns, so a nested call comes before the call around it. Threads are not
 * ordered among themselves, and GPU records come in any order, before or after their call.
 * The SHARED lane is written under a lock, in one total order. It holds every definition (strings,
 * modules, stacks) before its first use, and what must not be reordered (allocations and frees).
 * So one pass of a reader is:
 *     1. for each THREAD chunk, load `state` and then `used` (acquire), and remember both;
 *     2. only then do the same for the SHARED chunks, reloading `chunk_count`, and read them;
 *     3. read the THREAD chunks up to the remembered `used`;
 *     4. free the chunks that were seen SEALED.
 * A scan can miss a chunk that was opened behind it, so leave for the next pass every chunk whose
 * `sequence` is above the header's `last_sequence` as loaded before that scan.
 *
 * BACK-PRESSURE. The writer takes the lowest FREE chunk, and grows the file when there is none.
 * Past GT_WIRE_SOFT_CHUNKS it first waits for the recorder, for up to GT_WIRE_PATIENCE_MS; after a
 * wait in vain it grows without waiting until a chunk is freed again, so a dead recorder costs one
 * pause and no records. When it cannot grow it stops for good and says why in `stopped`. Nothing
 * is ever skipped while recording goes on.
 *
 * Times are nanoseconds of CLOCK_REALTIME, CUPTI's own clock. The traced program can scribble on
 * its mapping: a reader checks every size, count and id. */
#ifndef GT_SCHEMAS_WIRE_H
#define GT_SCHEMAS_WIRE_H

#include "schemas/wire_records.h"

#include <stdatomic.h>

/* Settings. The recorder also points CUDA_INJECTION64_PATH and NVTX_INJECTION64_PATH at the
 * library. Switches are on when set to 1. */
#define GT_ENV_SPOOL "GPUTRACE_SPOOL" /* the directory; without it the library does nothing */
#define GT_ENV_CUPTI "GPUTRACE_CUPTI" /* a libcupti to load if the program has not loaded one */
#define GT_ENV_LIGHT "GPUTRACE_LIGHT" /* no GPU records, and only the calls that can wait */
#define GT_ENV_ALL_CALLS "GPUTRACE_ALL_CALLS" /* trivial getters too */
/* Unified-memory counters: 1 from the first context on, 0 never. Unset, they start with the first
 * managed allocation, prefetch or advice. */
#define GT_ENV_MANAGED "GPUTRACE_MANAGED"
#define GT_ENV_WHOLE_GRAPHS "GPUTRACE_WHOLE_GRAPHS" /* one GPU record for each graph launch */
/* "off" once the recorder has added the flag below to XLA_FLAGS. The user's "on" prevents that. */
#define GT_ENV_XLA_GRAPHS "GPUTRACE_XLA_GRAPHS"
#define GT_XLA_GRAPHS_OFF_FLAG "--xla_gpu_enable_command_buffer="

/* The topics of notes that the recorder acts on. */
#define GT_NOTE_WARNING "warning"               /* it prints the note at once */
#define GT_NOTE_EAGER_LOADING "eager-loading"   /* it sets the trace's `module_loading` */
#define GT_NOTE_XLA_GRAPHS_OFF "xla-graphs-off" /* it sets the trace's `xla_graphs` */

/* The window. Calls, GPU work and ranges are recorded while all that is asked for here holds;
 * allocations, contexts, streams and devices are recorded always. */
#define GT_ENV_FROM_NS "GPUTRACE_FROM_NS"         /* not before this time (--delay) */
#define GT_ENV_DURATION_NS "GPUTRACE_DURATION_NS" /* for this long after the window first opens */
#define GT_ENV_RANGE "GPUTRACE_RANGE"             /* while an NVTX range of this name is open */
#define GT_ENV_PROFILER_API                                                                        \
    "GPUTRACE_PROFILER_API" /* from cudaProfilerStart to cudaProfilerStop                          \
                             */

#define GT_WIRE_MAGIC UINT64_C(0x4c4f4f5053544721) /* "!GTSPOOL" */
#define GT_WIRE_VERSION 1
#define GT_WIRE_SUFFIX ".spool"

enum {
    GT_WIRE_SLOTS = 2048,
    GT_WIRE_SLOTS_OFFSET = 8192,
    GT_WIRE_CHUNKS_OFFSET = 5 * 65536,
    GT_WIRE_CHUNK_BYTES = 65536,
    GT_WIRE_SOFT_CHUNKS = 1024,  /* 64 MiB, not counting the chunks that writers hold open */
    GT_WIRE_MAX_CHUNKS = 131072, /* 8 GiB */
    GT_WIRE_PATIENCE_MS = 5000,
    GT_WIRE_FLUSH_MS = 100, /* how often CUPTI is asked for finished GPU records */
};

enum gt_wire_process_flag {
    GT_WIRE_CUDA_STARTED = 1, /* the driver called us; without it, the process only used NVTX */
    GT_WIRE_TRACING = 2,      /* CUPTI accepted us; if CUDA started without it, see `problem` */
    GT_WIRE_EXITED = 4,       /* the exit handler fetched the last GPU records */
    GT_WIRE_LIGHT = 8,
    GT_WIRE_WINDOWED = 16,   /* a window was asked for: see gt_wire_window */
    GT_WIRE_MANAGED_ON = 32, /* unified-memory counters were running */
};

/* Why a process records no more. It runs on regardless. */
enum gt_wire_stop {
    GT_WIRE_RUNNING,
    GT_WIRE_STOP_REQUESTED, /* the one value that the recorder stores, to stop a process */
    GT_WIRE_STOP_DISK_FULL,
    GT_WIRE_STOP_SPOOL_FULL, /* GT_WIRE_MAX_CHUNKS are unread */
    GT_WIRE_STOP_NO_CUPTI,
    GT_WIRE_STOP_CUPTI_IN_USE,
    GT_WIRE_STOP_CUPTI_FAILED,
    GT_WIRE_STOP_NO_MEMORY,
};

enum gt_wire_counter {
    GT_WIRE_DROPPED,       /* records that CUPTI says it dropped */
    GT_WIRE_BAD_BUFFERS,   /* CUPTI buffers whose tail could not be read */
    GT_WIRE_UNTIMED,       /* GPU operations that came without times; they are not written */
    GT_WIRE_TOO_DEEP,      /* calls nested too deeply to record */
    GT_WIRE_UNKNOWN_FREES, /* successful frees of memory that was not seen being allocated */
    GT_WIRE_CLOCK_STEPS,   /* times that the system clock was set */
    GT_WIRE_HELD_BACK_NS,  /* how long the program waited for the recorder */
    GT_WIRE_COUNTERS = 16,
};

struct gt_wire_header {
    _Atomic uint64_t magic;
    uint32_t version;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t cupti_version;         /* cuptiGetVersion(), or 0 */
    uint32_t driver_version;        /* cuDriverGetVersion(), or 0 */
    uint32_t python_version;        /* major * 100 + minor, or 0 */
    _Atomic uint32_t flags;         /* gt_wire_process_flag */
    _Atomic uint32_t stopped;       /* gt_wire_stop */
    _Atomic uint32_t slots_used;    /* slots from here on were never used */
    _Atomic uint32_t chunk_count;   /* raised after the file has grown */
    _Atomic uint64_t last_sequence; /* every chunk up to this one has been opened */
    int64_t attached_ns;        /* when the library was entered: in cuInit, or a first NVTX call */
    int64_t cuda_started_ns;    /* valid once GT_WIRE_CUDA_STARTED is set */
    _Atomic int64_t flushed_ns; /* when CUPTI was last asked for its records */
    _Atomic int64_t ended_ns;   /* when the exit handler ran or recording stopped, or 0 */
    _Atomic uint64_t counters[GT_WIRE_COUNTERS];
    /* Why recording stopped, with the next step, for the user. The library prints nothing unless
     * it cannot make its file; the recorder says it once. */
    char problem[512];
    char executable[1024];
    char command[4096]; /* the arguments, each ended by a 0 byte; an empty one ends the list */
};

/* The outermost call that a thread is in, so that a killed or hung program shows it. `call` is
 * valid while `turn` is odd; its result means nothing. While the process lives, copy the call and
 * keep the copy only if `turn` has not changed. Its name and stack are in the SHARED lane by then.
 * A slot is cleared after its call is written to a chunk, so a call that has an end_ns may be in
 * both. Threads beyond GT_WIRE_SLOTS are recorded all the same, without a slot. */
struct gt_wire_slot {
    _Atomic uint64_t turn;
    struct gt_wire_call call;
    char padding[120 - sizeof(struct gt_wire_call)];
};

enum gt_wire_chunk_state {
    GT_WIRE_FREE,
    GT_WIRE_OPEN,
    GT_WIRE_SEALED
};
enum gt_wire_lane {
    GT_WIRE_LANE_THREAD,
    GT_WIRE_LANE_SHARED
};

struct gt_wire_chunk {
    _Atomic uint32_t state; /* gt_wire_chunk_state */
    _Atomic uint32_t used;  /* bytes of `records` */
    uint64_t sequence;      /* from 1, in the order in which the process opened its chunks */
    uint32_t lane;          /* gt_wire_lane */
    uint32_t padding[11];
    unsigned char records[GT_WIRE_CHUNK_BYTES - 64];
};

_Static_assert(sizeof(struct gt_wire_header) == 5848, "wire layout");
_Static_assert(sizeof(struct gt_wire_slot) == 128, "wire layout");
_Static_assert(sizeof(struct gt_wire_chunk) == GT_WIRE_CHUNK_BYTES, "wire layout");
_Static_assert(sizeof(struct gt_wire_header) <= GT_WIRE_SLOTS_OFFSET, "wire layout");
_Static_assert(GT_WIRE_SLOTS_OFFSET + GT_WIRE_SLOTS * sizeof(struct gt_wire_slot) <=
                   GT_WIRE_CHUNKS_OFFSET,
               "wire layout");

#endif
