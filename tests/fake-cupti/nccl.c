/* A stand-in for NCCL: its NVTX ranges, its groups, and kernels that wait for the other ranks. */
#include "tests/fake-cupti/nccl.h"

#include "tests/fake-cupti/fake.h"

#include <fcntl.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_RANKS = 16,
    REMEMBERED = 4,
    TRANSFER_NS = 200000,
    MAX_MEMBERS = 8,
    FIRST_WITH_HASHES = 22600,
};

/* Shared by the ranks of a communicator. */
struct meeting_place {
    _Atomic int64_t count, arrived_ns[REMEMBERED];
};

struct communicator {
    uint64_t hash;
    int size, rank, device;
    struct meeting_place *ranks;
};

struct made {
    uint64_t hash, parent;
    int size, rank, device;
};

struct operation {
    uint64_t hash;
    size_t bytes;
    int peer;
};

#define ENTRY(record, field, type_name, text)                                                      \
    {                                                                                              \
        .type = NVTX_PAYLOAD_ENTRY_TYPE_##type_name, .name = (text),                               \
        .offset = offsetof(struct record, field)                                                   \
    }

enum schema {
    MADE,
    MADE_ALL,
    COLLECTIVE,
    ROOTED,
    PAIRWISE,
    SCHEMAS
};

static const nvtxPayloadSchemaEntry_t schemas[SCHEMAS][5] = {
    [MADE] = {ENTRY(made, hash, UINT64, "NCCL communicator ID"),
              ENTRY(made, parent, UINT64, "Parent NCCL communicator ID"),
              ENTRY(made, size, INT, "No. of ranks"), ENTRY(made, rank, INT, "Rank"),
              ENTRY(made, device, INT, "CUDA device")},
    [MADE_ALL] = {ENTRY(made, hash, UINT64, "NCCL communicator ID"),
                  ENTRY(made, size, INT, "No. of devices")},
    [COLLECTIVE] = {ENTRY(operation, hash, UINT64, "NCCL communicator ID"),
                    ENTRY(operation, bytes, SIZE, "Message size [bytes]")},
    [ROOTED] = {ENTRY(operation, hash, UINT64, "NCCL communicator ID"),
                ENTRY(operation, bytes, SIZE, "Message size [bytes]"),
                ENTRY(operation, peer, INT, "Root")},
    [PAIRWISE] = {ENTRY(operation, hash, UINT64, "NCCL communicator ID"),
                  ENTRY(operation, bytes, SIZE, "Message size [bytes]"),
                  ENTRY(operation, peer, INT, "Peer rank")},
};

static _Thread_local struct {
    unsigned depth, count;
    struct group_member {
        struct communicator *communicator;
        bool meets;
    } members[MAX_MEMBERS]; /* of the group: one for each communicator */
    struct communicator *launched;
} self;

static nvtxDomainHandle_t domain(void)
{
    return nvtxDomainCreateA("NCCL");
}

static bool has_hashes(void)
{
    return fake_setting("FAKE_NCCL_VERSION", FIRST_WITH_HASHES) >= FIRST_WITH_HASHES;
}

/* Before hashes, a payload is the same without its first field. */
static nvtxPayloadData_t describe(enum schema which, const void *record, size_t size)
{
    size_t skipped = has_hashes() ? 0 : 1, count = 0;
    while (count < 5 && schemas[which][count].name)
        count++;
    nvtxPayloadSchemaAttr_t schema = {
        .fieldMask = 0x174, /* type, entries, their number, size and id */
        .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
        .entries = schemas[which] + skipped,
        .numEntries = count - skipped,
        .payloadStaticSize = skipped ? 0 : size,
        .schemaId = (1U << 24) + which,
    };
    nvtxPayloadSchemaRegister(domain(), &schema);
    return (nvtxPayloadData_t){schema.schemaId, size - 8 * skipped,
                               (const char *)record + 8 * skipped};
}

static void push(const char *function, const nvtxPayloadData_t *payload)
{
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = function};
    if (payload) {
        event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        event.reserved0 = 1;
        event.payload.ullValue = (uintptr_t)payload;
    }
    nvtxDomainRangePushEx(domain(), &event);
}

static int64_t meet(void)
{
    const struct communicator *communicator = self.launched;
    int64_t count = communicator->ranks[communicator->rank].count, last_ns = 0;
    for (int rank = 0; rank < communicator->size; rank++) {
        while (communicator->ranks[rank].count < count)
            usleep(100);
        int64_t arrived_ns = communicator->ranks[rank].arrived_ns[count % REMEMBERED];
        last_ns = arrived_ns > last_ns ? arrived_ns : last_ns;
    }
    return last_ns;
}

static void launch(const struct group_member *member)
{
    struct communicator *communicator = member->communicator;
    bool meets = member->meets && communicator->ranks;
    struct CUfunc_st kernel = {"ncclDevKernel_Generic", TRANSFER_NS, meets ? meet : NULL};
    int64_t free_ns = fake_busy_until(NULL);
    cuLaunchKernel(&kernel, 1, 1, 1, 512, 1, 1, 0, NULL, NULL, NULL);
    if (!meets)
        return;
    struct meeting_place *own = &communicator->ranks[communicator->rank];
    int64_t count = own->count + 1;
    own->arrived_ns[count % REMEMBERED] = free_ns > fake_now() ? free_ns : fake_now();
    own->count = count;
    self.launched = communicator;
}

static void launch_group(void)
{
    for (unsigned i = 0; i < self.count; i++)
        launch(&self.members[i]);
    self.count = 0;
}

static void operate(const char *function, enum schema which, struct communicator *communicator,
                    size_t bytes, int peer)
{
    struct operation record = {communicator->hash, bytes, peer};
    nvtxPayloadData_t payload = describe(which, &record, sizeof record);
    push(function, &payload);
    unsigned i = 0;
    while (i < self.count && self.members[i].communicator != communicator)
        i++;
    if (i == self.count && i < MAX_MEMBERS && (communicator->size > 1 || which == PAIRWISE))
        self.members[self.count++] = (struct group_member){communicator, which != PAIRWISE};
    if (self.depth == 0)
        launch_group();
    nvtxDomainRangePop(domain());
}

/* Communicators are never freed. Without a folder, their kernels wait for nobody. */
static struct communicator *new_communicator(uint64_t hash, int size, int rank)
{
    static struct communicator communicators[64];
    static _Atomic unsigned count;
    struct communicator *communicator = &communicators[count++ % 64];
    *communicator = (struct communicator){hash, size, rank, 0, NULL};
    cudaFree(NULL);
    cudaGetDevice(&communicator->device);
    const char *folder = getenv("FAKE_NCCL_FOLDER");
    if (!folder)
        return communicator;
    char path[4096];
    snprintf(path, sizeof path, "%s/%llx", folder, (unsigned long long)hash);
    size_t bytes = MAX_RANKS * sizeof *communicator->ranks;
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || size > MAX_RANKS || ftruncate(file, (off_t)bytes) != 0)
        abort();
    communicator->ranks = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return communicator;
}

/* Inside a group the hash is not worked out yet. */
static void pop_made(enum schema which, struct made record)
{
    record.hash = self.depth ? 0 : record.hash;
    nvtxPayloadData_t payload = describe(which, &record, sizeof record);
    if (has_hashes())
        nvtxRangePopPayload(domain(), &payload, 1);
    else
        nvtxDomainRangePop(domain());
}

struct communicator *ncclCommInitRank(uint64_t hash, int size, int rank)
{
    push(__func__, NULL);
    struct communicator *made = new_communicator(hash, size, rank);
    pop_made(MADE, (struct made){hash, 0, size, rank, made->device});
    return made;
}

struct communicator *ncclCommInitAll(uint64_t hash, int size)
{
    push(__func__, NULL);
    struct communicator *made = new_communicator(hash, size, 0);
    pop_made(MADE_ALL, (struct made){.hash = hash, .size = size});
    return made;
}

/* Like NCCL's, its payload has the size and rank of the parent. */
struct communicator *ncclCommSplit(struct communicator *parent, uint64_t hash, int size, int rank)
{
    push(__func__, NULL);
    struct communicator *made = new_communicator(hash, size, rank);
    pop_made(MADE, (struct made){hash, parent->hash, parent->size, parent->rank, parent->device});
    return made;
}

void ncclCommDestroy(struct communicator *old)
{
    struct made record = {old->hash, 0, old->size, old->rank, old->device};
    nvtxPayloadData_t payload = describe(MADE, &record, sizeof record);
    push(__func__, &payload);
    nvtxDomainRangePop(domain());
}

void ncclGroupStart(void)
{
    push(__func__, NULL);
    self.depth++;
    nvtxDomainRangePop(domain());
}

void ncclGroupEnd(void)
{
    push(__func__, NULL);
    if (--self.depth == 0)
        launch_group();
    nvtxDomainRangePop(domain());
}

#define OPERATION(name, schema)                                                                    \
    void name(struct communicator *communicator, size_t bytes, int peer)                           \
    {                                                                                              \
        operate(#name, schema, communicator, bytes, peer);                                         \
    }

OPERATION(ncclAllReduce, COLLECTIVE)
OPERATION(ncclAllGather, COLLECTIVE)
OPERATION(ncclReduceScatter, COLLECTIVE)
OPERATION(ncclBroadcast, ROOTED)
OPERATION(ncclReduce, ROOTED)
OPERATION(ncclSend, PAIRWISE)
OPERATION(ncclRecv, PAIRWISE)
