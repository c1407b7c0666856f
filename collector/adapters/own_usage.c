#include "collector/adapters/own_usage.h"

#include <unistd.h>

enum {
    MAX_CANDIDATES = 32,
    MAX_HELD = 256,
    GRANULE_BYTES = 2 << 20
};

static uint32_t own_pid;
static struct gt_listed_processes now;
/* Those on each device when this process began its first context there. */
static struct gt_listed_processes strangers[GT_ADAPTER_DEVICES];
static int watched_device = -1; /* where the candidates were found */

static struct candidate {
    uint32_t pid; /* 0 once it is ruled out */
    int64_t last_bytes;
} candidates[MAX_CANDIDATES];
static unsigned candidate_count;

static struct held {
    struct gt_wire_reading reading;
    int64_t bytes[MAX_CANDIDATES];
} held[MAX_HELD];
static unsigned held_count;

static unsigned entries_of(const struct gt_listed_processes *processes, uint32_t pid)
{
    unsigned count = 0;
    for (unsigned i = 0; i < processes->count; i++)
        count += processes->list[i].pid == pid;
    return count;
}

/* A sandbox can give all its processes one pid, and then none of them is known to be this one. */
static int64_t bytes_of(uint32_t pid)
{
    if (entries_of(&now, pid) > 1)
        return -1;
    for (unsigned i = 0; i < now.count; i++)
        if (now.list[i].pid == pid)
            return now.list[i].bytes;
    return 0;
}

static void emit(struct gt_wire_reading *reading, int64_t bytes)
{
    reading->process_bytes = bytes;
    reading->nvml_pid = own_pid;
    gt_inject_emit(GT_WIRE_READING, reading, sizeof *reading, NULL);
}

void gt_own_usage_flush(void)
{
    for (unsigned i = 0; i < held_count; i++) {
        int64_t agreed = -1;
        unsigned voices = 0;
        for (unsigned j = 0; j < candidate_count; j++)
            if (candidates[j].pid)
                agreed = voices++ == 0 || agreed == held[i].bytes[j] ? held[i].bytes[j] : -1;
        emit(&held[i].reading, agreed);
    }
    held_count = 0;
}

static void find_candidates(int device)
{
    watched_device = device;
    uint32_t pid = (uint32_t)getpid();
    bool is_listed = entries_of(&now, pid) > entries_of(&strangers[device], pid);
    for (unsigned i = 0; i < now.count && candidate_count < MAX_CANDIDATES; i++) {
        uint32_t other = now.list[i].pid;
        if (is_listed ? other == pid : !entries_of(&strangers[device], other))
            candidates[candidate_count++] = (struct candidate){other, now.list[i].bytes};
    }
    if (!candidate_count)
        gt_inject_note("nvml", "NVML does not list this process, as happens in some containers and "
                               "under MPS, so only the whole GPU's memory was read.");
}

static bool follows(const struct candidate *candidate, int64_t allocated_bytes)
{
    int64_t excess = bytes_of(candidate->pid) - candidate->last_bytes - allocated_bytes;
    return excess > -GRANULE_BYTES && excess <= 2 * (int64_t)GRANULE_BYTES;
}

/* Evidence that fits nobody is set aside. */
static void narrow(int64_t allocated_bytes)
{
    unsigned followers = 0, left = 0;
    for (unsigned i = 0; i < candidate_count && allocated_bytes >= GRANULE_BYTES; i++)
        followers += candidates[i].pid && follows(&candidates[i], allocated_bytes);
    uint32_t last = 0;
    for (unsigned i = 0; i < candidate_count; i++) {
        struct candidate *candidate = &candidates[i];
        if (candidate->pid && followers && !follows(candidate, allocated_bytes))
            candidate->pid = 0;
        candidate->last_bytes = bytes_of(candidate->pid);
        left += candidate->pid != 0;
        last = candidate->pid ? candidate->pid : last;
    }
    if (left == 1) {
        own_pid = last;
        gt_own_usage_flush();
    }
}

static void hold(const struct gt_wire_reading *reading)
{
    if (held_count == MAX_HELD)
        gt_own_usage_flush();
    held[held_count].reading = *reading;
    for (unsigned i = 0; i < candidate_count; i++)
        held[held_count].bytes[i] = bytes_of(candidates[i].pid);
    held_count++;
}

void gt_own_usage_write(struct gt_wire_reading *reading, struct gt_own_usage_evidence evidence)
{
    if (!gt_nvml_processes(reading->device, &now)) {
        emit(reading, -1);
        return;
    }
    if (!evidence.may_have_context)
        strangers[reading->device] = now;
    if (!own_pid && !evidence.made_context) {
        /* Part of a context that another thread is making shows in the reading after it. */
        emit(reading, 0);
        return;
    }
    if (watched_device < 0)
        find_candidates(reading->device);
    if (!own_pid && reading->device == watched_device)
        narrow(evidence.allocated_bytes);
    if (own_pid)
        emit(reading, bytes_of(own_pid));
    else if (candidate_count)
        hold(reading);
    else
        emit(reading, -1);
}
