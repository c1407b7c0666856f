/* Writes a trace. Rows may be added in any order, though roughly in time order is fastest and
 * smallest. The first failure is kept, and reported by commit and close. */
#ifndef GT_STORE_WRITER_H
#define GT_STORE_WRITER_H

#include "rows.h"

typedef struct gt_writer gt_writer;

typedef enum {
    GT_WRITE_BULK, /* one transaction without a journal; the caller removes the file on failure */
    GT_WRITE_LIVE, /* every commit survives a kill, and others can read meanwhile */
} gt_write_mode;

/* The file must be absent or empty. `source` is "gputrace", "nsys", "nvprof" or "kineto". */
gt_writer *gt_writer_create(const char *path, const char *source, gt_write_mode mode,
                            gt_error *error);
/* Goes on with a trace whose writer was killed, in live mode. */
gt_writer *gt_writer_resume(const char *path, gt_error *error);
bool gt_writer_commit(gt_writer *writer, gt_error *error);
/* Marks the trace complete if `incomplete_because` is NULL, leaves one plain file, and frees the
 * writer. If duration_ns was not set, it is the latest time that was added. */
bool gt_writer_close(gt_writer *writer, const char *incomplete_because, gt_error *error);
/* Drops what is not committed, and frees the writer. */
void gt_writer_abandon(gt_writer *writer);
/* False once a write has failed. SQLite may have ended the transaction then. */
bool gt_writer_is_sound(const gt_writer *writer, gt_error *error);
/* Commits, and empties the write-ahead log into the file unless somebody is reading. */
void gt_writer_compact_log(gt_writer *writer);
/* A statement inside the writer's transaction; a failure is kept as that of a row is. */
void gt_writer_run(gt_writer *writer, const char *sql);
/* For statements of the caller's own, inside the writer's transaction. */
sqlite3 *gt_writer_database(gt_writer *writer);

/* Returns the row's id. A row whose id is set replaces the one that has it. */
int64_t gt_writer_add(gt_writer *writer, const gt_table *table, const void *row);
/* gt_inserter_add_many, for a caller that chooses keys and sets duration_ns and counters itself. */
void gt_writer_add_many(gt_writer *writer, const gt_table *table, const void *rows, size_t count);
/* `launch` is the call's id. Without a call it is gt_time_key() of when the operation was queued,
 * as near as the producer knows, or 0 to use its start; it then counts as unmatched. The writer
 * sets `sequence`. */
void gt_writer_add_op(gt_writer *writer, const gt_gpu_op_row *op);
/* Faster for many. The rows are changed. */
void gt_writer_add_ops(gt_writer *writer, gt_gpu_op_row *ops, size_t count);
/* Rows of a timed table that holds integers alone, in time order. Sets their ids. */
void gt_writer_add_in_order(gt_writer *writer, const gt_table *table, void *rows, size_t count);

/* These give equal things equal ids. A NULL string is 0. */
int64_t gt_writer_string(gt_writer *writer, const char *text);
int64_t gt_writer_api(gt_writer *writer, const char *symbol);
int64_t gt_writer_module(gt_writer *writer, const gt_module_row *module);
int64_t gt_writer_frame(gt_writer *writer, const gt_frame_row *frame);
int64_t gt_writer_stack(gt_writer *writer, int64_t caller, int64_t frame);
int64_t gt_writer_shape(gt_writer *writer, const gt_shape_row *shape);

void gt_writer_meta(gt_writer *writer, const char *key, const char *value);
void gt_writer_meta_number(gt_writer *writer, const char *key, int64_t value);
void gt_writer_recorded(gt_writer *writer, const char *what);
/* Adding 0 says that the counter is known. */
void gt_writer_count(gt_writer *writer, const char *counter, int64_t added);
/* The same note is kept once. */
void gt_writer_note(gt_writer *writer, const char *format, ...) GT_PRINTF(2, 3);

#endif
