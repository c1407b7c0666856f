#include "tests/pools/c10.h"

static int64_t total;

void report_usage(void *address, int64_t change, size_t used, size_t reserved, struct device device)
{
    total += address && used <= reserved && device.type == 1 ? change : 0;
}

void report_refusal(int64_t bytes, size_t used, size_t reserved, struct device device)
{
    total += used <= reserved && device.type == 1 ? bytes : 0;
}

int64_t reported_bytes(void)
{
    return total;
}
