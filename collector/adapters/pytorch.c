/* Looks inside PyTorch's caching allocator. It reports each block and each refusal to two plain
 * functions of libc10 that exist for its profiler, whether one runs or not. Those calls are led
 * through here, which needs no Python and serves C++ programs too. They come under the allocator's
 * lock, so nothing here may call PyTorch or take the GIL. */
#include "collector/adapters/cache.h"
#include "collector/adapters/imports.h"
#include "collector/inject/modules.h"

#include <dlfcn.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_REFUSAL "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define CURRENT_ALLOCATOR "_ZN3c104cuda20CUDACachingAllocator9allocatorE"
#define IS_SIMPLE_DATA_PTR "_ZNK3c109Allocator18is_simple_data_ptrERKNS_7DataPtrE"

/* Places in the virtual table of a c10::Allocator. */
enum {
    TYPE_INFO_SLOT = -1,
    ALLOCATE_SLOT = 2,
    IS_SIMPLE_DATA_PTR_SLOT = 3,
};

/* c10::Device */
struct torch_device {
    int8_t type, index;
};

static void (*report_usage)(void *, int64_t, size_t, size_t, struct torch_device);
static void (*report_refusal)(int64_t, size_t, size_t, struct torch_device);

/* Allocator::allocate(size_t). On x86-64 the place for its result is passed first. */
static void *(*allocate_tensor)(void *result, void *allocator, size_t bytes);
static _Thread_local size_t asked_bytes; /* by the allocate() that this thread is in, or 0 */

static atomic_bool searching;
/* The share of each device that the allocator may reserve; 0 if it was never set. */
static _Atomic double fractions[GT_ADAPTER_DEVICES];
static double configured_fraction;

static void set_totals(struct gt_pool *pool, int64_t used_bytes, size_t reserved_bytes)
{
    const struct gt_wire_device *device = gt_driver_device(pool->device);
    double fraction = fractions[pool->device] ? fractions[pool->device] : configured_fraction;
    pool->limit_bytes = device && fraction > 0 && fraction < 1
                            ? (int64_t)(fraction * (double)device->memory_bytes)
                            : 0;
    pool->used_bytes = used_bytes;
    gt_cache_set_reserved(pool, (int64_t)reserved_bytes);
}

/* `change` is negative for a free; the totals include it. */
static void on_usage(void *address, int64_t change, size_t used, size_t reserved,
                     struct torch_device device)
{
    struct gt_pool *pool = change ? gt_cache_enter(GT_POOL_PYTORCH, device.index) : NULL;
    if (pool) {
        struct gt_wire_piece piece = {.address = (uintptr_t)address,
                                      .bytes = (uint64_t)llabs(change)};
        if (change > 0) {
            piece.stack = gt_cache_owner();
            piece.asked_bytes = asked_bytes <= piece.bytes ? asked_bytes : 0;
            asked_bytes = 0;
        }
        set_totals(pool, (int64_t)used - change, reserved);
        gt_pool_piece(pool, change > 0 ? GT_MEMORY_ALLOCATED : GT_MEMORY_RELEASED, piece);
        gt_cache_leave();
    }
    report_usage(address, change, used, reserved, device);
}

static void on_refusal(int64_t bytes, size_t used, size_t reserved, struct torch_device device)
{
    struct gt_pool *pool = gt_cache_enter(GT_POOL_PYTORCH, device.index);
    if (pool) {
        set_totals(pool, (int64_t)used, reserved);
        gt_pool_piece(pool, GT_MEMORY_REFUSED,
                      (struct gt_wire_piece){.bytes = (uint64_t)bytes, .stack = gt_inject_stack()});
        gt_cache_leave();
    }
    asked_bytes = 0;
    report_refusal(bytes, used, reserved, device);
}

static void *on_allocate(void *result, void *allocator, size_t bytes)
{
    asked_bytes = bytes;
    return allocate_tensor(result, allocator, bytes);
}

/* A block can be a MiB larger than its tensor, and only allocate() knows the tensor's size. Its
 * slot is replaced only if the class and the next slot are the expected ones. */
static void watch_requests(void *library)
{
#if defined(__x86_64__)
    uintptr_t *const *const *current = dlsym(library, CURRENT_ALLOCATOR);
    uintptr_t *table = current && *current ? **current : NULL;
    const char *const *type = table ? (const char *const *)table[TYPE_INFO_SLOT] : NULL;
    if (!type || !strstr(type[1], "NativeCachingAllocator") ||
        table[IS_SIMPLE_DATA_PTR_SLOT] != (uintptr_t)dlsym(library, IS_SIMPLE_DATA_PTR))
        return;
    allocate_tensor = (__typeof__(allocate_tensor))table[ALLOCATE_SLOT];
    gt_imports_overwrite(&table[ALLOCATE_SLOT], (uintptr_t)on_allocate);
#else
    (void)library;
    (void)on_allocate;
#endif
}

/* The Python adapter calls this for torch.cuda.set_per_process_memory_fraction. */
GT_EXPORT void gputrace_pytorch_fraction(int device, double fraction);

void gputrace_pytorch_fraction(int device, double fraction)
{
    if (gt_adapter_knows_device(device))
        fractions[device] = fraction;
}

static double read_configured_fraction(void)
{
    const char *settings = getenv("PYTORCH_CUDA_ALLOC_CONF");
    settings = settings ? settings : getenv("PYTORCH_ALLOC_CONF");
    const char *setting = settings ? strstr(settings, "per_process_memory_fraction") : NULL;
    const char *colon = setting ? strchr(setting, ':') : NULL;
    locale_t plain = colon ? newlocale(LC_NUMERIC_MASK, "C", (locale_t)0) : (locale_t)0;
    if (!plain)
        return 0;
    double fraction = strtod_l(colon + 1, NULL, plain);
    freelocale(plain);
    return fraction;
}

static void attach(const char *path)
{
    /* Never closed: its table points here from now on. */
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (library) {
        report_usage = (__typeof__(report_usage))dlsym(library, REPORT_USAGE);
        report_refusal = (__typeof__(report_refusal))dlsym(library, REPORT_REFUSAL);
        watch_requests(library);
    }
    configured_fraction = read_configured_fraction();
    if (!report_usage || !gt_imports_redirect(library, REPORT_USAGE, (void (*)(void))on_usage))
        gt_inject_note("pools", "This PyTorch does not report its allocator's blocks in a way that "
                                "gputrace knows, so the inside of its pool was not recorded.");
    else if (!report_refusal ||
             !gt_imports_redirect(library, REPORT_REFUSAL, (void (*)(void))on_refusal))
        gt_inject_note("pools", "This PyTorch does not report running out of memory in a way that "
                                "gputrace knows, so its refusals were not recorded.");
}

static void start(void)
{
    searching = gt_cache_is_wanted(GT_POOL_PYTORCH);
}

/* PyTorch may be loaded after CUDA has started, but hands out nothing before it has allocated. */
static void before(const struct gt_hook_call *call)
{
    static _Atomic uint64_t searched_loads;
    if (!searching || (call->cause != GT_HOOK_ALLOCATE && call->cause != GT_HOOK_CONTEXT))
        return;
    uint64_t loads = gt_modules_changes().loads;
    if (loads == searched_loads)
        return;
    char *path = malloc(PATH_MAX);
    if (path && gt_modules_find("libc10_cuda.so", path, PATH_MAX) &&
        atomic_exchange(&searching, false))
        attach(path);
    searched_loads = loads;
    free(path);
}

const struct gt_hooks gt_pytorch_hooks = {.start = start, .before = before};
