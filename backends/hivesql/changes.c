/* The change log that a metastore with DbNotificationListener keeps. An event takes its id under a lock that
 * lasts until its commit, so the ids that a snapshot sees have no gaps but those of cleaning. */
#include "backends/hivesql/store.h"

#include <string.h>

enum { EVENT_PAGE = 10000 };

enum { EVENT_ID, EVENT_DATABASE, EVENT_TABLE, EVENT_CATALOG };

typedef struct Following {
    gint64 position;
    CatalogNotice notice;
    void *data;
} Following;

static void tell(Job *job, const Following *following, const char *database, const char *table)
{
    g_autofree char *own_database = g_utf8_strdown(sql_text(job->session, database), -1);
    g_autofree char *own_table = g_utf8_strdown(sql_text(job->session, table), -1);
    if (*own_database)
        following->notice(own_database, *own_table ? own_table : NULL, following->data);
}

/* The event of a rename is filed under the new name, and its message starts with the old one. */
static void tell_old_name(Job *job, const Following *following, const char *message)
{
    g_autoptr(GRegex) names = g_regex_new("\"db\":\"([^\"\\\\]+)\",\"table\":\"([^\"\\\\]+)\"", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(names, sql_text(job->session, message), 0, &match))
        return;
    g_autofree char *database = g_match_info_fetch(match, 1);
    g_autofree char *table = g_match_info_fetch(match, 2);
    tell(job, following, database, table);
}

static bool fail_lost(GError **error)
{
    return error_fail(error, ERANGE, "the notification log no longer has every event since it was last read");
}

static bool read_page(Job *job, Following *following, gint64 last, GError **error)
{
    Session *session = job->session;
    gint64 end = MIN(last, following->position + EVENT_PAGE);
    sql_forget_results(session);
    Result *events = sql_select(
        session,
        "SELECT $EVENT_ID, $DB_NAME, $TBL_NAME, ?, CASE WHEN $EVENT_TYPE = 'ALTER_TABLE' THEN "
        "LEFT($MESSAGE, 1000) END FROM $NOTIFICATION_LOG WHERE $EVENT_ID > ? AND $EVENT_ID <= ? ORDER BY 1",
        sql_column(session->schema, T_NOTIFICATION_LOG, "CAT_NAME")->present ? NAME("CAT_NAME") : TEXT(NULL),
        NUMBER(following->position), NUMBER(end));
    if (!sql_run(session, error))
        return false;
    Slice rows = sql_all(events);
    if ((gint64)rows.count < end - following->position)
        return fail_lost(error);
    for (size_t i = 0; i < rows.count; i++) {
        Cells row = sql_row(rows, i);
        if (row[EVENT_CATALOG] && g_ascii_strcasecmp(row[EVENT_CATALOG], job->store->catalog_name) != 0)
            continue;
        tell(job, following, row[EVENT_DATABASE], row[EVENT_TABLE]);
        if (row[rows.width - 1])
            tell_old_name(job, following, row[rows.width - 1]);
    }
    following->position = end;
    return true;
}

static bool follow(Job *job, void *data, GError **error)
{
    Following *following = data;
    const Table *tables = job->session->schema->tables;
    Result *next = tables[T_NOTIFICATION_LOG].name && tables[T_NOTIFICATION_SEQUENCE].name
                       ? sql_select(job->session, "SELECT $NEXT_EVENT_ID FROM $NOTIFICATION_SEQUENCE")
                       : NULL;
    if (!sql_run(job->session, error))
        return false;
    gint64 last = sql_first(next) ? sql_number(sql_first(next)[0]) - 1 : 0;
    if (last <= 0 && following->position <= 0)
        return error_fail(error, ENOTSUP,
                          "the metastore has logged no event; DbNotificationListener in "
                          "hive.metastore.transactional.event.listeners turns its log on");
    if (following->position < 0)
        following->position = last;
    while (following->position < last)
        if (!read_page(job, following, last, error))
            return false;
    return following->position == last || fail_lost(error);
}

bool hivesql_changes(Catalog *catalog, const Call *call, gint64 *position, CatalogNotice notice, void *data,
                     GError **error)
{
    Following following = {*position, notice, data};
    bool done = hivesql_run(catalog, call, TRANSACTION_READ, NULL, follow, &following, error);
    *position = following.position;
    return done;
}
