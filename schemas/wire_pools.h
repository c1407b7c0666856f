/* The spool's records for memory pools, the pieces that they hand out, and memory readings. They
 * travel in the SHARED lane, follow the conventions of wire_records.h, and use the numbered
 * kinds of kinds.h. */
#ifndef GT_SCHEMAS_WIRE_POOLS_H
#define GT_SCHEMAS_WIRE_POOLS_H

#include "schemas/kinds.h"
#include "schemas/wire_records.h"

/* 1 records the inside of PyTorch's and CuPy's pools and 0 does not, whatever the mode. Unset,
 * PyTorch's is recorded, except in light mode. */
#define GT_ENV_POOLS "GPUTRACE_POOLS"
/* The injected library's path, by which gputrace.h and the Python adapter find it. The recorder
 * also adds that path to ACC_PROFLIB (after a `;`), and puts this folder, which lies beside the
 * library, first in PYTHONPATH. */
#define GT_ENV_LIBRARY "GPUTRACE_LIBRARY"
#define GT_PYTHON_FOLDER "python"

/* The domains of ranges that are OpenACC constructs, and of marks that are checkpoints. */
#define GT_DOMAIN_OPENACC "OpenACC"
#define GT_DOMAIN_CHECKPOINT "gputrace.h"

/* Stands for the handle of the memory that a device keeps for graphs. */
#define GT_WIRE_GRAPH_POOL(device) ((uint64_t)(device) + 1)

/* An allocator on one device, or one announced region. Written before its first use, and again
 * when one of CUDA's becomes current. */
struct gt_wire_pool {
    struct gt_wire_head head;
    uint32_t id; /* from 1, without gaps */
    int64_t time_ns;
    uint64_t address, bytes; /* of an announced region; a CUDA pool's handle; else 0 */
    uint64_t alignment;
    uint32_t name; /* a string */
    uint32_t stack;
    int32_t device;
    uint16_t kind; /* gt_pool_kind */
    /* 1 if stream-ordered allocations that name no pool come from this one from now on. */
    uint16_t is_current;
};

/* Memory that a pool handed out, took back or refused. */
struct gt_wire_piece {
    struct gt_wire_head head;
    uint32_t pool;
    int64_t time_ns;
    uint64_t address;            /* 0 if refused */
    uint64_t asked_bytes, bytes; /* before and after padding; the first is 0 if not known */
    uint32_t stack;
    uint32_t thread;
    uint32_t action; /* gt_memory_action */
    uint32_t padding;
};

/* A pool's totals, written when what it has reserved changes and just before each refusal. */
struct gt_wire_pool_sample {
    struct gt_wire_head head;
    uint32_t pool;
    int64_t time_ns;
    int64_t used_bytes, reserved_bytes;
    int64_t limit_bytes; /* -1 if it has none, or none is known */
};

/* Memory as the driver and the kernel count it; the `reading` table of trace.sql explains the
 * fields. -1 is unknown. */
struct gt_wire_reading {
    struct gt_wire_head head;
    int32_t device;
    int64_t time_ns;
    int64_t process_bytes, device_used_bytes, device_free_bytes, device_reserved_bytes;
    int64_t anonymous_bytes, file_bytes, shared_bytes;
    int64_t tracer_bytes, tracer_device_bytes;
    uint32_t thread;
    uint32_t stack;
    uint32_t nvml_pid; /* what NVML calls this process, which differs in a container; or 0 */
    uint8_t occasion;  /* gt_reading_occasion */
    uint8_t cause;     /* gt_reading_cause */
    uint8_t padding[2];
};

GT_WIRE_SIZE(gt_wire_pool, 56);
GT_WIRE_SIZE(gt_wire_piece, 56);
GT_WIRE_SIZE(gt_wire_pool_sample, 40);
GT_WIRE_SIZE(gt_wire_reading, 104);

#endif
