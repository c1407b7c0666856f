/* A traced process as the recorder sees it: its spool, and what turns that into rows. The parts
 * are names.c and devices.c (definitions), events.c, memory.c and pools.c (timed records),
 * launches.c (which call caused what) and drain.c (the passes). */
#ifndef GT_RECORD_TRACEE_H
#define GT_RECORD_TRACEE_H

#include "collector/record/memo.h"
#include "collector/record/spool.h"
#include "collector/record/symbols.h"
#include "schemas/wire_pools.h"

typedef struct gt_session gt_session;

/* Saved in the memo at each commit. Times are the trace's. */
typedef struct {
    char spool_name[64];
    int64_t counters[GT_WIRE_COUNTERS]; /* how much of each the trace has */
    int64_t latest_ns;
    int64_t highest_correlation;
    int64_t window_opened_ns, window_closed_ns; /* first and last; GT_NONE if not (yet) */
    uint32_t flags;                             /* gt_wire_process_flag */
    uint32_t stopped;
    uint32_t driver_version;
    uint32_t nvml_pid;
    uint8_t finished, has_python, has_readings, has_open_calls;
    uint8_t has_own_frames, has_own_lines; /* in a main program that is not the system's */
} gt_tracee_state;

enum {
    GT_RUN_CALLS = 16
};

/* The calls of neighbouring correlation ids, which are kept under the highest. */
typedef struct {
    int64_t calls[GT_RUN_CALLS];
} gt_call_run;

/* A row that names a call which has not been read yet. */
typedef struct {
    int64_t correlation;
    int64_t earliest_ns; /* a release is dated by its call, but never before this */
    int64_t since_pass, since_ns;
    uint8_t is_op, searched;
    union {
        gt_gpu_op_row op;
        gt_memory_event_row event;
    };
} gt_waiting;

typedef struct {
    gt_session *session;
    gt_writer *writer;
    int64_t process;
    gt_spool spool;
    pid_t pid;       /* 0 once it is gone */
    pid_t first_pid; /* the same, but kept */
    bool retired;
    gt_memo memo;
    gt_tracee_state state;
    GT_VECTOR(int64_t) devices; /* those on which it has had a context */

    int64_t pass;
    gt_spool_calls open_calls;
    GT_VECTOR(gt_call_row) calls; /* read, and to be stored in time order */
    GT_VECTOR(gt_waiting) waiting;
    GT_VECTOR(int64_t) new_ranges; /* begun since the last commit */
    /* Recent calls by correlation id, newer and older. Ids up to `forgotten` may be in neither. */
    gt_map launches[2];
    int64_t forgotten;
} gt_tracee;

/* tracee.c. A tracee takes over its spool. */
gt_tracee *gt_tracee_start(gt_session *session, gt_spool spool);
/* For a process that a killed recorder left. Its spool may be gone. */
gt_tracee *gt_tracee_resume(gt_session *session, int64_t process, gt_error *error);
/* Sets a column of its row in `process`. */
void gt_tracee_update(const gt_tracee *tracee, const char *column, int64_t value);
void gt_tracee_follow_header(gt_tracee *tracee);
void gt_tracee_store_open_calls(gt_tracee *tracee);
/* After the last pass: the process is gone, or the recording is over. */
void gt_tracee_finish(gt_tracee *tracee);
/* Puts all that has been read into the open transaction. */
bool gt_tracee_save(gt_tracee *tracee, gt_error *error);
/* Lets go of all but `state` and `devices`. */
void gt_tracee_retire(gt_tracee *tracee);
void gt_tracee_free(gt_tracee *tracee);
int64_t gt_tracee_time(const gt_tracee *tracee, int64_t wire_ns);
/* GT_NONE, and counted, if the times are impossible. */
int64_t gt_tracee_duration(gt_tracee *tracee, int64_t wire_start_ns, int64_t wire_end_ns);

/* drain.c: stores all that the spool holds now. Returns how many bytes that was. */
int64_t gt_drain_pass(gt_tracee *tracee);

/* names.c. Unknown ids give NULL or 0. */
void gt_names_define(gt_tracee *tracee, const struct gt_wire_head *record);
const char *gt_names_text(const gt_tracee *tracee, uint32_t string);
int64_t gt_names_api(gt_tracee *tracee, uint32_t string);
int64_t gt_names_kernel(gt_tracee *tracee, uint32_t string);
int64_t gt_names_stack(const gt_tracee *tracee, uint32_t stack);
int64_t gt_names_thread(gt_tracee *tracee, uint32_t thread);
/* False for the tracer's own threads, and for any that never called CUDA or NVTX. */
bool gt_names_is_programs_thread(const gt_tracee *tracee, uint32_t thread);

/* devices.c. What is named without having been described gets a row all the same. */
void gt_devices_define(gt_tracee *tracee, const struct gt_wire_head *record);
int64_t gt_devices_device(gt_tracee *tracee, int32_t ordinal);
/* The context that had this number at that time. `device` is -1 if the record does not say. */
int64_t gt_devices_context(gt_tracee *tracee, uint32_t context, int32_t device, int64_t time_ns);
int64_t gt_devices_stream(gt_tracee *tracee, int64_t context, uint32_t stream);

/* events.c */
void gt_events_store(gt_tracee *tracee, const struct gt_wire_head *record);
gt_call_row gt_events_call(gt_tracee *tracee, const struct gt_wire_call *call);
/* Gives the ranges that are still open their rows. */
void gt_events_store_open_ranges(gt_tracee *tracee);

/* memory.c */
void gt_memory_allocate(gt_tracee *tracee, const struct gt_wire_allocation *allocation);
void gt_memory_release(gt_tracee *tracee, const struct gt_wire_release *release);
gt_memory_kind gt_memory_kind_of(uint8_t wire_kind);

/* openacc.c: the name of an OpenACC range, as a string, with its line if the runtime gave none. */
int64_t gt_openacc_name(gt_tracee *tracee, const char *name, int64_t stack);

/* pools.c */
void gt_pools_define(gt_tracee *tracee, const struct gt_wire_pool *pool);
void gt_pools_store(gt_tracee *tracee, const struct gt_wire_head *record);
/* The pool that a stream-ordered allocation came from, or 0. */
int64_t gt_pools_of_allocation(const gt_tracee *tracee, const struct gt_wire_allocation *made);

/* launches.c */
void gt_launches_wait(gt_tracee *tracee, gt_waiting row);
/* Stores the calls that were read, and the rows that waited for them. */
void gt_launches_match(gt_tracee *tracee);
/* After a whole pass: stores rows whose call will never come; with `all`, every row. */
void gt_launches_give_up(gt_tracee *tracee, bool all);
/* Whether a call that was seen in a slot is in the trace as well. */
bool gt_launches_has_returned(gt_tracee *tracee, const struct gt_wire_call *call);

#endif
