#include "schemas/results.h"

#include <inttypes.h>

#include "common/alloc.h"
#include "common/text.h"

#define REFUSAL GT_RESULT_REFUSAL
#define STICKY GT_RESULT_STICKY
#define ANSWER GT_RESULT_ANSWER

/* The names follow "cudaError" and "CUDA_ERROR_". A test holds them to CUDA's headers. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the rows read best in this order */
static const struct result {
    int number;
    const char *runtime, *driver;
    gt_result_class class;
} results[] = {
    {1, "InvalidValue", "INVALID_VALUE", REFUSAL},
    {2, "MemoryAllocation", "OUT_OF_MEMORY", REFUSAL},
    {3, "InitializationError", "NOT_INITIALIZED", REFUSAL},
    {4, "CudartUnloading", "DEINITIALIZED", ANSWER},
    {5, "ProfilerDisabled", "PROFILER_DISABLED", REFUSAL},
    {6, "ProfilerNotInitialized", "PROFILER_NOT_INITIALIZED", REFUSAL},
    {7, "ProfilerAlreadyStarted", "PROFILER_ALREADY_STARTED", REFUSAL},
    {8, "ProfilerAlreadyStopped", "PROFILER_ALREADY_STOPPED", REFUSAL},
    {9, "InvalidConfiguration", NULL, REFUSAL},
    {10, "VersionTranslation", NULL, REFUSAL},
    {12, "InvalidPitchValue", NULL, REFUSAL},
    {13, "InvalidSymbol", NULL, REFUSAL},
    {16, "InvalidHostPointer", NULL, REFUSAL},
    {17, "InvalidDevicePointer", NULL, REFUSAL},
    {18, "InvalidTexture", NULL, REFUSAL},
    {19, "InvalidTextureBinding", NULL, REFUSAL},
    {20, "InvalidChannelDescriptor", NULL, REFUSAL},
    {21, "InvalidMemcpyDirection", NULL, REFUSAL},
    {22, "AddressOfConstant", NULL, REFUSAL},
    {23, "TextureFetchFailed", NULL, REFUSAL},
    {24, "TextureNotBound", NULL, REFUSAL},
    {25, "SynchronizationError", NULL, REFUSAL},
    {26, "InvalidFilterSetting", NULL, REFUSAL},
    {27, "InvalidNormSetting", NULL, REFUSAL},
    {28, "MixedDeviceExecution", NULL, REFUSAL},
    {31, "NotYetImplemented", NULL, REFUSAL},
    {32, "MemoryValueTooLarge", NULL, REFUSAL},
    {34, "StubLibrary", "STUB_LIBRARY", REFUSAL},
    {35, "InsufficientDriver", NULL, REFUSAL},
    {36, "CallRequiresNewerDriver", "CALL_REQUIRES_NEWER_DRIVER", REFUSAL},
    {37, "InvalidSurface", NULL, REFUSAL},
    {43, "DuplicateVariableName", NULL, REFUSAL},
    {44, "DuplicateTextureName", NULL, REFUSAL},
    {45, "DuplicateSurfaceName", NULL, REFUSAL},
    {46, "DevicesUnavailable", "DEVICE_UNAVAILABLE", REFUSAL},
    {49, "IncompatibleDriverContext", NULL, REFUSAL},
    {52, "MissingConfiguration", NULL, REFUSAL},
    {53, "PriorLaunchFailure", NULL, REFUSAL},
    {65, "LaunchMaxDepthExceeded", NULL, REFUSAL},
    {66, "LaunchFileScopedTex", NULL, REFUSAL},
    {67, "LaunchFileScopedSurf", NULL, REFUSAL},
    {68, "SyncDepthExceeded", NULL, REFUSAL},
    {69, "LaunchPendingCountExceeded", NULL, REFUSAL},
    {98, "InvalidDeviceFunction", NULL, REFUSAL},
    {100, "NoDevice", "NO_DEVICE", REFUSAL},
    {101, "InvalidDevice", "INVALID_DEVICE", REFUSAL},
    {102, "DeviceNotLicensed", "DEVICE_NOT_LICENSED", REFUSAL},
    {103, "SoftwareValidityNotEstablished", NULL, REFUSAL},
    {127, "StartupFailure", NULL, REFUSAL},
    {200, "InvalidKernelImage", "INVALID_IMAGE", REFUSAL},
    {201, "DeviceUninitialized", "INVALID_CONTEXT", REFUSAL},
    {202, NULL, "CONTEXT_ALREADY_CURRENT", REFUSAL},
    {205, "MapBufferObjectFailed", "MAP_FAILED", REFUSAL},
    {206, "UnmapBufferObjectFailed", "UNMAP_FAILED", REFUSAL},
    {207, "ArrayIsMapped", "ARRAY_IS_MAPPED", REFUSAL},
    {208, "AlreadyMapped", "ALREADY_MAPPED", REFUSAL},
    {209, "NoKernelImageForDevice", "NO_BINARY_FOR_GPU", REFUSAL},
    {210, "AlreadyAcquired", "ALREADY_ACQUIRED", REFUSAL},
    {211, "NotMapped", "NOT_MAPPED", REFUSAL},
    {212, "NotMappedAsArray", "NOT_MAPPED_AS_ARRAY", REFUSAL},
    {213, "NotMappedAsPointer", "NOT_MAPPED_AS_POINTER", REFUSAL},
    {214, "ECCUncorrectable", "ECC_UNCORRECTABLE", STICKY},
    {215, "UnsupportedLimit", "UNSUPPORTED_LIMIT", REFUSAL},
    {216, "DeviceAlreadyInUse", "CONTEXT_ALREADY_IN_USE", REFUSAL},
    {217, "PeerAccessUnsupported", "PEER_ACCESS_UNSUPPORTED", REFUSAL},
    {218, "InvalidPtx", "INVALID_PTX", REFUSAL},
    {219, "InvalidGraphicsContext", "INVALID_GRAPHICS_CONTEXT", REFUSAL},
    {220, "NvlinkUncorrectable", "NVLINK_UNCORRECTABLE", STICKY},
    {221, "JitCompilerNotFound", "JIT_COMPILER_NOT_FOUND", REFUSAL},
    {222, "UnsupportedPtxVersion", "UNSUPPORTED_PTX_VERSION", REFUSAL},
    {223, "JitCompilationDisabled", "JIT_COMPILATION_DISABLED", REFUSAL},
    {224, "UnsupportedExecAffinity", "UNSUPPORTED_EXEC_AFFINITY", REFUSAL},
    {225, "UnsupportedDevSideSync", "UNSUPPORTED_DEVSIDE_SYNC", REFUSAL},
    {226, "Contained", "CONTAINED", STICKY},
    {300, "InvalidSource", "INVALID_SOURCE", REFUSAL},
    {301, "FileNotFound", "FILE_NOT_FOUND", REFUSAL},
    {302, "SharedObjectSymbolNotFound", "SHARED_OBJECT_SYMBOL_NOT_FOUND", REFUSAL},
    {303, "SharedObjectInitFailed", "SHARED_OBJECT_INIT_FAILED", REFUSAL},
    {304, "OperatingSystem", "OPERATING_SYSTEM", REFUSAL},
    {400, "InvalidResourceHandle", "INVALID_HANDLE", REFUSAL},
    {401, "IllegalState", "ILLEGAL_STATE", REFUSAL},
    {402, "LossyQuery", "LOSSY_QUERY", REFUSAL},
    {500, "SymbolNotFound", "NOT_FOUND", REFUSAL},
    {600, "NotReady", "NOT_READY", ANSWER},
    {700, "IllegalAddress", "ILLEGAL_ADDRESS", STICKY},
    {701, "LaunchOutOfResources", "LAUNCH_OUT_OF_RESOURCES", REFUSAL},
    {702, "LaunchTimeout", "LAUNCH_TIMEOUT", STICKY},
    {703, "LaunchIncompatibleTexturing", "LAUNCH_INCOMPATIBLE_TEXTURING", REFUSAL},
    {704, "PeerAccessAlreadyEnabled", "PEER_ACCESS_ALREADY_ENABLED", ANSWER},
    {705, "PeerAccessNotEnabled", "PEER_ACCESS_NOT_ENABLED", ANSWER},
    {708, "SetOnActiveProcess", "PRIMARY_CONTEXT_ACTIVE", ANSWER},
    {709, "ContextIsDestroyed", "CONTEXT_IS_DESTROYED", REFUSAL},
    {710, "Assert", "ASSERT", STICKY},
    {711, "TooManyPeers", "TOO_MANY_PEERS", REFUSAL},
    {712, "HostMemoryAlreadyRegistered", "HOST_MEMORY_ALREADY_REGISTERED", REFUSAL},
    {713, "HostMemoryNotRegistered", "HOST_MEMORY_NOT_REGISTERED", REFUSAL},
    {714, "HardwareStackError", "HARDWARE_STACK_ERROR", STICKY},
    {715, "IllegalInstruction", "ILLEGAL_INSTRUCTION", STICKY},
    {716, "MisalignedAddress", "MISALIGNED_ADDRESS", STICKY},
    {717, "InvalidAddressSpace", "INVALID_ADDRESS_SPACE", STICKY},
    {718, "InvalidPc", "INVALID_PC", STICKY},
    {719, "LaunchFailure", "LAUNCH_FAILED", STICKY},
    {720, "CooperativeLaunchTooLarge", "COOPERATIVE_LAUNCH_TOO_LARGE", REFUSAL},
    {721, "TensorMemoryLeak", "TENSOR_MEMORY_LEAK", STICKY},
    {800, "NotPermitted", "NOT_PERMITTED", REFUSAL},
    {801, "NotSupported", "NOT_SUPPORTED", REFUSAL},
    {802, "SystemNotReady", "SYSTEM_NOT_READY", REFUSAL},
    {803, "SystemDriverMismatch", "SYSTEM_DRIVER_MISMATCH", REFUSAL},
    {804, "CompatNotSupportedOnDevice", "COMPAT_NOT_SUPPORTED_ON_DEVICE", REFUSAL},
    {805, "MpsConnectionFailed", "MPS_CONNECTION_FAILED", REFUSAL},
    {806, "MpsRpcFailure", "MPS_RPC_FAILURE", REFUSAL},
    {807, "MpsServerNotReady", "MPS_SERVER_NOT_READY", REFUSAL},
    {808, "MpsMaxClientsReached", "MPS_MAX_CLIENTS_REACHED", REFUSAL},
    {809, "MpsMaxConnectionsReached", "MPS_MAX_CONNECTIONS_REACHED", REFUSAL},
    {810, "MpsClientTerminated", "MPS_CLIENT_TERMINATED", REFUSAL},
    {811, "CdpNotSupported", "CDP_NOT_SUPPORTED", REFUSAL},
    {812, "CdpVersionMismatch", "CDP_VERSION_MISMATCH", REFUSAL},
    {900, "StreamCaptureUnsupported", "STREAM_CAPTURE_UNSUPPORTED", REFUSAL},
    {901, "StreamCaptureInvalidated", "STREAM_CAPTURE_INVALIDATED", REFUSAL},
    {902, "StreamCaptureMerge", "STREAM_CAPTURE_MERGE", REFUSAL},
    {903, "StreamCaptureUnmatched", "STREAM_CAPTURE_UNMATCHED", REFUSAL},
    {904, "StreamCaptureUnjoined", "STREAM_CAPTURE_UNJOINED", REFUSAL},
    {905, "StreamCaptureIsolation", "STREAM_CAPTURE_ISOLATION", REFUSAL},
    {906, "StreamCaptureImplicit", "STREAM_CAPTURE_IMPLICIT", REFUSAL},
    {907, "CapturedEvent", "CAPTURED_EVENT", REFUSAL},
    {908, "StreamCaptureWrongThread", "STREAM_CAPTURE_WRONG_THREAD", REFUSAL},
    {909, "Timeout", "TIMEOUT", REFUSAL},
    {910, "GraphExecUpdateFailure", "GRAPH_EXEC_UPDATE_FAILURE", ANSWER},
    {911, "ExternalDevice", "EXTERNAL_DEVICE", STICKY},
    {912, "InvalidClusterSize", "INVALID_CLUSTER_SIZE", REFUSAL},
    {913, "FunctionNotLoaded", "FUNCTION_NOT_LOADED", REFUSAL},
    {914, "InvalidResourceType", "INVALID_RESOURCE_TYPE", REFUSAL},
    {915, "InvalidResourceConfiguration", "INVALID_RESOURCE_CONFIGURATION", REFUSAL},
    {916, NULL, "KEY_ROTATION", REFUSAL},
    {917, "StreamDetached", "STREAM_DETACHED", REFUSAL},
    {999, "Unknown", "UNKNOWN", REFUSAL},
};

static const struct result *find(int64_t number)
{
    for (size_t i = 0; i < GT_COUNT(results); i++)
        if (results[i].number == number)
            return &results[i];
    return NULL;
}

gt_result_class gt_results_class(int64_t result)
{
    return find(result) ? find(result)->class : GT_RESULT_REFUSAL;
}

char *gt_results_name(int64_t result, const char *call)
{
    const struct result *known = find(result);
    if (known == NULL)
        return gt_format("error %" PRId64, result);
    bool runtime = known->runtime && (gt_text_starts(call, "cuda") || known->driver == NULL);
    return gt_format("%s%s (%d)", runtime ? "cudaError" : "CUDA_ERROR_",
                     runtime ? known->runtime : known->driver, known->number);
}
