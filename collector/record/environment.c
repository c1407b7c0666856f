#include "collector/record/environment.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/vector.h"

static const char *const kept[] = {
    "CUDA_*",
    "CUBLAS*",
    "CUDNN_*",
    "CUFFT_*",
    "CUSPARSE*",
    "CUSOLVER*",
    "NCCL_*",
    "NVIDIA_TF32_OVERRIDE",
    "CUPY_*",
    "PYTORCH_*ALLOC_CONF",
    "PYTORCH_*CUDA*",
    "TORCH_*CUDNN*",
    "XLA_PYTHON_CLIENT_*",
    "TF_GPU_ALLOCATOR",
    "TF_FORCE_GPU_ALLOW_GROWTH",
    "ACC_DEVICE_*",
};
static const char *const never_kept[] = {"CUDA_INJECTION*", "*KEY*",   "*TOKEN*",
                                         "*SECRET*",        "*PASSW*", "*_URL*"};

/* The innermost launcher comes first: torchrun is often started by srun. */
static const char *const rank_names[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                         "SLURM_PROCID"};

char **gt_environment_of(pid_t pid, bool or_ours)
{
    GT_VECTOR(char *) list = {0};
    char path[32], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%d/environ", (int)pid);
    FILE *file = pid ? fopen(path, "re") : NULL;
    for (size_t size = 0; file && getdelim(&entry, &size, '\0', file) > 0;)
        gt_vector_push(&list, gt_strdup(entry));
    free(entry);
    if (file)
        fclose(file);
    if (list.count == 0 && or_ours)
        for (char **variable = environ; *variable; variable++)
            gt_vector_push(&list, gt_strdup(*variable));
    gt_vector_push(&list, NULL);
    return list.items;
}

void gt_environment_free(char **variables)
{
    for (char **variable = variables; *variable; variable++)
        free(*variable);
    free(variables);
}

static const char *value_of(const char *variable, const char *name)
{
    size_t length = strlen(name);
    return strncmp(variable, name, length) == 0 && variable[length] == '=' ? variable + length + 1
                                                                           : NULL;
}

void gt_environment_set(char ***variables, const char *name, const char *value)
{
    size_t count = 0;
    for (char **variable = *variables; *variable; variable++) {
        if (value_of(*variable, name))
            free(*variable);
        else
            (*variables)[count++] = *variable;
    }
    *variables = gt_realloc(*variables, count + 2, sizeof **variables);
    if (value)
        (*variables)[count++] = gt_format("%s=%s", name, value);
    (*variables)[count] = NULL;
}

int64_t gt_environment_rank(char *const *variables)
{
    for (size_t i = 0; i < GT_COUNT(rank_names); i++) {
        for (char *const *variable = variables; *variable; variable++) {
            const char *value = value_of(*variable, rank_names[i]);
            if (value && *value && value[strspn(value, "0123456789")] == '\0')
                return strtoll(value, NULL, 10);
        }
    }
    return GT_NONE;
}

static bool matches(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

void gt_environment_store(gt_writer *writer, int64_t process, char *const *variables)
{
    for (; *variables; variables++) {
        const char *equals = strchr(*variables, '=');
        if (equals == NULL)
            continue;
        char *name = gt_format("%.*s", (int)(equals - *variables), *variables);
        if (matches(name, kept, GT_COUNT(kept)) && !matches(name, never_kept, GT_COUNT(never_kept)))
            gt_writer_add(writer, &gt_environment_table,
                          &(gt_environment_row){0, process, name, equals + 1});
        free(name);
    }
}
