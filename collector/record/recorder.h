/* `gputrace record`: runs a program with the collector injected, and fills a trace meanwhile. */
#ifndef GT_RECORD_RECORDER_H
#define GT_RECORD_RECORDER_H

#include "collector/record/process/options.h"

/* Returns the program's exit status, or dies of the signal that killed it. If the program is not
 * started, returns 127 or 126 as a shell would, or 2 where the fault is not the program's. */
int gt_record(const gt_record_options *options);

#endif
