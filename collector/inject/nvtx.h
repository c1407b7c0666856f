/* What NVTX's extensions need of nvtx.c, the rest of which receives NVTX's own calls. */
#ifndef GT_COLLECTOR_INJECT_NVTX_H
#define GT_COLLECTOR_INJECT_NVTX_H

#include <stdint.h>

enum {
    GT_NVTX_TEXT_BYTES = 1024,
    GT_NVTX_PAYLOAD_SLOTS = 5
};

/* The text of a message of any nvtxMessageType_t, or "". Wide text is converted into `text`. */
const char *gt_nvtx_message(uint32_t type, const void *message, char text[GT_NVTX_TEXT_BYTES]);
/* Fills in the first function slots of the payload extension. */
void gt_nvtx_handle_payloads(intptr_t slots[GT_NVTX_PAYLOAD_SLOTS]);

#endif
