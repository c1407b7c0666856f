#include "collector/inject/communicators.h"

#include "collector/inject/hash_table.h"
#include "collector/inject/shared.h"

#include <pthread.h>

enum holding {
    UNSEEN,
    ONE_RANK,
    SEVERAL_RANKS
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_hash_table holdings, counts;

/* The communicators that were made without a hash. One that first shows in an operation is one of
 * these, so it has whatever they all have in common. */
static struct {
    unsigned count;
    bool on_several_devices;
    struct gt_wire_communicator common;
} nameless;

static enum holding holding_of(uint64_t communicator)
{
    return (enum holding)gt_hash_table_get(&holdings, gt_hash_mix(0, communicator));
}

static void hold(struct gt_wire_communicator record, enum holding holding)
{
    if (!gt_hash_table_put(&holdings, gt_hash_mix(0, record.communicator), holding))
        gt_spool_out_of_memory();
    if (holding == SEVERAL_RANKS)
        record.rank = record.device = -1;
    gt_inject_emit(GT_WIRE_COMMUNICATOR, &record, sizeof record, NULL);
}

static void add_nameless(const struct gt_wire_communicator *made)
{
    struct gt_wire_communicator *common = &nameless.common;
    if (nameless.count++ == 0) {
        *common = *made;
        nameless.on_several_devices = false;
    }
    nameless.on_several_devices |=
        made->device >= 0 && common->device >= 0 && made->device != common->device;
    common->size = made->size == common->size ? common->size : -1;
    common->rank = made->rank == common->rank ? common->rank : -1;
    common->device = common->device >= 0 ? common->device : made->device;
}

static void adopt(uint64_t communicator)
{
    struct gt_wire_communicator record = {.size = -1, .rank = -1, .device = -1};
    bool several = nameless.count && nameless.on_several_devices;
    if (nameless.count) {
        record = nameless.common;
        nameless.count--;
    }
    record.communicator = communicator;
    hold(record, several ? SEVERAL_RANKS : ONE_RANK);
}

void gt_communicators_add(const struct gt_wire_communicator *made)
{
    pthread_mutex_lock(&lock);
    if (made->communicator)
        hold(*made, holding_of(made->communicator) ? SEVERAL_RANKS : ONE_RANK);
    else
        add_nameless(made);
    pthread_mutex_unlock(&lock);
}

void gt_communicators_add_all(uint64_t communicator, int32_t size)
{
    pthread_mutex_lock(&lock);
    hold((struct gt_wire_communicator){.communicator = communicator, .size = size, .device = -1},
         size == 1 ? ONE_RANK : SEVERAL_RANKS);
    pthread_mutex_unlock(&lock);
}

void gt_communicators_describe(const struct gt_wire_communicator *told)
{
    pthread_mutex_lock(&lock);
    enum holding holding = holding_of(told->communicator);
    if (holding)
        hold(*told, holding);
    pthread_mutex_unlock(&lock);
}

uint64_t gt_communicators_count(uint64_t communicator, uint64_t lane)
{
    uint64_t key = gt_hash_mix(gt_hash_mix(0, communicator), lane), count = 0;
    pthread_mutex_lock(&lock);
    if (!holding_of(communicator))
        adopt(communicator);
    if (holding_of(communicator) == ONE_RANK) {
        count = gt_hash_table_get(&counts, key) + 1;
        if (!gt_hash_table_put(&counts, key, count))
            gt_spool_out_of_memory();
    }
    pthread_mutex_unlock(&lock);
    return count;
}
