/* The spool's records of what lies inside pools, and of memory readings. They travel in the SHARED
 * lane, and follow the conventions of wire_records.h. */
#ifndef GT_SCHEMAS_WIRE_POOLS_H
#define GT_SCHEMAS_WIRE_POOLS_H

#include "schemas/wire_records.h"

/* A sub-allocator, or one region of it. */
struct gt_wire_pool {
    struct gt_wire_head head;
    uint32_t id;
    int64_t time_ns;
    uint64_t address, bytes;
    uint32_t name; /* a string */
    uint32_t stack;
    int32_t device;
    uint32_t destroyed;
};

enum gt_wire_piece_event {
    GT_WIRE_PIECE_TAKEN,
    GT_WIRE_PIECE_RETURNED,
    GT_WIRE_PIECE_REFUSED
};

/* Memory that a pool handed out, took back or refused. */
struct gt_wire_piece {
    struct gt_wire_head head;
    uint32_t pool;
    int64_t time_ns;
    uint64_t address;
    uint64_t asked_bytes, bytes; /* before and after padding */
    uint32_t stack;
    uint32_t thread;
    uint32_t event; /* gt_wire_piece_event */
    uint32_t padding;
};

struct gt_wire_pool_sample {
    struct gt_wire_head head;
    uint32_t pool;
    int64_t time_ns;
    uint64_t used_bytes, reserved_bytes;
};

/* Memory as the driver and the kernel count it, just before or after a call. -1 is unknown. */
struct gt_wire_reading {
    struct gt_wire_head head;
    int32_t device;
    int64_t time_ns;
    uint64_t correlation;
    int64_t process_bytes, device_used_bytes;
    int64_t anonymous_bytes, file_bytes;
    uint32_t after;
    uint32_t padding;
};

GT_WIRE_SIZE(gt_wire_pool, 48);
GT_WIRE_SIZE(gt_wire_piece, 56);
GT_WIRE_SIZE(gt_wire_pool_sample, 32);
GT_WIRE_SIZE(gt_wire_reading, 64);

#endif
