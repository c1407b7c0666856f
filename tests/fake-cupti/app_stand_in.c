/* The part of the test program that only the stand-in has. Managed memory is here, so that no
 * script can use it on a real GPU, which it can hang. */
#include "tests/fake-cupti/app.h"
#include "tests/fake-cupti/fake.h"

#include <stddef.h>

int app_launch(const char *name, int microseconds, void *stream)
{
    return fake_launch(name, microseconds, stream);
}

int app_driver_launch(const char *name, int microseconds, void *stream)
{
    struct CUfunc_st kernel = {name, microseconds * INT64_C(1000), NULL};
    CUlaunchConfig config = {.gridDimX = 4, .blockDimX = 128, .hStream = stream};
    return cuLaunchKernelEx(&config, &kernel, NULL, NULL);
}

int app_instantiate(void **graph)
{
    return cuGraphInstantiateWithFlags((CUgraphExec *)graph, *graph, 0);
}

int app_reserve(void **address, uint64_t bytes)
{
    static _Atomic uint64_t next = UINT64_C(0x300000000000);
    *(uint64_t *)address = atomic_fetch_add(&next, bytes);
    return 0;
}

COMMAND(managed)
{
    return cudaMallocManaged(&VALUE(1), SIZE(2), cudaMemAttachGlobal);
}

#if CUDA_VERSION >= 13000
#define PLACE(device)                                                                              \
    (CUmemLocation)                                                                                \
    {                                                                                              \
        .type = (device) < 0 ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE,            \
        .id = (device) < 0 ? 0 : (int)(device)                                                     \
    }
#define PLACE_AND_FLAGS(device) PLACE(device), 0
#else
#define PLACE(device) (int)(device)
#define PLACE_AND_FLAGS(device) PLACE(device)
#endif

COMMAND(prefetch)
{
    return cuMemPrefetchAsync(ADDRESS(1), SIZE(2), PLACE_AND_FLAGS(NUMBER(3)), stream(s->words[4]));
}

COMMAND(advise)
{
    return cuMemAdvise(ADDRESS(1), SIZE(2), (CUmem_advise)NUMBER(3), PLACE(NUMBER(4)));
}

COMMAND(plant)
{
    fake_charge(fake_context()->device, NUMBER(1));
    return 0;
}

const struct command managed_commands[] = {
    {"plant", do_plant, 1},
    {"managed", do_managed, 2},
    {"prefetch", do_prefetch, 3},
    {"advise", do_advise, 4},
    {NULL, NULL, 0},
};
