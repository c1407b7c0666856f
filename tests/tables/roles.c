/* Prints what the table of calls says of each symbol on the standard input. */
#include <stdio.h>
#include <stdlib.h>

#include "schemas/calls.h"

int main(void)
{
    static const char *const roles[] = {
        [GT_ROLE_LAUNCH] = "launch",
        [GT_ROLE_HOST_FUNCTION] = "launch",
        [GT_ROLE_COPY] = "copy",
        [GT_ROLE_COPY_ASYNC] = "async-copy",
        [GT_ROLE_SYNCHRONIZE] = "synchronize",
        [GT_ROLE_EVENT_RECORD] = "record",
        [GT_ROLE_STREAM_WAIT] = "wait",
        [GT_ROLE_DESTROY_CONTEXT] = NULL,
    };
    for (char symbol[256]; scanf("%255s", symbol) == 1;) {
        char *name = gt_calls_plain_name(symbol);
        const gt_call_type *type = gt_calls_find(name);
        const char *role = roles[type->role] ? roles[type->role] : "other";
        printf("%s %s\n", name, type->name[0] == '*' ? "unknown" : role);
        free(name);
    }
    return 0;
}
