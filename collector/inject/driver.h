/* The queries that the tracer itself makes to the CUDA driver. None waits or disturbs a stream
 * capture, and they are made only on the program's threads, around its own calls. */
#ifndef GT_COLLECTOR_INJECT_DRIVER_H
#define GT_COLLECTOR_INJECT_DRIVER_H

#include "collector/inject/base.h"

/* Looks up the functions; calls none. */
void gt_driver_load(void);
/* A function of the driver that the program has loaded, or NULL. */
void *gt_driver_function(const char *name);
/* What is known of a GPU, or NULL. Known from the first CUDA call after cuInit. */
const struct gt_wire_device *gt_driver_device(int device);
/* cuDriverGetVersion's answer, or 0. It needs no initialized driver. */
int gt_driver_version(void);
/* Writes a record for each GPU, the first time that the driver answers. */
void gt_driver_describe_devices(void);
bool gt_driver_is_capturing(void *stream);
/* Many harmless queries, those about pools among them, spoil a stream capture on any thread.
 * Between these two, none does. The second takes what the first gave. */
int gt_driver_spare_captures(void);
void gt_driver_restore_captures(int before);
/* The stack of each GPU thread in the current context, which launches can grow; 0 if unknown. */
uint64_t gt_driver_stack_bytes(void);
/* The gt_wire_memory at an address that no allocation of the program covers. */
uint8_t gt_driver_memory_at(uint64_t address);

#endif
