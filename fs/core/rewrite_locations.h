/* Where records hold locations, and maps from one location prefix to another. Thread-safe. */
#pragma once

#include "backends/model/partition_set.h"

typedef struct LocationMaps LocationMaps;

/* From NULL-terminated "FROM=TO" texts. Fails with EINVAL. */
LocationMaps *location_maps_new(const char *const *texts, GError **error);
void location_maps_free(LocationMaps *maps);

bool location_maps_empty(const LocationMaps *maps);

/* Fails with EINVAL if a location that was mapped once would be mapped again. */
bool location_maps_check_settled(const LocationMaps *maps, GError **error);

/* The longest FROM that `location` lies under, or NULL. Its TO goes to `*to`. Both are borrowed. */
const char *location_maps_match(const LocationMaps *maps, const char *location, const char **to);

/* Is shown a location, and returns a new text to put in its place, or NULL to leave it. */
typedef char *(*LocationVisit)(const char *location, void *data);

/* The LocationVisit that applies the LocationMaps in `maps`. */
char *location_maps_apply(const char *location, void *maps);

/* Visits each location of a record or a storage descriptor, which must be private if `visit` replaces any. */
void locations_visit(RecordKind kind, json_t *record, LocationVisit visit, void *data);

/* Visits those that a partition has outside its layout, and replaces none. */
void locations_visit_partition(const Partition *partition, LocationVisit visit, void *data);

/* A new set with every location mapped; NULL on failure. */
PartitionSet *location_maps_partitions(LocationMaps *maps, PartitionSet *set, GError **error);
