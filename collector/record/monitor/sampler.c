#include "collector/record/monitor/sampler.h"

#include <pthread.h>
#include <time.h>

#include "collector/record/monitor/proc.h"
#include "common/alloc.h"

enum {
    BILLION = 1000000000,
    PERIOD_NS = 100000000,
    PATIENCE_S = 3,
};

struct gt_sampler {
    pthread_t thread;
    int64_t origin_ns;
    /* The thread's own. */
    gt_nvml *nvml;
    bool tried_nvml;
    gt_map handles;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t wake;
    gt_watches watches;
    gt_samples samples;
    bool stopping, nvml_failed;
    gt_error nvml_error;
};

static void start_nvml(gt_sampler *sampler)
{
    gt_error error = {""};
    sampler->tried_nvml = true;
    sampler->nvml = gt_nvml_open(&error);
    pthread_mutex_lock(&sampler->lock);
    sampler->nvml_failed = sampler->nvml == NULL;
    sampler->nvml_error = error;
    pthread_mutex_unlock(&sampler->lock);
}

static void *handle_of(gt_sampler *sampler, const gt_watch *watch)
{
    bool added;
    void **handle = gt_map_put(&sampler->handles, watch->device, 0, &added);
    if (added && sampler->nvml)
        *handle = gt_nvml_device(sampler->nvml, watch->uuid);
    return *handle;
}

static void take_sample(gt_sampler *sampler, const gt_watch *watch)
{
    /* It takes about as long as a context does, and is better out of the way by then. */
    if (!sampler->tried_nvml)
        start_nvml(sampler);
    void *device = watch->device ? handle_of(sampler, watch) : NULL;
    gt_sample sample = {.reading = gt_reading_blank};
    sample.reading.process = watch->process;
    sample.reading.device = watch->device;
    if (device)
        sample.has_list = gt_nvml_list(sampler->nvml, device, &sample.list);
    sample.reading.time_ns = gt_max(0, gt_session_clock() - sampler->origin_ns);
    if (device)
        gt_nvml_read(sampler->nvml, device, &sample.reading);
    if (!gt_proc_memory(watch->pid, &sample.reading)) {
        gt_vector_free(&sample.list);
        return;
    }
    pthread_mutex_lock(&sampler->lock);
    gt_vector_push(&sampler->samples, sample);
    pthread_mutex_unlock(&sampler->lock);
}

static void *run(void *argument)
{
    gt_sampler *sampler = argument;
    pthread_mutex_lock(&sampler->lock);
    while (!sampler->stopping) {
        for (size_t i = 0; i < sampler->watches.count && !sampler->stopping; i++) {
            gt_watch watch = sampler->watches.items[i];
            pthread_mutex_unlock(&sampler->lock);
            take_sample(sampler, &watch);
            pthread_mutex_lock(&sampler->lock);
        }
        int64_t next_ns = gt_session_clock() + PERIOD_NS;
        if (!sampler->stopping)
            pthread_cond_timedwait(&sampler->wake, &sampler->lock,
                                   &(struct timespec){next_ns / BILLION, next_ns % BILLION});
    }
    pthread_mutex_unlock(&sampler->lock);
    gt_nvml_close(sampler->nvml);
    return NULL;
}

gt_sampler *gt_sampler_start(int64_t origin_ns)
{
    gt_sampler *sampler = GT_NEW(gt_sampler);
    sampler->origin_ns = origin_ns;
    sampler->handles = GT_MAP(void *);
    pthread_mutex_init(&sampler->lock, NULL);
    pthread_cond_init(&sampler->wake, NULL);
    if (pthread_create(&sampler->thread, NULL, run, sampler) == 0)
        return sampler;
    free(sampler);
    return NULL;
}

static size_t devices_in(const gt_watches *watches)
{
    size_t count = 0;
    for (size_t i = 0; i < watches->count; i++)
        count += watches->items[i].device != 0;
    return count;
}

bool gt_sampler_exchange(gt_sampler *sampler, const gt_watches *watches, gt_samples *samples,
                         gt_error *error)
{
    pthread_mutex_lock(&sampler->lock);
    if (devices_in(watches) > devices_in(&sampler->watches) ||
        watches->count > sampler->watches.count)
        pthread_cond_signal(&sampler->wake);
    sampler->watches.count = 0;
    for (size_t i = 0; i < watches->count; i++)
        gt_vector_push(&sampler->watches, watches->items[i]);
    for (size_t i = 0; i < sampler->samples.count; i++)
        gt_vector_push(samples, sampler->samples.items[i]);
    sampler->samples.count = 0;
    bool failed = sampler->nvml_failed;
    *error = sampler->nvml_error;
    pthread_mutex_unlock(&sampler->lock);
    return !failed;
}

void gt_sampler_stop(gt_sampler *sampler)
{
    pthread_mutex_lock(&sampler->lock);
    sampler->stopping = true;
    pthread_cond_signal(&sampler->wake);
    pthread_mutex_unlock(&sampler->lock);
    /* NVML can hang with a GPU, and the trace is then wanted most. */
    struct timespec deadline = {gt_session_clock() / BILLION + PATIENCE_S, 0};
    if (pthread_timedjoin_np(sampler->thread, NULL, &deadline) != 0)
        return;
    for (size_t i = 0; i < sampler->samples.count; i++)
        gt_vector_free(&sampler->samples.items[i].list);
    gt_vector_free(&sampler->samples);
    gt_vector_free(&sampler->watches);
    gt_map_free(&sampler->handles);
    free(sampler);
}
