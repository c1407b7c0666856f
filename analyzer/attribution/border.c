#include "analyzer/attribution/border.h"

#include <fnmatch.h>
#include <string.h>

#include "analyzer/attribution/framework.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/pattern.h"
#include "common/text.h"

/* Files known by name, wherever they were installed. The first match wins. */
static const struct {
    const char *name;
    gt_side side;
} names[] = {
    {"libcuda.so*", GT_SIDE_CUDA},       {"libcudart*", GT_SIDE_CUDA},
    {"libcupti*", GT_SIDE_CUDA},         {"libnvidia-*", GT_SIDE_CUDA},
    {"libgputrace-*", GT_SIDE_CUDA},     {"libToolsInjection*", GT_SIDE_CUDA},
    {"*.cudafe1.*", GT_SIDE_CUDA},       {"cuda_runtime*.h", GT_SIDE_CUDA},
    {"host_runtime.h", GT_SIDE_CUDA},    {"device_functions.h", GT_SIDE_CUDA},
    {"nvtx*.h", GT_SIDE_CUDA},           {"nvtx3.hpp", GT_SIDE_CUDA},
    {"gputrace.h", GT_SIDE_CUDA},

    {"libc.so*", GT_SIDE_SYSTEM},        {"libc-[0-9]*", GT_SIDE_SYSTEM},
    {"ld-*.so*", GT_SIDE_SYSTEM},        {"libdl[.-]*", GT_SIDE_SYSTEM},
    {"libpthread[.-]*", GT_SIDE_SYSTEM}, {"libstdc++.so*", GT_SIDE_SYSTEM},
    {"libgcc_s*", GT_SIDE_SYSTEM},       {"lib[at]san.so*", GT_SIDE_SYSTEM},
    {"libffi[.-]*", GT_SIDE_SYSTEM},     {"_ctypes.*", GT_SIDE_SYSTEM},
    {"libpython*", GT_SIDE_SYSTEM},      {"python", GT_SIDE_SYSTEM},
    {"python[23]", GT_SIDE_SYSTEM},      {"python[23].[0-9]*", GT_SIDE_SYSTEM},
    {"libjvm.so", GT_SIDE_SYSTEM},       {"libjli.so", GT_SIDE_SYSTEM},
    {"<frozen *>", GT_SIDE_SYSTEM},      {"<built-in*>", GT_SIDE_SYSTEM},
    {"[[]*]", GT_SIDE_SYSTEM}, /* the kernel and the vDSO */

    {"libcublas*", GT_SIDE_LIBRARY},     {"libcusparse*", GT_SIDE_LIBRARY},
    {"libcufft*", GT_SIDE_LIBRARY},      {"libcusolver*", GT_SIDE_LIBRARY},
    {"libcurand*", GT_SIDE_LIBRARY},     {"libcudnn*", GT_SIDE_LIBRARY},
    {"libcutensor*", GT_SIDE_LIBRARY},   {"libnccl*", GT_SIDE_LIBRARY},
    {"libnvrtc*", GT_SIDE_LIBRARY},      {"libmpi.so*", GT_SIDE_LIBRARY},
};

/* Folders that hold other people's code, wherever they lie. The frameworks add their own. */
static const char *const library_folders[] = {"/site-packages/",
                                              "/dist-packages/",
                                              "/include/cccl/",
                                              "/include/cub/",
                                              "/include/cuda/",
                                              "/include/rmm/",
                                              NULL};
static const char *const system_folders[] = {"/include/c++/", "/lib/python3", "/lib64/python3",
                                             NULL};

static const char *const system_roots[] = {
    "/usr/include/",       "/usr/lib/",       "/usr/lib64/",     "/lib/",        "/lib64/",
    "/usr/local/include/", "/usr/local/lib/", "/usr/local/cuda", "/opt/nvidia/",
};

/* PyTorch's profiler writes paths without the part up to site-packages. */
static const char packages[] =
    "numpy/*|multiprocessing/*|threading.py*|typing.py*|contextlib.py*|functools.py*|runpy.py*";

typedef struct {
    const char *part; /* NULL if the path lies in no known folder */
    gt_side side;
    bool generated; /* names below it are made up from the user's */
} known_folder;

static const char *first_part(const char *const *parts, const char *path)
{
    while (parts && *parts && !strstr(path, *parts))
        parts++;
    return parts ? *parts : NULL;
}

static known_folder find_folder(const char *path)
{
    const char *part = first_part(library_folders, path);
    for (GT_EACH_FRAMEWORK(framework)) {
        if (!part && framework->generated_folder && strstr(path, framework->generated_folder))
            return (known_folder){framework->generated_folder, GT_SIDE_LIBRARY, true};
        part = part ? part : first_part(framework->folders, path);
    }
    return part ? (known_folder){part, GT_SIDE_LIBRARY, false}
                : (known_folder){first_part(system_folders, path), GT_SIDE_SYSTEM, false};
}

static bool is_system_path(const char *path)
{
    for (size_t i = 0; i < GT_COUNT(system_roots); i++)
        if (gt_text_starts(path, system_roots[i]))
            return true;
    return false;
}

gt_side gt_border_side(const char *path)
{
    if (path == NULL)
        return GT_SIDE_USER;
    for (size_t i = 0; i < GT_COUNT(names); i++)
        if (fnmatch(names[i].name, gt_path_base(path), 0) == 0)
            return names[i].side;
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->file_names, gt_path_base(path)) ||
            (framework->is_generated && framework->is_generated(gt_path_base(path))))
            return GT_SIDE_LIBRARY;
    known_folder folder = find_folder(path);
    if (folder.part)
        return folder.side;
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->packages, path))
            return GT_SIDE_LIBRARY;
    return gt_pattern_matches(packages, path) || is_system_path(path) ? GT_SIDE_LIBRARY
                                                                      : GT_SIDE_USER;
}

/* The length of the longest entry that names the path or one of its folders. An entry that is not
 * absolute may start at any folder. */
static size_t longest_match(const gt_path_list *list, const char *path)
{
    size_t longest = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *entry = list->items[i] + (gt_text_starts(list->items[i], "./") ? 2 : 0);
        size_t length = strlen(entry);
        for (const char *at = path; length && (at = strstr(at, entry)) != NULL; at++) {
            bool starts = at == path || (*entry != '/' && at[-1] == '/');
            bool ends = entry[length - 1] == '/' || at[length] == '/' || at[length] == '\0' ||
                        gt_text_starts(at + length, ".so") || gt_text_ends(entry, ".so");
            if (starts && ends && (size_t)(at - path) + length > longest)
                longest = (size_t)(at - path) + length;
        }
    }
    return longest;
}

bool gt_border_chosen(const gt_options *options, const char *path, gt_side *side)
{
    if (options == NULL || path == NULL)
        return false;
    size_t user = longest_match(&options->user_code, path);
    size_t library = longest_match(&options->libraries, path);
    if (user || library)
        *side = user >= library ? GT_SIDE_USER : GT_SIDE_LIBRARY;
    return user || library;
}

char *gt_border_scrub(const char *path)
{
    if (path == NULL)
        return NULL;
    known_folder folder = find_folder(path);
    const char *base = gt_path_base(path);
    if (folder.generated)
        return gt_format("...%s.../%s", folder.part, base);
    if (folder.part)
        return gt_format("...%s", strstr(path, folder.part));
    if (is_system_path(path) || (*path != '/' && gt_border_side(path) != gt_border_side(base)))
        return gt_strdup(path);
    return gt_strdup(base);
}
