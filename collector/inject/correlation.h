/* Widens CUPTI's 32-bit correlation ids, which wrap in a long run, to 64 bits. A correlation id
 * ties a call to the GPU work that it launched. */
#ifndef GT_COLLECTOR_INJECT_CORRELATION_H
#define GT_COLLECTOR_INJECT_CORRELATION_H

#include <stdint.h>

/* The 64-bit id nearest to those of recent calls. */
uint64_t gt_correlation_widen(uint32_t correlation);
/* The same for a call that is just beginning, whose id then counts as recent. */
uint64_t gt_correlation_advance(uint32_t correlation);

#endif
