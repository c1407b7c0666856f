/* Keeps the names and line tables of another process's code objects. A freed object's address is
 * soon used again, so each is compared with the process's memory whenever a stack needs it. */
#ifndef GT_RECORD_PYTHON_CODE_CACHE_H
#define GT_RECORD_PYTHON_CODE_CACHE_H

#include "collector/record/python/frame_chain.h"

typedef struct gt_code_cache gt_code_cache;

/* The texts last as long as the cache. */
typedef struct {
    const char *function, *file;
    int line;
} gt_code_place;

gt_code_cache *gt_code_cache_new(pid_t pid, const gt_python_layout *layout);
void gt_code_cache_free(gt_code_cache *cache);

/* Brings the chain's code objects up to date, and says whether any had to be read anew. False if
 * one of them is no code object. */
bool gt_code_cache_update(gt_code_cache *cache, const gt_frame_chain *chain, bool *has_read);
/* For a link of the chain that was updated last. False if its position is outside its code. */
bool gt_code_cache_place(gt_code_cache *cache, const gt_frame_link *link, gt_code_place *place);

#endif
