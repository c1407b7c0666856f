/* Records the regions that a program's own sub-allocator announces through gputrace.h or NVTX, and
 * the pieces that it hands out of them. A region that is unknown or has ended is ignored. These
 * functions enter the tracer themselves, and may be called before CUDA starts. */
#ifndef GT_COLLECTOR_ADAPTERS_REGION_H
#define GT_COLLECTOR_ADAPTERS_REGION_H

#include "collector/adapters/pool.h"

/* 0 if nothing is being recorded. */
uint32_t gt_region_begin(const char *name, const void *address, size_t bytes, size_t alignment);
/* Both release the pieces that are left. Freeing the memory under a region ends it too. */
void gt_region_end(uint32_t region);
void gt_region_reset(uint32_t region);

void gt_region_allocated(uint32_t region, const void *address, size_t asked_bytes, size_t bytes);
void gt_region_freed(uint32_t region, const void *address);
void gt_region_refused(uint32_t region, size_t asked_bytes, size_t bytes);

/* The newest region that has a piece at the address, or 0. */
uint32_t gt_region_with_piece(const void *address);
/* The newest region around the address. If there is none, the CUDA allocation around it becomes
 * one. */
uint32_t gt_region_around(const void *address);

/* For gt_region_reset. */
#define GT_ALL_REGIONS UINT32_MAX

#endif
