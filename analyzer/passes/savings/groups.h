/* One cause, one finding, one price. Findings that one change removes form a group, and so do those
 * whose fixes pay only together. The text shows each group as its largest finding.
 *
 * Groups are priced within the window, each on top of the larger ones, so that no time is priced
 * twice and the prices add up to what all the fixes save. */
#ifndef GT_PASSES_SAVINGS_GROUPS_H
#define GT_PASSES_SAVINGS_GROUPS_H

#include "analyzer/passes/savings/price.h"

/* Sets each finding's part_of and its saving in the window. The prices' trials have been simulated,
 * and so has `all`, which holds every fix but those of the budget's kinds. */
void gt_groups_price(gt_run *run, gt_call_log *log, gt_replay *replay, const gt_price *prices,
                     size_t count, const gt_trial *all);

#endif
