/* The search for a CUPTI library, for a traced program that has not loaded one. The injected
 * library and `gputrace doctor` both use these functions, so the doctor names the file that a
 * recording would use. */
#ifndef GT_SCHEMAS_WIRE_CUPTI_H
#define GT_SCHEMAS_WIRE_CUPTI_H

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    GT_CUPTI_OLDEST_MAJOR = 12,
    GT_CUPTI_NEWEST_MAJOR = 13,
};

/* A driver supports every CUPTI of its own major version, and older ones. `driver_version` is
 * cuDriverGetVersion's, or 0 if it is unknown. */
static inline int gt_cupti_newest_major(int driver_version)
{
    int major = driver_version / 1000;
    return major && major < GT_CUPTI_NEWEST_MAJOR ? major : GT_CUPTI_NEWEST_MAJOR;
}

/* Opens the first libcupti.so.MAJOR in the folders under `root`. The list ends with NULL. */
static inline void *gt_cupti_open_under(const char *root, const char *const *folders, int major)
{
    void *library = NULL;
    for (; root && *root && *folders && !library; folders++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s/libcupti.so.%d", root, *folders, major) < PATH_MAX)
            library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return library;
}

static inline void *gt_cupti_open_newest(const char *root, const char *const *folders,
                                         int driver_version)
{
    void *library = NULL;
    for (int major = gt_cupti_newest_major(driver_version);
         major >= GT_CUPTI_OLDEST_MAJOR && !library; major--)
        library = gt_cupti_open_under(root, folders, major);
    return library;
}

/* `toolkit` is a toolkit's folder, or NULL. */
static inline void *gt_cupti_open_in_toolkit(const char *toolkit, int driver_version)
{
    static const char *const folders[] = {"lib64", "extras/CUPTI/lib64", "lib", NULL};
    return gt_cupti_open_newest(toolkit, folders, driver_version);
}

/* In the wheel, the collector is site-packages/gputrace/_native/lib/gputrace/FILE, and NVIDIA's
 * wheels, which PyTorch and JAX depend on, are in site-packages/nvidia. `collector` may be NULL. */
static inline void *gt_cupti_open_in_wheels(const char *collector, int driver_version)
{
    static const char *const folders[] = {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib", NULL};
    const char *package = collector ? strstr(collector, "/gputrace/_native/lib/") : NULL;
    if (!package)
        return NULL;
    char packages[PATH_MAX];
    snprintf(packages, sizeof packages, "%.*s", (int)(package - collector), collector);
    return gt_cupti_open_newest(packages, folders, driver_version);
}

static inline void *gt_cupti_open_on_library_path(int driver_version)
{
    void *library = NULL;
    for (int major = gt_cupti_newest_major(driver_version);
         major >= GT_CUPTI_OLDEST_MAJOR && !library; major--) {
        char name[32];
        snprintf(name, sizeof name, "libcupti.so.%d", major);
        library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    }
    return library;
}

/* Opens the first installed CUPTI that the driver supports, or returns NULL. Container images set
 * CUDA_HOME to the usual folder, which is then no choice of the user's and keeps its usual rank. */
static inline void *gt_cupti_open_installed(const char *collector, int driver_version)
{
    static const char usual[] = "/usr/local/cuda";
    const char *chosen[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH")};
    void *library = NULL;
    for (size_t i = 0; i < sizeof chosen / sizeof *chosen && !library; i++)
        if (chosen[i] && strcmp(chosen[i], usual) != 0)
            library = gt_cupti_open_in_toolkit(chosen[i], driver_version);
    if (!library)
        library = gt_cupti_open_in_wheels(collector, driver_version);
    if (!library)
        library = gt_cupti_open_on_library_path(driver_version);
    if (!library)
        library = gt_cupti_open_in_toolkit(usual, driver_version);
    return library ? library : gt_cupti_open_in_toolkit("/opt/cuda", driver_version);
}

static inline const char *gt_cupti_wanted(int driver_version)
{
    return gt_cupti_newest_major(driver_version) == GT_CUPTI_NEWEST_MAJOR
               ? "libcupti.so.13 or .12"
               : "libcupti.so.12, the newest that this driver supports,";
}

#endif
