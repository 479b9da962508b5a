/* A census of the location prefixes that a plan meets, for whoever moves the data. Thread-safe. */
#pragma once

#include "fs/core/rewrite_locations.h"

typedef struct SyncPlaces SyncPlaces;

/* Borrows `maps`. */
SyncPlaces *sync_places_new(const LocationMaps *maps);
void sync_places_free(SyncPlaces *places);

/* These take what the source has, before any mapping. They do nothing if `places` is NULL. */
void sync_places_add_record(SyncPlaces *places, RecordKind kind, const json_t *record);
bool sync_places_add_partitions(SyncPlaces *places, PartitionSet *set, GError **error);

/* A new array of {"prefix", "count", "mapped_to"}, sorted. A mapped prefix is its map's FROM. Other locations
 * are grouped by host and top folder, under the deepest folder that they share, and have null as mapped_to.
 */
json_t *sync_places_list(SyncPlaces *places);
