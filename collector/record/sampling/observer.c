#include "collector/record/sampling/observer.h"

#include <string.h>

#include "collector/record/sampling/system_calls.h"
#include "common/alloc.h"
#include "common/number.h"

enum {
    /* Reading an interpreter anew takes time for each of its threads. Who holds the GIL must be
     * fresh, but the list of threads need not be. */
    FRESH_NS = 300000,
    THREAD_LIST_NS = 20000000,
    SAME_MOMENT_NS = 300000,
    SAME_LINE_NS = 2000000,
    LONG_LINE_SAMPLES = 6,
    /* A thread that has run this long since its snapshot is inside the kernel. The scheduler's
     * total lags by up to a tick. */
    STALE_PERIODS = 3,
    TICK_NS = 4000000,
    /* An exec is refused for a moment too. */
    REFUSALS_TO_TELL = 5,
};

static void tell(gt_observer *self, bool *has_told, char *problem)
{
    if (*has_told)
        free(problem);
    else
        gt_vector_push(&self->tree->batch->problems, problem);
    *has_told = true;
}

static gt_interpreter *interpreter_of(gt_observer *self, gt_sampled_process *process,
                                      int64_t age_ns)
{
    gt_error problem;
    problem.message[0] = '\0';
    gt_interpreter *interpreter =
        gt_python_process_read(&process->python, &process->space, age_ns, &problem);
    if (*problem.message)
        tell(self, &self->has_met_python_problem,
             gt_format("samples have no Python lines: %s", problem.message));
    return interpreter;
}

static bool read_frames(gt_observer *self, const gt_sampled_thread *thread, int64_t age_ns)
{
    gt_interpreter *interpreter = interpreter_of(self, thread->process, age_ns);
    bool ok = interpreter == NULL ||
              gt_interpreter_stack(interpreter, (pid_t)thread->news.row.tid, &self->python_frames);
    if (interpreter == NULL || !ok)
        self->python_frames.count = 0;
    return ok;
}

static uint64_t outermost_anchor(const gt_interpreter_frames *frames)
{
    return frames->count ? gt_vector_last(frames)->anchor : 0;
}

/* Sets `python_frames`, and the thread's hash of them. False if they could not be read.
 * Until it starts, a new thread is listed under its creator's tid. So an old list is trusted only
 * if the frames that it leads to begin where this thread's did before. */
static bool read_python(gt_observer *self, gt_sampled_thread *thread)
{
    const gt_interpreter_frames *frames = &self->python_frames;
    bool ok = read_frames(self, thread, thread->python_anchor ? THREAD_LIST_NS : FRESH_NS);
    if (!ok || outermost_anchor(frames) != thread->python_anchor)
        ok = read_frames(self, thread, 0);
    thread->python_anchor = outermost_anchor(frames);
    thread->has_python = frames->count > 0 || !ok;
    uint64_t hash = 0;
    for (size_t i = 0; i < frames->count; i++)
        hash = hash * 1000003 + (uintptr_t)frames->items[i].function * 31 +
               (uint64_t)frames->items[i].line;
    bool has_snapshot = thread->snapshot_ns > thread->sampled_ns;
    thread->python_repeats =
        hash == thread->python_hash ? thread->python_repeats + has_snapshot : 0;
    thread->python_hash = hash;
    return ok;
}

static gt_sampled_stack *merge(gt_observer *self, gt_sampled_thread *thread, bool with_native)
{
    gt_stack_parts parts = {self->unwinder.frames.items,
                            with_native ? self->unwinder.frames.count : 0, thread->call.is_ready,
                            &self->python_frames, &thread->process->python};
    return gt_stack_merge(&self->merger, &parts, thread->activity.stack);
}

static bool is_in_cuda(const gt_observer *self)
{
    return gt_stack_cuda_frame(self->unwinder.frames.items, self->unwinder.frames.count) > 0;
}

/* Without an address to check them by, the mappings are read again when they are old. */
static void walk_nothing(gt_observer *self, gt_address_space *space)
{
    self->unwinder.frames.count = 0;
    gt_address_space_expire(space);
    gt_address_space_update(space);
}

/* Python's frames are read now, and the snapshot is older. It belongs under them if it is very
 * recent, or if the thread has been seen on this line for the more samples the older it is. */
static bool is_of_this_line(const gt_sampled_thread *thread, int64_t age_ns)
{
    return age_ns < SAME_MOMENT_NS || (thread->python_repeats > 0 && age_ns < SAME_LINE_NS) ||
           thread->python_repeats >= LONG_LINE_SAMPLES;
}

static gt_activity observe_ready(gt_observer *self, gt_sampled_thread *thread, int64_t now_ns)
{
    gt_sampled_process *process = thread->process;
    int64_t stale_ns = STALE_PERIODS * thread->clock_period_ns + TICK_NS;
    int64_t taken_ns = thread->clock && thread->times.ran_ns - thread->snapshot_ran_ns <= stale_ns
                           ? gt_perf_clock_latest(thread->clock, &self->snapshot)
                           : 0;
    bool is_read = read_python(self, thread);
    if (taken_ns)
        gt_unwinder_walk(&self->unwinder, &process->space, &self->snapshot);
    else
        walk_nothing(self, &process->space);
    bool is_current = taken_ns > thread->blocked_ns;
    bool fits_python = is_current && is_read && is_of_this_line(thread, now_ns - taken_ns);
    gt_activity activity = {GT_THREAD_RUNNING,
                            merge(self, thread, !thread->has_python || fits_python), NULL, 0};
    gt_interpreter *interpreter =
        thread->has_python ? interpreter_of(self, process, FRESH_NS) : NULL;
    if (is_in_cuda(self) && (is_current || !thread->has_python))
        activity.state = GT_THREAD_CUDA;
    else if (interpreter && gt_interpreter_collecting_thread(interpreter) == thread->news.row.tid)
        activity.state = GT_THREAD_GC;
    thread->is_settled = is_read && !process->space.is_outdated;
    return activity;
}

static gt_activity observe_blocked(gt_observer *self, gt_sampled_thread *thread, char letter)
{
    gt_sampled_process *process = thread->process;
    gt_blocking_call call = gt_system_call_describe(&thread->call);
    bool is_read = read_python(self, thread);
    self->snapshot.size = 0;
    memset(self->snapshot.registers, 0, sizeof self->snapshot.registers);
    self->snapshot.registers[GT_REGISTER_SP] = thread->call.sp;
    /* Some system calls are the last instruction of their function's rules. */
    self->snapshot.registers[GT_REGISTER_PC] = thread->call.pc - (thread->call.number >= 0);
    int64_t version = process->space.version;
    if (thread->call.pc)
        gt_unwinder_walk(&self->unwinder, &process->space, &self->snapshot);
    else
        walk_nothing(self, &process->space);
    if (!thread->has_python && process->space.version != version)
        is_read = read_python(self, thread);
    gt_activity activity = {call.state, merge(self, thread, is_read), call.name, 0};
    gt_interpreter *interpreter = call.futex ? interpreter_of(self, process, THREAD_LIST_NS) : NULL;
    if (interpreter && gt_interpreter_is_gil(interpreter, call.futex))
        activity.state = GT_THREAD_GIL;
    else if (is_in_cuda(self))
        activity.state = GT_THREAD_CUDA;
    else if (letter == 'T' || letter == 't' || (thread->call.pc == 0 && letter != 'D'))
        activity.state = GT_THREAD_SLEEP;
    else if (call.is_resumed && thread->activity.system_call)
        activity.state = thread->activity.state;
    thread->is_settled = is_read && !process->space.is_outdated;
    return activity;
}

static int64_t gil_holder(gt_observer *self, const gt_sampled_thread *thread)
{
    gt_interpreter *interpreter = interpreter_of(self, thread->process, FRESH_NS);
    const gt_sampled_thread *holder =
        interpreter ? gt_process_tree_own_thread(self->tree, thread->process,
                                                 gt_interpreter_gil_holder(interpreter))
                    : NULL;
    return holder && holder != thread ? holder->news.row.id : 0;
}

/* Reads the thread's times and its call, and `stat` if those do not tell enough. False if it has
 * ended. Where its call is refused, that has no `pc`. */
static bool read_thread(gt_observer *self, gt_sampled_thread *thread, gt_task_stat *stat)
{
    const bool *works = self->tree->methods->works;
    stat->letter = '\0';
    if (works[GT_METHOD_TIMES] ? !gt_task_read_times(thread->times_file, &thread->times)
                               : !gt_task_read_stat(thread->times_file, stat))
        return false;
    if (thread->call_file < 0 && works[GT_METHOD_CALLS])
        thread->call_file = gt_task_open(thread->process->pid, thread->tid, "syscall");
    bool has_call = thread->call_file >= 0 && gt_task_read_call(thread->call_file, &thread->call);
    if ((!has_call || (!thread->call.is_ready && (thread->call.number < 0 || !thread->call.pc))) &&
        stat->letter == '\0' && !gt_process_tree_read_stat(thread, stat))
        return false;
    if (!has_call)
        thread->call = (gt_task_call){.is_ready = stat->letter == 'R', .number = -1};
    thread->refusals = has_call || !works[GT_METHOD_CALLS] ? 0 : thread->refusals + 1;
    return stat->letter != 'Z' && stat->letter != 'X';
}

/* Whether perf has taken a snapshot since the last sample. */
static bool has_new_snapshot(gt_sampled_thread *thread)
{
    int64_t taken_ns = thread->clock ? gt_perf_clock_latest(thread->clock, NULL) : 0;
    if (taken_ns <= thread->snapshot_ns)
        return false;
    thread->snapshot_ns = taken_ns;
    thread->snapshot_ran_ns = thread->times.ran_ns;
    return true;
}

static gt_activity observe(gt_observer *self, gt_sampled_thread *thread, const gt_task_stat *stat,
                           int64_t now_ns)
{
    if (thread->refusals >= REFUSALS_TO_TELL)
        tell(
            self, &self->has_met_refusal,
            gt_format("%s (pid %d) may not be inspected, so it has no stacks and its waits are not "
                      "sampled; it is setuid, has file capabilities, made itself non-dumpable or "
                      "left its parent. Recording as root allows it",
                      stat->name, (int)thread->process->pid));
    /* A thread that is ending has no registers left. */
    if (thread->refusals > 0 || (self->tree->methods->works[GT_METHOD_CALLS] &&
                                 !thread->call.is_ready && thread->call.pc == 0)) {
        thread->is_settled = false;
        return (gt_activity){.state = thread->call.is_ready ? GT_THREAD_RUNNING : 0};
    }
    return thread->call.is_ready ? observe_ready(self, thread, now_ns)
                                 : observe_blocked(self, thread, stat->letter);
}

bool gt_observer_sample(gt_observer *observer, gt_sampled_thread *thread, int64_t now_ns)
{
    gt_task_times before = thread->times;
    gt_task_call call_before = thread->call;
    gt_task_stat stat;
    if (!read_thread(observer, thread, &stat))
        return false;
    gt_address_space_visit(&thread->process->space, thread->tid, now_ns);
    const gt_task_call *call = &thread->call;
    bool is_first = thread->sampled_ns == 0;
    bool is_new = has_new_snapshot(thread);
    gt_thread_sample sample = {
        .time_ns = now_ns,
        .period_ns = thread->period_ns,
        .has_run = is_new || is_first || !observer->tree->methods->works[GT_METHOD_TIMES] ||
                   thread->times.turns != before.turns || thread->times.ran_ns != before.ran_ns ||
                   (!call->is_ready && (call->sp != call_before.sp || call->pc != call_before.pc)),
        .waited_ns = is_first ? 0 : gt_max(0, thread->times.waited_ns - before.waited_ns),
    };
    /* A thread that has been on a core since it woke may be there now: it shows that it has run
     * only at the scheduler's next tick. */
    thread->has_resumed = call->is_ready && (thread->has_resumed || sample.has_run);
    gt_activity *activity = &thread->activity;
    /* A wait can be long, and the first look at it may have caught the thread on its way in. */
    bool needs_second_look = thread->had_run && !call->is_ready;
    thread->had_run = sample.has_run;
    if (sample.has_run || thread->has_resumed || !thread->is_settled || needs_second_look) {
        gt_activity seen = observe(observer, thread, &stat, now_ns);
        gt_sampled_stack_release(activity->stack);
        *activity = seen;
    } else if (call->is_ready) {
        /* It has been woken, and still stands where it was blocked. */
        int state = activity->state == GT_THREAD_CUDA ? GT_THREAD_CUDA : GT_THREAD_RUNNABLE;
        *activity = (gt_activity){.state = state, .stack = activity->stack};
    }
    if (activity->state == GT_THREAD_GIL)
        activity->holder = gil_holder(observer, thread);
    *(call->is_ready ? &thread->ready_ns : &thread->blocked_ns) = thread->sampled_ns = now_ns;
    thread->has_changed |= sample.has_run;
    sample.activity = *activity;
    gt_sampled_stack_share(activity->stack);
    gt_history_add(&thread->history, &sample, observer->tree->batch);
    return true;
}

void gt_observer_free(gt_observer *observer)
{
    gt_unwinder_free(&observer->unwinder);
    gt_stack_merger_free(&observer->merger);
    gt_vector_free(&observer->python_frames);
}
