/* ZooKeeper's asynchronous calls, as batches that have a deadline and can be cancelled.
 *
 * A batch goes out at once and is answered in order. An expired session is replaced. Thread-safe. */
#pragma once

#include "backends/model/call.h"

#include <zookeeper/zookeeper.h>

typedef struct ZkClient ZkClient;

typedef enum ZkVerb {
    ZK_SYNC, /* what follows sees every write that was acknowledged to anyone */
    ZK_GET,
    ZK_STAT,
    ZK_CHILDREN,
    ZK_ACL,
    ZK_MULTI,
} ZkVerb;

typedef struct ZkRequest {
    ZkVerb verb;
    const char *path;
    const zoo_op_t *ops; /* of a ZK_MULTI; they have no result buffers */
    int op_count;
} ZkRequest;

typedef struct ZkReply {
    int code; /* ZOK, ZNONODE and so on */
    struct Stat stat;
    GBytes *data;
    char **children;
    GArray *acl; /* of struct ACL */
} ZkReply;

/* The replies to one batch. */
typedef struct ZkBatch ZkBatch;

/* Does not connect yet. `login` is "USER:PASSWORD" for a digest, or NULL. */
ZkClient *zk_client_new(const char *hosts, const char *login);
void zk_client_free(ZkClient *client);

/* Sends the requests and waits for their replies. The codes that describe a node (ZNONODE, ZNODEEXISTS,
 * ZBADVERSION, ZNOTEMPTY) are left to the caller, and any other fails the batch. When the connection is lost,
 * reads are sent again, and a ZK_MULTI fails with EAGAIN: it may or may not have happened. */
ZkBatch *zk_client_run(ZkClient *client, const Call *call, const ZkRequest *requests, size_t count,
                       GError **error);

const ZkReply *zk_batch_reply(const ZkBatch *batch, size_t index);
void zk_batch_unref(ZkBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZkBatch, zk_batch_unref)

/* Sets *error for a code other than ZOK, and is false. */
bool zk_fail(int code, const char *path, GError **error);
