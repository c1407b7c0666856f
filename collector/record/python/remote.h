/* Reads another process's memory with few system calls. A snapshot copies it in aligned blocks:
 * first those that the last pass over a structure needed, all at once, and then any other when it
 * is asked for. */
#ifndef GT_RECORD_PYTHON_REMOTE_H
#define GT_RECORD_PYTHON_REMOTE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "common/vector.h"

typedef GT_VECTOR(struct iovec) gt_remote_pieces;
typedef GT_VECTOR(uint64_t) gt_remote_blocks;

static inline struct iovec gt_remote_piece(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size}; /* NOLINT(performance-no-int-to-ptr) */
}

bool gt_remote_read(pid_t pid, uint64_t address, void *bytes, size_t size);
/* Copies the pieces one after another into `bytes`. Returns how many were whole before the first
 * that could not be read. */
size_t gt_remote_gather(pid_t pid, const struct iovec *pieces, size_t count, void *bytes);

typedef struct {
    uint64_t address;
    size_t offset; /* in `bytes` */
    bool is_used;
} gt_snapshot_block;

/* Set `pid` and `block_size`, a power of two up to a page, and zero the rest. */
typedef struct {
    pid_t pid;
    size_t block_size;
    bool has_missed; /* a block was copied later than the others */
    bool has_failed; /* something that was asked for could not be read */
    GT_VECTOR(gt_snapshot_block) blocks;
    size_t last;           /* the block that was asked for last */
    gt_remote_blocks used; /* in the order in which they were first asked for */
    GT_VECTOR(char) bytes;
    gt_remote_pieces pieces;
} gt_snapshot;

/* Forgets what it held, and copies these blocks. */
void gt_snapshot_take(gt_snapshot *snapshot, const gt_remote_blocks *blocks);
/* Takes two snapshots in one system call: `first` backwards and `second` forwards, so that the
 * copies of the earliest blocks are the closest in time. */
void gt_snapshot_take_twice(gt_snapshot *first, gt_snapshot *second,
                            const gt_remote_blocks *blocks);
/* Replaces `blocks` with those that were asked for. */
void gt_snapshot_note_used(const gt_snapshot *snapshot, gt_remote_blocks *blocks);
void gt_snapshot_free(gt_snapshot *snapshot);

/* An aligned number of 1, 4 or 8 bytes, without sign. 0, and `has_failed`, if it is unreadable. */
uint64_t gt_snapshot_number(gt_snapshot *snapshot, uint64_t object, int offset, size_t size);

static inline uint64_t gt_snapshot_pointer(gt_snapshot *snapshot, uint64_t object, int offset)
{
    return gt_snapshot_number(snapshot, object, offset, 8);
}

#endif
