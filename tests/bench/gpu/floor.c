/* The least that any tracer on CUPTI can cost: it asks for the GPU's activity and throws it away.
 FLOOR_CALLBACKS adds a launch's "runtime" or "driver" callbacks, or both, doing nothing. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CUPTI(function) ((__typeof__(function) *)dlsym(library, #function))

/* Small buffers come back from malloc warm; large ones would cost a page fault every few records.
 */
enum {
    BUFFER_BYTES = 120 * 1024
};

static void on_request(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static void on_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(buffer);
}

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const void *call)
{
    (void)unused, (void)domain, (void)id, (void)call;
}

static bool subscribe(void *library)
{
    const char *wanted = getenv("FLOOR_CALLBACKS");
    CUpti_SubscriberHandle subscriber;
    return !wanted ||
           !(CUPTI(cuptiSubscribe)(&subscriber, on_call, NULL) ||
             CUPTI(cuptiEnableCallback)(strstr(wanted, "runtime") != NULL, subscriber,
                                        CUPTI_CB_DOMAIN_RUNTIME_API,
                                        CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000) ||
             CUPTI(cuptiEnableCallback)(strstr(wanted, "driver") != NULL, subscriber,
                                        CUPTI_CB_DOMAIN_DRIVER_API,
                                        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
}

int InitializeInjection(void);

int InitializeInjection(void)
{
    char name[32];
    snprintf(name, sizeof name, "libcupti.so.%d", CUDA_VERSION / 1000);
    void *library = dlopen(name, RTLD_NOW);
    /* A floor that traced nothing would pass for a very low one. */
    if (!library || !subscribe(library) ||
        CUPTI(cuptiActivityRegisterCallbacks)(on_request, on_complete) ||
        CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
        CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMCPY) ||
        CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMSET)) {
        fprintf(stderr, "floor: %s cannot trace\n", name);
        abort();
    }
    return 1;
}
