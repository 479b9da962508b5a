#include "backends/metastore/rpc.h"

#include <string.h>

enum { MAX_MESSAGE_CHARS = 600 };

static const ThriftSpec exception = {THRIFT_MEMBERS(THRIFT_FIELD(1, "message", thrift_text))};

static const Method get_config_value = {
    "get_config_value",
    &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "key", thrift_text), THRIFT_ALWAYS(2, "fallback", thrift_text)),
    .result = &thrift_text,
    .errors = {EPERM},
};

json_t *rpc_scoped(const Metastore *store, const Name *name, const json_t *fields)
{
    json_t *scoped = fields ? json_copy((json_t *)fields) : json_object();
    const char *database = name ? name->database : "";

    json_set_text(scoped, "catalog", store->catalog);
    json_set_text(scoped, "db", database);
    json_set_text(scoped, "object", name ? name->object : NULL);
    if (store->catalog && (store->other_catalog || database[0] == '@' || !name))
        json_object_set_new(scoped, "path", json_sprintf("@%s#%s", store->catalog, database));
    else
        json_set_text(scoped, "path", database);
    return scoped;
}

/* MetaException stands for everything from a refused record to a lost database, and only its text tells. */
static int classify(int declared, const char *message)
{
    static const char *const denials[] = {"AccessControlException", "Permission denied", "is not writable by",
                                          "does not have privileges", "is not allowed to"};
    for (size_t i = 0; i < G_N_ELEMENTS(denials); i++)
        if (strstr(message, denials[i]))
            return EACCES;
    return declared == 0 || (declared == EINVAL && strstr(message, "javax.jdo.")) ? EIO : declared;
}

static bool fail_declared(ThriftReader *reader, const Method *method, int id, GError **error)
{
    g_autoptr(json_t) thrown = thrift_decode(reader, &exception);
    if (!thrift_reader_finish(reader, error))
        return false;

    const char *whole = json_get_text(thrown, "message");
    g_autofree char *message = g_strdup(whole ? whole : "no reason is given");
    int errnum =
        classify(id >= 1 && id <= (int)G_N_ELEMENTS(method->errors) ? method->errors[id - 1] : 0, message);
    message[strcspn(message, "\r\n")] = '\0';
    if (g_utf8_strlen(message, -1) > MAX_MESSAGE_CHARS)
        *g_utf8_offset_to_pointer(message, MAX_MESSAGE_CHARS) = '\0';
    return error_fail(error, errnum, "the metastore says: %s", message);
}

static json_t *read_reply(const Method *method, const GString *reply, GError **error)
{
    ThriftReader reader = thrift_reader_over(reply->str, reply->len);
    ThriftField field = {0};
    g_autoptr(json_t) result = NULL;

    if (thrift_read_field(&reader, &field) && field.id != 0) {
        fail_declared(&reader, method, field.id, error);
        return NULL;
    }
    if (method->result && field.type == method->result->type)
        result = thrift_decode(&reader, method->result);
    else if (method->result && field.type != THRIFT_STOP)
        thrift_reject(&reader, "the result has another type than a Hive metastore's");
    if (!thrift_reader_finish(&reader, error))
        return NULL;
    return result ? g_steal_pointer(&result) : json_null();
}

static json_t *exchange(Metastore *store, const Call *call, const Method *method, const Name *name,
                        json_t *more, ThriftRequest *request, GError **error)
{
    static const ThriftSpec nothing = {.type = THRIFT_STRUCT};
    g_autoptr(json_t) arguments = rpc_scoped(store, name, more);
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GString) reply = g_string_new(NULL);

    json_decref(more);
    if (method->in_request)
        thrift_put_field(bytes, 1, THRIFT_STRUCT);
    if (!thrift_encode(bytes, method->arguments ? method->arguments : &nothing, arguments, error))
        return NULL;
    if (method->in_request)
        thrift_put_stop(bytes);
    request->method = method->name;
    request->arguments = (Span){bytes->str, bytes->len};
    request->repeatable = !method->writes;
    return thrift_pool_call(store->pool, call, request, reply, error) ? read_reply(method, reply, error)
                                                                      : NULL;
}

json_t *rpc_get(Metastore *store, const Call *call, const Method *method, const Name *name, json_t *more,
                GError **error)
{
    return exchange(store, call, method, name, more, &(ThriftRequest){0}, error);
}

bool rpc_do(Metastore *store, const Call *call, const Method *method, const Name *name, json_t *more,
            GError **error)
{
    return rpc_stream(store, call, method, name, more, NULL, NULL, error);
}

bool rpc_stream(Metastore *store, const Call *call, const Method *method, const Name *name, json_t *more,
                void (*stream)(ThriftReader *reader, ThriftType type, void *data), void *data, GError **error)
{
    g_autoptr(json_t) result =
        exchange(store, call, method, name, more, &(ThriftRequest){.stream = stream, .data = data}, error);
    return result != NULL;
}

bool rpc_forgive(GError *failure, int errnum, GError **error)
{
    if (failure && !error_is(failure, errnum)) {
        g_propagate_error(error, failure);
        return false;
    }
    g_clear_error(&failure);
    return true;
}

char *rpc_setting(Metastore *store, const Call *call, const char *key, GError **error)
{
    GError *failure = NULL;
    g_autoptr(json_t) value =
        rpc_get(store, call, &get_config_value, NULL, json_pack("{ss}", "key", key), &failure);
    if (!rpc_forgive(failure, EPERM, error))
        return NULL;
    return g_strstrip(g_strdup(json_is_string(value) ? json_string_value(value) : ""));
}
