/* Parses Python frames as the PyTorch profiler writes them: "model.py(12): forward". */
#ifndef GT_IMPORT_KINETO_PYTHON_FRAMES_H
#define GT_IMPORT_KINETO_PYTHON_FRAMES_H

#include "schemas/kinds.h"
#include "store/writer.h"

/* The frame's id, or 0 for what is no frame, such as "nn.Module: Linear_0". */
int64_t gt_python_frame(gt_writer *writer, const char *text, size_t length);
/* The id of a stack whose frames are parted by semicolons, innermost first. */
int64_t gt_python_stack(gt_writer *writer, const char *text, size_t length);
/* What a thread does while this event is its innermost: running, unless that is certainly not so.
 */
gt_thread_state gt_python_state(const char *text);

#endif
