#include "collector/record/sampling/discovery.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/number.h"

enum {
    MOST_TRIED = 200,
    SEARCH_PAUSE_NS = 1000000000,
    SHORT_SEARCH_PAUSE_NS = 40000000,
    PAUSE_FACTOR = 50, /* times what a search took, on a machine with many processes */
};

typedef struct {
    pid_t pid, parent;
    int64_t inode;
} listed_process;

static pid_t read_latest(const gt_discovery *discovery)
{
    char text[128];
    const char *last =
        gt_task_read_text(discovery->loadavg, text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

void gt_discovery_init(gt_discovery *discovery, pid_t program)
{
    *discovery = (gt_discovery){.loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
                                .latest = program,
                                .strangers = GT_MAP(bool)};
}

void gt_discovery_free(gt_discovery *discovery)
{
    if (discovery->loadavg >= 0)
        close(discovery->loadavg);
    gt_vector_free(&discovery->missing);
    gt_map_free(&discovery->strangers);
}

/* False if nothing has that number. */
static bool try_number(gt_process_tree *tree, pid_t tid, int64_t now_ns)
{
    gt_task_identity identity;
    if (gt_process_tree_thread(tree, tid))
        return true;
    if (!gt_task_identify(tid, &identity))
        return false;
    if (gt_process_tree_process(tree, identity.pid) ||
        gt_process_tree_process(tree, identity.parent))
        gt_process_tree_add(tree, tid, &identity, now_ns);
    return true;
}

void gt_discovery_adopt(gt_process_tree *tree, pid_t pid, int64_t now_ns)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    DIR *tasks = opendir(path);
    if (tasks == NULL)
        return;
    gt_task_identity identity;
    for (const struct dirent *entry; (entry = readdir(tasks)) != NULL;) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0 && !gt_process_tree_thread(tree, tid) && gt_task_identify(tid, &identity) &&
            identity.pid == pid)
            gt_process_tree_add(tree, tid, &identity, now_ns);
    }
    closedir(tasks);
}

/* Takes up those whose parent is sampled, and sets their pid to 0. Once the numbers have wrapped
 * around, a child can be listed before its parent. */
static void adopt_descendants(gt_process_tree *tree, listed_process *listed, size_t count,
                              int64_t now_ns)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < count; i++) {
            if (listed[i].pid && gt_process_tree_process(tree, listed[i].parent)) {
                gt_discovery_adopt(tree, listed[i].pid, now_ns);
                listed[i].pid = 0;
                has_grown = true;
            }
        }
    }
}

static void search(gt_discovery *discovery, gt_process_tree *tree, int64_t now_ns)
{
    DIR *processes = opendir("/proc");
    if (processes == NULL)
        return;
    gt_map strangers = GT_MAP(bool);
    GT_VECTOR(listed_process) unknown = {0};
    gt_task_identity identity;
    for (const struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        int64_t inode = (int64_t)entry->d_ino;
        if (gt_process_tree_process(tree, pid))
            gt_discovery_adopt(tree, pid, now_ns);
        else if (gt_map_find(&discovery->strangers, pid, inode))
            gt_map_put(&strangers, pid, inode, NULL);
        else if (pid > 0 && gt_task_identify(pid, &identity))
            gt_vector_push(&unknown, (listed_process){pid, identity.parent, inode});
    }
    closedir(processes);
    adopt_descendants(tree, unknown.items, unknown.count, now_ns);
    for (size_t i = 0; i < unknown.count; i++)
        gt_map_put(&strangers, unknown.items[i].pid, unknown.items[i].inode, NULL);
    gt_vector_free(&unknown);
    gt_map_free(&discovery->strangers);
    discovery->strangers = strangers;
}

static void try_new_numbers(gt_discovery *discovery, gt_process_tree *tree, int64_t now_ns)
{
    for (size_t i = 0; i < discovery->missing.count; i++)
        try_number(tree, discovery->missing.items[i], now_ns);
    discovery->missing.count = 0;
    pid_t latest = read_latest(discovery);
    /* The recorder has started threads since the program was forked, so the number must move. */
    if (latest != discovery->latest)
        discovery->shows_latest =
            latest > discovery->latest && latest - discovery->latest <= MOST_TRIED;
    for (pid_t tid = discovery->latest + 1; discovery->shows_latest && tid <= latest; tid++)
        if (!try_number(tree, tid, now_ns))
            gt_vector_push(&discovery->missing, tid);
    discovery->latest = latest;
}

void gt_discovery_look(gt_discovery *discovery, gt_process_tree *tree, int64_t now_ns)
{
    try_new_numbers(discovery, tree, now_ns);
    discovery->has_missed |= !discovery->shows_latest;
    if (now_ns < discovery->searched_ns + (discovery->has_missed ? 0 : SEARCH_PAUSE_NS) +
                     gt_max(SHORT_SEARCH_PAUSE_NS, PAUSE_FACTOR * discovery->search_cost_ns))
        return;
    int64_t before_ns = gt_task_own_cpu_ns();
    search(discovery, tree, now_ns);
    discovery->search_cost_ns = gt_task_own_cpu_ns() - before_ns;
    discovery->searched_ns = now_ns;
    discovery->has_missed = false;
}
