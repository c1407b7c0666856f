/* A remedy translates a finding's advice into changes to causes, for a trial to simulate. */
#ifndef GT_REPLAY_REMEDY_H
#define GT_REPLAY_REMEDY_H

#include "analyzer/replay/replay.h"

/* Adds the finding's fix to the trial. False if replay has none for it. */
bool gt_remedy_finding(gt_trial *trial, const gt_call_log *log, const gt_finding *finding);
/* Adds the fix of a cause that waits. One that never waited has no finding and no advice, so
 * nothing but its wait goes. */
void gt_remedy_cause(gt_trial *trial, const gt_call_log *log, int64_t cause);
/* Pins the host memory of the large pageable copies on the site's line. False if it has none. */
bool gt_remedy_pin(gt_trial *trial, const gt_call_log *log, const gt_site *site);
/* Drops the hidden waits that fixing other causes could bring out. */
void gt_remedy_latent(gt_trial *trial, const gt_call_log *log);

#endif
