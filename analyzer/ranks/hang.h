/* Finds the collectives in which a job is stuck: some ranks began one long ago, and others never
 * did, or began a different one in its place. It goes by sequence numbers, since the last kernels
 * of a live or killed trace may be missing. */
#ifndef GT_RANKS_HANG_H
#define GT_RANKS_HANG_H

#include "common/vector.h"
#include "rows.h"

/* A thread that was seen at a line this shortly before the end is taken to be there still. */
#define GT_SIGHTING_LASTS_NS 500000000

typedef enum {
    GT_FATE_RUNNING,
    GT_FATE_KILLED,
    GT_FATE_FAILED, /* it exited, but not with a status that is known to be 0 */
    GT_FATE_SUCCEEDED,
} gt_fate;

/* One trace's rows of schemas/hang.sql. */
typedef struct {
    gt_rows standings, operations;
} gt_standings;

bool gt_standings_load(gt_standings *rows, sqlite3 *derived, gt_error *error);
void gt_standings_free(gt_standings *rows);

typedef struct {
    const gt_standing_row *standing;
    const gt_last_collective_row *operation; /* NULL if it began none in that place */
    bool waits_elsewhere;                    /* of an absent rank: it is stuck in another one */
} gt_hang_rank;

/* It points into the standings. Both lists are in the order of the ranks, and have at least one. */
typedef struct {
    const gt_last_collective_row *operation; /* of the rank that has waited longest */
    int64_t waited_ns;
    int64_t unseen; /* ranks of its communicator that no trace tells of, or GT_NONE */
    GT_VECTOR(gt_hang_rank) waiting, absent;
} gt_hang;

/* Those whose absent ranks are not themselves waiting come first. */
typedef GT_VECTOR(gt_hang) gt_hangs;

/* The traces' standings lie `stride` bytes apart. */
gt_hangs gt_hangs_find(const gt_standings *first, size_t count, size_t stride);
void gt_hangs_free(gt_hangs *hangs);

#endif
