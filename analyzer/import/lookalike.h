/* Names the files of other tools that people take for traces, and says what to do instead. */
#ifndef GT_IMPORT_LOOKALIKE_H
#define GT_IMPORT_LOOKALIKE_H

#include "analyzer/import/input.h"

/* How a file of `gputrace summarize` begins. */
#define GT_SUMMARY_MARK "gputrace summary "

/* From the input's first block: the words that follow "FILE is ", or NULL. A real trace may hold
 * the same marks, so this only explains a refusal. */
const char *gt_lookalike_describe(const gt_input *input);

#endif
