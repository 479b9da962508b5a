/* Counters as hive-hilo and Curator's DistributedAtomicLong keep them: a znode of 8 big-endian bytes.
 *
 * Records lie in a subtree of their own, since a child would stop hive-hilo's cleaner. Each is named after
 * its counter's whole path, so that sources with different roots find the same one. */
#pragma once

#include "backends/counter.h"
#include "backends/zookeeper/client.h"

typedef struct ZkStore {
    Counters base;
    ZkClient *client;
    char *root; /* these two start with "/" and do not end with it */
    char *records;
} ZkStore;

extern const CountersOps zk_store_ops;
