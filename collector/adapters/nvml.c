#include "collector/adapters/nvml.h"

#include <dlfcn.h>
#include <stdio.h>

struct nvml_memory {
    uint32_t version;
    uint64_t total, reserved, free, used;
};

struct nvml_process {
    uint32_t pid;
    uint64_t bytes;
    uint32_t gpu_instance, compute_instance;
};

static struct {
    int (*init)(void);
    int (*get_handle)(const char *uuid, void **handle);
    int (*get_memory)(void *handle, struct nvml_memory *);
    int (*get_processes)(void *handle, unsigned *count, struct nvml_process *);
} nvml;
static bool is_open;

void gt_nvml_open(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (library) {
#define RESOLVE(member, name) nvml.member = (__typeof__(nvml.member))dlsym(library, name)
        RESOLVE(init, "nvmlInit_v2");
        RESOLVE(get_handle, "nvmlDeviceGetHandleByUUID");
        RESOLVE(get_memory, "nvmlDeviceGetMemoryInfo_v2");
        /* Not _v3, whose entries have a different size in some drivers. */
        RESOLVE(get_processes, "nvmlDeviceGetComputeRunningProcesses_v2");
    }
    is_open = nvml.init && nvml.get_handle && nvml.init() == 0;
    if (!is_open)
        gt_inject_note("nvml", "NVML (libnvidia-ml.so.1) did not start in the program, so what the "
                               "driver charges for contexts and code was not recorded.");
}

static void *handle_of(int device)
{
    static void *handles[GT_ADAPTER_DEVICES];
    static bool tried[GT_ADAPTER_DEVICES];
    const struct gt_wire_device *known = gt_driver_device(device);
    if (!is_open || !known || !gt_adapter_knows_device(device))
        return NULL;
    if (tried[device])
        return handles[device];
    tried[device] = true;
    char text[48] = "GPU", *end = text + 3;
    for (int i = 0; i < 16; i++)
        end +=
            snprintf(end, 4, "%s%02x", i % 2 == 0 && i != 2 && i <= 10 ? "-" : "", known->uuid[i]);
    void *handle = NULL;
    if (nvml.get_handle(text, &handle) != 0) {
        text[0] = 'M', text[1] = 'I', text[2] = 'G';
        if (nvml.get_handle(text, &handle) != 0)
            handle = NULL;
    }
    return handles[device] = handle;
}

void gt_nvml_device(struct gt_wire_reading *reading)
{
    void *handle = handle_of(reading->device);
    struct nvml_memory memory = {.version = sizeof memory | 2 << 24};
    if (!handle || !nvml.get_memory || nvml.get_memory(handle, &memory) != 0)
        return;
    reading->device_free_bytes = (int64_t)memory.free;
    reading->device_reserved_bytes = (int64_t)memory.reserved;
    /* NVML's own `used` includes the reserved part in some drivers. */
    reading->device_used_bytes = (int64_t)(memory.total - memory.reserved - memory.free);
}

bool gt_nvml_processes(int device, struct gt_listed_processes *processes)
{
    static struct nvml_process entries[GT_NVML_PROCESSES];
    void *handle = handle_of(device);
    unsigned count = GT_NVML_PROCESSES;
    if (!handle || !nvml.get_processes || nvml.get_processes(handle, &count, entries) != 0 ||
        count > GT_NVML_PROCESSES)
        return false;
    processes->count = count;
    for (unsigned i = 0; i < count; i++)
        processes->list[i] = (struct gt_listed_process){entries[i].pid, (int64_t)entries[i].bytes};
    return true;
}
