#include "collector/inject/functions.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* By the name after "cuda" or "cu"; the first match counts. A function that is in no row may wait:
 * that includes those of CUDA versions to come. */
static const struct rule {
    const char *pattern;
    enum gt_interest interest;
    enum gt_hook_cause cause;
} rules[] = {
    {"Launch*|GraphLaunch*|EventRecord*|*RecordEvent|*WaitEvent|Memset*Async|StreamAddCallback",
     GT_QUEUES, GT_HOOK_NONE},
    {"StreamWaitValue*|StreamWriteValue*|StreamBatchMemOp", GT_QUEUES, GT_HOOK_NONE},
    /* These queue nothing, but are as frequent and as quick. */
    {"EventCreate*|EventDestroy", GT_QUEUES, GT_HOOK_NONE},
    {"CtxCreate|CtxDestroy|DevicePrimaryCtxRe*", GT_MAY_WAIT, GT_HOOK_CONTEXT},
    {"ModuleLoad*|ModuleUnload|LibraryLoad*|LibraryUnload|FuncLoad", GT_MAY_WAIT, GT_HOOK_MODULE},
    {"CtxSetLimit", GT_MAY_WAIT, GT_HOOK_LIMIT},
    {"MemAlloc*|MemHostAlloc|MemHostRegister|MemCreate|*Array*Create", GT_MAY_WAIT,
     GT_HOOK_ALLOCATE},
    {"MemFree*|MemHostUnregister|MemRelease|MemUnmap|*ArrayDestroy", GT_MAY_WAIT, GT_HOOK_FREE},
    {"MemPoolCreate|MemPoolDestroy|MemPoolTrimTo|DeviceGraphMemTrim|GraphAddMemAllocNode",
     GT_MAY_WAIT, GT_HOOK_POOL},
    {"StreamCreate*|StreamDestroy|GraphInstantiate*|GraphExecDestroy|GraphUpload", GT_MAY_WAIT,
     GT_HOOK_OBJECT},
    {"CtxSynchronize|StreamSynchronize|EventSynchronize", GT_MAY_WAIT, GT_HOOK_SYNCHRONIZE},
    {"MemGetInfo|GetDeviceProperties", GT_MAY_WAIT, GT_HOOK_NONE},
    /* These make a context or load code, the first time. */
    {"SetDevice|GetSymbol*|FuncGetAttributes|ModuleGetFunction|ModuleGetGlobal|LibraryGetModule|"
     "LibraryGetGlobal",
     GT_QUIET, GT_HOOK_NONE},
    {"*Get*|*Attribute|*Attributes|*Occupancy*|Peek*|*Version|DeviceTotalMem|*CanAccessPeer|Init",
     GT_IGNORED, GT_HOOK_NONE},
    {"CtxSetCurrent|CtxPushCurrent|CtxPopCurrent|*CallConfiguration|ConfigureCall|SetupArgument",
     GT_IGNORED, GT_HOOK_NONE},
    {"StreamIsCapturing|ThreadExchangeStreamCaptureMode|EventElapsedTime", GT_IGNORED,
     GT_HOOK_NONE},
    {"TensorMap*|CreateChannelDesc|FuncSet*|FuncIsLoaded|KernelSet*|Register*|Unregister*|"
     "InitModule|UserObject*|DeviceComputeCapability",
     GT_IGNORED, GT_HOOK_NONE},
};

static bool matches(const char *patterns, const char *stem)
{
    while (*patterns) {
        int length = (int)strcspn(patterns, "|");
        char pattern[48];
        snprintf(pattern, sizeof pattern, "%.*s", length, patterns);
        if (fnmatch(pattern, stem, 0) == 0)
            return true;
        patterns += length + (patterns[length] == '|');
    }
    return false;
}

bool gt_function_describe(const char *full_name, struct gt_function *function)
{
    full_name += strspn(full_name, "_");
    function->name = strndup(full_name, strcspn(full_name, "_"));
    if (!function->name)
        return false;
    bool is_driver = strncmp(full_name, "cuda", 4) != 0;
    const char *stem = function->name + strnlen(function->name, is_driver ? 2 : 4);
    const char *per_thread = strstr(full_name, "_pt");
    function->flags = (is_driver ? GT_WIRE_DRIVER_API : 0) | (per_thread ? GT_WIRE_PER_THREAD : 0);
    function->launches = matches("Launch*Kernel*|GraphLaunch*", stem);
    function->interest = GT_MAY_WAIT;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (matches(rules[i].pattern, stem)) {
            function->interest = (uint8_t)rules[i].interest;
            function->cause = (uint8_t)(is_driver ? rules[i].cause : GT_HOOK_NONE);
            break;
        }
    if (is_driver)
        function->signature = gt_function_signature(
            full_name, per_thread ? (size_t)(per_thread - full_name) : strlen(full_name));
    function->stream_offset = gt_function_stream_offset(function->signature);
    return true;
}
