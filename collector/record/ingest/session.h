/* The state of one recording, which every part of the recorder shares, and the ways to report a
 * problem with it. ingest.h creates and drives it. */
#ifndef GT_RECORD_INGEST_SESSION_H
#define GT_RECORD_INGEST_SESSION_H

#include <sys/types.h>

#include "collector/record/ingest/scratch.h"
#include "collector/record/symbols/symbols.h"
#include "common/intern.h"

typedef struct {
    int64_t ordinal;
    char uuid[48];
} gt_session_device;

typedef struct gt_tracee gt_tracee;

typedef struct {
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
    int64_t disk_budget; /* spool bytes that can be stored before space is looked at again */
    gt_intern problems;  /* those that the user has been told of */
    bool warned;         /* a note of the collector's has been printed */
    bool stopped;        /* nothing more is stored */
    int changes;         /* SQLite's count of them at the last commit */
    bool failed;         /* a write failed */
    char *incomplete_because;
    int64_t next_flush_ns; /* of the write-ahead log into the file */
    int64_t shown_ns;      /* the duration that readers see meanwhile */
    int64_t sampled_ns;    /* the end of the latest host sample */
} gt_session;

int64_t gt_session_clock(void);

/* The first reason is kept. */
void gt_session_incomplete(gt_session *session, const char *format, ...) GT_PRINTF(2, 3);
/* Tells the user at once why something is not recorded, and makes that the trace's reason. */
void gt_session_problem(gt_session *session, const char *format, ...) GT_PRINTF(2, 3);
/* A statement inside the transaction. Nothing but numbers and column names is formatted into it. */
void gt_session_run(gt_session *session, const char *format, ...) GT_PRINTF(2, 3);
#endif
