/* What a recording is told, as variables for the program and as facts for the trace. */
#ifndef GT_RECORD_SETTINGS_H
#define GT_RECORD_SETTINGS_H

#include "collector/record/recorder.h"
#include "collector/record/session.h"

/* The pattern of the trace's name. The caller frees it. */
char *gt_settings_output(const gt_record_options *options, int64_t rank);
/* Adds the collector's variables to a list from gt_environment_copy. */
void gt_settings_export(const gt_record_options *options, const gt_session *session,
                        const char *library, char ***variables);
void gt_settings_store(const gt_record_options *options, gt_session *session, int64_t rank);

#endif
