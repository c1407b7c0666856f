/* The stand-in for NCCL. Its functions have NCCL's names, and only the arguments that matter. */
#ifndef GT_TESTS_FAKE_CUPTI_NCCL_H
#define GT_TESTS_FAKE_CUPTI_NCCL_H

#include <stddef.h>
#include <stdint.h>

typedef struct communicator *ncclComm_t;

ncclComm_t ncclCommInitRank(uint64_t hash, int size, int rank);
/* The one that is returned stands for all of its ranks. */
ncclComm_t ncclCommInitAll(uint64_t hash, int size);
ncclComm_t ncclCommSplit(ncclComm_t parent, uint64_t hash, int size, int rank);
void ncclCommDestroy(ncclComm_t old);
void ncclGroupStart(void);
void ncclGroupEnd(void);

/* `peer` is also the root. */
typedef void fake_nccl_operation(ncclComm_t communicator, size_t bytes, int peer);
fake_nccl_operation ncclAllReduce, ncclAllGather, ncclReduceScatter, ncclBroadcast, ncclReduce,
    ncclSend, ncclRecv;

#endif
