/* The library's life in a process: the driver's entry point, the timer, fork and exit. Nothing is
 * ever freed, since callbacks can come until the process is gone. */
#include "collector/inject/inject.h"

#include "collector/inject/activity.h"
#include "collector/inject/cupti.h"
#include "collector/inject/driver.h"
#include "collector/inject/managed.h"
#include "collector/inject/modules.h"
#include "collector/inject/python.h"
#include "collector/inject/thread.h"
#include "collector/inject/window.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BILLION = 1000000000,
    TICK_NS = GT_WIRE_FLUSH_MS * 1000000,
    CLOCK_STEP_NS = 50000000
};

static pthread_mutex_t attach_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool attach_tried, cuda_started, exiting;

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
    gt_thread_forget_all();
    attach_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    attach_tried = cuda_started;
}

static void in_parent(void)
{
    gt_modules_after_fork(false);
}

static void run_hooks(bool at_exit)
{
    if (!gt_inject_enter())
        return;
    int capture_mode = gt_driver_spare_captures();
    for (const struct gt_hooks *const *hooks = gt_hooks; *hooks; hooks++) {
        void (*hook)(void) = at_exit ? (*hooks)->exit : (*hooks)->tick;
        if (hook)
            hook();
    }
    gt_driver_restore_captures(capture_mode);
    gt_inject_leave();
}

static void before_exit(void)
{
    if (!gt_spool_live || atomic_exchange(&exiting, true))
        return;
    run_hooks(true);
    gt_activity_flush(true);
    if (!gt_spool_live)
        return;
    gt_spool->ended_ns = gt_inject_now();
    gt_spool->flags |= GT_WIRE_EXITED;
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

static void watch_clock(void)
{
    static int64_t last_difference;
    struct timespec steady;
    int64_t before = gt_inject_now();
    clock_gettime(CLOCK_BOOTTIME, &steady);
    if (gt_inject_now() - before > CLOCK_STEP_NS / 2) /* We were held up in between. */
        return;
    int64_t difference = before - (steady.tv_sec * BILLION + steady.tv_nsec);
    if (last_difference && llabs(difference - last_difference) > CLOCK_STEP_NS) {
        gt_spool_count(GT_WIRE_CLOCK_STEPS, 1);
        gt_inject_note("clock", "The system clock was set while the program ran, so times that "
                                "span that moment are wrong.");
    }
    last_difference = difference;
}

static void watch_modules(void)
{
    static uint64_t last_loads;
    uint64_t loads = gt_modules_changes().loads;
    if (loads != last_loads)
        gt_python_find();
    last_loads = loads;
    gt_stack_notice_unloads();
}

static void *run_timer(void *unused)
{
    pthread_setname_np(pthread_self(), "gputrace");
    while (!exiting && gt_spool_poll()) {
        int64_t pause = gt_window_update() - gt_inject_now();
        pause = pause < 0 ? 0 : pause < TICK_NS ? pause : TICK_NS;
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
        if (exiting)
            break;
        gt_activity_flush(false);
        watch_clock();
        watch_modules();
        run_hooks(false);
    }
    /* With the recording stopped, the program need not pay for tracing any longer. */
    if (!exiting && gt_spool->stopped != GT_WIRE_STOP_CUPTI_FAILED) {
        gt_calls_stop();
        gt_window_update();
        gt_activity_flush(false);
    }
    return unused;
}

static void start_timer(void)
{
    /* The program's signals must not land on our thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t timer;
    if (pthread_create(&timer, NULL, run_timer, NULL) == 0)
        pthread_detach(timer);
    else
        gt_inject_note("timer", "The tracer could not start its thread, so GPU records reach the "
                                "trace late, and --delay and --duration have no effect.");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void start_tracing(void)
{
    gt_spool->flags |= GT_WIRE_CUDA_STARTED;
    for (const struct gt_hooks *const *hooks = gt_hooks; *hooks; hooks++)
        if ((*hooks)->prepare)
            (*hooks)->prepare();
    gt_python_find();
    gt_driver_load();
    gt_managed_configure();
    bool light = is_on(GT_ENV_LIGHT);
    if (!gt_cupti_load() || !gt_calls_start(light, is_on(GT_ENV_ALL_CALLS)))
        return;
    if (!light)
        gt_activity_start();
    gt_window_update();
    gt_spool->flags |= GT_WIRE_TRACING;
    for (const struct gt_hooks *const *hooks = gt_hooks; *hooks; hooks++)
        if ((*hooks)->start)
            (*hooks)->start();
    /* Once more, so that it runs before the exit handlers that CUPTI has registered by now. */
    atexit(before_exit);
    start_timer();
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
