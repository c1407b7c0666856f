/* Makes the command that opens a source line in the user's editor. No shell sees the file's name.
 */
#ifndef GT_SCENE_EDITOR_COMMAND_H
#define GT_SCENE_EDITOR_COMMAND_H

#include <stdint.h>

#include "common/error.h"

/* The words of the command, for g_strfreev. It is the first that is set of GPUTRACE_EDITOR, in
 * which %f and %l stand for the file and the line, VISUAL and EDITOR; or else a well-known editor
 * that is installed. NULL on an error. */
char **gt_editor_command(const char *path, int64_t line, gt_error *error);

#endif
