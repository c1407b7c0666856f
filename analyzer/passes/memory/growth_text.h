/* Words the rate at which memory piles up, and when it will run out, for leaks of blocks and of
 * objects alike. */
#ifndef GT_PASSES_MEMORY_GROWTH_TEXT_H
#define GT_PASSES_MEMORY_GROWTH_TEXT_H

#include "analyzer/memory/accumulation.h"
#include "analyzer/passes/memory/memory.h"

/* How much more would have fitted at the peak, and in what. */
typedef struct {
    int64_t bytes; /* GT_NONE if the trace does not tell */
    const char *place;
} gt_headroom;

gt_headroom gt_growth_device_headroom(const gt_memory *memory, int64_t device);
/* `framework` is the one whose pool the memory lies in, or NULL. */
gt_headroom gt_growth_headroom(const gt_memory *memory, const gt_space *space,
                               const gt_framework *framework);
void gt_growth_say(gt_finding *finding, const gt_growth *growth, gt_headroom headroom);

#endif
