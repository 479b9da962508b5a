/* Storage descriptors, which tables and partitions both have, and which span a dozen SQL tables. */
#pragma once

#include "backends/hivesql/parts.h"

/* The first cells of a row of SDS. */
enum { SD_ID, SD_COLUMNS_ID, SD_SERDE_ID, SD_LOCATION, SD_LAYOUT };

typedef enum DescriptorPart {
    PART_SERDE,
    PART_SERDE_PARAMETERS,
    PART_PARAMETERS,
    PART_BUCKETS,
    PART_ORDER,
    PART_SKEWED_NAMES,
    PART_SKEWED_VALUES,
    PART_SKEWED_LOCATIONS,
    PART_COLUMNS,
    PART_COUNT,
} DescriptorPart;

typedef struct Descriptors {
    Result *parts[PART_COUNT];
} Descriptors;

/* Queues a query for which of the rarer parts any descriptor has. In most metastores few do, and searching an
 * empty table for scattered ids costs as much as a full one. */
Result *hivesql_select_rare_parts(Session *session);

/* Queues the queries for the descriptors whose SDS columns start at cell `offset` of each row of `owners`. */
Descriptors hivesql_select_descriptors(Session *session, const Result *rare_parts, const Result *owners,
                                       size_t offset);

/* A new storage descriptor, from its cells of SDS, which may all be NULL. */
json_t *hivesql_descriptor(Session *session, const Descriptors *descriptors, Cells row);

/* Finds the layouts of many descriptors, and builds each only once. */
typedef struct LayoutFinder LayoutFinder;

LayoutFinder *hivesql_layout_finder_new(void);
void hivesql_layout_finder_free(LayoutFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LayoutFinder, hivesql_layout_finder_free)

/* Borrowed until the next call; NULL on failure. All calls must see one snapshot. */
Layout *hivesql_find_layout(LayoutFinder *finder, Session *session, const Descriptors *descriptors, Cells row,
                            GError **error);

/* These queue new rows and give their id. */
gint64 hivesql_insert_columns(Job *job, const json_t *columns);
gint64 hivesql_insert_descriptor(Job *job, const json_t *descriptor, const char *location, gint64 columns_id);

/* Deletes descriptors that nothing refers to any more, and their column lists unless others share them.
 * `kept_columns_id` is known to be in use, or 0. */
bool hivesql_delete_descriptors(Session *session, Ids *ids, gint64 kept_columns_id, GError **error);
