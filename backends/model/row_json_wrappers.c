/* The objects of Extended JSON that stand for values, such as {"$oid": "..."}. */
#include "backends/model/row_json.h"

#include "backends/model/scalar.h"

static const Span no_key = {"", 0};

bool row_put_base64(GString *out, Span key, bson_subtype_t subtype, Span text)
{
    size_t length = text.length;
    while (length && text.length - length < 2 && text.start[length - 1] == '=')
        length--;
    for (size_t i = 0; i < length; i++)
        if (!g_ascii_isalnum(text.start[i]) && text.start[i] != '+' && text.start[i] != '/')
            return false;
    if (text.length % 4)
        return false;
    g_autofree char *bytes = g_malloc(text.length / 4 * 3 + 3);
    int state = 0;
    guint saved = 0;
    length = g_base64_decode_step(text.start, text.length, (guchar *)bytes, &state, &saved);
    row_put_binary(out, key, subtype, (Span){bytes, length});
    return true;
}

static bool is_text(const Cell *cell)
{
    return cell->type == BSON_TYPE_UTF8;
}

static bool read_integer(const Cell *cell, gint64 *number)
{
    *number = cell_integer(cell);
    return is_text(cell) ? scalar_parse_integer(cell_text(cell), number)
                         : cell->type == BSON_TYPE_INT32 || cell->type == BSON_TYPE_INT64;
}

static bool unwrap_object_id(const Cell *value, GString *out)
{
    return is_text(value) && row_put_object_id(out, no_key, cell_text(value));
}

static bool unwrap_date(const Cell *value, GString *out)
{
    gint64 milliseconds;
    Instant instant;
    if (is_text(value) ? !scalar_parse_instant(cell_text(value), &instant) || instant.nanoseconds % 1000000
                       : !read_integer(value, &milliseconds))
        return false;
    row_put_date(out, no_key, is_text(value) ? instant_milliseconds(instant) : milliseconds);
    return true;
}

static bool unwrap_int64(const Cell *value, GString *out)
{
    gint64 number;
    bool sound = read_integer(value, &number);
    row_put_int64(out, no_key, number);
    return sound;
}

static bool unwrap_int32(const Cell *value, GString *out)
{
    gint64 number;
    bool sound = read_integer(value, &number);
    row_put_int32(out, no_key, (gint32)number);
    return sound && number == (gint32)number;
}

static bool unwrap_double(const Cell *value, GString *out)
{
    double number = 0;
    bool sound = is_text(value) && scalar_parse_double(cell_text(value), &number);
    row_put_double(out, no_key, number);
    return sound;
}

static bool unwrap_decimal(const Cell *value, GString *out)
{
    return is_text(value) && row_put_decimal128(out, no_key, cell_text(value));
}

static bool put_binary(Cell data, Cell subtype, GString *out)
{
    guint64 number;
    return is_text(&data) && is_text(&subtype) &&
           g_ascii_string_to_unsigned(cell_text(&subtype).start, 16, 0, 255, &number, NULL) &&
           row_put_base64(out, no_key, (bson_subtype_t)number, cell_text(&data));
}

static bool unwrap_binary(const Cell *value, GString *out)
{
    return value->type == BSON_TYPE_DOCUMENT && put_binary(row_find(value->value, span_of("base64")),
                                                           row_find(value->value, span_of("subType")), out);
}

/* Those without a function have several keys, or are too rare to need speed and left to libbson. */
static const struct Wrapper {
    const char *key;
    bool (*unwrap)(const Cell *value, GString *out);
} wrappers[] = {
    {"$oid", unwrap_object_id},
    {"$date", unwrap_date},
    {"$numberLong", unwrap_int64},
    {"$numberInt", unwrap_int32},
    {"$numberDouble", unwrap_double},
    {"$numberDecimal", unwrap_decimal},
    {"$binary", unwrap_binary},
    {"$regularExpression", NULL},
    {"$regex", NULL},
    {"$timestamp", NULL},
    {"$uuid", NULL},
    {"$minKey", NULL},
    {"$maxKey", NULL},
    {"$undefined", NULL},
    {"$code", NULL},
    {"$scope", NULL},
    {"$symbol", NULL},
    {"$dbPointer", NULL},
};

static const struct Wrapper *find_wrapper(Span key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++)
        if (span_equal(key, span_of(wrappers[i].key)))
            return &wrappers[i];
    return NULL;
}

bool row_json_is_wrapper(Span key)
{
    return find_wrapper(key) != NULL;
}

static bool unwrap_rare(Span text, GString *out)
{
    g_autofree char *json = g_strdup_printf("{\"v\":%.*s}", (int)text.length, text.start);
    bson_t *document = bson_new_from_json((const guint8 *)json, -1, NULL);
    if (!document)
        return false;
    Cell cell = row_find((Span){(const char *)bson_get_data(document), document->len}, span_of("v"));
    row_put_cell(out, no_key, &cell);
    bson_destroy(document);
    return cell.type != BSON_TYPE_EOD;
}

/* libbson would cut code at a NUL. */
static bool unwrap_code(Span object, GString *out)
{
    Cell code = row_find(object, span_of("$code")), scope = row_find(object, span_of("$scope"));
    bool scoped = scope.type == BSON_TYPE_DOCUMENT;
    size_t count = 0;
    CellCursor cursor = row_cells(object);
    for (Cell cell; cell_next(&cursor, &cell);)
        count++;
    if (!is_text(&code) || count != 1U + scoped)
        return false;
    row_put_key(out, scoped ? BSON_TYPE_CODEWSCOPE : BSON_TYPE_CODE, no_key);
    size_t start = scoped ? row_open(out) : 0;
    row_append(out, code.value.start, code.value.length);
    if (scoped) {
        row_append(out, scope.value.start, scope.value.length - 1);
        row_close(out, start);
    }
    return true;
}

static bool unwrap(Span object, const Cell *first, bool alone, Span text, GString *out)
{
    const struct Wrapper *wrapper = find_wrapper(first->key);
    if (wrapper->unwrap)
        return alone ? wrapper->unwrap(first, out)
                     : wrapper->unwrap == unwrap_binary &&
                           put_binary(*first, row_find(object, span_of("$type")), out);
    if (strcmp(wrapper->key, "$code") == 0 || strcmp(wrapper->key, "$scope") == 0)
        return unwrap_code(object, out);
    /* Without options it is the query operator. */
    if (strcmp(wrapper->key, "$regex") == 0 &&
        (!is_text(first) || row_find(object, span_of("$options")).type != BSON_TYPE_UTF8)) {
        row_put_document(out, no_key, object);
        return true;
    }
    return unwrap_rare(text, out);
}

bool row_json_unwrap(Span object, Span text, GString *out, GError **error)
{
    CellCursor cursor = row_cells(object);
    Cell first;
    cell_next(&cursor, &first);
    return unwrap(object, &first, cursor.at == cursor.end, text, out) ||
           error_fail(error, EINVAL, "this is not a valid Extended JSON %s", first.key.start);
}
