#include "collector/record/sampling/process_tree.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collector/record/monitor/proc.h"
#include "collector/record/sampling/cpu_quota.h"
#include "common/alloc.h"
#include "common/number.h"

enum {
    /* Each thread takes three, and half are left for spools and symbols. */
    DESCRIPTORS_PER_THREAD = 6,
    SHORTEST_PAUSE_NS = 10000000,
    LONGEST_PAUSE_NS = 2000000000,
    MOST_CORES = 8192,
};

void gt_process_tree_init(gt_process_tree *tree, const gt_methods *methods, gt_sample_batch *batch)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    *tree = (gt_process_tree){.methods = methods,
                              .batch = batch,
                              .processes = GT_MAP(gt_sampled_process *),
                              .by_tid = GT_MAP(gt_sampled_thread *),
                              .most_threads = files.rlim_cur / DESCRIPTORS_PER_THREAD};
}

void gt_process_tree_free(gt_process_tree *tree)
{
    gt_vector_free(&tree->threads);
    gt_map_free(&tree->processes);
    gt_map_free(&tree->by_tid);
    gt_binaries_free(&tree->binaries);
}

gt_sampled_process *gt_process_tree_process(const gt_process_tree *tree, pid_t pid)
{
    gt_sampled_process **found = gt_map_find(&tree->processes, pid, 0);
    return found ? *found : NULL;
}

/* `by_tid` has each thread twice: under (tid, 0), and under (its own tid, its process's id). */
gt_sampled_thread *gt_process_tree_thread(const gt_process_tree *tree, pid_t tid)
{
    gt_sampled_thread **found = gt_map_find(&tree->by_tid, tid, 0);
    return found ? *found : NULL;
}

gt_sampled_thread *gt_process_tree_own_thread(const gt_process_tree *tree,
                                              const gt_sampled_process *process, pid_t own_tid)
{
    gt_sampled_thread **found = gt_map_find(&tree->by_tid, own_tid, process->news.row.id);
    return found ? *found : NULL;
}

bool gt_process_tree_read_stat(const gt_sampled_thread *thread, gt_task_stat *stat)
{
    int file = gt_task_open(thread->process->pid, thread->tid, "stat");
    bool ok = file >= 0 && gt_task_read_stat(file, stat);
    if (file >= 0)
        close(file);
    return ok;
}

/* Those that any of its threads may use: OpenMP binds each to one. */
static int64_t count_cores(const gt_process_tree *tree, const gt_sampled_process *process)
{
    cpu_set_t all[MOST_CORES / CPU_SETSIZE], one[MOST_CORES / CPU_SETSIZE];
    memset(all, 0, sizeof all);
    for (size_t i = 0; i < tree->threads.count; i++) {
        const gt_sampled_thread *thread = tree->threads.items[i];
        if (thread->process == process && sched_getaffinity(thread->tid, sizeof one, one) == 0)
            CPU_OR_S(sizeof all, all, all, one);
    }
    return CPU_COUNT_S(sizeof all, all);
}

static void describe_process(gt_process_tree *tree, gt_sampled_process *process, int64_t now_ns)
{
    gt_process_news news = process->news;
    memset(news.name, 0, sizeof news.name);
    gt_proc_name(process->pid, news.name, sizeof news.name);
    news.row.quota_percent = gt_cpu_quota_percent(process->pid);
    news.row.cores = count_cores(tree, process);
    /* What is read of a process that has just ended is void. */
    if (news.row.cores > 0 && *news.name && memcmp(&news, &process->news, sizeof news) != 0) {
        process->news = news;
        gt_vector_push(&tree->batch->processes, news);
    }
    process->described_ns = now_ns;
    process->described_program = process->space.program;
}

void gt_process_tree_describe(gt_process_tree *tree, gt_sampled_thread *thread, int64_t now_ns)
{
    gt_sampled_process *process = thread->process;
    bool is_replaced = process->described_program != process->space.program;
    if (!is_replaced && !(thread->has_changed && now_ns >= thread->describe_ns))
        return;
    int64_t pause_ns =
        gt_max(SHORTEST_PAUSE_NS, gt_min(now_ns - thread->found_ns, LONGEST_PAUSE_NS));
    thread->describe_ns = now_ns + pause_ns;
    thread->has_changed = false;
    gt_task_stat stat;
    if (!gt_process_tree_read_stat(thread, &stat) || stat.letter == 'Z')
        return;
    if (strcmp(stat.name, thread->news.name) != 0) {
        memcpy(thread->news.name, stat.name, sizeof thread->news.name);
        gt_vector_push(&tree->batch->threads, thread->news);
    }
    if (is_replaced || thread->tid == process->pid ||
        now_ns > process->described_ns + LONGEST_PAUSE_NS)
        describe_process(tree, process, now_ns);
}

static gt_sampled_process *add_process(gt_process_tree *tree, const gt_task_identity *identity)
{
    const gt_sampled_process *parent = gt_process_tree_process(tree, identity->parent);
    gt_sampled_process *process = GT_NEW(gt_sampled_process);
    process->pid = identity->pid;
    process->news.row = gt_host_process_blank;
    process->news.row.id = ++tree->processes_seen;
    process->news.row.pid = identity->own_pid;
    process->news.row.parent = parent ? parent->news.row.id : 0;
    gt_vector_push(&tree->batch->processes, process->news);
    gt_address_space_init(&process->space, &tree->binaries, process->pid,
                          tree->methods->works[GT_METHOD_MEMORY]);
    *(gt_sampled_process **)gt_map_put(&tree->processes, process->pid, 0, NULL) = process;
    return process;
}

static bool has_room(gt_process_tree *tree)
{
    if (tree->threads.count < tree->most_threads)
        return true;
    if (!tree->has_overflowed)
        gt_vector_push(&tree->batch->problems,
                       gt_format("only %zu threads are sampled at a time; raise `ulimit -Hn`",
                                 tree->most_threads));
    tree->has_overflowed = true;
    return false;
}

gt_sampled_thread *gt_process_tree_add(gt_process_tree *tree, pid_t tid,
                                       const gt_task_identity *identity, int64_t now_ns)
{
    if (identity->has_ended || !has_room(tree))
        return NULL;
    const bool *works = tree->methods->works;
    int times_file =
        gt_task_open(identity->pid, tid, works[GT_METHOD_TIMES] ? "schedstat" : "stat");
    if (times_file < 0)
        return NULL;
    gt_sampled_process *process = gt_process_tree_process(tree, identity->pid);
    process = process ? process : add_process(tree, identity);
    process->thread_count++;
    gt_sampled_thread *thread = GT_NEW(gt_sampled_thread);
    *thread = (gt_sampled_thread){
        .process = process,
        .tid = tid,
        .news.row = {++tree->threads_seen, process->news.row.id, identity->own_tid, NULL},
        .times_file = times_file,
        .call_file = -1,
        .is_fast = process->is_fast && tid == process->pid,
        .found_ns = now_ns,
        .has_changed = true,
    };
    thread->history.thread = thread->news.row.id;
    gt_vector_push(&tree->batch->threads, thread->news);
    gt_vector_push(&tree->threads, thread);
    *(gt_sampled_thread **)gt_map_put(&tree->by_tid, tid, 0, NULL) = thread;
    *(gt_sampled_thread **)gt_map_put(&tree->by_tid, identity->own_tid, process->news.row.id,
                                      NULL) = thread;
    return thread;
}

void gt_process_tree_remove(gt_process_tree *tree, size_t index, int64_t now_ns)
{
    gt_sampled_thread *thread = tree->threads.items[index];
    gt_sampled_process *process = thread->process;
    tree->threads.items[index] = tree->threads.items[--tree->threads.count];
    gt_map_remove(&tree->by_tid, thread->tid, 0);
    gt_map_remove(&tree->by_tid, thread->news.row.tid, process->news.row.id);
    gt_history_end(&thread->history, now_ns, thread->period_ns, tree->batch);
    gt_sampled_stack_release(thread->activity.stack);
    gt_perf_clock_close(thread->clock);
    close(thread->times_file);
    if (thread->call_file >= 0)
        close(thread->call_file);
    free(thread);
    if (--process->thread_count > 0)
        return;
    gt_map_remove(&tree->processes, process->pid, 0);
    gt_python_process_free(&process->python);
    gt_address_space_free(&process->space);
    free(process);
}
