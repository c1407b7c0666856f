/* NVML. Inside a program it asks the stand-in driver. Other processes, such as the recorder, see
 * what it last found there, if FAKE_NVML_FOLDER names a folder for the figures. */
#include "tests/fake-cupti/fake.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PUBLIC(name, ...)                                                                          \
    int name(__VA_ARGS__);                                                                         \
    int name(__VA_ARGS__)

enum {
    NOT_FOUND = 6,
    TOO_SMALL = 7,
    MAX_PROCESSES = 64,
    RESERVED_MIB = 480
};
enum {
    NEIGHBOUR_PID = 4000001,
    TWIN_PID = 4000002
};

struct process {
    uint32_t pid;
    uint64_t bytes;
    uint32_t gpu_instance, compute_instance;
};

struct memory {
    uint32_t version;
    uint64_t total, reserved, free, used;
};

struct usage {
    unsigned count;
    uint64_t bytes;
    struct process processes[MAX_PROCESSES];
};

static const int ordinals[FAKE_DEVICES] = {0, 1};

static int64_t setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 0) : 0;
}

static void add(struct usage *usage, int64_t pid, uint64_t bytes)
{
    usage->bytes += bytes;
    if (bytes && pid && usage->count < MAX_PROCESSES)
        usage->processes[usage->count++] = (struct process){.pid = (uint32_t)pid, .bytes = bytes};
}

static void add_program(struct usage *usage, int pid, uint64_t bytes)
{
    add(usage, setting("FAKE_NVML_HIDDEN") ? 0 : pid + setting("FAKE_NVML_PID_OFFSET"), bytes);
}

static void share(struct usage *usage, int device, const uint64_t *own_bytes)
{
    const char *path = getenv("FAKE_NVML_FOLDER");
    DIR *folder = path ? opendir(path) : NULL;
    if (!folder)
        return;
    char name[16];
    snprintf(name, sizeof name, "%d", getpid());
    int file = own_bytes ? openat(dirfd(folder), name, O_WRONLY | O_CREAT, 0600) : -1;
    off_t place = device * (off_t)sizeof *own_bytes;
    if (file >= 0 && (pwrite(file, own_bytes, sizeof *own_bytes, place) < 0 || close(file) != 0))
        abort();
    for (struct dirent *entry; (entry = readdir(folder));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        uint64_t bytes;
        if (pid <= 0 || pid == getpid() || kill(pid, 0) != 0 ||
            (file = openat(dirfd(folder), entry->d_name, O_RDONLY)) < 0)
            continue;
        if (pread(file, &bytes, sizeof bytes, place) == sizeof bytes)
            add_program(usage, pid, bytes);
        close(file);
    }
    closedir(folder);
}

static void measure(const int *device, struct usage *usage)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    uint64_t (*used)(int) = driver ? (uint64_t(*)(int))dlsym(driver, "fake_used_bytes") : NULL;
    uint64_t own_bytes = used ? used(*device) : 0;
    *usage = (struct usage){0};
    add(usage, NEIGHBOUR_PID, (uint64_t)setting("FAKE_NVML_NEIGHBOUR_MIB") << 20);
    add(usage, TWIN_PID, own_bytes ? (uint64_t)setting("FAKE_NVML_TWIN_MIB") << 20 : 0);
    add_program(usage, getpid(), own_bytes);
    share(usage, *device, used ? &own_bytes : NULL);
}

PUBLIC(nvmlInit_v2, void)
{
    return (int)setting("FAKE_NVML_INIT_RESULT");
}

PUBLIC(nvmlShutdown, void)
{
    return 0;
}

PUBLIC(nvmlSystemGetDriverVersion, char *text, unsigned size)
{
    return snprintf(text, size, "580.0") < 0;
}

PUBLIC(nvmlDeviceGetHandleByUUID, const char *uuid, const int **device)
{
    static const char *const uuids[FAKE_DEVICES] = {"GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0",
                                                    "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1"};
    for (*device = ordinals; *device < ordinals + FAKE_DEVICES; ++*device)
        if (strcmp(uuid, uuids[**device]) == 0)
            return 0;
    return NOT_FOUND;
}

PUBLIC(nvmlDeviceGetMemoryInfo_v2, const int *device, struct memory *memory)
{
    if (memory->version != 0x02000028)
        return NOT_FOUND;
    struct usage usage;
    measure(device, &usage);
    uint64_t usable = (uint64_t)FAKE_MEMORY_MIB << 20;
    memory->reserved = (uint64_t)RESERVED_MIB << 20;
    memory->total = usable + memory->reserved;
    memory->used = usage.bytes < usable ? usage.bytes : usable;
    memory->free = usable - memory->used;
    return 0;
}

PUBLIC(nvmlDeviceGetComputeRunningProcesses_v2, const int *device, unsigned *count,
       struct process *processes)
{
    struct usage usage;
    measure(device, &usage);
    unsigned room = *count;
    *count = usage.count;
    if (room < usage.count)
        return TOO_SMALL;
    memcpy(processes, usage.processes, usage.count * sizeof *processes);
    return 0;
}

PUBLIC(nvmlDeviceGetComputeRunningProcesses_v3, const int *device, unsigned *count,
       struct process *processes)
{
    return nvmlDeviceGetComputeRunningProcesses_v2(device, count, processes);
}

static bool is_awake(const int *device)
{
    struct usage usage;
    measure(device, &usage);
    return usage.bytes > 0;
}

PUBLIC(nvmlDeviceGetClockInfo, const int *device, int clock, unsigned *mhz)
{
    *mhz = clock == 2 ? 2619 : is_awake(device) ? 1980 : 345;
    return 0;
}

PUBLIC(nvmlDeviceGetPowerUsage, const int *device, unsigned *milliwatts)
{
    *milliwatts = is_awake(device) ? 115000 : 70000;
    return 0;
}

PUBLIC(nvmlDeviceGetPerformanceState, const int *device, int *state)
{
    *state = is_awake(device) ? 0 : 8;
    return 0;
}

PUBLIC(nvmlDeviceGetUtilizationRates, const int *device, unsigned *rates)
{
    rates[0] = rates[1] = 0;
    return device ? 0 : NOT_FOUND;
}
