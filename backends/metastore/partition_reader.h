/* Reads the metastore's partitions off the wire without building a tree. A descriptor whose bytes, but for
 * the location, are those of the one before is not decoded again. One thread at a time may use a reader. */
#pragma once

#include "backends/model/partition.h"
#include "backends/wire/thrift.h"

typedef struct PartitionReader PartitionReader;

PartitionReader *partition_reader_new(void);
void partition_reader_free(PartitionReader *partitions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartitionReader, partition_reader_free)

/* The partition at `reader`, borrowed until the next call; NULL if the reader fails. */
Partition *partition_reader_next(PartitionReader *partitions, ThriftReader *reader);
