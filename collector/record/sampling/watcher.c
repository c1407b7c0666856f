#include "collector/record/sampling/watcher.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/record/sampling/clocks.h"
#include "collector/record/sampling/cpu_quota.h"
#include "collector/record/sampling/discovery.h"
#include "collector/record/sampling/observer.h"
#include "collector/record/sampling/pace.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/progress.h"

enum {
    BILLION = 1000000000,
    CHORES_EVERY_NS = 5000000,
    PACE_EVERY_NS = 200000000,
    LONGEST_SLEEP_NS = 20000000,
    SLICE_NS = 300000,
    PATIENCE_S = 3,
    /* If the writer is this far behind, sampling waits for it. */
    MOST_SPANS = 100000,
};

struct gt_watcher {
    pthread_t thread;
    bool is_started, is_stuck;

    /* The thread's own. */
    gt_methods methods;
    gt_process_tree tree;
    gt_discovery discovery;
    gt_observer observer;
    gt_sample_batch made;
    gt_watcher_orders following;
    bool has_told_of_rings;
    unsigned seed;
    size_t cursor; /* among the threads: where the last round stopped */
    double cores, cpu_pressure;
    int64_t round_ns; /* when the fast threads are next sampled */
    int64_t chores_ns, paced_ns, paced_cpu_ns, fast_period_ns, slow_period_ns;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t wake;
    gt_watcher_orders orders;
    GT_VECTOR(gt_cuda_caller) callers;
    gt_sample_batch ready;
    bool is_stopping;
};

static int64_t jitter(gt_watcher *self, int64_t period_ns)
{
    return (int64_t)((double)period_ns * (0.7 + 0.6 * rand_r(&self->seed) / RAND_MAX));
}

static void set_periods(gt_watcher *self)
{
    double pressure = fmax(self->cpu_pressure, self->following.pressure);
    self->slow_period_ns = gt_pace_period_ns(pressure, false);
    self->fast_period_ns = gt_pace_period_ns(pressure, !self->following.is_light);
}

static void keep_pace(gt_watcher *self, int64_t now_ns)
{
    if (now_ns < self->paced_ns + PACE_EVERY_NS)
        return;
    int64_t cpu_ns = gt_task_own_cpu_ns();
    double load = (double)(cpu_ns - self->paced_cpu_ns) / (double)(now_ns - self->paced_ns);
    self->cpu_pressure = gt_pace_cpu_pressure(self->cpu_pressure, load, self->cores);
    self->paced_ns = now_ns;
    self->paced_cpu_ns = cpu_ns;
    set_periods(self);
}

static void speed_up(gt_watcher *self, gt_cuda_caller caller, int64_t now_ns)
{
    gt_process_tree *tree = &self->tree;
    gt_sampled_process *process = gt_process_tree_process(tree, caller.pid);
    if (process == NULL && caller.own_tid == 0)
        gt_discovery_adopt(tree, caller.pid, now_ns);
    gt_sampled_thread *thread = caller.own_tid == 0 ? gt_process_tree_thread(tree, caller.pid)
                                : process
                                    ? gt_process_tree_own_thread(tree, process, caller.own_tid)
                                    : NULL;
    if (thread) {
        thread->is_fast = true;
        thread->process->is_fast |= caller.own_tid == 0;
    }
}

static void do_chores(gt_watcher *self, int64_t now_ns)
{
    if (self->tree.lacks_rings && !self->has_told_of_rings)
        gt_vector_push(&self->made.problems,
                       gt_strdup("too many threads run at once for all to have native stacks in "
                                 "their samples; raise `ulimit -l`"));
    self->has_told_of_rings = self->tree.lacks_rings;
    gt_discovery_look(&self->discovery, &self->tree, now_ns);
    keep_pace(self, now_ns);
}

/* False if the thread has ended. */
static bool sample(gt_watcher *self, gt_sampled_thread *thread)
{
    int64_t now_ns = gt_monotonic_ns();
    thread->period_ns = thread->is_fast ? self->fast_period_ns : self->slow_period_ns;
    if (!gt_observer_sample(&self->observer, thread, now_ns))
        return false;
    gt_clocks_tend(&self->tree, thread, jitter(self, thread->period_ns), now_ns);
    gt_process_tree_describe(&self->tree, thread, now_ns);
    int64_t best_ns = gt_clocks_best_time(thread, now_ns);
    thread->is_punctual = best_ns != 0;
    thread->due_ns =
        best_ns ? best_ns : now_ns + jitter(self, thread->period_ns) - self->fast_period_ns / 2;
    return true;
}

/* A process can outlive all its threads that are known: others may not have been found yet, and
 * one that calls exec ends under its own number and goes on as the main thread. */
static void drop(gt_process_tree *tree, size_t index)
{
    int64_t now_ns = gt_monotonic_ns();
    const gt_sampled_process *process = tree->threads.items[index]->process;
    if (process->thread_count == 1)
        gt_discovery_adopt(tree, process->pid, now_ns);
    gt_process_tree_remove(tree, index, now_ns);
}

/* Returns when the next round should start. */
static int64_t sample_fast_threads(gt_watcher *self, int64_t now_ns)
{
    gt_process_tree *tree = &self->tree;
    int64_t next_ns = 0;
    for (size_t i = 0; i < tree->threads.count;) {
        gt_sampled_thread *thread = tree->threads.items[i];
        if (thread->is_fast && !sample(self, thread)) {
            drop(tree, i);
            continue;
        }
        if (thread->is_fast && thread->is_punctual && next_ns == 0)
            next_ns = thread->due_ns;
        i++;
    }
    return next_ns ? next_ns : now_ns + jitter(self, self->fast_period_ns);
}

/* Samples those that are due, for as long as that does not hold up the next round. Returns when
 * one is to be sampled before that round, or else its time. */
static int64_t sample_slow_threads(gt_watcher *self, int64_t now_ns)
{
    gt_process_tree *tree = &self->tree;
    int64_t next_ns = self->round_ns;
    for (size_t left = tree->threads.count; left > 0 && tree->threads.count > 0; left--) {
        self->cursor = (self->cursor + 1) % tree->threads.count;
        gt_sampled_thread *thread = tree->threads.items[self->cursor];
        if (thread->is_fast)
            continue;
        if (thread->due_ns > now_ns) {
            next_ns = thread->is_punctual ? gt_min(next_ns, thread->due_ns) : next_ns;
            continue;
        }
        if (!sample(self, thread))
            drop(tree, self->cursor);
        if (gt_monotonic_ns() > self->round_ns)
            break;
    }
    return next_ns;
}

/* Returns when to go on. */
static int64_t sample_threads(gt_watcher *self, int64_t now_ns)
{
    if (now_ns >= self->round_ns)
        self->round_ns = sample_fast_threads(self, now_ns);
    return sample_slow_threads(self, now_ns);
}

/* Ends each thread's history, and stops the clocks: they cost the program time. */
static void pause_threads(gt_watcher *self, int64_t now_ns)
{
    for (size_t i = 0; i < self->tree.threads.count; i++) {
        gt_sampled_thread *thread = self->tree.threads.items[i];
        gt_history_end(&thread->history, now_ns, thread->period_ns, &self->made);
        gt_perf_clock_close(thread->clock);
        thread->clock = NULL;
        thread->sampled_ns = 0;
    }
}

/* A short slice lets the thread run as soon as it wakes, on Linux 6.12 and later. It gets no
 * greater share of the core for that. */
static void ask_for_punctuality(const gt_methods *methods)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } wish = {.size = sizeof wish, .policy = SCHED_OTHER, .runtime_ns = SLICE_NS};
    prctl(PR_SET_TIMERSLACK, 1L);
    wish.nice = getpriority(PRIO_PROCESS, 0);
    if (methods->may_set_scheduling && sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &wish, 0);
}

/* Call it with the lock, which it lets go of meanwhile. Returns when to go on. */
static int64_t work(gt_watcher *self)
{
    int64_t now_ns = gt_monotonic_ns();
    self->following = self->orders;
    bool is_paused = self->following.is_paused || now_ns < self->following.from_ns ||
                     self->ready.spans.count > MOST_SPANS;
    bool has_chores = now_ns >= self->chores_ns;
    pthread_mutex_unlock(&self->lock);
    int64_t next_ns = is_paused ? now_ns + LONGEST_SLEEP_NS : sample_threads(self, now_ns);
    if (is_paused)
        pause_threads(self, now_ns);
    else if (has_chores)
        do_chores(self, now_ns);
    if (has_chores)
        self->chores_ns = now_ns + gt_max(CHORES_EVERY_NS, self->slow_period_ns / 16);
    pthread_mutex_lock(&self->lock);
    while (has_chores && !is_paused && self->callers.count > 0) {
        gt_cuda_caller caller = self->callers.items[--self->callers.count];
        pthread_mutex_unlock(&self->lock);
        speed_up(self, caller, now_ns);
        pthread_mutex_lock(&self->lock);
    }
    gt_sample_batch_move(&self->ready, &self->made);
    return now_ns < self->following.from_ns ? gt_min(next_ns, self->following.from_ns) : next_ns;
}

static void remove_threads(gt_watcher *self)
{
    int64_t now_ns = gt_monotonic_ns();
    while (self->tree.threads.count > 0)
        gt_process_tree_remove(&self->tree, 0, now_ns);
}

static void *run(void *argument)
{
    gt_watcher *self = argument;
    prctl(PR_SET_NAME, "host-sampler");
    ask_for_punctuality(self->tree.methods);
    self->paced_ns = gt_monotonic_ns();
    pthread_mutex_lock(&self->lock);
    while (!self->is_stopping) {
        int64_t next_ns = work(self);
        if (!self->is_stopping)
            pthread_cond_timedwait(&self->wake, &self->lock,
                                   &(struct timespec){next_ns / BILLION, next_ns % BILLION});
    }
    pthread_mutex_unlock(&self->lock);
    remove_threads(self);
    pthread_mutex_lock(&self->lock);
    gt_sample_batch_move(&self->ready, &self->made);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static double own_cores(void)
{
    cpu_set_t cores;
    double count = sched_getaffinity(0, sizeof cores, &cores) ? CPU_SETSIZE : CPU_COUNT(&cores);
    int64_t quota_percent = gt_cpu_quota_percent(getpid());
    return quota_percent == GT_NONE ? count : fmin(count, (double)quota_percent / 100);
}

gt_watcher *gt_watcher_new(pid_t program, const gt_methods *methods, gt_watcher_orders orders)
{
    gt_watcher *self = GT_NEW(gt_watcher);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&self->lock, NULL);
    int64_t now_ns = gt_monotonic_ns();
    self->orders = self->following = orders;
    self->seed = (unsigned)now_ns;
    self->cores = own_cores();
    self->observer.tree = &self->tree;
    set_periods(self);
    self->methods = *methods;
    gt_process_tree_init(&self->tree, &self->methods, &self->made);
    gt_discovery_init(&self->discovery, program);
    speed_up(self, (gt_cuda_caller){program, 0}, now_ns);
    gt_sampled_thread *first = gt_process_tree_thread(&self->tree, program);
    if (first && methods->works[GT_METHOD_PERF] && orders.from_ns <= now_ns) {
        first->clock_period_ns = self->fast_period_ns;
        first->clock = gt_perf_clock_open(program, first->clock_period_ns, true);
    }
    return self;
}

bool gt_watcher_start(gt_watcher *watcher)
{
    return watcher->is_started = pthread_create(&watcher->thread, NULL, run, watcher) == 0;
}

void gt_watcher_add_caller(gt_watcher *watcher, gt_cuda_caller caller)
{
    pthread_mutex_lock(&watcher->lock);
    gt_vector_push(&watcher->callers, caller);
    pthread_mutex_unlock(&watcher->lock);
}

void gt_watcher_exchange(gt_watcher *watcher, gt_watcher_orders orders, gt_sample_batch *batch)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->orders = orders;
    gt_sample_batch_move(batch, &watcher->ready);
    pthread_mutex_unlock(&watcher->lock);
}

void gt_watcher_stop(gt_watcher *watcher)
{
    if (!watcher->is_started)
        return;
    watcher->is_started = false;
    pthread_mutex_lock(&watcher->lock);
    watcher->is_stopping = true;
    pthread_cond_signal(&watcher->wake);
    pthread_mutex_unlock(&watcher->lock);
    /* Reading a process can hang with its file system, and the trace is then wanted most. */
    struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_S + 1};
    watcher->is_stuck = pthread_timedjoin_np(watcher->thread, NULL, &deadline) != 0;
}

void gt_watcher_free(gt_watcher *watcher)
{
    gt_watcher_stop(watcher);
    if (watcher->is_stuck)
        return;
    remove_threads(watcher);
    gt_sample_batch_free(&watcher->made);
    gt_sample_batch_free(&watcher->ready);
    gt_observer_free(&watcher->observer);
    gt_discovery_free(&watcher->discovery);
    gt_process_tree_free(&watcher->tree);
    gt_vector_free(&watcher->callers);
    free(watcher);
}
