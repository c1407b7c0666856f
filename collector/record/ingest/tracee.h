/* A tracee is one traced process as the recorder sees it: its spool, how far that has been read,
 * and the rows that are not yet stored. lifetime.h creates and ends one. */
#ifndef GT_RECORD_INGEST_TRACEE_H
#define GT_RECORD_INGEST_TRACEE_H

#include "collector/record/ingest/checkpoint.h"
#include "collector/record/ingest/session.h"
#include "collector/record/ingest/spool.h"
#include "schemas/wire_pools.h"

/* Saved in the checkpoint at each commit. Times are the trace's. */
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

typedef enum {
    GT_WAITING_EVENT,
    GT_WAITING_OP,
    GT_WAITING_COLLECTIVE,
} gt_waiting_kind;

/* A row that names a call which has not been read yet. */
typedef struct {
    int64_t correlation;
    int64_t earliest_ns; /* a release is dated by its call, but never before this */
    int64_t since_pass, since_ns;
    uint8_t kind; /* gt_waiting_kind */
    uint8_t searched;
    union {
        gt_gpu_op_row op;
        gt_memory_event_row event;
        gt_collective_call_row collective;
    };
} gt_waiting;

struct gt_tracee {
    gt_session *session;
    gt_writer *writer;
    int64_t process;
    gt_spool spool;
    pid_t pid;       /* 0 once it is gone */
    pid_t first_pid; /* the same, but kept */
    bool retired;
    gt_checkpoint checkpoint;
    gt_tracee_state state;
    GT_VECTOR(int64_t) devices; /* those on which it has had a context */

    int64_t pass;
    gt_spool_calls open_calls;
    GT_VECTOR(gt_call_row) calls; /* read, and to be stored in time order */
    GT_VECTOR(gt_waiting) waiting;
    GT_VECTOR(int64_t) new_ranges;      /* begun since the last commit */
    GT_VECTOR(int64_t) new_collectives; /* likewise, or changed */
    /* Recent calls by correlation id, newer and older. Ids up to `forgotten` may be in neither. */
    gt_map launches[2];
    int64_t forgotten;
};

/* Sets a column of its row in `process`. */
void gt_tracee_update(const gt_tracee *tracee, const char *column, int64_t value);
/* A time from the spool as a time in the trace. */
int64_t gt_tracee_time(const gt_tracee *tracee, int64_t wire_ns);
/* GT_NONE, and counted, if the times are impossible. */
int64_t gt_tracee_duration(gt_tracee *tracee, int64_t wire_start_ns, int64_t wire_end_ns);

#endif
