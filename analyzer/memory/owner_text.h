/* Describes owners of memory and pools in words, so that findings, reports and the viewer agree. */
#ifndef GT_MEMORY_OWNER_TEXT_H
#define GT_MEMORY_OWNER_TEXT_H

#include "analyzer/memory/space.h"

/* The role's name in tables and JSON. */
const char *gt_owner_role_name(gt_owner_role role);
/* What one of its allocations is called: "buffer", "tensor". */
const char *gt_owner_noun(const gt_owner *owner);

/* The caller frees these. */

/* "solver.cu:80  solve_block(), 8 buffers", or "reserved by PyTorch, but unused". */
char *gt_share_label(const gt_share *share);
/* "solver.cu:80" */
char *gt_owner_place(const gt_site *site);
/* "PyTorch's pool", or the segment "heap". The blank row stands for CUDA's own pools. */
char *gt_pool_label(const gt_pool_row *pool);

#endif
