#include "analyzer/attribution/host_threads.h"

#include <stdlib.h>

#include "common/alloc.h"
#include "common/map.h"

static int64_t find(const gt_map *map, int64_t a, int64_t b)
{
    const int64_t *found = gt_map_find(map, a, b);
    return found ? *found : 0;
}

/* By host_process. A parent is listed before its children. */
static gt_host_thread *join_processes(const gt_trace *trace)
{
    gt_host_thread *joined = gt_alloc(trace->host_processes.count + 1, sizeof *joined);
    gt_map by_pid = GT_MAP(int64_t);
    for (int64_t id = 1; id <= (int64_t)trace->processes.count; id++)
        *(int64_t *)gt_map_put(&by_pid, gt_trace_process(trace, id)->pid, 0, NULL) = id;
    for (int64_t id = 1; id <= (int64_t)trace->host_processes.count; id++) {
        const gt_host_process_row *row = gt_trace_host_process(trace, id);
        gt_host_thread parent = joined[gt_rows_id(&trace->host_processes, row->parent)];
        joined[id].process = row->pid == GT_NONE ? 0 : find(&by_pid, row->pid, 0);
        joined[id].parent = parent.process ? parent.process : parent.parent;
    }
    gt_map_free(&by_pid);
    return joined;
}

void gt_host_threads_join(gt_host_threads *threads, const gt_trace *trace)
{
    *threads = (gt_host_threads){gt_alloc(trace->host_threads.count + 1, sizeof(gt_host_thread)),
                                 gt_alloc(trace->threads.count + 1, sizeof(int64_t)),
                                 gt_alloc(trace->processes.count + 1, sizeof(int64_t))};
    gt_host_thread *processes = join_processes(trace);
    gt_map by_tid = GT_MAP(int64_t);
    for (int64_t id = 1; id <= (int64_t)trace->host_threads.count; id++) {
        const gt_host_thread_row *row = gt_trace_host_thread(trace, id);
        const gt_host_process_row *process = gt_trace_host_process(trace, row->process);
        int64_t *first = gt_map_put(&by_tid, process->pid, row->tid, NULL);
        *first = *first ? *first : id;
        threads->sampled[id] = processes[gt_rows_id(&trace->host_processes, row->process)];
        threads->sampled[id].same = *first;
    }
    for (int64_t id = 1; id <= (int64_t)trace->threads.count; id++) {
        const gt_thread_row *row = gt_trace_thread(trace, id);
        threads->of_thread[id] =
            find(&by_tid, gt_trace_process(trace, row->process)->pid, row->tid);
    }
    for (int64_t id = 1; id <= (int64_t)trace->processes.count; id++) {
        int64_t pid = gt_trace_process(trace, id)->pid;
        threads->main_of[id] = find(&by_tid, pid, pid);
    }
    gt_map_free(&by_tid);
    free(processes);
}

void gt_host_threads_free(gt_host_threads *threads)
{
    free(threads->sampled);
    free(threads->of_thread);
    free(threads->main_of);
}
