/* Lays the transfers of managed memory out by address, for the timeline. The addresses that ever
 * moved are put end to end and cut into equal lanes. Each lane has a track for each direction, so
 * the map costs the same at any zoom, like every other row. */
#ifndef GT_PASSES_MANAGED_ADDRESS_MAP_H
#define GT_PASSES_MANAGED_ADDRESS_MAP_H

#include "analyzer/run/run.h"

typedef struct gt_address_map gt_address_map;

gt_address_map *gt_address_map_new(gt_run *run);
void gt_address_map_free(gt_address_map *map);

/* `site` allocated the memory, and may be NULL. `thrashing` is the address of a page in the
 * transfer that thrashes, or 0. */
void gt_address_map_take(gt_address_map *map, const gt_migration_row *transfer, const gt_site *site,
                         int64_t thrashing);
void gt_address_map_store(gt_address_map *map);

#endif
