/* The library's life in a process: the driver's entry point, fork and exit. Nothing is
 * ever freed, since callbacks can come until the process is gone. */
#include "collector/inject/inject.h"

#include "collector/inject/activity.h"
#include "collector/inject/calls.h"
#include "collector/inject/cupti.h"
#include "collector/inject/driver.h"
#include "collector/inject/managed.h"
#include "collector/inject/modules.h"
#include "collector/inject/python.h"
#include "collector/inject/thread.h"
#include "collector/inject/timer.h"
#include "collector/inject/window.h"
#include "schemas/wire_variables.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_PATIENCE_MS = 2 * GT_WIRE_PATIENCE_MS
};

static pthread_mutex_t attach_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool attach_tried, cuda_started;

static bool is_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

/* After cuInit a child cannot use CUDA, and has none of CUPTI's threads, so it stays silent. Before
 * it, the child is a process like any other, and opens a spool of its own when it needs one. */
static void in_child(void)
{
    gt_modules_after_fork(true);
    gt_spool_forget();
    gt_shared_forget_ids();
    gt_thread_forget_all();
    attach_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    attach_tried = cuda_started;
}

static void in_parent(void)
{
    gt_modules_after_fork(false);
}

static void before_exit(void)
{
    gt_inject_finish(EXIT_PATIENCE_MS);
}

bool gt_inject_attach(void)
{
    static bool has_handlers;
    if (attach_tried)
        return gt_spool_live;
    int saved_errno = errno;
    pthread_mutex_lock(&attach_lock);
    const char *directory = getenv(GT_ENV_SPOOL);
    if (!attach_tried && directory && *directory) {
        if (!has_handlers)
            has_handlers = pthread_atfork(gt_modules_before_fork, in_parent, in_child) == 0 &&
                           atexit(before_exit) == 0;
        if (has_handlers && gt_spool_open(directory)) {
            gt_spool->flags |= is_on(GT_ENV_LIGHT) ? GT_WIRE_LIGHT : 0;
            gt_window_configure();
            gt_python_find();
        }
    }
    attach_tried = true;
    pthread_mutex_unlock(&attach_lock);
    errno = saved_errno;
    return gt_spool_live;
}

static void describe_environment(void)
{
    const char *rank = gt_wire_rank();
    struct gt_wire_variable record = {.is_rank = 1};
    if (rank)
        gt_inject_emit(GT_WIRE_VARIABLE, &record, sizeof record, rank);
    record.is_rank = 0;
    for (char **variable = environ; variable && *variable; variable++)
        if (gt_wire_variable_is_kept(*variable))
            gt_inject_emit(GT_WIRE_VARIABLE, &record, sizeof record, *variable);
}

static void start_tracing(void)
{
    gt_spool->cuda_started_ns = gt_inject_now();
    gt_spool->flags |= GT_WIRE_CUDA_STARTED;
    for (const struct gt_hooks *const *hooks = gt_hooks; *hooks; hooks++)
        if ((*hooks)->prepare)
            (*hooks)->prepare();
    describe_environment();
    gt_python_find();
    gt_driver_load();
    gt_managed_configure();
    bool light = is_on(GT_ENV_LIGHT);
    if (!gt_cupti_load() || !gt_calls_start(light, is_on(GT_ENV_ALL_CALLS)))
        return;
    if (!light)
        gt_activity_start(is_on(GT_ENV_WHOLE_GRAPHS), gt_managed_write);
    gt_window_update();
    gt_spool->flags |= GT_WIRE_TRACING;
    for (const struct gt_hooks *const *hooks = gt_hooks; *hooks; hooks++)
        if ((*hooks)->start)
            (*hooks)->start();
    /* Once more, so that it runs before the exit handlers that CUPTI has registered by now. */
    atexit(before_exit);
    gt_timer_start();
}

/* The driver calls this from cuInit. It always says yes: the program must run whatever we find. */
GT_EXPORT int InitializeInjection(void);

int InitializeInjection(void)
{
    if (gt_inject_attach() && !atomic_exchange(&cuda_started, true) && gt_inject_enter()) {
        start_tracing();
        gt_inject_leave();
    }
    return 1;
}
