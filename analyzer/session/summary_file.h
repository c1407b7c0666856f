/* A summary is an analysis without its trace's events: the small tables of the trace, and the
 * derived tables that a report or a job reads. The file is gzipped. Its first line names the
 * analyzer that wrote it, the only one that can read it, and the rest is an SQLite database. */
#ifndef GT_SESSION_SUMMARY_FILE_H
#define GT_SESSION_SUMMARY_FILE_H

#include "analyzer/session/analysis.h"

/* Fills the existing, empty file. Without `pack`, gzipping is left to the caller. */
bool gt_summary_file_write(const gt_analysis *analysis, const char *path, bool pack,
                           gt_error *error);

/* As gt_analysis_open, but it also takes a summary that was made with the same options. */
gt_analysis *gt_summary_file_or_trace(const char *path, const gt_options *options,
                                      const gt_progress *progress, gt_error *error);

#endif
