#include "gui/window/task.h"

#include <glib.h>

enum {
    PROGRESS_PERIOD_MS = 100
};

struct gt_task {
    const gt_task_kind *kind;
    void *data;
    gt_task **slot; /* NULL once it is cancelled */
    GThread *thread;
    guint timer;
    bool succeeded;
    gt_error error;
    GMutex lock; /* of the fields below */
    bool cancelled;
    char stage[80];
    double fraction;
};

static int running, wanted_tasks;

static bool report(void *context, const char *stage, double fraction)
{
    gt_task *task = context;
    g_mutex_lock(&task->lock);
    g_strlcpy(task->stage, stage, sizeof task->stage);
    task->fraction = fraction;
    bool wanted = !task->cancelled;
    g_mutex_unlock(&task->lock);
    return wanted;
}

static gboolean show_progress(void *context)
{
    gt_task *task = context;
    g_mutex_lock(&task->lock);
    char *stage = g_utf8_make_valid(task->stage, -1);
    double fraction = task->fraction;
    g_mutex_unlock(&task->lock);
    if (task->slot && task->kind->progress && *stage)
        task->kind->progress(task->data, stage, fraction);
    g_free(stage);
    return G_SOURCE_CONTINUE;
}

static gboolean finish(void *context)
{
    gt_task *task = context;
    g_thread_join(task->thread);
    g_source_remove(task->timer);
    if (task->slot) {
        *task->slot = NULL;
        wanted_tasks--;
        task->kind->done(task->data, task->succeeded ? NULL : &task->error);
    }
    task->kind->free(task->data);
    g_mutex_clear(&task->lock);
    g_free(task);
    running--;
    return G_SOURCE_REMOVE;
}

static void *run(void *context)
{
    gt_task *task = context;
    task->succeeded = task->kind->work(task->data, &(gt_progress){report, task}, &task->error);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, task, NULL);
    return NULL;
}

void gt_task_start(gt_task **slot, const gt_task_kind *kind, void *data)
{
    gt_task_cancel(slot);
    gt_task *task = *slot = g_new0(gt_task, 1);
    task->kind = kind;
    task->data = data;
    task->slot = slot;
    g_mutex_init(&task->lock);
    task->timer = g_timeout_add(PROGRESS_PERIOD_MS, show_progress, task);
    task->thread = g_thread_new("gputrace-task", run, task);
    running++;
    wanted_tasks++;
}

void gt_task_cancel(gt_task **slot)
{
    gt_task *task = *slot;
    if (task == NULL)
        return;
    g_mutex_lock(&task->lock);
    task->cancelled = true;
    g_mutex_unlock(&task->lock);
    task->slot = NULL;
    *slot = NULL;
    wanted_tasks--;
}

bool gt_tasks_pending(void)
{
    return wanted_tasks > 0;
}

void gt_tasks_finish(void)
{
    while (running > 0)
        g_main_context_iteration(NULL, TRUE);
}
