#include "analyzer/import/kineto/python_frames.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/import/kineto/decimal.h"
#include "common/alloc.h"
#include "common/pattern.h"
#include "common/text.h"

/* "<built-in method item of Tensor object at 0x7f>" is Tensor.item, and "<built-in function max>"
 * is max. They have no source, and are never the user's code. */
static bool parse_built_in(gt_writer *writer, char *text, gt_frame_row *frame)
{
    static const char method[] = "<built-in method ", function[] = "<built-in function ";
    if (!gt_text_starts(text, method) && !gt_text_starts(text, function))
        return false;
    char *name = text + strlen(gt_text_starts(text, method) ? method : function);
    const char *owner = strstr(name, " of ");
    owner = owner && !gt_text_starts(owner, " of type ") ? owner + strlen(" of ") : "";
    char *whole = gt_format("%.*s%s%.*s", (int)strcspn(owner, " >"), owner, *owner ? "." : "",
                            (int)strcspn(name, " >"), name);
    frame->function = gt_writer_string(writer, whole);
    frame->file = gt_writer_string(writer, "<built-in>");
    free(whole);
    return true;
}

static bool parse_line(gt_writer *writer, char *text, gt_frame_row *frame)
{
    char *close = strstr(text, "): ");
    char *open = close ? memrchr(text, '(', (size_t)(close - text)) : NULL;
    if (open == NULL)
        return false;
    frame->line = gt_decimal_parse(open + 1, (size_t)(close - open - 1), 0);
    frame->line = frame->line > 0 ? frame->line : GT_NONE;
    *open = '\0';
    frame->file = gt_writer_string(writer, text);
    frame->function = gt_writer_string(writer, close + strlen("): "));
    return true;
}

int64_t gt_python_frame(gt_writer *writer, const char *text, size_t length)
{
    char *copy = gt_format("%.*s", (int)length, text);
    gt_frame_row frame = gt_frame_blank;
    frame.kind = GT_FRAME_PYTHON;
    bool parsed = parse_built_in(writer, copy, &frame) || parse_line(writer, copy, &frame);
    free(copy);
    return parsed ? gt_writer_frame(writer, &frame) : 0;
}

int64_t gt_python_stack(gt_writer *writer, const char *text, size_t length)
{
    int64_t stack = 0;
    while (length > 0) {
        const char *separator = memrchr(text, ';', length);
        size_t start = separator ? (size_t)(separator - text) + 1 : 0;
        int64_t frame = gt_python_frame(writer, text + start, length - start);
        if (frame)
            stack = gt_writer_stack(writer, stack, frame);
        length = start - (separator != NULL);
    }
    return stack;
}

gt_thread_state gt_python_state(const char *text)
{
    static const char built_in[] = "<built-in ";
    static const struct {
        const char *patterns;
        gt_thread_state state;
    } blocking[] = {
        {"function sleep>|function pause>|function sigwait*", GT_THREAD_SLEEP},
        {"function select>|method poll of select.*|function waitpid>|function wait4>|"
         "method _accept of socket *|method recv* of socket *",
         GT_THREAD_IO},
        {"method acquire of _thread.*|method acquire of _multiprocessing.SemLock *|"
         "method join of _thread.*|method get of _queue.SimpleQueue *",
         GT_THREAD_LOCK},
    };
    for (size_t i = 0; gt_text_starts(text, built_in) && i < GT_COUNT(blocking); i++)
        if (gt_pattern_matches(blocking[i].patterns, text + strlen(built_in)))
            return blocking[i].state;
    return gt_text_equal(text, "Python GC") ? GT_THREAD_GC : GT_THREAD_RUNNING;
}
