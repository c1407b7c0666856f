/* The parts that hear of rare calls, ticks and the exit: see struct gt_hooks. */
#include "collector/inject/inject.h"

const struct gt_hooks *const gt_hooks[] = {
    NULL,
};
