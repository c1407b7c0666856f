/* Gives each collective's kernel its signature and sequence number: from its name and stream, and
 * from what the trace recorded of the operations that launched it. */
#ifndef GT_PASSES_HOST_SIGNATURES_H
#define GT_PASSES_HOST_SIGNATURES_H

#include "analyzer/ranks/party.h"
#include "analyzer/run/run.h"

/* A kernel's gpu_op. */
typedef struct {
    int64_t launch, stream, name;
} gt_kernel_origin;

typedef struct gt_signatures gt_signatures;

/* Reads the trace's collectives, and fails the run if it cannot. */
gt_signatures *gt_signatures_new(gt_run *run);
void gt_signatures_free(gt_signatures *signatures);

/* Tell it of every kernel before the first is signed. */
void gt_signatures_expect(gt_signatures *signatures, const gt_kernel_origin *origin);
/* Stores the signature if it is a new one. */
void gt_signatures_sign(gt_signatures *signatures, const gt_kernel_origin *origin,
                        gt_party_kernel *kernel);

#endif
