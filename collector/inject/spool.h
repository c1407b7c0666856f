/* Writes records into the spool, the shared file through which `gputrace record` receives them
 * (schemas/wire.h). */
#ifndef GT_COLLECTOR_INJECT_SPOOL_H
#define GT_COLLECTOR_INJECT_SPOOL_H

#include "collector/inject/base.h"

/* NULL until the spool is open. Once open, it is never unmapped. */
extern struct gt_wire_header *gt_spool;
/* False before the spool is open, after recording has stopped, and in a forked child. */
extern atomic_bool gt_spool_live;

/* A lane's current chunk; all zeros before its first record. One thread uses it at a time. */
struct gt_lane_writer {
    struct gt_wire_chunk *chunk;
    uint32_t lane;
};

/* Says on stderr why, if it fails: nothing else can reach the user then. */
bool gt_spool_open(const char *directory);
/* For a forked child: drops the parent's spool without touching it. */
void gt_spool_forget(void);
/* Ends the recording for good. Only the first reason is kept. */
void gt_spool_stop(enum gt_wire_stop reason, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void gt_spool_out_of_memory(void);
/* Takes notice of the recorder's request to stop, and says whether recording goes on. */
bool gt_spool_poll(void);
void gt_spool_count(enum gt_wire_counter counter, uint64_t amount);
/* A slot that no other caller gets, or NULL. */
struct gt_wire_slot *gt_spool_slot(void);

/* Appends `size` bytes and the text, if any, filling in the head. */
void gt_spool_write(struct gt_lane_writer *writer, enum gt_wire_type type, const void *record,
                    size_t size, const char *text);

#endif
