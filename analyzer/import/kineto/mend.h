/* Turns the text of one invalid event into JSON. PyTorch copies names into its file unescaped, with
 * any quotes, backslashes and control characters, and prints numbers as inf or nan. */
#ifndef GT_IMPORT_KINETO_MEND_H
#define GT_IMPORT_KINETO_MEND_H

#include "common/text.h"

/* Each of these looks at the bytes from `at` to before `end`. */

const char *gt_mend_skip_blanks(const char *at, const char *end);
/* Whether one of these keys, which end with NULL, stands there in quotes and with its colon. */
bool gt_mend_is_key(const char *at, const char *end, const char *const *keys);
/* Whether `, "KEY":` or `{ "KEY":` stands there, by `mark`, with a key of an event. */
bool gt_mend_is_event_key_after(char mark, const char *at, const char *end);
/* Replaces `mended`, and says whether that is now one valid object. */
bool gt_mend_event(const char *at, const char *end, gt_text *mended);

#endif
