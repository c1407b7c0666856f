/* Measures the free pieces inside a pool: the parts of its segments, or of its announced region,
 * that no live block covers. It sorts every live block, so it is for rare moments. */
#ifndef GT_MEMORY_FREE_PIECES_H
#define GT_MEMORY_FREE_PIECES_H

#include "analyzer/memory/live.h"

/* Both are GT_NONE if the addresses do not tell, as with segments that are mapped elsewhere. */
typedef struct {
    int64_t count, largest_bytes;
} gt_free_pieces;

/* `except` is a segment to leave out, or NULL. */
gt_free_pieces gt_free_pieces_of(const gt_live *live, const gt_pool_row *pool,
                                 const gt_block *except);

#endif
