#include "collector/record/machine.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "collector/record/ingest/scratch.h"
#include "collector/record/monitor/nvml.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/units.h"
#include "schemas/wire.h"
#include "schemas/wire_cupti.h"

/* From cuda.h and cupti.h, which a machine without the toolkit lacks. */
enum {
    NO_DEVICE = 100,
    DRIVER_MISMATCH = 803,
    CUDA_12 = 12000,
    CUPTI_12_0 = 18,
    CUPTI_IN_USE = 39,
};

static const char collector_path[] = "lib/gputrace/libgputrace-inject.so";

char *gt_machine_library(gt_error *error)
{
    char *path = gt_path_installed(collector_path);
    if (access(path, R_OK) == 0)
        return path;
#ifdef GT_HAVE_CUDA
    gt_error_set(error, "%s is missing; install gputrace again, and keep its bin and lib together",
                 path);
#else
    gt_error_set(error,
                 "this gputrace was built without CUDA, so it can read traces but not record "
                 "them; install the CUDA toolkit with CUPTI, and build it again");
#endif
    free(path);
    return NULL;
}

bool gt_machine_collector(gt_text *found, gt_error *error)
{
    char *path = gt_machine_library(error);
    if (path == NULL)
        return false;
    bool loads = dlopen(path, RTLD_NOW | RTLD_LOCAL) != NULL;
    if (loads)
        gt_text_add(found, "%s", path);
    else
        gt_error_set(error, "the collector does not load (%s); build gputrace on this system",
                     dlerror());
    free(path);
    return loads;
}

static void *driver_function(const char *name)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, name) : NULL;
}

/* 0 if there is none. */
static int driver_version(void)
{
    int (*get)(int *) = (int (*)(int *))driver_function("cuDriverGetVersion");
    int version = 0;
    return get && get(&version) == 0 ? version : 0;
}

bool gt_machine_driver(gt_text *found, gt_error *error)
{
    int version = driver_version();
    if (version == 0)
        return gt_error_set(error, "there is no NVIDIA driver here (libcuda.so.1); install it, or "
                                   "start the container with --gpus all");
    if (version < CUDA_12)
        return gt_error_set(error,
                            "the NVIDIA driver is for CUDA %d.%d, and gputrace needs 12.0 or "
                            "later; upgrade the driver",
                            version / 1000, version % 1000 / 10);
    gt_text_add(found, "for CUDA %d.%d", version / 1000, version % 1000 / 10);
    return true;
}

static bool refuse_gpus(int result, gt_error *error)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (result == DRIVER_MISMATCH)
        return gt_error_set(error, "the NVIDIA driver's library and its kernel module differ in "
                                   "version; reboot the machine");
    if (result != 0 && result != NO_DEVICE)
        return gt_error_set(error, "CUDA does not start (error %d); check `nvidia-smi`", result);
    if (visible)
        return gt_error_set(error,
                            "no GPU is visible with CUDA_VISIBLE_DEVICES=%s; change or "
                            "unset it",
                            visible);
    return gt_error_set(error, "the NVIDIA driver sees no GPU; check `nvidia-smi`, or ask your "
                               "scheduler for one");
}

bool gt_machine_gpus(gt_text *found, gt_error *error)
{
    int (*start)(unsigned) = (int (*)(unsigned))driver_function("cuInit");
    int (*get_count)(int *) = (int (*)(int *))driver_function("cuDeviceGetCount");
    int (*get_name)(char *, int, int) =
        (int (*)(char *, int, int))driver_function("cuDeviceGetName");
    if (!start || !get_count || !get_name)
        return gt_error_set(error, "none can be seen without the driver");
    int count = 0, result = start(0);
    if (result != 0 || get_count(&count) != 0 || count == 0)
        return refuse_gpus(result, error);
    for (int device = 0; device < count; device++) {
        char name[256] = "";
        get_name(name, sizeof name - 1, device);
        gt_text_add(found, "%s%s", device ? ", " : "", name);
    }
    return true;
}

static void ignore_callback(void *context, int domain, unsigned id, const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static bool try_cupti(void *library, const char *path, gt_error *error)
{
    typedef int subscribe_function(void **, __typeof__(ignore_callback) *, void *);
    subscribe_function *subscribe = (subscribe_function *)dlsym(library, "cuptiSubscribe");
    int (*unsubscribe)(void *) = (int (*)(void *))dlsym(library, "cuptiUnsubscribe");
    void *subscriber = NULL;
    int result = subscribe ? subscribe(&subscriber, ignore_callback, NULL) : -1;
    if (result == 0 && unsubscribe)
        unsubscribe(subscriber);
    if (result == CUPTI_IN_USE)
        return gt_error_set(error, "another profiler or debugger holds CUPTI; run gputrace "
                                   "outside it");
    return result == 0 ||
           gt_error_set(error,
                        "%s refuses to trace (error %d); it may be newer than the driver: upgrade "
                        "that, or name an older libcupti in " GT_ENV_CUPTI,
                        path, result);
}

bool gt_machine_cupti(gt_text *found, gt_error *error)
{
    const char *chosen = getenv(GT_ENV_CUPTI);
    int driver = driver_version();
    bool is_chosen = chosen && *chosen;
    char *collector = gt_path_installed(collector_path);
    void *library = is_chosen ? dlopen(chosen, RTLD_NOW | RTLD_LOCAL)
                              : gt_cupti_open_installed(collector, driver);
    free(collector);
    if (library == NULL && is_chosen)
        return gt_error_set(error, "%s; correct or unset " GT_ENV_CUPTI, dlerror());
    int (*get_version)(unsigned *) =
        library ? (int (*)(unsigned *))dlsym(library, "cuptiGetVersion") : NULL;
    Dl_info place;
    if (!get_version || !dladdr((void *)get_version, &place))
        return gt_error_set(error,
                            "%s was not found; install the CUDA toolkit's cuda-cupti package, or "
                            "name the file in " GT_ENV_CUPTI " (PyTorch and JAX bring their own)",
                            gt_cupti_wanted(driver));
    /* Without a driver, CUPTI 13.2 overflows the stack in any of its functions. */
    if (driver == 0) {
        gt_text_add(found, "%s, not tried without a driver", place.dli_fname);
        return true;
    }
    unsigned version = 0;
    if (get_version(&version) == 0 && version < CUPTI_12_0)
        return gt_error_set(error, "%s is too old; install that of CUDA 12.0 or later",
                            place.dli_fname);
    gt_text_add(found, "%s, API version %u", place.dli_fname, version);
    return try_cupti(library, place.dli_fname, error);
}

bool gt_machine_nvml(gt_text *found, gt_error *error)
{
    gt_nvml *nvml = gt_nvml_open(error);
    if (nvml == NULL)
        return false;
    char version[96];
    gt_nvml_driver_version(nvml, version, sizeof version);
    gt_text_add(found, "of driver %s", *version ? version : "(unknown)");
    gt_nvml_close(nvml);
    return true;
}

bool gt_machine_scratch(gt_text *found, gt_error *error)
{
    int64_t wanted = (int64_t)GT_WIRE_SOFT_CHUNKS * GT_WIRE_CHUNK_BYTES, room = GT_NONE;
    gt_scratch scratch;
    if (!gt_scratch_create(&scratch, error))
        return false;
    struct statvfs disk;
    if (statvfs(scratch.path, &disk) == 0 && disk.f_blocks > 0)
        room = (int64_t)(disk.f_bavail * disk.f_frsize);
    gt_scratch_close(&scratch, true);
    if (room != GT_NONE && room < wanted)
        return gt_error_set(error,
                            "%s has %s free, and a busy process needs %s; name another place in "
                            "TMPDIR",
                            gt_scratch_parent(), GT_BYTES(room), GT_BYTES(wanted));
    gt_text_add(found, "%s", gt_scratch_parent());
    if (room != GT_NONE)
        gt_text_add(found, ", %s free", GT_BYTES(room));
    return true;
}
