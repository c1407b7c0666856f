#include "collector/inject/thread.h"

#include "collector/inject/shared.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local struct self {
    struct gt_thread *thread;
    bool inside;
} self;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_thread *unused;
/* Only for leak checkers, which in a forked child find the other threads' states nowhere else. */
static struct gt_thread *_Atomic newest;
static pthread_key_t ending;
static bool have_key;

void gt_thread_abandon_calls(struct gt_thread *thread)
{
    thread->calls.depth = 0;
    gt_thread_show_call(thread->slot, false);
}

uint32_t gt_thread_call_stack(struct gt_thread *thread)
{
    struct gt_call_state *state = &thread->calls;
    if (!state->depth)
        return gt_stack_capture(&thread->stacks, GT_STACK_FULL);
    if (!state->has_full_stack)
        thread->slot->call.stack = gt_stack_capture(&thread->stacks, GT_STACK_FULL);
    state->has_full_stack = state->matters = true;
    return thread->slot->call.stack;
}

static void retire(void *unused_value)
{
    (void)unused_value;
    struct gt_thread *thread = self.thread;
    if (!thread || !gt_spool_live)
        return;
    self.thread = NULL;
    gt_thread_abandon_calls(thread);
    gt_stack_cache_free(&thread->stacks);
    thread->streams = (struct gt_stream_cache){0};
    thread->nccl = (struct gt_nccl_state){0};
    thread->pushed_count = 0;
    pthread_mutex_lock(&lock);
    thread->next_unused = unused;
    unused = thread;
    pthread_mutex_unlock(&lock);
}

static struct gt_thread *adopt(void)
{
    pthread_mutex_lock(&lock);
    have_key = have_key || pthread_key_create(&ending, retire) == 0;
    bool can_retire = have_key;
    struct gt_thread *thread = unused;
    if (thread)
        unused = thread->next_unused;
    pthread_mutex_unlock(&lock);
    if (!thread) {
        thread = calloc(1, sizeof *thread);
        if (!thread) {
            gt_spool_out_of_memory();
            return NULL;
        }
        thread->older = atomic_exchange(&newest, thread);
        thread->slot = gt_spool_slot();
        if (!thread->slot)
            thread->slot = &thread->own_slot;
    }
    if (can_retire)
        pthread_setspecific(ending, thread);
    thread->id = (uint32_t)syscall(SYS_gettid);
    char name[17] = "";
    prctl(PR_GET_NAME, name);
    struct gt_wire_thread record = {.thread = thread->id};
    gt_inject_emit(GT_WIRE_THREAD, &record, sizeof record, name);
    return thread;
}

__attribute__((noinline)) static struct gt_thread *enter_first(void)
{
    int saved_errno = errno;
    self.inside = true;
    struct gt_thread *thread = self.thread = adopt();
    self.inside = thread != NULL;
    errno = saved_errno;
    if (thread) {
        thread->inside = &self.inside;
        thread->error_number = &errno;
        thread->saved_errno = saved_errno;
    }
    return thread;
}

struct gt_thread *gt_thread_enter(void)
{
    if (!atomic_load_explicit(&gt_spool_live, memory_order_acquire))
        return NULL;
    struct self now = self;
    if (now.inside)
        return NULL;
    if (!now.thread)
        return enter_first();
    *now.thread->inside = true;
    now.thread->saved_errno = *now.thread->error_number;
    return now.thread;
}

struct gt_thread *gt_thread_entered(void)
{
    return self.inside ? self.thread : NULL;
}

void gt_thread_forget_all(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    unused = NULL;
    self.thread = NULL;
    self.inside = false;
}

bool gt_inject_enter(void)
{
    return gt_thread_enter() != NULL;
}

void gt_inject_leave(void)
{
    if (self.thread)
        gt_thread_leave(self.thread);
}

uint32_t gt_inject_thread_id(void)
{
    return self.thread ? self.thread->id : (uint32_t)syscall(SYS_gettid);
}

uint32_t gt_inject_stack(void)
{
    struct gt_thread *thread = gt_thread_entered();
    return thread ? gt_stack_capture(&thread->stacks, GT_STACK_FULL) : 0;
}
