/* Finds the program's new threads and processes. Linux hands out their numbers in order and shows
 * the latest in /proc/loadavg, so only the numbers since the last look need to be tried. All of
 * /proc is searched now and then, for what that misses. */
#ifndef GT_RECORD_SAMPLING_DISCOVERY_H
#define GT_RECORD_SAMPLING_DISCOVERY_H

#include "collector/record/sampling/process_tree.h"

typedef struct {
    int loadavg;
    pid_t latest;
    bool shows_latest;        /* a container's loadavg may be made up */
    GT_VECTOR(pid_t) missing; /* handed out, but not in /proc yet or any more */
    gt_map strangers;         /* processes that are not the program's, by pid and inode */
    bool has_missed;          /* numbers have gone untried since the last search */
    int64_t searched_ns, search_cost_ns;
} gt_discovery;

void gt_discovery_init(gt_discovery *discovery, pid_t program);
void gt_discovery_free(gt_discovery *discovery);
/* Adds what is new to the tree. */
void gt_discovery_look(gt_discovery *discovery, gt_process_tree *tree, int64_t now_ns);
/* Adds a process with its threads, whoever its parent is. */
void gt_discovery_adopt(gt_process_tree *tree, pid_t pid, int64_t now_ns);

#endif
