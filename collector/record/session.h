/* One recording: a folder of spools on their way into one trace. The trace is whole and readable
 * after every commit, and nothing leaves a spool before the commit that holds it. */
#ifndef GT_RECORD_SESSION_H
#define GT_RECORD_SESSION_H

#include "collector/record/scratch.h"
#include "collector/record/tracee.h"
#include "common/intern.h"

typedef struct {
    int64_t ordinal;
    char uuid[48];
} gt_session_device;

struct gt_session {
    char *path;
    gt_writer *writer;
    gt_symbols *symbols;
    gt_scratch scratch;
    int64_t origin_ns;
    int64_t size_limit; /* bytes, or 0 */
    pid_t app;          /* the process that began at the origin */
    bool recovering;

    GT_VECTOR(gt_tracee *) tracees; /* in the order of the trace's processes; none is removed */
    GT_VECTOR(gt_session_device) devices; /* likewise */
    gt_intern spool_names;                /* those that were taken up or turned down */
    int64_t room;       /* spool bytes that can be stored before space is looked at again */
    gt_intern problems; /* those that the user has been told of */
    bool warned;        /* a note of the collector's has been printed */
    bool stopped;       /* nothing more is stored */
    int changes;        /* SQLite's count of them at the last commit */
    bool failed;        /* a write failed */
    char *incomplete_because;
    int64_t next_checkpoint_ns;
    int64_t shown_ns; /* the duration that readers see meanwhile */
};

int64_t gt_session_clock(void);

/* `path` is an empty file. The session takes over the scratch folder, even on failure. */
gt_session *gt_session_create(const char *path, gt_scratch scratch, gt_error *error);
gt_session *gt_session_new(const char *path, gt_writer *writer, gt_scratch scratch);
/* Leaves the trace and the spools as a killed recorder would. */
void gt_session_free(gt_session *session);
/* One pass over every spool, and a commit. Returns the spool bytes that were stored. */
int64_t gt_session_drain(gt_session *session);
/* How many traced processes were alive at the last pass. */
size_t gt_session_alive(const gt_session *session);
/* Finishes the trace, removes the scratch folder and frees the session.
 * `end_ns` is GT_NONE if the recording lasted as long as its records. */
bool gt_session_close(gt_session *session, int64_t end_ns, gt_error *error);

bool gt_session_commit(gt_session *session);
/* The first reason is kept. */
void gt_session_incomplete(gt_session *session, const char *format, ...) GT_PRINTF(2, 3);
/* Ends the recording, and not the program. */
void gt_session_stop(gt_session *session, const char *because);
/* Tells the user at once why something is not recorded, and makes that the trace's reason. */
void gt_session_problem(gt_session *session, const char *format, ...) GT_PRINTF(2, 3);
/* A statement inside the transaction. Nothing but numbers and column names is formatted into it. */
void gt_session_run(gt_session *session, const char *format, ...) GT_PRINTF(2, 3);
/* Whether any process has had all these gt_wire_process_flags. */
bool gt_session_has(const gt_session *session, uint32_t flags);

/* room.c: sets `room`, and stops the session if there is none. Call it between transactions. */
void gt_room_measure(gt_session *session);

#endif
