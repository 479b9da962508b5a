/* Reads partitions from JSON, in every spelling that record_normalize takes and with the same result.
 *
 * It builds no tree for a line whose storage descriptor is, but for the location, that of the line before.
 * One thread at a time may use a parser. */
#pragma once

#include "backends/model/partition.h"

typedef struct PartitionParser PartitionParser;

typedef enum PartitionDialect {
    PARTITION_STRICT, /* an unknown field is an error */
    PARTITION_SERVER, /* an unknown field is dropped */
} PartitionDialect;

PartitionParser *partition_parser_new(PartitionDialect dialect);
void partition_parser_free(PartitionParser *parser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartitionParser, partition_parser_free)

/* Reads the object at `scan` and steps over it. It may be wrapped in a staging envelope, whose names are not
 * looked at; if that holds an export of AWS's Hive dialect, its escapes are undone.
 * The result is borrowed until the next call. Fails with EINVAL. */
const Partition *partition_parser_read(PartitionParser *parser, JsonScan *scan, GError **error);

/* The same from a tree. `layout`, unless NULL, stands in for all of the descriptor but its location. */
const Partition *partition_parser_convert(PartitionParser *parser, const json_t *record, Layout *layout,
                                          GError **error);

/* The table that the last partition's envelope or own fields said it is from, or "". Borrowed likewise. */
const char *partition_parser_origin(const PartitionParser *parser);
