/* The injected library's start-up, and the one header that an adapter needs.
 *
 * The gt_inject_ functions may be called from any thread at any time, and do nothing (giving 0)
 * when nothing is being recorded. Wrap work done on the program's threads in gt_inject_enter and
 * gt_inject_leave. */
#ifndef GT_COLLECTOR_INJECT_INJECT_H
#define GT_COLLECTOR_INJECT_INJECT_H

#include "collector/inject/driver.h"
#include "collector/inject/hooks.h"
#include "collector/inject/ranges.h"
#include "collector/inject/shared.h"
#include "collector/inject/thread.h"
#include "collector/inject/timer.h"

/* Opens the spool if it is not open yet, for entry points that can come before cuInit. Says
 * whether the process is being recorded. */
bool gt_inject_attach(void);

#endif
