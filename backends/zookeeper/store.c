#include "backends/zookeeper/store.h"

/* Places in Counter.versions. A version is ABSENT if there is no such znode. */
enum { COUNTER_VERSION, RECORD_VERSION, ABSENT = -1 };

enum { COUNTER_BYTES = 8, STATS_PER_BATCH = 500 };

static char *counter_path(const ZkStore *store, const char *name)
{
    return g_build_path("/", store->root, name, NULL);
}

static char *record_path(const ZkStore *store, const char *path)
{
    g_autofree char *escaped = g_uri_escape_string(path + 1, NULL, FALSE);
    return g_build_path("/", store->records, escaped, NULL);
}

/* A fresh answer to one question, which zk_batch_reply gives at index 1. */
static ZkBatch *ask(ZkStore *store, const Call *call, ZkVerb verb, const char *path, GError **error)
{
    ZkRequest requests[] = {{.verb = ZK_SYNC, .path = path}, {.verb = verb, .path = path}};
    return zk_client_run(store->client, call, requests, G_N_ELEMENTS(requests), error);
}

/* Stores the transaction's code in `*code`. */
static bool transact(ZkStore *store, const Call *call, const char *path, const zoo_op_t *ops, int count,
                     int *code, GError **error)
{
    ZkRequest request = {.verb = ZK_MULTI, .path = path, .ops = ops, .op_count = count};
    g_autoptr(ZkBatch) batch = zk_client_run(store->client, call, &request, 1, error);
    if (batch)
        *code = zk_batch_reply(batch, 0)->code;
    return batch != NULL;
}

/* ZooKeeper shows a digest as "USER:x" to those who may not administer the znode. A copy of that would lock
 * everybody out, so it becomes the logins of this session. */
static void unmask(GArray *acl)
{
    for (guint i = 0; i < acl->len; i++) {
        struct Id *id = &g_array_index(acl, struct ACL, i).id;
        if (g_strcmp0(id->scheme, "digest") == 0 && id->id && g_str_has_suffix(id->id, ":x")) {
            g_free(id->scheme);
            id->scheme = g_strdup("auth");
        }
    }
}

static struct ACL_vector vector_of(const GArray *acl)
{
    return (struct ACL_vector){(int)acl->len, &g_array_index(acl, struct ACL, 0)};
}

/* Makes a znode and its parents unless they exist, and gives its ACL. ZooKeeper has no inheritance, so each
 * gets a copy of its parent's: what is protected stays so, and what Java clients can use they still can. */
static GArray *ensure_node(ZkStore *store, const Call *call, const char *path, GError **error)
{
    g_autoptr(ZkBatch) batch = ask(store, call, ZK_ACL, path, error);
    if (!batch)
        return NULL;
    const ZkReply *reply = zk_batch_reply(batch, 1);
    if (reply->code == ZOK) {
        unmask(reply->acl);
        return g_array_ref(reply->acl);
    }
    g_autofree char *parent = g_path_get_dirname(path);
    g_autoptr(GArray) acl = ensure_node(store, call, parent, error);
    if (!acl)
        return NULL;
    struct ACL_vector vector = vector_of(acl);
    zoo_op_t op;
    int code;
    zoo_create_op_init(&op, path, "", 0, &vector, ZOO_PERSISTENT, NULL, 0);
    if (!transact(store, call, path, &op, 1, &code, error))
        return NULL;
    return code == ZOK || code == ZNODEEXISTS || zk_fail(code, path, error) ? g_steal_pointer(&acl) : NULL;
}

static gint64 version_of(const ZkReply *reply)
{
    return reply->code == ZOK ? (gint64)(guint32)reply->stat.version : ABSENT;
}

static bool decode(const char *path, const ZkReply *value, const ZkReply *record, Counter *counter,
                   GError **error)
{
    *counter = (Counter){.versions = {version_of(value), version_of(record)}};
    size_t length = 0;
    const void *bytes = value->data ? g_bytes_get_data(value->data, &length) : NULL;
    /* An empty znode is only the parent of others. */
    if (length && length != COUNTER_BYTES)
        return error_fail(error, EIO, "%s holds %zu bytes and a counter has 8 (is this the right root?)",
                          path, length);
    if (length) {
        memcpy(&counter->hi, bytes, COUNTER_BYTES);
        counter->hi = GINT64_FROM_BE(counter->hi);
        counter->exists = true;
        counter->changed = value->stat.mtime / 1000;
    }
    if (!record->data)
        return true;
    counter->remade = value->stat.czxid > record->stat.mzxid;
    bytes = g_bytes_get_data(record->data, &length);
    return counter_record_parse(bytes ? bytes : "", length, &counter->record, error);
}

static bool zk_read(Counters *counters, const Call *call, const char *name, Counter *counter, GError **error)
{
    ZkStore *store = (ZkStore *)counters;
    g_autofree char *path = counter_path(store, name);
    g_autofree char *record = record_path(store, path);
    /* The record is read on both sides of the counter: if it did not change, the two belong together. */
    ZkRequest requests[] = {
        {.verb = ZK_SYNC, .path = path},
        {.verb = ZK_GET, .path = record},
        {.verb = ZK_GET, .path = path},
        {.verb = ZK_STAT, .path = record},
    };
    for (gint64 deadline = call_deadline(call); g_get_monotonic_time() < deadline;) {
        g_autoptr(ZkBatch) batch =
            zk_client_run(store->client, call, requests, G_N_ELEMENTS(requests), error);
        if (!batch)
            return false;
        if (zk_batch_reply(batch, 1)->stat.mzxid == zk_batch_reply(batch, 3)->stat.mzxid)
            return decode(path, zk_batch_reply(batch, 2), zk_batch_reply(batch, 1), counter, error);
    }
    return error_fail(error, ETIMEDOUT, "%s: other clients keep changing it", path);
}

static void init_put(zoo_op_t *op, const char *path, const void *bytes, size_t length, gint64 version,
                     const struct ACL_vector *acl)
{
    if (version == ABSENT)
        zoo_create_op_init(op, path, bytes, (int)length, acl, ZOO_PERSISTENT, NULL, 0);
    else
        zoo_set_op_init(op, path, bytes, (int)length, (int)version, NULL);
}

static bool zk_write(Counters *counters, const Call *call, const char *name, const Counter *seen,
                     const CounterRecord *record, GError **error)
{
    ZkStore *store = (ZkStore *)counters;
    g_autofree char *path = counter_path(store, name);
    g_autoptr(GArray) acl = NULL;
    struct ACL_vector vector = {0};
    bool is_new = seen->versions[COUNTER_VERSION] == ABSENT;
    if (is_new || seen->versions[RECORD_VERSION] == ABSENT) {
        g_autofree char *model = is_new ? g_path_get_dirname(path) : g_strdup(path);
        g_autoptr(GArray) unused = ensure_node(store, call, store->records, error);
        if (!unused)
            return error_prefix(error, "cannot keep its record (-o records= names another place): ");
        if (!(acl = ensure_node(store, call, model, error)))
            return false;
        vector = vector_of(acl);
    }
    g_autofree char *record_node = record_path(store, path);
    g_autofree char *text = counter_record_render(record);
    gint64 value = GINT64_TO_BE(record->hi);
    zoo_op_t ops[2];
    int code;
    init_put(&ops[0], path, &value, sizeof value, seen->versions[COUNTER_VERSION], &vector);
    init_put(&ops[1], record_node, text, strlen(text), seen->versions[RECORD_VERSION], &vector);
    if (!transact(store, call, path, ops, G_N_ELEMENTS(ops), &code, error))
        return false;
    return code == ZOK || zk_fail(code == ZNONODE ? ZBADVERSION : code, path, error);
}

static bool zk_remove(Counters *counters, const Call *call, const char *name, GError **error)
{
    ZkStore *store = (ZkStore *)counters;
    g_autofree char *path = counter_path(store, name);
    g_autofree char *record = record_path(store, path);
    ZkRequest requests[] = {
        {.verb = ZK_SYNC, .path = path},
        {.verb = ZK_STAT, .path = path},
        {.verb = ZK_STAT, .path = record},
    };
    g_autoptr(ZkBatch) batch = zk_client_run(store->client, call, requests, G_N_ELEMENTS(requests), error);
    if (!batch)
        return false;
    const struct Stat *stat = &zk_batch_reply(batch, 1)->stat;
    zoo_op_t ops[2];
    int count = 0, code;
    if (stat->dataLength > COUNTER_BYTES)
        return error_fail(error, EPERM, "%s holds something else than a counter (is this the right root?)",
                          path);
    if (stat->dataLength && stat->numChildren)
        zoo_set_op_init(&ops[count++], path, "", 0, -1, NULL);
    else if (stat->dataLength)
        zoo_delete_op_init(&ops[count++], path, -1);
    if (zk_batch_reply(batch, 2)->code == ZOK)
        zoo_delete_op_init(&ops[count++], record, -1);
    if (!count)
        return zk_fail(ZNONODE, path, error);
    return transact(store, call, path, ops, count, &code, error) &&
           (code == ZOK || zk_fail(code, path, error));
}

/* Tells counters from folders among at most STATS_PER_BATCH children. */
static bool visit_children(ZkStore *store, const Call *call, const char *path, char **children, size_t count,
                           CounterVisit visit, void *data, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree ZkRequest *requests = g_new(ZkRequest, count);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(paths, g_build_path("/", path, children[i], NULL));
        requests[i] = (ZkRequest){.verb = ZK_STAT, .path = paths->pdata[i]};
    }
    g_autoptr(ZkBatch) batch = zk_client_run(store->client, call, requests, count, error);
    for (size_t i = 0; batch && i < count; i++) {
        const ZkReply *reply = zk_batch_reply(batch, i);
        if (reply->code != ZOK || strcmp(paths->pdata[i], store->records) == 0)
            continue;
        if (reply->stat.dataLength)
            visit(children[i], false, data);
        if (!reply->stat.dataLength || reply->stat.numChildren)
            visit(children[i], true, data);
    }
    return batch != NULL;
}

static bool zk_list(Counters *counters, const Call *call, const char *folder, CounterVisit visit, void *data,
                    GError **error)
{
    ZkStore *store = (ZkStore *)counters;
    g_autofree char *path = counter_path(store, folder);
    g_autoptr(ZkBatch) batch = ask(store, call, ZK_CHILDREN, path, error);
    if (!batch)
        return false;
    const ZkReply *reply = zk_batch_reply(batch, 1);
    if (reply->code != ZOK)
        return !*folder || zk_fail(reply->code, path, error);
    size_t count = g_strv_length(reply->children);
    for (size_t done = 0; done < count; done += STATS_PER_BATCH)
        if (!visit_children(store, call, path, reply->children + done, MIN(count - done, STATS_PER_BATCH),
                            visit, data, error))
            return false;
    return true;
}

static bool stat_node(ZkStore *store, const Call *call, const char *path, struct Stat *stat, GError **error)
{
    g_autoptr(ZkBatch) batch = ask(store, call, ZK_STAT, path, error);
    if (!batch)
        return false;
    const ZkReply *reply = zk_batch_reply(batch, 1);
    *stat = reply->stat;
    return reply->code == ZOK || strcmp(path, store->root) == 0 || zk_fail(reply->code, path, error);
}

/* Any znode can take children, so a counter is an unlisted folder until it has one. */
static bool zk_probe_folder(Counters *counters, const Call *call, const char *folder, gint64 *changed,
                            GError **error)
{
    ZkStore *store = (ZkStore *)counters;
    g_autofree char *path = counter_path(store, folder);
    struct Stat stat;
    if (!stat_node(store, call, path, &stat, error))
        return false;
    *changed = stat.mtime / 1000;
    return true;
}

static bool zk_make_folder(Counters *counters, const Call *call, const char *folder, GError **error)
{
    ZkStore *store = (ZkStore *)counters;
    g_autofree char *path = counter_path(store, folder);
    g_autoptr(GArray) acl = ensure_node(store, call, path, error);
    return acl != NULL;
}

static bool zk_remove_folder(Counters *counters, const Call *call, const char *folder, GError **error)
{
    ZkStore *store = (ZkStore *)counters;
    g_autofree char *path = counter_path(store, folder);
    struct Stat stat;
    if (!stat_node(store, call, path, &stat, error))
        return false;
    if (stat.numChildren)
        return zk_fail(ZNOTEMPTY, path, error);
    /* The znode of a counter stays, and the version keeps one that becomes a counter meanwhile. */
    if (stat.dataLength)
        return true;
    zoo_op_t op;
    int code;
    zoo_delete_op_init(&op, path, stat.version);
    return transact(store, call, path, &op, 1, &code, error) && (code == ZOK || zk_fail(code, path, error));
}

static void zk_free(Counters *counters)
{
    ZkStore *store = (ZkStore *)counters;
    zk_client_free(store->client);
    g_free(store->root);
    g_free(store->records);
    g_free(store);
}

const CountersOps zk_store_ops = {
    .read = zk_read,
    .write = zk_write,
    .remove = zk_remove,
    .list = zk_list,
    .probe_folder = zk_probe_folder,
    .remove_folder = zk_remove_folder,
    .make_folder = zk_make_folder,
    .free = zk_free,
};
