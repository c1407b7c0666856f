#include "collector/record/monitor/nvml.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "collector/record/monitor/proc.h"
#include "common/alloc.h"

/* From nvml.h, which a machine without the toolkit lacks. */
enum {
    SUCCESS = 0,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    VERSION_MISMATCH = 18,
    SM_CLOCK = 1,
    MEMORY_CLOCK = 2,
    SLOWEST_STATE = 15,
    MEMORY_VERSION = 0x02000028,
    PROCESS_BYTES = 24,
    WIDE_PROCESS_BYTES = 32,
    MOST_PROCESSES = 65536,
};

typedef struct {
    uint32_t version;
    uint64_t total, reserved, free, used;
} memory_info;

struct gt_nvml {
    int (*shutdown)(void);
    int (*driver_version)(char *, unsigned);
    int (*by_uuid)(const char *, void **);
    int (*memory)(void *, memory_info *);
    int (*clock)(void *, int, unsigned *);
    int (*power)(void *, unsigned *);
    int (*state)(void *, int *);
    int (*utilization)(void *, unsigned[2]);
    int (*processes)(void *, unsigned *, void *);
    size_t process_bytes;
};

#define RESOLVE(member, name) (nvml->member = (__typeof__(nvml->member))dlsym(library, name))

static void resolve(gt_nvml *nvml, void *library)
{
    RESOLVE(shutdown, "nvmlShutdown");
    RESOLVE(driver_version, "nvmlSystemGetDriverVersion");
    RESOLVE(by_uuid, "nvmlDeviceGetHandleByUUID");
    RESOLVE(memory, "nvmlDeviceGetMemoryInfo_v2");
    RESOLVE(clock, "nvmlDeviceGetClockInfo");
    RESOLVE(power, "nvmlDeviceGetPowerUsage");
    RESOLVE(state, "nvmlDeviceGetPerformanceState");
    RESOLVE(utilization, "nvmlDeviceGetUtilizationRates");
    RESOLVE(processes, "nvmlDeviceGetComputeRunningProcesses_v3");
    /* One series of drivers wrote longer entries. */
    bool is_wide = dlsym(library, "nvmlDeviceGetConfComputeMemSizeInfo") &&
                   !dlsym(library, "nvmlDeviceGetRunningProcessDetailList");
    nvml->process_bytes = is_wide ? WIDE_PROCESS_BYTES : PROCESS_BYTES;
}

gt_nvml *gt_nvml_open(gt_error *error)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*start)(void) = library ? (int (*)(void))dlsym(library, "nvmlInit_v2") : NULL;
    if (start == NULL) {
        gt_error_set(error, "libnvidia-ml.so.1 was not found; it comes with the NVIDIA driver (in "
                            "a container, add `utility` to NVIDIA_DRIVER_CAPABILITIES)");
        return NULL;
    }
    int result = start();
    if (result == DRIVER_NOT_LOADED)
        gt_error_set(error, "the NVIDIA kernel module is not loaded; check `nvidia-smi`");
    else if (result == VERSION_MISMATCH)
        gt_error_set(error, "NVML and the kernel module differ in version; reboot the machine");
    else if (result != SUCCESS)
        gt_error_set(error, "NVML did not start (error %d); check `nvidia-smi`", result);
    if (result != SUCCESS)
        return NULL;
    gt_nvml *nvml = GT_NEW(gt_nvml);
    resolve(nvml, library);
    return nvml;
}

void gt_nvml_close(gt_nvml *nvml)
{
    if (nvml && nvml->shutdown)
        nvml->shutdown();
    free(nvml);
}

void gt_nvml_driver_version(gt_nvml *nvml, char *text, unsigned size)
{
    if (!nvml->driver_version || nvml->driver_version(text, size) != SUCCESS)
        *text = '\0';
}

void *gt_nvml_device(gt_nvml *nvml, const char *uuid)
{
    void *device = NULL;
    char instance[48];
    if (!nvml->by_uuid || strlen(uuid) < 4)
        return NULL;
    snprintf(instance, sizeof instance, "MIG%s", uuid + 3);
    bool found =
        nvml->by_uuid(uuid, &device) == SUCCESS || nvml->by_uuid(instance, &device) == SUCCESS;
    return found ? device : NULL;
}

void gt_nvml_read(gt_nvml *nvml, void *device, gt_reading_row *reading)
{
    memory_info memory = {.version = MEMORY_VERSION};
    unsigned value, rates[2];
    int state;
    if (nvml->memory && nvml->memory(device, &memory) == SUCCESS) {
        /* Drivers differ on whether `used` includes what is reserved. */
        reading->device_used_bytes =
            gt_max(0, (int64_t)(memory.total - memory.reserved - memory.free));
        reading->device_free_bytes = (int64_t)memory.free;
        reading->device_reserved_bytes = (int64_t)memory.reserved;
    }
    if (nvml->clock && nvml->clock(device, SM_CLOCK, &value) == SUCCESS)
        reading->clock_mhz = value;
    if (nvml->clock && nvml->clock(device, MEMORY_CLOCK, &value) == SUCCESS)
        reading->memory_clock_mhz = value;
    if (nvml->power && nvml->power(device, &value) == SUCCESS)
        reading->power_mw = value;
    if (nvml->state && nvml->state(device, &state) == SUCCESS && state <= SLOWEST_STATE)
        reading->performance_state = state;
    if (nvml->utilization && nvml->utilization(device, rates) == SUCCESS)
        reading->utilization = rates[0];
}

bool gt_nvml_list(gt_nvml *nvml, void *device, gt_nvml_processes *processes)
{
    int result = nvml->processes ? INSUFFICIENT_SIZE : -1;
    for (unsigned room = 64; result == INSUFFICIENT_SIZE && room <= MOST_PROCESSES; room *= 4) {
        unsigned count = room;
        unsigned char *entries = gt_alloc(room, WIDE_PROCESS_BYTES);
        result = nvml->processes(device, &count, entries);
        for (size_t i = 0; result == SUCCESS && i < count && i < room; i++) {
            gt_nvml_process process;
            memcpy(&process.pid, entries + i * nvml->process_bytes, sizeof process.pid);
            memcpy(&process.bytes, entries + i * nvml->process_bytes + 8, sizeof process.bytes);
            process.bytes = process.bytes < 0 ? GT_NONE : process.bytes;
            gt_proc_name((pid_t)process.pid, process.name, sizeof process.name);
            gt_vector_push(processes, process);
        }
        free(entries);
    }
    return result == SUCCESS;
}
