#include "collector/inject/window.h"

#include "collector/inject/activity.h"
#include "collector/inject/shared.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

atomic_bool gt_window_open;

static struct window {
    pthread_mutex_t lock;
    int64_t from_ns, duration_ns;
    const char *range;
    bool needs_profiler, is_limited;
    bool profiler_started;
    int open_ranges, open_captures;
} window;
static _Atomic int64_t first_opened_ns, closed_ns;

static int64_t number(const char *variable)
{
    const char *text = getenv(variable);
    int64_t value = text ? strtoll(text, NULL, 10) : 0;
    return value > 0 && value < INT64_MAX / 2 ? value : 0;
}

void gt_window_configure(void)
{
    const char *range = getenv(GT_ENV_RANGE);
    window = (struct window){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .from_ns = number(GT_ENV_FROM_NS),
        .duration_ns = number(GT_ENV_DURATION_NS),
        .range = range && *range ? strdup(range) : NULL,
        .needs_profiler = number(GT_ENV_PROFILER_API) == 1,
    };
    window.is_limited =
        window.from_ns || window.duration_ns || window.range || window.needs_profiler;
    if (window.is_limited)
        gt_spool->flags |= GT_WIRE_WINDOWED;
    gt_window_open = false;
    first_opened_ns = closed_ns = 0;
    gt_window_update();
}

static int64_t end_ns(void)
{
    return window.duration_ns && first_opened_ns ? first_opened_ns + window.duration_ns : INT64_MAX;
}

static int64_t update(void)
{
    int64_t now = gt_inject_now();
    bool open = gt_spool_live && now >= window.from_ns && now < end_ns() &&
                (!window.range || window.open_ranges > 0) &&
                (!window.needs_profiler || window.profiler_started || window.open_captures > 0);
    bool changed = open != gt_window_open;
    /* Calls are recorded for a little longer than GPU work, so that all of it has its call. */
    if (open)
        gt_window_open = true;
    gt_activity_enable(open);
    gt_window_open = open;
    if (changed) {
        closed_ns = open ? 0 : now;
        if (open && !first_opened_ns)
            first_opened_ns = now;
        struct gt_wire_window record = {.open = open, .time_ns = open ? now : gt_inject_now()};
        if (window.is_limited)
            gt_inject_emit(GT_WIRE_WINDOW, &record, sizeof record, NULL);
    }
    return now < window.from_ns ? window.from_ns : now < end_ns() ? end_ns() : INT64_MAX;
}

int64_t gt_window_update(void)
{
    pthread_mutex_lock(&window.lock);
    int64_t next = update();
    pthread_mutex_unlock(&window.lock);
    return next;
}

void gt_window_profiler(bool started)
{
    pthread_mutex_lock(&window.lock);
    window.profiler_started = started;
    update();
    pthread_mutex_unlock(&window.lock);
}

void gt_window_capture(bool begun)
{
    pthread_mutex_lock(&window.lock);
    /* A forked child starts afresh, but still ends the captures that its parent began. */
    if (begun || window.open_captures > 0)
        window.open_captures += begun ? 1 : -1;
    update();
    pthread_mutex_unlock(&window.lock);
}

bool gt_window_wants_range(const char *name)
{
    return window.range && strcmp(window.range, name) == 0;
}

void gt_window_range(bool begun)
{
    pthread_mutex_lock(&window.lock);
    window.open_ranges += begun ? 1 : -1;
    update();
    pthread_mutex_unlock(&window.lock);
}

bool gt_window_covers(int64_t time_ns)
{
    int64_t first = first_opened_ns, closed = closed_ns;
    return first && time_ns >= first && (!closed || time_ns <= closed);
}
