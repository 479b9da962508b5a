/* All that differs between MySQL and PostgreSQL: the client library, and a few phrases of SQL.
 *
 * A Link is one connection, used by one thread at a time. Identifiers are in double quotes on both. */
#pragma once

#include "backends/hivesql/address.h"
#include "backends/model/call.h"
#include "backends/model/json_scan.h"

typedef struct Link Link;

/* Takes the rows of a script. A NULL is a cell whose start is NULL. */
typedef struct RowSink {
    void (*row)(void *data, const Span *cells, size_t count);
    void (*end)(void *data); /* after each statement that gives rows, even if it gave none */
    void *data;
} RowSink;

enum { SQL_MAX_COLUMNS = 32 };

typedef struct Dialect {
    const char *label;

    Link *(*connect)(const SqlAddress *address, const SqlHost *host, const Call *call, GError **error);
    void (*close)(Link *link);
    int (*socket)(Link *link);

    /* Sends statements, separated by semicolons, in one round trip, and stops at the first that fails.
     * EDEADLK means that the transaction may be tried again, and ECONNRESET that the server has gone. After
     * that, EINTR and ETIMEDOUT the link can only be closed. */
    bool (*run)(Link *link, const Call *call, const GString *script, const RowSink *sink, GError **error);

    /* Templates, as session.h describes them. */
    const char *set_up;      /* the first script of a connection; it gives no rows */
    const char *begin_read;  /* one snapshot */
    const char *begin_write; /* each statement sees what was committed before it */
    /* For the tables with these names: 0, table, column, characters, bytes, character set, decimal places,
     * whether NULL is allowed. */
    const char *describe;
    const char *trust_references; /* spares this transaction the checks of foreign keys; may be NULL */
    const char *update_partition; /* turns an INSERT of existing rows into an UPDATE */

    /* Each goes before and after a column or a literal. */
    const char *read_flag[2];  /* gives "1" or "t" for true */
    const char *read_bytes[2]; /* gives hex digits */
    const char *write_bytes[2];
    const char *text_prefix; /* before a quoted text, in which a backslash escapes */

    bool exports_snapshots;
} Dialect;

extern const Dialect sql_mysql;
extern const Dialect sql_postgres;
