/* Records of small integers, written once and read back in order any number of times. A short
 * tape stays in memory, and a long one goes to a file without a name. */
#ifndef GT_MODEL_TAPE_H
#define GT_MODEL_TAPE_H

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* A record is a struct of at most this many int64_t fields. Those that are 0 take no room. */
#define GT_TAPE_FIELDS 24

typedef struct gt_tape gt_tape;

gt_tape *gt_tape_new(size_t memory_bytes);
void gt_tape_free(gt_tape *tape);

void gt_tape_put(gt_tape *tape, const void *record, size_t size);
/* Ends the writing, and goes back to the first record. */
void gt_tape_rewind(gt_tape *tape);
/* `size` must be what the record was put with. False at the end, and after a failure. */
bool gt_tape_get(gt_tape *tape, void *record, size_t size);
/* False if the file could not be written or read. */
bool gt_tape_check(const gt_tape *tape, gt_error *error);

#endif
