/* Interprets the arguments of driver calls. It fills in the outermost call's record (stream,
 * handle, bytes), and passes what happened on to the modules that track memory, streams,
 * contexts and the capture window. */
#ifndef GT_COLLECTOR_INJECT_ACTIONS_H
#define GT_COLLECTOR_INJECT_ACTIONS_H

#include "collector/inject/thread.h"

/* For calls that have a signature, once their arguments are read. */
void gt_actions_before(struct gt_thread *thread, struct gt_open_call *open);
/* Says whether the call allocated, failed to allocate or freed something, and if so what. */
bool gt_actions_after(struct gt_thread *thread, struct gt_open_call *open, int result,
                      int64_t end_ns, struct gt_wire_allocation *allocation);

/* A context has been made, or is about to be destroyed. Gives its device. */
int gt_actions_context(struct gt_thread *thread, CUcontext context, bool destroyed);

#endif
