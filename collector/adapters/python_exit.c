/* The forked workers of Python's multiprocessing end with os._exit, which runs no exit handler.
 * Their last GPU records would be lost, so the interpreter's calls of _exit come here first. */
#include "collector/adapters/adapters.h"

#include "collector/adapters/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

/* Programs also use os._exit to escape from a hang. */
enum {
    PATIENCE_MS = 1000
};

_Noreturn static void finish_and_exit(int status)
{
    gt_inject_finish(PATIENCE_MS);
    _Exit(status);
}

static void start(void)
{
    void *function = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    Dl_info info;
    struct link_map *map;
    if (!function || !dladdr1(function, &info, (void **)&map, RTLD_DL_LINKMAP))
        return;
    void *interpreter = dlopen(*map->l_name ? map->l_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    if (!interpreter)
        return;
    gt_imports_redirect(interpreter, "_exit", (void (*)(void))finish_and_exit);
    dlclose(interpreter);
}

const struct gt_hooks gt_python_exit_hooks = {.start = start};
