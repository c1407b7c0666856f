/* A checkpoint holds what the recorder must remember about a process between passes: how far it
 * has read the spool, and what the spool's ids stand for. It is a map that is saved inside the
 * trace, in the same transaction as the rows, so `gputrace recover` goes on exactly where a
 * killed recorder stopped. A finished trace holds none. */
#ifndef GT_RECORD_INGEST_CHECKPOINT_H
#define GT_RECORD_INGEST_CHECKPOINT_H

#include <sqlite3.h>

#include "common/error.h"
#include "common/map.h"
#include "common/vector.h"

typedef enum {
    GT_SAVED_STATE,
    GT_SAVED_CHUNK,
    GT_SAVED_STRING,
    GT_SAVED_MODULE,
    GT_SAVED_STACK,
    GT_SAVED_THREAD,
    GT_SAVED_DEVICE,
    GT_SAVED_CONTEXT,
    GT_SAVED_STREAM,
    GT_SAVED_POOL,
    GT_SAVED_POOL_HANDLE,
    GT_SAVED_ALLOCATION,
    GT_SAVED_RANGE,
    GT_SAVED_PLACE,
    GT_SAVED_WAITING,
    GT_SAVED_COMMUNICATOR,
    GT_SAVED_COLLECTIVE,
} gt_checkpoint_space;

typedef struct {
    int64_t space, key;
} gt_checkpoint_key;

typedef struct {
    int64_t owner; /* the process's id */
    gt_map entries;
    GT_VECTOR(gt_checkpoint_key) changed;
} gt_checkpoint;

void gt_checkpoint_init(gt_checkpoint *checkpoint, int64_t owner);
void gt_checkpoint_free(gt_checkpoint *checkpoint);

/* A value stays where it is until it is removed or resized, and has a NUL after its last byte.
 * NULL if it is absent or shorter than `size`. */
const void *gt_checkpoint_find(const gt_checkpoint *checkpoint, gt_checkpoint_space space,
                               int64_t key, size_t size);
size_t gt_checkpoint_size(const gt_checkpoint *checkpoint, gt_checkpoint_space space, int64_t key);
/* The value, to be changed before the next save. It is zeroed if it is new or had another size. */
void *gt_checkpoint_put(gt_checkpoint *checkpoint, gt_checkpoint_space space, int64_t key,
                        size_t size) __attribute__((returns_nonnull));
void gt_checkpoint_remove(gt_checkpoint *checkpoint, gt_checkpoint_space space, int64_t key);

/* Makes the table, recorder_memo. Killed recordings of every version hold it under that name. */
extern const char gt_checkpoint_sql[];
bool gt_checkpoint_save(gt_checkpoint *checkpoint, sqlite3 *db, gt_error *error);
bool gt_checkpoint_load(gt_checkpoint *checkpoint, sqlite3 *db, gt_error *error);

#endif
