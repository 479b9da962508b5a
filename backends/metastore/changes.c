/* Follows the notification log, which a metastore keeps if it runs DbNotificationListener. */
#include "backends/metastore/rpc.h"

#include <string.h>

enum { EVENTS_AT_ONCE = 500 };

static const ThriftSpec event = {
    THRIFT_MEMBERS(THRIFT_FIELD(1, "id", thrift_i64), THRIFT_FIELD(3, "type", thrift_text), RPC_DB(4),
                   RPC_OBJECT(5), THRIFT_FIELD(6, "message", thrift_text), RPC_CATALOG(8))};

static const Method get_last_id = {.name = "get_current_notificationEventId",
                                   .result = &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "id", thrift_i64))};

static const Method get_events = {
    "get_next_notification",
    &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "after", thrift_i64), THRIFT_FIELD(2, "most", thrift_i32)),
    .in_request = true,
};

static bool check_kept(Metastore *store, const Call *call, GError **error)
{
    static const char *const keys[] = {"hive.metastore.transactional.event.listeners",
                                       "hive.metastore.event.listeners"};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *listeners = rpc_setting(store, call, keys[i], error);
        if (!listeners || strstr(listeners, "DbNotificationListener"))
            return listeners != NULL;
    }
    return error_fail(error, ENOTSUP,
                      "the metastore keeps no notification log; add DbNotificationListener to %s", keys[0]);
}

/* Messages hold whole tables and partitions. All that we need of one is the name that a table had before. */
static void stream_events(ThriftReader *reader, ThriftType type, void *data)
{
    if (type != THRIFT_STRUCT || !thrift_find_field(reader, 1, THRIFT_LIST)) {
        thrift_reject(reader, "the result has no events");
        return;
    }
    for (size_t left = thrift_read_list(reader, THRIFT_STRUCT); left > 0 && !reader->failure; left--) {
        json_t *item = thrift_decode(reader, &event);
        const char *text = json_get_text(item, "message");
        if (text && g_strcmp0(json_get_text(item, "type"), "ALTER_TABLE") == 0) {
            g_autoptr(json_t) message = json_parse(text, strlen(text), NULL);
            json_set_text(item, "oldDb", json_get_text(message, "db"));
            json_set_text(item, "oldObject", json_get_text(message, "table"));
        }
        json_object_del(item, "message");
        json_array_append_new(data, item);
    }
    for (ThriftField field; thrift_read_field(reader, &field);)
        thrift_skip(reader, field.type);
}

static void tell(const char *database, const char *table, CatalogNotice notice, void *data)
{
    g_autofree char *folded_database = database ? g_utf8_strdown(database, -1) : NULL;
    g_autofree char *folded_table = table ? g_utf8_strdown(table, -1) : NULL;
    if (folded_database)
        notice(folded_database, folded_table, data);
}

static void announce(const Metastore *store, const json_t *item, CatalogNotice notice, void *data)
{
    const char *catalog = json_get_text(item, "catalog");
    const char *database = json_get_text(item, "db");
    const char *table = json_get_text(item, "object");
    const char *old_database = json_get_text(item, "oldDb");
    const char *old_table = json_get_text(item, "oldObject");

    if (catalog && store->catalog && g_ascii_strcasecmp(catalog, store->catalog) != 0)
        return;
    if (old_table && (g_strcmp0(old_database, database) != 0 || g_strcmp0(old_table, table) != 0))
        tell(old_database, old_table, notice, data);
    tell(database, table, notice, data);
}

static bool fail_lost(gint64 position, GError **error)
{
    return error_fail(error, ERANGE, "the notification log no longer has the event after %" G_GINT64_FORMAT,
                      position);
}

static bool read_events(Metastore *store, const Call *call, gint64 *position, CatalogNotice notice,
                        void *data, GError **error)
{
    g_autoptr(json_t) events = json_array();
    json_t *item;
    size_t index;

    if (!rpc_stream(store, call, &get_events, NULL,
                    json_pack("{sIsi}", "after", (json_int_t)*position, "most", EVENTS_AT_ONCE),
                    stream_events, events, error))
        return false;
    json_array_foreach (events, index, item) {
        if (json_get_integer(item, "id") != *position + 1)
            return fail_lost(*position, error);
        announce(store, item, notice, data);
        ++*position;
    }
    return json_array_size(events) > 0 || fail_lost(*position, error);
}

bool metastore_changes(Catalog *catalog, const Call *call, gint64 *position, CatalogNotice notice, void *data,
                       GError **error)
{
    Metastore *store = (Metastore *)catalog;
    g_autoptr(GError) failure = NULL;

    if (*position < 0 && !check_kept(store, call, error))
        return false;
    g_autoptr(json_t) last = rpc_get(store, call, &get_last_id, NULL, NULL, &failure);

    /* From Hive 3 on only proxy users may read the log, and the server does not say so. */
    if (*position < 0 && (error_is(failure, EIO) || error_is(failure, ENOSYS)))
        return error_fail(
            error, ENOTSUP,
            "the metastore does not show this user its notification log (%s); make it a Hadoop proxy user",
            failure->message);
    if (!last)
        return rpc_forgive(g_steal_pointer(&failure), 0, error);

    gint64 end = json_get_integer(last, "id");
    if (*position < 0)
        *position = end;
    if (*position > end)
        return fail_lost(*position, error);
    while (*position < end)
        if (!read_events(store, call, position, notice, data, error))
            return false;
    return true;
}
