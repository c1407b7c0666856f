/* The options and the opening of a trace that all analyzing commands share. */
#ifndef GT_CLI_READING_H
#define GT_CLI_READING_H

#include "analyzer/session/analysis.h"
#include "cli/command.h"

/* --user-code, --library, --step and --collective, for a gt_command's `options`. */
extern const gt_option gt_reading_options[];

/* Reads those, and --range and --between where the command has them. */
gt_options gt_reading_options_new(const gt_arguments *arguments);
void gt_reading_options_free(gt_options *options);

/* The operand at that index or, if there is none, the newest trace in this folder. The caller
 * frees it. */
char *gt_reading_path(const gt_arguments *arguments, size_t index, gt_error *error);

/* Analyzes that file, with progress on a terminal. */
gt_analysis *gt_reading_open(const gt_arguments *arguments, size_t index, const gt_options *options,
                             gt_error *error);

#endif
