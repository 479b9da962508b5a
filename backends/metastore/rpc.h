/* The metastore's calls, with JSON for arguments and results. Each file describes the calls that it makes.
 *
 * Arguments are one object, from which a call's table picks by name. These members are always in it:
 *   catalog   the catalog, from Hive 3 on
 *   db        the database
 *   path      the database, as "@catalog#db" if need be, for calls that have no field for the catalog
 *   object    the table or function */
#pragma once

#include "backends/metastore/store.h"
#include "backends/wire/thrift_json.h"

typedef struct Method {
    const char *name;
    const ThriftSpec *arguments; /* NULL for none */
    bool in_request;             /* the arguments are the fields of one struct, which is argument 1 */
    const ThriftSpec *result;    /* NULL if it is of no use */
    int errors[4];               /* the errno of each declared exception, in order; 0 stands for EIO */
    bool writes;                 /* so it is never sent twice */
} Method;

#define RPC_CATALOG(id) THRIFT_FIELD(id, "catalog", thrift_text)
#define RPC_DB(id) THRIFT_FIELD(id, "db", thrift_text)
#define RPC_PATH(id) THRIFT_FIELD(id, "path", thrift_text)
#define RPC_OBJECT(id) THRIFT_FIELD(id, "object", thrift_text)

/* A shallow copy of `fields`, which may be NULL, with the members above. `name` may be NULL. */
json_t *rpc_scoped(const Metastore *store, const Name *name, const json_t *fields);

/* Gives a new result, which is JSON null if there is none; NULL on failure. It takes `more`, the other
 * arguments, which may be NULL. Fails with ENOSYS if this version lacks the call. */
json_t *rpc_get(Metastore *store, const Call *call, const Method *method, const Name *name, json_t *more,
                GError **error);

/* The same without the result. */
bool rpc_do(Metastore *store, const Call *call, const Method *method, const Name *name, json_t *more,
            GError **error);

/* The same, but `stream` reads the result as it comes. */
bool rpc_stream(Metastore *store, const Call *call, const Method *method, const Name *name, json_t *more,
                void (*stream)(ThriftReader *reader, ThriftType type, void *data), void *data,
                GError **error);

/* Takes `failure`, which may be NULL. True if it is that or has this errno; else hands it on. */
bool rpc_forgive(GError *failure, int errnum, GError **error);

/* One of the server's settings, or "" if it is not set or not told. The caller frees it. NULL on failure. */
char *rpc_setting(Metastore *store, const Call *call, const char *key, GError **error);
