#include "backends/mongodb/link_private.h"

enum { RETRY_PAUSE_MS = 100 };

/* Counted: the owner and each request hold a reference. */
struct MongoLane {
    MongoLink *link;
    GMutex lock; /* held by the request that runs; guards the rest */
    mongoc_client_t *client;
    mongoc_client_session_t *session;
    guint32 server;
};

/* Counted: the caller and the thread hold a reference. */
struct MongoRequest {
    MongoLane *lane;
    char *database;
    bson_t *command;
    MongoFlags flags;
    gint64 deadline;
    gint abandoned; /* atomic */

    GMutex lock; /* guards the rest */
    GCond ended;
    bool done;
    GError *failure; /* of the last attempt */
    guint8 *reply;
    guint32 reply_length;
};

static int errno_of_code(gint64 code)
{
    switch (code) {
    case 13: /* Unauthorized */
    case 18: /* AuthenticationFailed */
        return EACCES;
    case 26: /* NamespaceNotFound */
        return ENOENT;
    case 48:    /* NamespaceExists */
    case 85:    /* IndexOptionsConflict */
    case 86:    /* IndexKeySpecsConflict */
    case 11000: /* DuplicateKey */
        return EEXIST;
    case 50: /* MaxTimeMSExpired */
    case 64: /* WriteConcernFailed */
        return ETIMEDOUT;
    case 6:     /* HostUnreachable */
    case 43:    /* CursorNotFound */
    case 91:    /* ShutdownInProgress */
    case 189:   /* PrimarySteppedDown */
    case 10107: /* NotWritablePrimary */
    case 11600: /* InterruptedAtShutdown */
    case 11602: /* InterruptedDueToReplStateChange */
    case 13435: /* NotPrimaryNoSecondaryOk */
    case 13436: /* NotPrimaryOrSecondary */
        return ECONNRESET;
    case 175: /* QueryPlanKilled: the collection was dropped or replaced */
        return ESTALE;
    case 14031: /* OutOfDiskSpace */
        return ENOSPC;
    case 1:     /* InternalError */
    case 8:     /* UnknownError */
    case 237:   /* CursorKilled */
    case 11601: /* Interrupted */
        return EIO;
    default: /* The hundreds of others say what is wrong with a request. */
        return EINVAL;
    }
}

static GError *error_of(const MongoLink *link, const bson_error_t *failure)
{
    int errnum = EIO;
    if (failure->domain == MONGOC_ERROR_SERVER || failure->domain == MONGOC_ERROR_WRITE_CONCERN)
        errnum = errno_of_code(failure->code);
    else if (failure->domain == MONGOC_ERROR_SERVER_SELECTION)
        errnum = EHOSTUNREACH;
    else if (failure->domain == MONGOC_ERROR_STREAM)
        errnum = ECONNRESET;
    else if (failure->domain == MONGOC_ERROR_CLIENT && failure->code == MONGOC_ERROR_CLIENT_AUTHENTICATE)
        errnum = EACCES;
    g_autofree char *text = g_utf8_make_valid(failure->message, -1);
    /* The library blames a timeout option that the user never set, and then gives the causes in brackets. */
    if (errnum == EHOSTUNREACH)
        return g_error_new(CATALOGFS_ERROR, errnum,
                           "cannot reach a suitable MongoDB server at %s (check the URI) %s", link->hosts,
                           text + strcspn(text, "["));
    return g_error_new(CATALOGFS_ERROR, errnum, "MongoDB at %s: %s", link->hosts, text);
}

bool mongo_fail_write(Span write_error, GError **error)
{
    const char *text = mongo_text(write_error, "errmsg");
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", text ? (gssize)strnlen(text, 500) : 0);
    return error_fail(error, errno_of_code(mongo_integer(write_error, "code")), "MongoDB refused a row: %s",
                      valid);
}

MongoLane *mongo_lane_new(MongoLink *link)
{
    MongoLane *lane = g_atomic_rc_box_new0(MongoLane);
    lane->link = g_atomic_rc_box_acquire(link);
    return lane;
}

static void release_lane(void *data)
{
    MongoLane *lane = data;
    mongoc_client_session_destroy(lane->session);
    if (lane->client)
        mongoc_client_pool_push(lane->link->pool, lane->client);
    mongo_link_unref(lane->link);
}

void mongo_lane_unref(MongoLane *lane)
{
    if (lane)
        g_atomic_rc_box_release_full(lane, release_lane);
}

static bool choose_server(MongoLane *lane, MongoFlags flags, bson_error_t *failure)
{
    if (flags & MONGO_FOLLOW_UP)
        return true;
    if (!lane->client)
        lane->client = mongoc_client_pool_pop(lane->link->pool);
    const mongoc_read_prefs_t *preference =
        flags & MONGO_WRITE ? NULL : mongoc_client_get_read_prefs(lane->client);
    mongoc_server_description_t *server =
        mongoc_client_select_server(lane->client, flags & MONGO_WRITE, preference, failure);
    if (!server)
        return false;
    lane->server = mongoc_server_description_id(server);
    mongoc_server_description_destroy(server);
    return lane->session || (lane->session = mongoc_client_start_session(lane->client, NULL, failure));
}

static bool send_command(MongoRequest *request, bson_error_t *failure)
{
    MongoLane *lane = request->lane;
    g_autoptr(bson_t) options = BCON_NEW("serverId", BCON_INT32((gint32)lane->server));
    if (!mongoc_client_session_append(lane->session, options, failure))
        return false;
    bson_t reply;
    bool sound = request->flags & MONGO_WRITE
                     ? mongoc_client_write_command_with_opts(lane->client, request->database,
                                                             request->command, options, &reply, failure)
                     : mongoc_client_command_with_opts(lane->client, request->database, request->command,
                                                       mongoc_client_get_read_prefs(lane->client), options,
                                                       &reply, failure);
    if (sound)
        request->reply = bson_destroy_with_steal(&reply, true, &request->reply_length);
    else
        bson_destroy(&reply);
    return sound;
}

static bool may_repeat(MongoRequest *request, const GError *failure, bool was_sent)
{
    if (g_atomic_int_get(&request->abandoned) || g_get_monotonic_time() > request->deadline)
        return false;
    if (was_sent)
        return error_is(failure, ECONNRESET) && !(request->flags & (MONGO_WRITE | MONGO_FOLLOW_UP));
    /* The first contact ends as soon as the library names a cause, which it puts in brackets. */
    return request->lane->link->wire_version > 0
               ? !error_is(failure, EACCES)
               : error_is(failure, EHOSTUNREACH) && !g_str_has_suffix(failure->message, "]");
}

static void release_request(void *data)
{
    MongoRequest *request = data;
    mongo_lane_unref(request->lane);
    g_free(request->database);
    g_clear_error(&request->failure);
    bson_free(request->reply);
}

static void run_request(void *data, void *unused G_GNUC_UNUSED)
{
    MongoRequest *request = data;
    MongoLink *link = g_atomic_rc_box_acquire(request->lane->link);
    g_mutex_lock(&request->lane->lock);
    for (bool again = true; again;) {
        bson_error_t cause;
        bool chosen = choose_server(request->lane, request->flags, &cause);
        /* A write that its caller has seen fail must not start later. */
        bool wanted = !(request->flags & MONGO_WRITE) || !g_atomic_int_get(&request->abandoned);
        GError *failure =
            chosen && (!wanted || send_command(request, &cause)) ? NULL : error_of(link, &cause);
        again = failure && may_repeat(request, failure, chosen);
        g_mutex_lock(&request->lock);
        g_clear_error(&request->failure);
        request->failure = failure;
        request->done = !again;
        g_cond_signal(&request->ended);
        g_mutex_unlock(&request->lock);
        if (again)
            g_usleep(RETRY_PAUSE_MS * G_TIME_SPAN_MILLISECOND);
    }
    g_mutex_unlock(&request->lane->lock);
    g_clear_pointer(&request->command, bson_destroy);
    g_atomic_rc_box_release_full(request, release_request);
    g_atomic_int_add(&link->running, -1);
    mongo_link_unref(link);
}

static void *make_threads(void *unused G_GNUC_UNUSED)
{
    return g_thread_pool_new(run_request, NULL, -1, FALSE, NULL);
}

MongoRequest *mongo_start(MongoLane *lane, const Call *call, const char *database, bson_t *command,
                          MongoFlags flags)
{
    static GOnce threads = G_ONCE_INIT;
    MongoRequest *request = g_atomic_rc_box_new0(MongoRequest);
    request->lane = g_atomic_rc_box_acquire(lane);
    request->database = g_strdup(database);
    request->command = command;
    request->flags = flags;
    request->deadline = call_deadline(call);
    g_atomic_int_inc(&lane->link->running);
    g_thread_pool_push(g_once(&threads, make_threads, NULL), g_atomic_rc_box_acquire(request), NULL);
    return request;
}

/* False on cancellation. */
static bool wait_until(MongoRequest *request, const Call *call, gint64 deadline, bool *done, GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&request->lock);
    while (!(*done = request->done) && g_get_monotonic_time() < deadline)
        if (!call_wait_cond(call, &request->ended, &request->lock, error))
            return false;
    return true;
}

Span mongo_wait(MongoRequest *request, const Call *call, GError **error)
{
    MongoLink *link = request->lane->link;
    /* A patient request spends half of its time waiting, and the other half on a ping. */
    Call half = *call;
    half.timeout_ms /= request->flags & MONGO_PATIENT ? 2 : 1;
    bool done;
    do {
        if (!call_check(call, error) || !wait_until(request, call, call_deadline(&half), &done, error))
            return (Span){0};
    } while (!done && (request->flags & MONGO_PATIENT) &&
             mongo_run(link, &half, "admin", BCON_NEW("ping", BCON_INT32(1)), MONGO_READ, NULL, NULL));
    if (!call_check(call, error))
        return (Span){0};
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&request->lock);
    if (request->done && !request->failure)
        return (Span){(const char *)request->reply, request->reply_length};
    if (request->failure)
        g_propagate_error(error, g_error_copy(request->failure));
    else
        error_set(error, ETIMEDOUT, "MongoDB at %s did not answer in %g s (see -o timeout=)", link->hosts,
                  call->timeout_ms / 1000.0);
    return (Span){0};
}

void mongo_request_free(MongoRequest *request)
{
    if (!request)
        return;
    g_atomic_int_set(&request->abandoned, true);
    g_atomic_rc_box_release_full(request, release_request);
}

bool mongo_run(MongoLink *link, const Call *call, const char *database, bson_t *command, MongoFlags flags,
               GString *reply, GError **error)
{
    g_autoptr(MongoLane) lane = mongo_lane_new(link);
    g_autoptr(MongoRequest) request = mongo_start(lane, call, database, command, flags);
    Span answer = mongo_wait(request, call, error);
    if (!answer.length)
        return false;
    if (reply)
        row_append(reply, answer.start, answer.length);
    Span refusal = mongo_nested(answer, "writeErrors.0");
    return !refusal.length || mongo_fail_write(refusal, error);
}
