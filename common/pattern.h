/* Shell patterns with alternatives between bars, as the tables of names use: "*item|*tolist". */
#ifndef GT_COMMON_PATTERN_H
#define GT_COMMON_PATTERN_H

#include <stdbool.h>

/* False if either is NULL. An alternative has at most 127 characters. */
bool gt_pattern_matches(const char *patterns, const char *text);

#endif
