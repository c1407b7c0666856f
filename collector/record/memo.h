/* What the recorder must remember about a process between passes: how far it has read, and what
 * the spool's ids stand for. A memo is a map that is saved inside the trace, in the same
 * transaction as the rows, so `gputrace recover` goes on exactly where a killed recorder stopped.
 * A finished trace holds none. */
#ifndef GT_RECORD_MEMO_H
#define GT_RECORD_MEMO_H

#include <sqlite3.h>

#include "common/error.h"
#include "common/map.h"
#include "common/vector.h"

typedef enum {
    GT_MEMO_STATE,
    GT_MEMO_CHUNK,
    GT_MEMO_STRING,
    GT_MEMO_MODULE,
    GT_MEMO_STACK,
    GT_MEMO_THREAD,
    GT_MEMO_DEVICE,
    GT_MEMO_CONTEXT,
    GT_MEMO_STREAM,
    GT_MEMO_POOL,
    GT_MEMO_POOL_HANDLE,
    GT_MEMO_ALLOCATION,
    GT_MEMO_RANGE,
    GT_MEMO_PLACE,
    GT_MEMO_WAITING,
} gt_memo_space;

typedef struct {
    int64_t space, key;
} gt_memo_key;

typedef struct {
    int64_t owner; /* the process's id */
    gt_map entries;
    GT_VECTOR(gt_memo_key) changed;
} gt_memo;

void gt_memo_init(gt_memo *memo, int64_t owner);
void gt_memo_free(gt_memo *memo);

/* A value stays where it is until it is removed or resized, and has a NUL after its last byte.
 * NULL if it is absent or shorter than `size`. */
const void *gt_memo_find(const gt_memo *memo, gt_memo_space space, int64_t key, size_t size);
size_t gt_memo_size(const gt_memo *memo, gt_memo_space space, int64_t key);
/* The value, to be changed before the next save. It is zeroed if it is new or had another size. */
void *gt_memo_put(gt_memo *memo, gt_memo_space space, int64_t key, size_t size)
    __attribute__((returns_nonnull));
void gt_memo_remove(gt_memo *memo, gt_memo_space space, int64_t key);

/* Makes the table, recorder_memo. */
extern const char gt_memo_sql[];
bool gt_memo_save(gt_memo *memo, sqlite3 *db, gt_error *error);
bool gt_memo_load(gt_memo *memo, sqlite3 *db, gt_error *error);

#endif
