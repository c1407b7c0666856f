#include "collector/record/ingest/session.h"

#include <string.h>
#include <time.h>

#include "common/alloc.h"
#include "common/text.h"

enum {
    BILLION = 1000000000
};

int64_t gt_session_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * (int64_t)BILLION + now.tv_nsec;
}

static char *format_list(const char *format, va_list arguments) GT_PRINTF(1, 0);

static char *format_list(const char *format, va_list arguments)
{
    gt_text text = {0};
    gt_text_add_list(&text, format, arguments);
    return gt_text_take(&text);
}

void gt_session_incomplete(gt_session *session, const char *format, ...)
{
    if (session->incomplete_because)
        return;
    va_list arguments;
    va_start(arguments, format);
    session->incomplete_because = format_list(format, arguments);
    va_end(arguments);
    gt_writer_meta(session->writer, "reason", session->incomplete_because);
}

void gt_session_problem(gt_session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *problem = format_list(format, arguments);
    va_end(arguments);
    /* A job's many workers tend to have one problem. */
    bool is_new;
    const char *cause = strchr(problem, ':') ? strchr(problem, ':') : problem;
    gt_intern_bytes(&session->problems, cause, strlen(cause), &is_new);
    if (is_new && session->incomplete_because)
        gt_writer_note(session->writer, "Also, %s.", problem);
    if (is_new)
        gt_warn("%s", problem);
    gt_session_incomplete(session, "%s", problem);
    free(problem);
}

void gt_session_run(gt_session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = format_list(format, arguments);
    va_end(arguments);
    gt_writer_run(session->writer, sql);
    free(sql);
}
