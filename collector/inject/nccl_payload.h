/* Reads the arguments that NCCL attaches to its NVTX ranges. From 2.26 on, fields are found by the
 * names in the schemas that NCCL registers. Earlier versions name no communicator. */
#ifndef GT_COLLECTOR_INJECT_NCCL_PAYLOAD_H
#define GT_COLLECTOR_INJECT_NCCL_PAYLOAD_H

#include "collector/inject/base.h"

/* NVTX's nvtxPayloadData_t. Its layouts are declared here because older toolkits lack
 * nvToolsExtPayload.h, while NCCL brings its own copy. */
struct gt_nvtx_payload {
    uint64_t schema;
    size_t size;
    const void *bytes;
};

enum gt_nccl_field {
    GT_NCCL_COMMUNICATOR, /* a hash that all of its ranks share; 0 while NCCL has none */
    GT_NCCL_BYTES,
    GT_NCCL_PEER, /* or the root */
    GT_NCCL_SIZE,
    GT_NCCL_RANK,
    GT_NCCL_DEVICE,
    GT_NCCL_DEVICE_COUNT,
    GT_NCCL_FIELDS,
};

/* A field that is absent is -1, except for the communicator. */
struct gt_nccl_arguments {
    int64_t of[GT_NCCL_FIELDS];
};

/* Takes an nvtxPayloadSchemaAttr_t of NCCL's domain. */
void gt_nccl_payload_learn(const void *schema);
/* `payload` may be NULL. */
struct gt_nccl_arguments gt_nccl_payload_read(const struct gt_nvtx_payload *payload);
/* The id that a schema asks for, or 0. */
uint64_t gt_nvtx_schema_id(const void *schema);

#endif
