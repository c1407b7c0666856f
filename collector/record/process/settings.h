/* Turns the options of `gputrace record` into environment variables for the injected library,
 * and into facts in the trace's `meta` table. */
#ifndef GT_RECORD_PROCESS_SETTINGS_H
#define GT_RECORD_PROCESS_SETTINGS_H

#include "collector/record/ingest/session.h"
#include "collector/record/process/options.h"

/* The pattern of the trace's name. The caller frees it. */
char *gt_settings_output(const gt_record_options *options, int64_t rank);
/* Adds the collector's variables to a list from gt_environment_copy. */
void gt_settings_export(const gt_record_options *options, const gt_session *session,
                        const char *library, char ***variables);
void gt_settings_store(const gt_record_options *options, gt_session *session, int64_t rank);

#endif
