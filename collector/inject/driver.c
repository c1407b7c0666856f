#include "collector/inject/driver.h"

#include "collector/inject/shared.h"

#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

enum {
    MAX_DEVICES = 64
};

static void *library;
static struct {
    CUresult (*get_version)(int *);
    CUresult (*get_count)(int *);
    CUresult (*get_name)(char *, int, CUdevice);
    CUresult (*get_uuid)(CUuuid *, CUdevice);
    CUresult (*total_memory)(size_t *, CUdevice);
    CUresult (*get_attribute)(int *, CUdevice_attribute, CUdevice);
    CUresult (*is_capturing)(CUstream, CUstreamCaptureStatus *);
    CUresult (*get_limit)(size_t *, CUlimit);
    CUresult (*exchange_capture_mode)(CUstreamCaptureMode *);
    CUresult (*pointer_attributes)(unsigned, CUpointer_attribute *, void **, CUdeviceptr);
} driver;
static bool complete;

/* The records end in a flexible array, so they cannot form one. */
static _Alignas(8) unsigned char devices[MAX_DEVICES][sizeof(struct gt_wire_device)];
static atomic_int device_count;
static atomic_bool describing;

static const struct {
    CUdevice_attribute attribute;
    size_t offset;
} limits[] = {
#define LIMIT(attribute, member)                                                                   \
    {                                                                                              \
        CU_DEVICE_ATTRIBUTE_##attribute, offsetof(struct gt_wire_device, member)                   \
    }
    LIMIT(COMPUTE_CAPABILITY_MAJOR, compute_major),
    LIMIT(COMPUTE_CAPABILITY_MINOR, compute_minor),
    LIMIT(MULTIPROCESSOR_COUNT, sm_count),
    LIMIT(MAX_THREADS_PER_MULTIPROCESSOR, max_threads_per_sm),
    LIMIT(MAX_BLOCKS_PER_MULTIPROCESSOR, max_blocks_per_sm),
    LIMIT(MAX_REGISTERS_PER_MULTIPROCESSOR, registers_per_sm),
    LIMIT(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, shared_bytes_per_sm),
    LIMIT(WARP_SIZE, warp_size),
    LIMIT(ASYNC_ENGINE_COUNT, copy_engines),
    LIMIT(CLOCK_RATE, clock_khz),
};

void *gt_driver_function(const char *name)
{
    return library ? dlsym(library, name) : NULL;
}

int gt_driver_version(void)
{
    int version = 0;
    return driver.get_version && driver.get_version(&version) == CUDA_SUCCESS ? version : 0;
}

void gt_driver_load(void)
{
    library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    complete = true;
#define RESOLVE(member, name)                                                                      \
    driver.member = (__typeof__(driver.member))gt_driver_function(name);                           \
    complete = complete && driver.member
    RESOLVE(get_version, "cuDriverGetVersion");
    RESOLVE(get_count, "cuDeviceGetCount");
    RESOLVE(get_name, "cuDeviceGetName");
    RESOLVE(get_uuid, "cuDeviceGetUuid_v2");
    RESOLVE(total_memory, "cuDeviceTotalMem_v2");
    RESOLVE(get_attribute, "cuDeviceGetAttribute");
    RESOLVE(is_capturing, "cuStreamIsCapturing");
    RESOLVE(get_limit, "cuCtxGetLimit");
    RESOLVE(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
    RESOLVE(pointer_attributes, "cuPointerGetAttributes");
    if (!complete)
        gt_inject_note("driver", "The driver's own functions were not found in libcuda.so.1, so "
                                 "devices are not described and captured calls are not marked.");
}

static void describe_device(int ordinal)
{
    struct gt_wire_device device = {.device = ordinal};
    char name[256] = "";
    CUuuid uuid = {{0}};
    size_t bytes = 0;
    driver.get_name(name, sizeof name - 1, ordinal);
    driver.get_uuid(&uuid, ordinal);
    driver.total_memory(&bytes, ordinal);
    memcpy(device.uuid, uuid.bytes, sizeof device.uuid);
    device.memory_bytes = bytes;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        int value = 0;
        driver.get_attribute(&value, limits[i].attribute, ordinal);
        memcpy((char *)&device + limits[i].offset, &value, sizeof value);
    }
    memcpy(devices[ordinal], &device, sizeof device);
    gt_inject_emit(GT_WIRE_DEVICE, &device, sizeof device, name);
}

void gt_driver_describe_devices(void)
{
    if (!complete || describing || atomic_exchange(&describing, true))
        return;
    int count = 0, version = 0;
    if (driver.get_count(&count) != CUDA_SUCCESS) {
        describing = false;
        return;
    }
    driver.get_version(&version);
    gt_spool->driver_version = (uint32_t)version;
    for (int ordinal = 0; ordinal < count && ordinal < MAX_DEVICES; ordinal++) {
        describe_device(ordinal);
        device_count = ordinal + 1;
    }
}

const struct gt_wire_device *gt_driver_device(int device)
{
    return device >= 0 && device < device_count ? (const void *)devices[device] : NULL;
}

bool gt_driver_is_capturing(void *stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return complete && driver.is_capturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

uint64_t gt_driver_stack_bytes(void)
{
    size_t bytes;
    return complete && driver.get_limit(&bytes, CU_LIMIT_STACK_SIZE) == CUDA_SUCCESS ? bytes : 0;
}

int gt_driver_spare_captures(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    return device_count && driver.exchange_capture_mode(&mode) == CUDA_SUCCESS ? (int)mode : -1;
}

void gt_driver_restore_captures(int before)
{
    CUstreamCaptureMode mode = (CUstreamCaptureMode)before;
    if (before >= 0)
        driver.exchange_capture_mode(&mode);
}

uint8_t gt_driver_memory_at(uint64_t address)
{
    unsigned type = 0;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *place = &type;
    if (!complete || !address ||
        driver.pointer_attributes(1, &attribute, &place, address) != CUDA_SUCCESS)
        return GT_WIRE_MEMORY_UNKNOWN;
    return type == CU_MEMORYTYPE_HOST ? GT_WIRE_MEMORY_PINNED
           : type                     ? GT_WIRE_MEMORY_DEVICE
                                      : GT_WIRE_MEMORY_PAGEABLE;
}
