#include "collector/inject/timer.h"

#include "collector/inject/activity.h"
#include "collector/inject/calls.h"
#include "collector/inject/driver.h"
#include "collector/inject/hooks.h"
#include "collector/inject/modules.h"
#include "collector/inject/python.h"
#include "collector/inject/shared.h"
#include "collector/inject/stack.h"
#include "collector/inject/thread.h"
#include "collector/inject/window.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MILLION = 1000000,
    BILLION = 1000000000,
    TICK_NS = GT_WIRE_FLUSH_MS * MILLION,
    CLOCK_STEP_NS = 50 * MILLION
};

enum state {
    ABSENT,
    TICKING,
    FINISHING,
    FINISHED
};
static atomic_int state;

/* A futex, since the exit can come from a signal handler. */
static void wait_while(enum state current, int64_t time_ns)
{
    syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, current, &(struct timespec){.tv_nsec = time_ns});
}

static void wake(void)
{
    syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, INT32_MAX);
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

/* The C library keeps a failed dlsym's error for each thread until it has been read and asked for
 * again. In a forked child, a leak checker would blame the program for ours. */
static void forget_lookup_error(void)
{
    if (dlerror())
        dlerror();
}

static void finish(void)
{
    run_hooks(true);
    gt_activity_flush(true);
    if (!gt_spool_live)
        return;
    gt_spool->ended_ns = gt_inject_now();
    gt_spool->flags |= GT_WIRE_EXITED;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "gputrace");
    while (state == TICKING && gt_spool_poll()) {
        int64_t pause = gt_window_update() - gt_inject_now();
        wait_while(TICKING, pause < 0 ? 0 : pause < TICK_NS ? pause : TICK_NS);
        if (state != TICKING)
            break;
        gt_activity_flush(false);
        watch_clock();
        watch_modules();
        run_hooks(false);
        forget_lookup_error();
    }
    if (gt_spool_live) {
        finish();
    } else if (state == TICKING && gt_spool->stopped != GT_WIRE_STOP_CUPTI_FAILED) {
        /* With the recording stopped, the program need not pay for tracing any longer. */
        gt_calls_stop();
        gt_window_update();
        gt_activity_flush(false);
    }
    state = FINISHED;
    wake();
    return unused;
}

void gt_timer_start(void)
{
    /* The program's signals must not land on our thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t timer;
    state = TICKING;
    if (pthread_create(&timer, NULL, run, NULL) == 0) {
        pthread_detach(timer);
    } else {
        state = ABSENT;
        gt_inject_note("timer", "The tracer could not start its thread, so GPU records reach the "
                                "trace late, and --delay and --duration have no effect.");
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The exiting thread may have been interrupted with a lock of ours or CUPTI's in hand. So the timer
 * does the work, and if that never ends the program goes on without it. It is waited for even with
 * the recording stopped, so that it is out of CUPTI before CUPTI's own exit handlers run. */
void gt_inject_finish(int patience_ms)
{
    /* A child made by vfork shares all this with its parent. */
    if (!gt_spool || gt_spool->pid != (uint32_t)getpid())
        return;
    int saved_errno = errno, before = TICKING;
    if (atomic_compare_exchange_strong(&state, &before, FINISHING))
        wake();
    else if (before == ABSENT && gt_spool_live && !(gt_spool->flags & GT_WIRE_EXITED))
        finish();
    for (int waited_ms = 0; state == FINISHING && waited_ms < patience_ms; waited_ms += 10)
        wait_while(FINISHING, 10 * (int64_t)MILLION);
    /* One wait in vain is enough. */
    before = FINISHING;
    atomic_compare_exchange_strong(&state, &before, FINISHED);
    errno = saved_errno;
}
