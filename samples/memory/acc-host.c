/* A host that knows nothing of CUDA: it opens an OpenACC library, calls it, waits and closes it.
 *
 * idle    leaves the context open while it waits
 * churn   shuts the runtime down after every call, so that the next one makes a new context
 * fixed   makes all its calls, and shuts down once before it waits */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    COUNT = 1 << 20,
    CALLS = 4,
    WAIT_S = 2
};

static float values[COUNT];

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void *found(void *thing)
{
    if (!thing) {
        fprintf(stderr, "acc-host: %s\n", dlerror());
        exit(1);
    }
    return thing;
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    int churn = strcmp(mode, "churn") == 0, fixed = strcmp(mode, "fixed") == 0;
    if (!churn && !fixed && strcmp(mode, "idle") != 0) {
        fprintf(stderr, "usage: %s idle|churn|fixed\n", argv[0]);
        return 2;
    }
    /* Without this, a missing plugin or GPU would quietly run the loops on the CPU. */
    setenv("ACC_DEVICE_TYPE", "nvidia", 1);
    void *library = found(dlopen("libacc-smooth.so", RTLD_NOW));
    void (*smooth)(float *, int) = found(dlsym(library, "smooth"));
    void (*shut_down)(void) = found(dlsym(library, "smooth_shut_down"));

    double later_calls_ms = 0;
    for (int call = 0; call < CALLS; call++) {
        double start = now_ms();
        smooth(values, COUNT); // culprit
        if (churn)
            shut_down();
        if (call > 0)
            later_calls_ms += now_ms() - start;
    }
    if (fixed)
        shut_down();
    if (!churn)
        sleep(WAIT_S);
    dlclose(library);

    printf("calls: %d\ncontexts: %d\n", CALLS, churn ? CALLS : 1);
    printf("idle_ns: %lld\n", churn ? 0 : WAIT_S * 1000000000LL);
    printf("later_calls_ms: %.3f\n", later_calls_ms);
    return values[COUNT - 1] == 1.875F ? 0 : 1;
}
