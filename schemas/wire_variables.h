/* Chooses the environment variables that a trace keeps. Traces get attached to public bug
 * reports, so it keeps only those that change how CUDA or its libraries behave, and the rank. */
#ifndef GT_SCHEMAS_WIRE_VARIABLES_H
#define GT_SCHEMAS_WIRE_VARIABLES_H

#include <fnmatch.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool gt_wire_name_matches(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

/* `variable` is NAME=VALUE. */
static inline bool gt_wire_variable_is_kept(const char *variable)
{
    // clang-format off
    static const char *const kept[] = {
        "CUDA_*", "CUBLAS*", "CUDNN_*", "CUFFT_*", "CUSPARSE*", "CUSOLVER*", "NCCL_*", "CUPY_*",
        "NVIDIA_TF32_OVERRIDE", "PYTORCH_*ALLOC_CONF", "PYTORCH_*CUDA*", "TORCH_*CUDNN*",
        "XLA_PYTHON_CLIENT_*", "TF_GPU_ALLOCATOR", "TF_FORCE_GPU_ALLOW_GROWTH", "ACC_DEVICE_*",
        NULL};
    static const char *const never[] = {
        "CUDA_INJECTION*", "*KEY*", "*TOKEN*", "*SECRET*", "*PASSW*", "*_URL*", NULL};
    // clang-format on
    char name[128] = "";
    size_t length = strcspn(variable, "=");
    if (variable[length] != '=' || length >= sizeof name)
        return false;
    memcpy(name, variable, length);
    return gt_wire_name_matches(name, kept) && !gt_wire_name_matches(name, never);
}

/* This process's rank under torchrun, Open MPI, MPICH or Slurm, as digits; or NULL. */
static inline const char *gt_wire_rank(void)
{
    /* The innermost launcher comes first: torchrun is often started by srun. */
    static const char *const names[] = {"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                        "PMI_RANK", "SLURM_PROCID",         NULL};
    for (const char *const *name = names; *name; name++) {
        const char *value = getenv(*name);
        if (value && *value && value[strspn(value, "0123456789")] == '\0')
            return value;
    }
    return NULL;
}

#endif
