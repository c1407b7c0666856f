/* Writes a rules file that one run passes, for `gputrace check --write-rules`. */
#ifndef GT_CHECK_SUGGEST_H
#define GT_CHECK_SUGGEST_H

#include "analyzer/session/analysis.h"

/* The caller frees the text. */
char *gt_suggest_rules(const gt_analysis *analysis, gt_error *error);

#endif
