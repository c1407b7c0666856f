/* An open trace: a read-only snapshot of the file, with its small tables in memory. The large,
 * timed tables are read with cursors on `db`. */
#ifndef GT_STORE_TRACE_H
#define GT_STORE_TRACE_H

#include "rows.h"

/* The tables that are held whole. */
#define GT_TRACE_CATALOG(X)                                                                        \
    X(string, strings)                                                                             \
    X(note, notes)                                                                                 \
    X(process, processes)                                                                          \
    X(environment, environment)                                                                    \
    X(thread, threads)                                                                             \
    X(device, devices)                                                                             \
    X(context, contexts)                                                                           \
    X(stream, streams)                                                                             \
    X(module, modules)                                                                             \
    X(frame, frames)                                                                               \
    X(stack, stacks)                                                                               \
    X(api, apis)                                                                                   \
    X(open_call, open_calls)                                                                       \
    X(shape, shapes)                                                                               \
    X(pool, pools)                                                                                 \
    X(host_process, host_processes)                                                                \
    X(host_thread, host_threads)                                                                   \
    X(communicator, communicators)

typedef struct {
    sqlite3 *db;
    char *path;     /* of the file that is open */
    char *name;     /* of the file that the user gave, which may have been converted */
    bool temporary; /* closing removes the file */
    bool recording; /* its recorder has not finished it */
    bool complete;
    bool light;
    int64_t duration_ns;
    gt_rows meta, recorded, counters;
#define X(table, field) gt_rows field;
    GT_TRACE_CATALOG(X)
#undef X
} gt_trace;

gt_trace *gt_trace_open(const char *path, gt_error *error);
void gt_trace_close(gt_trace *trace);

/* A finished trace holds no lock between reads. One that is being recorded stays as it was when
 * it was opened. */

const char *gt_trace_meta(const gt_trace *trace, const char *key); /* NULL if absent */
int64_t gt_trace_meta_number(const gt_trace *trace, const char *key);
int64_t gt_trace_counter(const gt_trace *trace, const char *name);
bool gt_trace_recorded(const gt_trace *trace, const char *what);

/* gt_trace_thread(trace, id) and the like. None returns NULL: a bad id gives the blank row. */
#define X(table, field)                                                                            \
    static inline const gt_##table##_row *gt_trace_##table(const gt_trace *trace, int64_t id)      \
    {                                                                                              \
        return gt_rows_get(&trace->field, id);                                                     \
    }
GT_TRACE_CATALOG(X)
#undef X

/* NULL for 0. */
static inline const char *gt_trace_text(const gt_trace *trace, int64_t string)
{
    return gt_trace_string(trace, string)->text;
}

static inline const gt_context_row *gt_trace_stream_context(const gt_trace *trace, int64_t stream)
{
    return gt_trace_context(trace, gt_trace_stream(trace, stream)->context);
}

#endif
