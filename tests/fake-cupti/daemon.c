/* Work for a Python daemon thread that outlives its interpreter. Nothing here returns to Python,
 * since CPython can itself crash on a thread that waits for the GIL while it shuts down. */
#include "tests/fake-cupti/fake.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

void daemon_launch(const char *name, int microseconds, void *stream);
void daemon_launch_for_ever(void);
void daemon_launch_across_shutdown(void);
void daemon_await(void);
int daemon_is_held(void);
void *PyGILState_GetThisThreadState(void);

static atomic_bool is_held, is_exiting, has_launched;
static _Thread_local bool wants_holding;

static void wait_for(const atomic_bool *flag)
{
    while (!*flag)
        usleep(1000);
}

/* Stands for an operator: a native function between Python and the launch. */
void daemon_launch(const char *name, int microseconds, void *stream)
{
    fake_launch(name, microseconds, stream);
    has_launched = true;
}

void daemon_launch_for_ever(void)
{
    for (;; has_launched = true)
        fake_launch("daemon", 0, NULL);
}

/* Where this library is preloaded, it holds the tracer up just as that has got the thread's state,
 * until the interpreter is gone. */
void *PyGILState_GetThisThreadState(void)
{
    void *state = ((void *(*)(void))dlsym(RTLD_NEXT, __func__))();
    if (wants_holding) {
        is_held = true;
        wait_for(&is_exiting);
    }
    return state;
}

static void let_go(void)
{
    is_exiting = true;
    wait_for(&has_launched);
}

void daemon_launch_across_shutdown(void)
{
    atexit(let_go);
    wants_holding = true;
    fake_launch("daemon", 0, NULL);
    has_launched = true;
    for (;;)
        pause();
}

/* Until the daemon has launched or is held. */
void daemon_await(void)
{
    while (!has_launched && !is_held)
        usleep(1000);
}

int daemon_is_held(void)
{
    return is_held;
}
