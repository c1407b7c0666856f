/* Tracks the blocks of memory that the program holds through CUDA, so that a free can name its
 * allocation, and a copy can tell pinned memory from pageable. */
#ifndef GT_COLLECTOR_INJECT_BLOCKS_H
#define GT_COLLECTOR_INJECT_BLOCKS_H

#include "collector/inject/base.h"

struct gt_held_block {
    uint64_t start, end; /* its addresses; for an array or physical memory, its handle */
    struct gt_wire_allocation allocation; /* without an id, it is a mapping of physical memory */
    unsigned references, mappings;        /* of physical memory */
    struct gt_held_block *mapped;         /* what a mapping shows, if we saw it made */
    struct gt_held_block *previous, *next;
};

/* Numbers a successful allocation and writes it. */
void gt_blocks_add(struct gt_wire_allocation *allocation);

/* A free takes its block out before the driver can hand the address to another thread, and then
 * either releases it or, if the free failed, puts it back. Physical memory is taken only when
 * this drops the last hold on it. */
struct gt_held_block *gt_blocks_take(uint64_t start, bool is_handle);
void gt_blocks_put_back(struct gt_held_block *block);
/* Writes the release, and frees the block. */
void gt_blocks_release(struct gt_held_block *block, struct gt_wire_release *release);

void gt_blocks_retain(uint64_t handle);
void gt_blocks_map(uint64_t address, uint64_t bytes, uint64_t handle);
/* Says whether this ended an allocation; `last` is then the last one that it ended. */
bool gt_blocks_unmap(uint64_t address, uint64_t bytes, struct gt_wire_release *release,
                     struct gt_wire_allocation *last);
/* Releases what dies with a context. */
void gt_blocks_release_context(const struct gt_wire_context *context);

/* The gt_wire_memory at an address, or `otherwise`. */
uint8_t gt_blocks_memory_at(uint64_t address, uint8_t otherwise);

#endif
