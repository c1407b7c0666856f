/* Writes the spool's SHARED lane, which all threads share under one lock. The lane holds
 * definitions (strings, modules and stacks, each written once), notes for the user, and the
 * records whose order matters. */
#ifndef GT_COLLECTOR_INJECT_SHARED_H
#define GT_COLLECTOR_INJECT_SHARED_H

#include "collector/inject/spool.h"

/* Writes a record to the SHARED lane, filling in its head. `text` may be NULL. */
void gt_inject_emit(enum gt_wire_type type, const void *record, size_t size, const char *text);
uint32_t gt_inject_string(const char *text);
/* Tells the user something, once however often it is said. */
void gt_inject_note(const char *topic, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The id of the string, module or stack with this hash, or 0. */
uint32_t gt_shared_find(enum gt_wire_type type, uint64_t hash);
/* Like gt_shared_find, but gives a new one the next id and writes it. Its id follows its head. */
uint32_t gt_shared_define(enum gt_wire_type type, uint64_t hash, void *record, size_t size,
                          const char *text);
/* For a forked child. */
void gt_shared_forget_ids(void);

#endif
