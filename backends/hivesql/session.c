#include "backends/hivesql/session.h"

#include "backends/model/record.h"

#include <string.h>

/* Rows are sent once they are this many bytes, which the smallest max_allowed_packet in use takes. */
enum { INSERT_BYTES = 512 * 1024, TEXT_BLOCK_BYTES = 64 * 1024 };

/* Stands for a text with a NUL in it, or one that is not UTF-8. */
static const char damaged_text[] = "\xff";

struct Result {
    const char **cells;
    gint64 *owners;
    size_t width;
    size_t count;
    size_t capacity;
    bool ordered;                    /* the rows of one owner are to be sorted by their second column */
    size_t lengths[SQL_MAX_COLUMNS]; /* of the last row's cells */
    void (*take)(gint64 id, void *data);
    void *data;
};

static void free_result(void *data)
{
    Result *result = data;
    g_free((void *)result->cells);
    g_free(result->owners);
    g_free(result);
}

Session *sql_session_new(const SqlSchema *schema, Link *link)
{
    Session *session = g_new(Session, 1);
    *session = (Session){
        .schema = schema,
        .link = link,
        .script = g_string_new(NULL),
        .results = g_ptr_array_new_with_free_func(free_result),
        .texts = g_string_chunk_new(TEXT_BLOCK_BYTES),
    };
    return session;
}

static void close_link(Session *session)
{
    if (session->link)
        session->schema->dialect->close(g_steal_pointer(&session->link));
}

void sql_session_free(Session *session)
{
    if (!session)
        return;
    sql_reset(session);
    close_link(session);
    g_string_free(session->script, true);
    g_ptr_array_unref(session->results);
    g_string_chunk_free(session->texts);
    g_free(session);
}

void sql_forget_results(Session *session)
{
    g_ptr_array_set_size(session->results, 0);
    g_string_chunk_clear(session->texts);
    session->answered = session->held = 0;
}

void sql_reset(Session *session)
{
    sql_forget_results(session);
    g_clear_error(&session->failure);
    g_string_free(session->script, true);
    session->script = g_string_new(NULL);
    for (SqlTable table = 0; table < T_COUNT; table++)
        if (session->inserts[table])
            g_string_free(g_steal_pointer(&session->inserts[table]), true);
    session->insert_bytes = session->max_held = 0;
    session->replacing_partitions = session->damaged = false;
}

static GString *start_statement(Session *session)
{
    return session->script->len ? g_string_append_c(session->script, ';') : session->script;
}

static void queue_inserts(Session *session)
{
    for (SqlTable table = 0; session->insert_bytes && table < T_COUNT; table++) {
        GString *rows = session->inserts[table];
        if (!rows || !rows->len)
            continue;
        sql_append_insert(session->schema, start_statement(session), table);
        g_string_append_len(session->script, rows->str, (gssize)rows->len);
        if (table == T_PARTITIONS && session->replacing_partitions)
            sql_expand(session->schema, session->script, session->schema->dialect->update_partition,
                       VALUES());
        g_string_truncate(rows, 0);
    }
    session->insert_bytes = 0;
}

void sql_add_values(Session *session, const char *template, const Value *values)
{
    queue_inserts(session);
    sql_expand(session->schema, start_statement(session), template, values);
}

Result *sql_select_values(Session *session, const char *template, const Value *values)
{
    sql_add_values(session, template, values);
    Result *result = g_new0(Result, 1);
    g_ptr_array_add(session->results, result);
    return result;
}

void sql_stream(Result *result, void (*take)(gint64 id, void *data), void *data)
{
    result->take = take;
    result->data = data;
}

Result *sql_select_owned(Session *session, SqlTable table, Ids *owners)
{
    const Table *found = &session->schema->tables[table];
    if (!found->name || !owners->len)
        return NULL;
    g_autofree char *owner = g_strconcat("$", found->columns[0].spec->name, NULL);
    /* The primary key gives the first order for nothing. The second would cost the server a sort. */
    Result *result = sql_select(session, "SELECT ? FROM ? WHERE ? ORDER BY 1", COLUMNS_OF(table, ""),
                                NAME(found->name), AMONG(owner, owners));
    result->ordered = found->ordered;
    return result;
}

void sql_delete_owned(Session *session, SqlTable table, Ids *owners)
{
    const Table *found = &session->schema->tables[table];
    g_autofree char *owner = g_strconcat("$", found->columns[0].spec->name, NULL);
    if (found->name && owners->len)
        sql_add(session, "DELETE FROM ? WHERE ?", NAME(found->name), AMONG(owner, owners));
}

static gint64 parse_number(const char *text, size_t length)
{
    bool negative = length > 0 && text[0] == '-';
    guint64 number = 0;
    for (size_t i = negative; i < length && g_ascii_isdigit(text[i]); i++)
        number = number * 10 + (guint64)(text[i] - '0');
    return (gint64)(negative ? -number : number);
}

static bool is_text(Span span)
{
    for (size_t i = 0; i < span.length; i++)
        if ((signed char)span.start[i] <= 0)
            return g_utf8_validate_len(span.start + i, span.length - i, NULL);
    return true;
}

static void take_row(void *data, const Span *cells, size_t width)
{
    Session *session = data;
    if (session->answered == session->results->len)
        return;
    Result *result = session->results->pdata[session->answered];
    gint64 owner = parse_number(cells[0].start, cells[0].length);
    if (result->take) {
        result->take(owner, result->data);
        return;
    }
    if ((session->max_held && session->held > session->max_held) || (result->count && width != result->width))
        return;
    if (result->count == result->capacity) {
        result->capacity = MAX(16, 4 * result->capacity);
        result->cells = g_renew(const char *, result->cells, result->capacity *width);
        result->owners = g_renew(gint64, result->owners, result->capacity);
    }
    /* Most cells repeat the one above, and then share its text. */
    const char **row = result->cells + result->count * width;
    Cells above = result->count ? row - width : NULL;
    for (size_t i = 0; i < width; i++) {
        Span cell = cells[i];
        if (!cell.start) {
            row[i] = NULL;
        } else if (above && above[i] && above[i] != damaged_text && cell.length == result->lengths[i] &&
                   memcmp(above[i], cell.start, cell.length) == 0) {
            row[i] = above[i];
        } else {
            row[i] = is_text(cell)
                         ? g_string_chunk_insert_len(session->texts, cell.start, (gssize)cell.length)
                         : damaged_text;
            session->held += cell.length;
        }
        result->lengths[i] = cell.length;
    }
    session->held += (width + 1) * sizeof *row;
    result->width = width;
    result->owners[result->count++] = owner;
}

static int compare_positions(const void *left, const void *right)
{
    gint64 a = sql_number(((Cells)left)[1]);
    gint64 b = sql_number(((Cells)right)[1]);
    return (a > b) - (a < b);
}

static void order_rows(Result *result)
{
    for (size_t first = 0, end = 0; first < result->count; first = end) {
        bool sorted = true;
        while (++end < result->count && result->owners[end] == result->owners[first])
            sorted &= compare_positions(result->cells + (end - 1) * result->width,
                                        result->cells + end * result->width) <= 0;
        if (!sorted)
            qsort((void *)(result->cells + first * result->width), end - first,
                  result->width * sizeof(char *), compare_positions);
    }
}

static void end_result(void *data)
{
    Session *session = data;
    Result *result =
        session->answered < session->results->len ? session->results->pdata[session->answered++] : NULL;
    if (result && result->ordered)
        order_rows(result);
}

static bool send_script(Session *session, GError **error)
{
    if (!call_check(session->call, error))
        return false;
    if (session->max_script && session->script->len >= session->max_script)
        return error_fail(error, EFBIG,
                          "the record needs a statement of %zu bytes; raise max_allowed_packet on the server",
                          session->script->len);
    RowSink sink = {.row = take_row, .end = end_result, .data = session};
    if (!session->schema->dialect->run(session->link, session->call, session->script, &sink, error)) {
        if (error_is(*error, ECONNRESET) || error_is(*error, EINTR) || error_is(*error, ETIMEDOUT))
            close_link(session);
        return error_prefix(error, "%s: ", session->schema->dialect->label);
    }
    session->round_trips++;
    return session->answered == session->results->len ||
           error_fail(error, EIO, "the server did not answer every query");
}

static void flush(Session *session)
{
    queue_inserts(session);
    if (!session->failure && session->script->len)
        send_script(session, &session->failure);
    g_string_truncate(session->script, 0);
}

void sql_insert_values(Session *session, SqlTable table, const json_t *object, const Value *given)
{
    if (!session->inserts[table])
        session->inserts[table] = g_string_new(NULL);
    GString *rows = session->inserts[table];
    size_t before = rows->len;
    sql_append_row(session->schema, before ? g_string_append_c(rows, ',') : rows, table, object, given);
    session->insert_bytes += rows->len - before;
    if (session->insert_bytes + session->script->len >= INSERT_BYTES)
        flush(session);
}

void sql_replace_partitions(Session *session, bool replacing)
{
    queue_inserts(session);
    session->replacing_partitions = replacing;
}

bool sql_run(Session *session, GError **error)
{
    flush(session);
    if (session->failure) {
        g_propagate_error(error, g_error_copy(session->failure));
        return false;
    }
    return !session->max_held || session->held <= session->max_held ||
           error_fail(error, E2BIG, "the answer is too large to hold");
}

bool sql_run_last(Session *session, GError **error)
{
    if (session->reading && session->in_transaction) {
        sql_add(session, "COMMIT");
        session->in_transaction = false;
    }
    return sql_run(session, error);
}

Slice sql_all(const Result *result)
{
    return result ? (Slice){result->cells, result->width, result->count} : (Slice){0};
}

Slice sql_owned(const Result *result, gint64 owner)
{
    if (!result || !result->count)
        return (Slice){0};
    size_t first = 0;
    for (size_t left = result->count; left > 1; left -= left / 2)
        first += result->owners[first + left / 2 - 1] < owner ? left / 2 : 0;
    size_t end = first;
    while (end < result->count && result->owners[end] == owner)
        end++;
    return (Slice){result->cells + first * result->width, result->width, end - first};
}

Cells sql_first(const Result *result)
{
    return sql_all(result).cells;
}

gint64 sql_number(const char *cell)
{
    return cell ? parse_number(cell, strlen(cell)) : 0;
}

const char *sql_text(Session *session, const char *cell)
{
    session->damaged |= cell == damaged_text;
    return cell && cell != damaged_text ? cell : "";
}

bool sql_check_texts(Session *session, GError **error)
{
    bool damaged = session->damaged;
    session->damaged = false;
    return !damaged || error_fail(error, EILSEQ,
                                  "the metastore holds a text with a NUL character or invalid UTF-8 for it, "
                                  "which a record cannot hold; change that value in Hive");
}

static json_t *base64_of_hex(const char *hex)
{
    size_t length = strlen(hex) / 2;
    g_autofree guint8 *bytes = g_malloc(length + 1);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (guint8)(g_ascii_xdigit_value(hex[2 * i]) * 16 + g_ascii_xdigit_value(hex[2 * i + 1]));
    g_autofree char *text = g_base64_encode(bytes, length);
    return json_string(text);
}

static json_t *text_field(const ColumnSpec *spec, const char *text)
{
    if (spec->flags & COLUMN_BYTES)
        return base64_of_hex(text);
    for (gint64 i = 0; spec->words && spec->words[i]; i++)
        if (sql_number(text) == i + 1)
            return json_string(spec->words[i]);
    return json_string_nocheck(text);
}

json_t *sql_object(Session *session, SqlTable table, Cells cells)
{
    const Table *found = &session->schema->tables[table];
    json_t *object = json_object();
    for (size_t i = 0; i < found->count; i++) {
        const Field *field = found->columns[i].field;
        if (!field || !cells[i])
            continue;
        const char *text = sql_text(session, cells[i]);
        if (field->type == FIELD_TIME)
            record_set_time(object, field->name, sql_number(text));
        else if (field->type == FIELD_FLAG)
            json_object_set_new(object, field->name, json_boolean(text[0] == 't' || sql_number(text)));
        else if (field->type == FIELD_INTEGER)
            json_object_set_new(object, field->name, json_integer(sql_number(text)));
        else if (field->type == FIELD_REAL)
            json_object_set_new(object, field->name, json_real(g_ascii_strtod(text, NULL)));
        else
            json_object_set_new(object, field->name, text_field(found->columns[i].spec, text));
    }
    return object;
}
