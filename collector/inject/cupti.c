#include "collector/inject/cupti.h"

#include "collector/inject/driver.h"
#include "collector/inject/modules.h"
#include "collector/inject/spool.h"
#include "schemas/wire_cupti.h"
#include "schemas/wire_pools.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gt_cupti gt_cupti;

static void *open_library(const char *path)
{
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* The copy that goes with the program's runtime is the one that it may yet load itself. */
static void *open_beside_runtime(int driver_version)
{
    /* Seen from the runtime's folder: in a package's toolkit, a Python wheel, and a runfile's
     * toolkit, whose lib64 may be a link to targets/x86_64-linux/lib. */
    static const char *const folders[] = {".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64",
                                          "../../../extras/CUPTI/lib64", NULL};
    static const char runtime[] = "libcudart.so.";
    char path[PATH_MAX];
    char *slash = gt_modules_find(runtime, path, sizeof path) ? strrchr(path, '/') : NULL;
    if (!slash)
        return NULL;
    *slash = '\0';
    int major = (int)strtol(slash + sizeof runtime, NULL, 10);
    bool supported =
        major >= GT_CUPTI_OLDEST_MAJOR && (driver_version == 0 || major <= driver_version / 1000);
    return supported ? gt_cupti_open_under(path, folders, major) : NULL;
}

static void *open_cupti(void)
{
    char path[PATH_MAX];
    const char *chosen = getenv(GT_ENV_CUPTI);
    void *library = gt_modules_find("libcupti.so", path, sizeof path) ? open_library(path) : NULL;
    if (!library && chosen && *chosen) {
        library = open_library(chosen);
        if (!library)
            gt_spool_stop(GT_WIRE_STOP_NO_CUPTI,
                          "CUPTI could not be loaded (%s); correct or unset " GT_ENV_CUPTI,
                          dlerror());
        return library;
    }
    int driver_version = gt_driver_version();
    if (!library)
        library = open_beside_runtime(driver_version);
    if (!library)
        library = gt_cupti_open_installed(getenv(GT_ENV_LIBRARY), driver_version);
    if (!library)
        gt_spool_stop(GT_WIRE_STOP_NO_CUPTI,
                      "CUPTI is missing: %s was not found; install the CUDA toolkit's cuda-cupti "
                      "package, or name the file in " GT_ENV_CUPTI,
                      gt_cupti_wanted(driver_version));
    return library;
}

bool gt_cupti_load(void)
{
    void *library = open_cupti();
    if (!library)
        return false;
    bool complete = true;
#define RESOLVE(name)                                                                              \
    gt_cupti.name = (__typeof__(gt_cupti.name))dlsym(library, "cupti" #name);                      \
    complete = complete && gt_cupti.name;
    GT_CUPTI_FUNCTIONS(RESOLVE)
    if (gt_cupti.GetVersion)
        gt_cupti.GetVersion(&gt_cupti.version);
    gt_spool->cupti_version = gt_cupti.version;
    if (!complete || gt_cupti.version < GT_CUPTI_12_0) {
        gt_spool_stop(GT_WIRE_STOP_NO_CUPTI,
                      "the CUPTI in this program (API version %u) is too old; gputrace needs that "
                      "of CUDA 12.0 or later",
                      gt_cupti.version);
        return false;
    }
    return true;
}

const char *gt_cupti_error(CUptiResult result)
{
    const char *text = NULL;
    return gt_cupti.GetResultString(result, &text) == CUPTI_SUCCESS && text ? text
                                                                            : "an unknown error";
}

static bool get_attribute(CUpti_ActivityAttribute attribute, void *value, size_t size)
{
    return gt_cupti.ActivityGetAttribute(attribute, &size, value) == CUPTI_SUCCESS;
}

/* It makes its buffers for GPU times even where none are recorded, each with a copy on the host. */
struct gt_cupti_buffers gt_cupti_buffers(void)
{
    enum {
        GRANULE_BYTES = 2 << 20
    };
    size_t bytes, count;
    uint8_t on_host;
    if (!get_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, &bytes, sizeof bytes) ||
        !get_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_PRE_ALLOCATE_VALUE, &count,
                       sizeof count) ||
        !get_attribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, &on_host,
                       sizeof on_host))
        return (struct gt_cupti_buffers){0};
    size_t granules = (bytes + GRANULE_BYTES - 1) / GRANULE_BYTES;
    return (struct gt_cupti_buffers){(int64_t)(count * bytes),
                                     on_host ? 0 : (int64_t)(count * granules * GRANULE_BYTES)};
}

int gt_cupti_device(CUcontext context)
{
    uint32_t device;
    return context && gt_cupti.GetDeviceId(context, &device) == CUPTI_SUCCESS ? (int)device : -1;
}
