#include "collector/record/monitor/readings.h"

#include "collector/record/ingest/tracee.h"

#include <string.h>

enum {
    SETTLING_NS = 2000000000
};

typedef struct {
    int64_t bytes;
    bool is_present;
} neighbour;

void gt_readings_start(gt_readings *readings, gt_session *session)
{
    *readings = (gt_readings){.session = session,
                              .sampler = gt_sampler_start(session->origin_ns),
                              .neighbours = GT_MAP(neighbour)};
}

static const gt_nvml_process *find(const gt_sample *sample, uint32_t pid)
{
    for (size_t i = 0; i < sample->list.count; i++)
        if (sample->list.items[i].pid == pid)
            return &sample->list.items[i];
    return NULL;
}

/* What NVML calls the process, or 0. */
static uint32_t nvml_pid(const gt_readings *readings, const gt_tracee *tracee)
{
    if (tracee->state.nvml_pid)
        return tracee->state.nvml_pid;
    return readings->shares_pids ? (uint32_t)tracee->first_pid : 0;
}

static bool uses(const gt_tracee *tracee, int64_t device)
{
    for (size_t i = 0; i < tracee->devices.count; i++)
        if (tracee->devices.items[i] == device)
            return true;
    return false;
}

/* Whether each traced process on the device can be picked out of NVML's list. */
static bool knows_its_own(const gt_readings *readings, int64_t device)
{
    const gt_session *session = readings->session;
    for (size_t i = 0; i < session->tracees.count; i++)
        if (uses(session->tracees.items[i], device) &&
            !nvml_pid(readings, session->tracees.items[i]))
            return false;
    return true;
}

static bool is_traced(const gt_readings *readings, uint32_t pid)
{
    for (size_t i = 0; i < readings->session->tracees.count; i++)
        if (nvml_pid(readings, readings->session->tracees.items[i]) == pid)
            return true;
    return false;
}

static void add_neighbour(gt_readings *readings, const gt_sample *sample,
                          const gt_nvml_process *process)
{
    gt_neighbour_row row = {
        .time_ns = sample->reading.time_ns,
        .device = sample->reading.device,
        .pid = process->pid,
        .name = readings->shares_pids && *process->name ? process->name : NULL,
        .bytes = process->bytes,
    };
    gt_writer_add(readings->session->writer, &gt_neighbour_table, &row);
}

static void follow_neighbours(gt_readings *readings, const gt_sample *sample)
{
    int64_t device = sample->reading.device, key[2];
    for (size_t i = 0; i < sample->list.count; i++) {
        const gt_nvml_process *process = &sample->list.items[i];
        if (is_traced(readings, process->pid) || find(sample, process->pid) != process)
            continue;
        neighbour *known = gt_map_put(&readings->neighbours, device, process->pid, NULL);
        if (!known->is_present || known->bytes != process->bytes)
            add_neighbour(readings, sample, process);
        *known = (neighbour){process->bytes, true};
    }
    size_t position = 0;
    for (neighbour *known; (known = gt_map_next(&readings->neighbours, &position, key)) != NULL;) {
        if (key[0] == device && known->is_present && !find(sample, (uint32_t)key[1])) {
            add_neighbour(readings, sample, &(gt_nvml_process){.pid = (uint32_t)key[1]});
            known->is_present = false;
        }
    }
}

static size_t times_listed(const gt_sample *sample, uint32_t pid)
{
    size_t count = 0;
    for (size_t i = 0; i < sample->list.count; i++)
        count += sample->list.items[i].pid == pid;
    return count;
}

void gt_readings_store(gt_readings *readings, const gt_sample *sample)
{
    gt_session *session = readings->session;
    const gt_tracee *tracee = session->tracees.items[sample->reading.process - 1];
    gt_reading_row row = sample->reading;
    uint32_t own = (uint32_t)tracee->first_pid;
    if (tracee->state.nvml_pid ? tracee->state.nvml_pid == own : find(sample, own) != NULL)
        readings->shares_pids = true;
    uint32_t pid = sample->has_list ? nvml_pid(readings, tracee) : 0;
    /* Some sandboxes give all their processes one pid. */
    if (pid && times_listed(sample, pid) <= 1)
        row.process_bytes = find(sample, pid) ? find(sample, pid)->bytes : 0;
    gt_writer_add(session->writer, &gt_reading_table, &row);
    if (!readings->has_stored)
        gt_writer_recorded(session->writer, "readings");
    readings->has_stored = true;
    if (sample->has_list && knows_its_own(readings, row.device))
        follow_neighbours(readings, sample);
    else if (sample->list.count > 1)
        gt_writer_note(session->writer,
                       "NVML numbers processes differently than this container does, so other "
                       "processes on the GPU could not be told from the program's own.");
}

static void list_watches(const gt_session *session, gt_watches *watches)
{
    for (size_t i = 0; i < session->tracees.count && !session->stopped; i++) {
        const gt_tracee *tracee = session->tracees.items[i];
        if (tracee->state.finished || tracee->state.stopped ||
            (tracee->state.flags & (GT_WIRE_TRACING | GT_WIRE_EXITED)) != GT_WIRE_TRACING)
            continue;
        gt_watch watch = {.process = tracee->process, .pid = tracee->pid};
        if (tracee->devices.count == 0)
            gt_vector_push(watches, watch);
        for (size_t j = 0; j < tracee->devices.count; j++) {
            watch.device = tracee->devices.items[j];
            memcpy(watch.uuid, session->devices.items[watch.device - 1].uuid, sizeof watch.uuid);
            gt_vector_push(watches, watch);
        }
    }
}

/* A process that is on its way out has let go of its memory, which says nothing about its run. */
static bool is_after_end(const gt_session *session, const gt_sample *sample)
{
    const gt_tracee_state *state = &session->tracees.items[sample->reading.process - 1]->state;
    return session->stopped || (state->finished && sample->reading.time_ns > state->latest_ns);
}

void gt_readings_update(gt_readings *readings, bool last)
{
    gt_session *session = readings->session;
    gt_samples *samples = &readings->samples;
    if (readings->sampler == NULL)
        return;
    gt_watches watches = {0};
    gt_error error;
    if (!session->failed)
        list_watches(session, &watches);
    if (!gt_sampler_exchange(readings->sampler, &watches, samples, &error))
        gt_writer_note(session->writer, "The GPU's memory, clocks and power were not sampled: %s.",
                       error.message);
    gt_vector_free(&watches);
    int64_t settled_ns = gt_session_clock() - session->origin_ns - SETTLING_NS;
    size_t done = 0;
    for (; done < samples->count && (last || samples->items[done].reading.time_ns < settled_ns);
         done++) {
        if (!is_after_end(session, &samples->items[done]))
            gt_readings_store(readings, &samples->items[done]);
        gt_vector_free(&samples->items[done].list);
    }
    samples->count -= done;
    if (done)
        memmove(samples->items, samples->items + done, samples->count * sizeof *samples->items);
    if (!last)
        return;
    gt_sampler_stop(readings->sampler);
    readings->sampler = NULL;
    gt_vector_free(samples);
    gt_map_free(&readings->neighbours);
}
