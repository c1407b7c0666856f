#include "collector/record/process/environment.h"

#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/vector.h"

char **gt_environment_copy(void)
{
    GT_VECTOR(char *) list = {0};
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

void gt_environment_set(char ***variables, const char *name, const char *value)
{
    size_t count = 0, length = strlen(name);
    for (char **variable = *variables; *variable; variable++) {
        if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
            free(*variable);
        else
            (*variables)[count++] = *variable;
    }
    *variables = gt_realloc(*variables, count + 2, sizeof **variables);
    if (value)
        (*variables)[count++] = gt_format("%s=%s", name, value);
    (*variables)[count] = NULL;
}
