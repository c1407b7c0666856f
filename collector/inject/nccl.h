/* Records NCCL's operations from the NVTX range that it opens in each of its functions. That needs
 * no setting and no plug-in, and covers communicators of one rank, which launch no kernel. */
#ifndef GT_COLLECTOR_INJECT_NCCL_H
#define GT_COLLECTOR_INJECT_NCCL_H

#include "collector/inject/nccl_payload.h"
#include "collector/inject/thread.h"

#define GT_NCCL_DOMAIN "NCCL"

/* A range of that domain is pushed or popped. The payload may be NULL. */
void gt_nccl_enter(struct gt_thread *thread, const char *function,
                   const struct gt_nvtx_payload *payload);
void gt_nccl_leave(struct gt_thread *thread, const struct gt_nvtx_payload *payload);

#endif
