/* Prints the closing message of `record` and `recover`. */
#ifndef GT_RECORD_SUMMARY_H
#define GT_RECORD_SUMMARY_H

#include <stdbool.h>

/* Tells on stderr what a finished trace holds and lacks, and what to do next. */
void gt_summary_print(const char *path, bool with_reason);

#endif
