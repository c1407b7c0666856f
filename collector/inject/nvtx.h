/* Decodes NVTX messages, for the adapter of NVTX's memory extension. The rest of nvtx.c receives
 * NVTX's own calls. */
#ifndef GT_COLLECTOR_INJECT_NVTX_H
#define GT_COLLECTOR_INJECT_NVTX_H

#include <stdint.h>

enum {
    GT_NVTX_TEXT_BYTES = 1024
};

/* The text of a message of any nvtxMessageType_t, or "". Wide text is converted into `text`. */
const char *gt_nvtx_message(uint32_t type, const void *message, char text[GT_NVTX_TEXT_BYTES]);

#endif
