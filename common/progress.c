#include "common/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

int64_t gt_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool gt_progress_report(const gt_progress *progress, const char *stage, double fraction)
{
    return !progress || !progress->report || progress->report(progress->context, stage, fraction);
}

static bool report_to_terminal(void *context, const char *stage, double fraction)
{
    static _Thread_local int64_t due_ns;
    static _Thread_local bool shown;
    (void)context;
    int64_t now = gt_monotonic_ns();
    if (fraction >= 1) {
        if (shown)
            fputs("\r\033[K", stderr);
        due_ns = 0;
        shown = false;
    } else if (due_ns == 0) {
        due_ns = now + 500000000;
    } else if (now >= due_ns) {
        fprintf(stderr, "\r\033[Kgputrace: %s, %.0f%%", stage, 100 * fraction);
        due_ns = now + 100000000;
        shown = true;
    }
    return true;
}

gt_progress gt_progress_terminal(void)
{
    return (gt_progress){isatty(STDERR_FILENO) ? report_to_terminal : NULL, NULL};
}
