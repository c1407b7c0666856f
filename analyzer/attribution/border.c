#include "analyzer/attribution/border.h"

#include <fnmatch.h>
#include <string.h>

#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"

/* Files known by name, wherever they were installed. The first match wins. */
static const struct {
    const char *name;
    gt_side side;
} names[] = {
    {"libcuda.so*", GT_SIDE_CUDA},
    {"libcudart*", GT_SIDE_CUDA},
    {"libcupti*", GT_SIDE_CUDA},
    {"libnvidia-*", GT_SIDE_CUDA},
    {"libgputrace-*", GT_SIDE_CUDA},
    {"libToolsInjection*", GT_SIDE_CUDA},
    {"*.cudafe1.*", GT_SIDE_CUDA},
    {"cuda_runtime*.h", GT_SIDE_CUDA},
    {"host_runtime.h", GT_SIDE_CUDA},
    {"device_functions.h", GT_SIDE_CUDA},
    {"nvtx*.h", GT_SIDE_CUDA},
    {"nvtx3.hpp", GT_SIDE_CUDA},
    {"gputrace.h", GT_SIDE_CUDA},

    {"libc.so*", GT_SIDE_SYSTEM},
    {"libc-[0-9]*", GT_SIDE_SYSTEM},
    {"ld-*.so*", GT_SIDE_SYSTEM},
    {"libdl[.-]*", GT_SIDE_SYSTEM},
    {"libpthread[.-]*", GT_SIDE_SYSTEM},
    {"libstdc++.so*", GT_SIDE_SYSTEM},
    {"libgcc_s*", GT_SIDE_SYSTEM},
    {"lib[at]san.so*", GT_SIDE_SYSTEM},
    {"libffi[.-]*", GT_SIDE_SYSTEM},
    {"_ctypes.*", GT_SIDE_SYSTEM},
    {"libpython*", GT_SIDE_SYSTEM},
    {"python", GT_SIDE_SYSTEM},
    {"python[23]", GT_SIDE_SYSTEM},
    {"python[23].[0-9]*", GT_SIDE_SYSTEM},
    {"libjvm.so", GT_SIDE_SYSTEM},
    {"libjli.so", GT_SIDE_SYSTEM},
    {"<frozen *>", GT_SIDE_SYSTEM},
    {"<built-in*>", GT_SIDE_SYSTEM},

    {"<eval_with_key>*", GT_SIDE_LIBRARY},
    {"libcublas*", GT_SIDE_LIBRARY},
    {"libcusparse*", GT_SIDE_LIBRARY},
    {"libcufft*", GT_SIDE_LIBRARY},
    {"libcusolver*", GT_SIDE_LIBRARY},
    {"libcurand*", GT_SIDE_LIBRARY},
    {"libcudnn*", GT_SIDE_LIBRARY},
    {"libcutensor*", GT_SIDE_LIBRARY},
    {"libnccl*", GT_SIDE_LIBRARY},
    {"libnvrtc*", GT_SIDE_LIBRARY},
    {"libtorch*.so*", GT_SIDE_LIBRARY},
    {"libc10*.so*", GT_SIDE_LIBRARY},
    {"libgomp*", GT_SIDE_LIBRARY},
    {"libacc[dh]*.so*", GT_SIDE_LIBRARY},
    {"libmpi.so*", GT_SIDE_LIBRARY},
};

/* Folders that hold other people's code, wherever they lie. In those that are generated, names
 * are made up from the user's. The first match wins. */
static const struct {
    const char *part;
    gt_side side;
    bool generated;
} folders[] = {
    {"/site-packages/", GT_SIDE_LIBRARY, false}, {"/dist-packages/", GT_SIDE_LIBRARY, false},
    {"/torchinductor_", GT_SIDE_LIBRARY, true},  {"/.triton/", GT_SIDE_LIBRARY, true},
    {"/include/cccl/", GT_SIDE_LIBRARY, false},  {"/include/thrust/", GT_SIDE_LIBRARY, false},
    {"/include/cub/", GT_SIDE_LIBRARY, false},   {"/include/cuda/", GT_SIDE_LIBRARY, false},
    {"/include/rmm/", GT_SIDE_LIBRARY, false},   {"/include/ATen/", GT_SIDE_LIBRARY, false},
    {"/include/c10/", GT_SIDE_LIBRARY, false},   {"/include/c++/", GT_SIDE_SYSTEM, false},
    {"/lib/python3", GT_SIDE_SYSTEM, false},     {"/lib64/python3", GT_SIDE_SYSTEM, false},
};

static const char *const system_roots[] = {
    "/usr/include/",       "/usr/lib/",       "/usr/lib64/",     "/lib/",        "/lib64/",
    "/usr/local/include/", "/usr/local/lib/", "/usr/local/cuda", "/opt/nvidia/",
};

/* PyTorch's profiler writes paths without the part up to site-packages. */
static const char *const packages[] = {"torch/",
                                       "torchvision/",
                                       "torchaudio/",
                                       "transformers/",
                                       "diffusers/",
                                       "lightning/",
                                       "pytorch_lightning/",
                                       "accelerate/",
                                       "deepspeed/",
                                       "triton/",
                                       "cupy/",
                                       "numpy/",
                                       "multiprocessing/",
                                       "threading.py",
                                       "typing.py",
                                       "contextlib.py",
                                       "functools.py",
                                       "runpy.py"};

static int find_folder(const char *path)
{
    for (size_t i = 0; i < GT_COUNT(folders); i++)
        if (strstr(path, folders[i].part))
            return (int)i;
    return -1;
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
    int folder = find_folder(path);
    if (folder >= 0)
        return folders[folder].side;
    for (size_t i = 0; i < GT_COUNT(packages); i++)
        if (gt_text_starts(path, packages[i]))
            return GT_SIDE_LIBRARY;
    return is_system_path(path) ? GT_SIDE_LIBRARY : GT_SIDE_USER;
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
    int folder = find_folder(path);
    const char *base = gt_path_base(path);
    if (folder >= 0 && folders[folder].generated)
        return gt_format("...%s.../%s", folders[folder].part, base);
    if (folder >= 0)
        return gt_format("...%s", strstr(path, folders[folder].part));
    if (is_system_path(path) || (*path != '/' && gt_border_side(path) != gt_border_side(base)))
        return gt_strdup(path);
    return gt_strdup(base);
}
