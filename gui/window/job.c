#include "gui/window/job.h"

#include <glib.h>

enum {
    PROGRESS_PERIOD_MS = 100
};

struct gt_job {
    const gt_job_kind *kind;
    void *data;
    gt_job **slot; /* NULL once it is cancelled */
    GThread *thread;
    guint timer;
    bool succeeded;
    gt_error error;
    GMutex lock; /* of the fields below */
    bool cancelled;
    char stage[80];
    double fraction;
};

static int running;

static bool report(void *context, const char *stage, double fraction)
{
    gt_job *job = context;
    g_mutex_lock(&job->lock);
    g_strlcpy(job->stage, stage, sizeof job->stage);
    job->fraction = fraction;
    bool wanted = !job->cancelled;
    g_mutex_unlock(&job->lock);
    return wanted;
}

static gboolean show_progress(void *context)
{
    gt_job *job = context;
    g_mutex_lock(&job->lock);
    char *stage = g_utf8_make_valid(job->stage, -1);
    double fraction = job->fraction;
    g_mutex_unlock(&job->lock);
    if (job->slot && job->kind->progress && *stage)
        job->kind->progress(job->data, stage, fraction);
    g_free(stage);
    return G_SOURCE_CONTINUE;
}

static gboolean finish(void *context)
{
    gt_job *job = context;
    g_thread_join(job->thread);
    g_source_remove(job->timer);
    if (job->slot) {
        *job->slot = NULL;
        job->kind->done(job->data, job->succeeded ? NULL : &job->error);
    }
    job->kind->free(job->data);
    g_mutex_clear(&job->lock);
    g_free(job);
    running--;
    return G_SOURCE_REMOVE;
}

static void *run(void *context)
{
    gt_job *job = context;
    job->succeeded = job->kind->work(job->data, &(gt_progress){report, job}, &job->error);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, job, NULL);
    return NULL;
}

void gt_job_start(gt_job **slot, const gt_job_kind *kind, void *data)
{
    gt_job_cancel(slot);
    gt_job *job = *slot = g_new0(gt_job, 1);
    job->kind = kind;
    job->data = data;
    job->slot = slot;
    g_mutex_init(&job->lock);
    job->timer = g_timeout_add(PROGRESS_PERIOD_MS, show_progress, job);
    job->thread = g_thread_new("gputrace-job", run, job);
    running++;
}

void gt_job_cancel(gt_job **slot)
{
    gt_job *job = *slot;
    if (job == NULL)
        return;
    g_mutex_lock(&job->lock);
    job->cancelled = true;
    g_mutex_unlock(&job->lock);
    job->slot = NULL;
    *slot = NULL;
}

void gt_jobs_finish(void)
{
    while (running > 0)
        g_main_context_iteration(NULL, TRUE);
}
