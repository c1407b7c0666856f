#include "collector/inject/cupti.h"

#include "collector/inject/modules.h"
#include "collector/inject/spool.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gt_cupti gt_cupti;

/* Where CUPTI lies, seen from the CUDA runtime's folder (toolkits, Python wheels) or a toolkit's.
 */
static const char *const from_runtime[] = {".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64",
                                           NULL};
static const char *const from_toolkit[] = {"lib64", "extras/CUPTI/lib64", "lib", NULL};

static void *open_library(const char *path)
{
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void *open_under(const char *root, const char *const *folders, const char *major)
{
    void *library = NULL;
    for (; root && *folders && !library; folders++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s/libcupti.so.%s", root, *folders, major) < PATH_MAX)
            library = open_library(path);
    }
    return library;
}

/* The copy that goes with the program's runtime is the one that it may yet load itself. */
static void *open_beside_runtime(void)
{
    static const char runtime[] = "libcudart.so.";
    char path[PATH_MAX];
    char *slash = gt_modules_find(runtime, path, sizeof path) ? strrchr(path, '/') : NULL;
    if (!slash)
        return NULL;
    *slash = '\0';
    char *major = slash + sizeof runtime;
    major[strcspn(major, ".")] = '\0';
    return open_under(path, from_runtime, major);
}

static void *open_installed(const char *major)
{
    char name[32];
    snprintf(name, sizeof name, "libcupti.so.%s", major);
    void *library = open_library(name);
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda",
                              "/opt/cuda"};
    for (size_t i = 0; i < sizeof toolkits / sizeof *toolkits && !library; i++)
        library = open_under(toolkits[i], from_toolkit, major);
    return library;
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
    if (!library)
        library = open_beside_runtime();
    if (!library)
        library = open_installed("13");
    if (!library)
        library = open_installed("12");
    if (!library)
        gt_spool_stop(GT_WIRE_STOP_NO_CUPTI,
                      "CUPTI (libcupti.so.13 or .12) was not found; install the CUDA toolkit's "
                      "cuda-cupti package, or name the file in " GT_ENV_CUPTI);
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
