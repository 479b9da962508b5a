#include "backends/zookeeper/client.h"

/* We own no ephemeral nodes, so this only sets how soon a silent server is left: after two thirds of it. */
enum { SESSION_TIMEOUT_MS = 9000, RETRY_PAUSE_MS = 20 };

/* Counted, so that calls in flight outlive its replacement. */
typedef struct Session {
    zhandle_t *handle;
    GMutex mutex;
    GCond changed;
} Session;

struct ZkClient {
    char *hosts;
    char *login;
    GMutex mutex;
    Session *session; /* mutex */
};

typedef struct Slot {
    ZkBatch *batch;
    ZkReply reply;
    zoo_op_result_t *results;
} Slot;

/* Counted: the caller may give up while the library still owes completions. */
struct ZkBatch {
    GMutex mutex;
    GCond answered;
    size_t pending; /* mutex */
    size_t count;
    Slot slots[];
};

bool zk_fail(int code, const char *path, GError **error)
{
    static const struct {
        int code, errnum;
        const char *text;
    } table[] = {
        {ZNONODE, ENOENT, "there is no such znode"},
        {ZNOTEMPTY, ENOTEMPTY, "the znode has children"},
        {ZNODEEXISTS, EAGAIN, "other clients keep changing it"},
        {ZBADVERSION, EAGAIN, "other clients keep changing it"},
        {ZNOAUTH, EACCES,
         "ZooKeeper's ACL denies access (give zk://USER@HOST and the right -o password_file=)"},
        {ZAUTHFAILED, EACCES, "ZooKeeper refused the login (check the user and -o password_file=)"},
        {ZSESSIONCLOSEDREQUIRESASLAUTH, EACCES, "ZooKeeper demands a login of another kind than we gave"},
        {ZINVALIDACL, EACCES, "its parent's ACL cannot be copied (log in as a user that the ACL names)"},
        {ZBADARGUMENTS, EINVAL, "ZooKeeper does not allow this name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (table[i].code == code)
            return error_fail(error, table[i].errnum, "%s: %s", path, table[i].text);
    return error_fail(error, EIO, "%s: ZooKeeper answered: %s", path, zerror(code));
}

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *data)
{
    (void)handle, (void)type, (void)state, (void)path;
    Session *session = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->mutex);
    g_cond_broadcast(&session->changed);
}

static void on_log(const char *message)
{
    g_debug("%s", message);
}

static void session_clear(void *data)
{
    Session *session = data;
    if (session->handle)
        zookeeper_close(session->handle);
    g_mutex_clear(&session->mutex);
    g_cond_clear(&session->changed);
}

static void session_unref(Session *session)
{
    g_atomic_rc_box_release_full(session, session_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_unref)

static Session *session_new(const ZkClient *client, GError **error)
{
    g_autoptr(Session) session = g_atomic_rc_box_new0(Session);
    g_mutex_init(&session->mutex);
    g_cond_init(&session->changed);
    session->handle = zookeeper_init2(client->hosts, on_event, SESSION_TIMEOUT_MS, NULL, session, 0, on_log);
    if (!session->handle) {
        error_set(error, EHOSTUNREACH, "cannot resolve the ZooKeeper hosts '%s' (give HOST:PORT,HOST:PORT)",
                  client->hosts);
        return NULL;
    }
    /* The library keeps the login and sends it first on each connection. */
    if (client->login)
        zoo_add_auth(session->handle, "digest", client->login, (int)strlen(client->login), NULL, NULL);
    return g_steal_pointer(&session);
}

/* The library gives up on a session for good in its negative states. */
static bool session_is_over(const Session *session)
{
    return zoo_state(session->handle) < 0;
}

static Session *current_session(ZkClient *client, GError **error)
{
    /* Declared first, so that closing it happens outside the lock. */
    g_autoptr(Session) spare = NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->mutex);
    if (!client->session || session_is_over(client->session)) {
        g_mutex_unlock(&client->mutex);
        spare = session_new(client, error);
        g_mutex_lock(&client->mutex);
        if (!spare)
            return NULL;
        if (!client->session || session_is_over(client->session)) {
            Session *old = client->session;
            client->session = spare;
            spare = old;
        }
    }
    return g_atomic_rc_box_acquire(client->session);
}

/* One step of a wait for the server. */
static bool wait_until(const ZkClient *client, const Call *call, gint64 deadline, GCond *cond, GMutex *mutex,
                       GError **error)
{
    if (g_get_monotonic_time() >= deadline)
        return error_fail(error, ETIMEDOUT,
                          "ZooKeeper at %s did not answer in %g s (check the address and that a majority of "
                          "its servers is up, or raise -o timeout=)",
                          client->hosts, call->timeout_ms / 1000.0);
    return call_wait_cond(call, cond, mutex, error);
}

static Session *connected_session(ZkClient *client, const Call *call, gint64 deadline, GError **error)
{
    for (;;) {
        g_autoptr(Session) session = current_session(client, error);
        if (!session)
            return NULL;
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->mutex);
        int state = zoo_state(session->handle);
        if (state == ZOO_AUTH_FAILED_STATE) {
            zk_fail(ZAUTHFAILED, client->hosts, error);
            return NULL;
        }
        if (state == ZOO_CONNECTED_STATE && g_get_monotonic_time() < deadline)
            return g_steal_pointer(&session);
        if (!wait_until(client, call, deadline, &session->changed, &session->mutex, error))
            return NULL;
    }
}

static void batch_clear(void *data)
{
    ZkBatch *batch = data;
    for (Slot *slot = batch->slots; slot < batch->slots + batch->count; slot++) {
        g_clear_pointer(&slot->reply.data, g_bytes_unref);
        g_clear_pointer(&slot->reply.acl, g_array_unref);
        g_strfreev(slot->reply.children);
        g_free(slot->results);
    }
    g_mutex_clear(&batch->mutex);
    g_cond_clear(&batch->answered);
}

void zk_batch_unref(ZkBatch *batch)
{
    g_atomic_rc_box_release_full(batch, batch_clear);
}

const ZkReply *zk_batch_reply(const ZkBatch *batch, size_t index)
{
    return &batch->slots[index].reply;
}

static ZkReply *reply_of(const void *slot)
{
    return &((Slot *)slot)->reply;
}

static void on_done(int code, const void *slot)
{
    ZkBatch *batch = ((const Slot *)slot)->batch;
    reply_of(slot)->code = code;
    g_mutex_lock(&batch->mutex);
    if (--batch->pending == 0)
        g_cond_signal(&batch->answered);
    g_mutex_unlock(&batch->mutex);
    zk_batch_unref(batch);
}

static void on_sync(int code, const char *path, const void *slot)
{
    (void)path;
    on_done(code, slot);
}

static void on_stat(int code, const struct Stat *stat, const void *slot)
{
    if (code == ZOK)
        reply_of(slot)->stat = *stat;
    on_done(code, slot);
}

static void on_data(int code, const char *bytes, int length, const struct Stat *stat, const void *slot)
{
    if (code == ZOK)
        reply_of(slot)->data = g_bytes_new(bytes, MAX(length, 0));
    on_stat(code, stat, slot);
}

static void on_children(int code, const struct String_vector *names, const void *slot)
{
    if (code == ZOK) {
        reply_of(slot)->children = g_new0(char *, names->count + 1);
        for (int i = 0; i < names->count; i++)
            reply_of(slot)->children[i] = g_strdup(names->data[i]);
    }
    on_done(code, slot);
}

static void acl_clear(void *data)
{
    struct ACL *entry = data;
    g_free(entry->id.scheme);
    g_free(entry->id.id);
}

static void on_acl(int code, struct ACL_vector *entries, struct Stat *stat, const void *slot)
{
    if (code == ZOK) {
        GArray *acl = reply_of(slot)->acl = g_array_new(FALSE, FALSE, sizeof(struct ACL));
        g_array_set_clear_func(acl, acl_clear);
        for (const struct ACL *entry = entries->data; entry < entries->data + entries->count; entry++) {
            struct ACL copy = {entry->perms, {g_strdup(entry->id.scheme), g_strdup(entry->id.id)}};
            g_array_append_val(acl, copy);
        }
    }
    on_stat(code, stat, slot);
}

static int submit(zhandle_t *handle, const ZkRequest *request, Slot *slot)
{
    switch (request->verb) {
    case ZK_SYNC:
        return zoo_async(handle, request->path, on_sync, slot);
    case ZK_GET:
        return zoo_aget(handle, request->path, 0, on_data, slot);
    case ZK_STAT:
        return zoo_aexists(handle, request->path, 0, on_stat, slot);
    case ZK_CHILDREN:
        return zoo_aget_children(handle, request->path, 0, on_children, slot);
    case ZK_ACL:
        return zoo_aget_acl(handle, request->path, on_acl, slot);
    case ZK_MULTI:
        slot->results = g_new0(zoo_op_result_t, request->op_count);
        return zoo_amulti(handle, request->op_count, request->ops, slot->results, on_done, slot);
    }
    g_assert_not_reached();
}

static ZkBatch *exchange(ZkClient *client, const Call *call, gint64 deadline, const ZkRequest *requests,
                         size_t count, GError **error)
{
    g_autoptr(Session) session = connected_session(client, call, deadline, error);
    if (!session)
        return NULL;
    g_autoptr(ZkBatch) batch = g_atomic_rc_box_alloc0(sizeof(ZkBatch) + count * sizeof(Slot));
    g_mutex_init(&batch->mutex);
    g_cond_init(&batch->answered);
    batch->count = batch->pending = count;
    for (size_t i = 0; i < count; i++) {
        batch->slots[i].batch = g_atomic_rc_box_acquire(batch);
        int code = submit(session->handle, &requests[i], &batch->slots[i]);
        if (code != ZOK)
            on_done(code, &batch->slots[i]);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&batch->mutex);
    while (batch->pending)
        if (!wait_until(client, call, deadline, &batch->answered, &batch->mutex, error))
            return NULL;
    return g_steal_pointer(&batch);
}

static bool is_connection_loss(int code)
{
    return code == ZCONNECTIONLOSS || code == ZOPERATIONTIMEOUT || code == ZSESSIONEXPIRED ||
           code == ZSESSIONMOVED || code == ZINVALIDSTATE || code == ZCLOSING;
}

static bool is_for_caller(int code)
{
    return code == ZOK || code == ZNONODE || code == ZNODEEXISTS || code == ZBADVERSION || code == ZNOTEMPTY;
}

ZkBatch *zk_client_run(ZkClient *client, const Call *call, const ZkRequest *requests, size_t count,
                       GError **error)
{
    gint64 deadline = call_deadline(call);
    do {
        g_autoptr(ZkBatch) batch = exchange(client, call, deadline, requests, count, error);
        if (!batch)
            return NULL;
        size_t i = 0;
        while (i < count && is_for_caller(batch->slots[i].reply.code))
            i++;
        if (i == count)
            return g_steal_pointer(&batch);
        if (!is_connection_loss(batch->slots[i].reply.code)) {
            zk_fail(batch->slots[i].reply.code, requests[i].path, error);
            return NULL;
        }
        if (requests[i].verb == ZK_MULTI) {
            error_set(error, EAGAIN, "the connection to ZooKeeper at %s keeps breaking", client->hosts);
            return NULL;
        }
    } while (call_sleep(call, RETRY_PAUSE_MS, error));
    return NULL;
}

ZkClient *zk_client_new(const char *hosts, const char *login)
{
    ZkClient *client = g_new0(ZkClient, 1);
    client->hosts = g_strdup(hosts);
    client->login = g_strdup(login);
    g_mutex_init(&client->mutex);
    /* Some messages bypass a handle's own log function. */
    zoo_set_debug_level(0);
    return client;
}

void zk_client_free(ZkClient *client)
{
    if (!client)
        return;
    g_clear_pointer(&client->session, session_unref);
    g_mutex_clear(&client->mutex);
    g_free(client->hosts);
    g_free(client->login);
    g_free(client);
}
