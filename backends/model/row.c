#include "backends/model/row.h"

#include "backends/model/scalar.h"

Span span_trim(Span text)
{
    while (text.length && g_ascii_isspace(text.start[0]))
        text = (Span){text.start + 1, text.length - 1};
    while (text.length && g_ascii_isspace(text.start[text.length - 1]))
        text.length--;
    return text;
}

bool span_is_utf8(Span text)
{
    const char *end = text.start + text.length;
    for (const char *at = text.start; !g_utf8_validate_len(at, (gsize)(end - at), &at); at++)
        if (*at)
            return false;
    return true;
}

size_t row_count(Span batch)
{
    size_t count = 0;
    for (Span row; row_next(&batch, &row);)
        count++;
    return count;
}

void row_extend(Span batch, Span cells, GString *out)
{
    for (Span row; row_next(&batch, &row);) {
        size_t start = row_open(out);
        row_append(out, row.start + 4, row.length - ROW_EMPTY_BYTES);
        row_append(out, cells.start, cells.length);
        row_close(out, start);
    }
}

/* The length of a value that starts with a count, of at least `least`, of all but `extra` of its bytes. */
static size_t counted_length(const char *value, size_t room, gint32 least, size_t extra)
{
    if (room < 4 || row_read_int32(value) < least)
        return SIZE_MAX;
    return (size_t)row_read_int32(value) + extra;
}

static size_t terminated(const char *value, size_t room, size_t length)
{
    return length <= room && value[length - 1] == 0 ? length : SIZE_MAX;
}

/* More than `room` if the value is damaged. */
static inline size_t value_length(bson_type_t type, const char *value, size_t room)
{
    switch (type) {
    case BSON_TYPE_NULL:
    case BSON_TYPE_UNDEFINED:
    case BSON_TYPE_MINKEY:
    case BSON_TYPE_MAXKEY:
        return 0;
    case BSON_TYPE_BOOL:
        return 1;
    case BSON_TYPE_INT32:
        return 4;
    case BSON_TYPE_DOUBLE:
    case BSON_TYPE_INT64:
    case BSON_TYPE_DATE_TIME:
    case BSON_TYPE_TIMESTAMP:
        return 8;
    case BSON_TYPE_OID:
        return 12;
    case BSON_TYPE_DECIMAL128:
        return 16;
    case BSON_TYPE_UTF8:
    case BSON_TYPE_CODE:
    case BSON_TYPE_SYMBOL:
        return terminated(value, room, counted_length(value, room, 1, 4));
    case BSON_TYPE_DOCUMENT:
    case BSON_TYPE_ARRAY:
    case BSON_TYPE_CODEWSCOPE:
        return terminated(value, room, counted_length(value, room, ROW_EMPTY_BYTES, 0));
    case BSON_TYPE_BINARY:
        return counted_length(value, room, 0, 5);
    case BSON_TYPE_DBPOINTER:
        return counted_length(value, room, 1, 16);
    case BSON_TYPE_REGEX: {
        size_t pattern = strnlen(value, room) + 1;
        return pattern > room ? SIZE_MAX : pattern + strnlen(value + pattern, room - pattern) + 1;
    }
    default:
        return SIZE_MAX;
    }
}

bool cell_next(CellCursor *cursor, Cell *cell)
{
    if (cursor->at == cursor->end)
        return false;
    const char *key = cursor->at + 1;
    const char *value = key;
    while (value < cursor->end && *value)
        value++;
    if (value++ < cursor->end) {
        size_t room = (size_t)(cursor->end - value);
        bson_type_t type = (guint8)*cursor->at;
        size_t length = value_length(type, value, room);
        if (length <= room) {
            *cell = (Cell){type, {key, (size_t)(value - 1 - key)}, {value, length}};
            cursor->at = value + length;
            return true;
        }
    }
    cursor->failed = true;
    return false;
}

Cell row_find(Span row, Span key)
{
    CellCursor cursor = row_cells(row);
    for (Cell cell; cell_next(&cursor, &cell);)
        if (span_equal(cell.key, key))
            return cell;
    return (Cell){.key = {"", 0}, .value = {"", 0}};
}

Cell row_find_path(Span row, const char *path)
{
    size_t length = strcspn(path, ".");
    Cell cell = row_find(row, (Span){path, length});
    if (!path[length])
        return cell;
    bool nested = cell.type == BSON_TYPE_DOCUMENT || cell.type == BSON_TYPE_ARRAY;
    return row_find_path(nested ? cell.value : (Span){0}, path + length + 1);
}

/* The scope of code that has one, or no bytes if the lengths disagree. */
static Span scope_of(Span value)
{
    size_t code = value_length(BSON_TYPE_UTF8, value.start + 4, value.length - 4);
    return code > value.length - 4 ? (Span){0} : (Span){value.start + 4 + code, value.length - 4 - code};
}

static bool is_sound(const Cell *cell)
{
    const char *value = cell->value.start;
    switch (cell->type) {
    case BSON_TYPE_BOOL:
        return value[0] == 0 || value[0] == 1;
    case BSON_TYPE_DBPOINTER:
        return value[cell->value.length - 13] == 0;
    case BSON_TYPE_BINARY:
        return value[4] != BSON_SUBTYPE_BINARY_DEPRECATED ||
               (cell->value.length >= 9 && row_read_int32(value + 5) == row_read_int32(value) - 4);
    default:
        return true;
    }
}

static bool validate(Span row, int depth, GError **error)
{
    if (depth > ROW_MAX_DEPTH)
        return error_fail(error, EINVAL, "it is nested more than %d deep", ROW_MAX_DEPTH);
    if (value_length(BSON_TYPE_DOCUMENT, row.start, row.length) != row.length)
        return error_fail(error, EINVAL, "it is not valid BSON: a length is wrong");
    CellCursor cursor = row_cells(row);
    for (Cell cell; !cursor.failed && cell_next(&cursor, &cell);) {
        bool scoped = cell.type == BSON_TYPE_CODEWSCOPE;
        if ((scoped || cell.type == BSON_TYPE_DOCUMENT || cell.type == BSON_TYPE_ARRAY) &&
            !validate(scoped ? scope_of(cell.value) : cell.value, depth + 1, error))
            return false;
        cursor.failed = !is_sound(&cell);
    }
    return !cursor.failed || error_fail(error, EINVAL, "it is not valid BSON: a field is damaged");
}

bool row_validate(Span row, GError **error)
{
    return validate(row, 1, error);
}

Span cell_bytes(const Cell *cell)
{
    /* The old subtype repeats its length. */
    size_t head = cell->value.start[4] == BSON_SUBTYPE_BINARY_DEPRECATED && cell->value.length >= 9 ? 9 : 5;
    return (Span){cell->value.start + head, cell->value.length - head};
}

double cell_double(const Cell *cell)
{
    gint64 bits = row_read_int64(cell->value.start);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

gint64 cell_integer(const Cell *cell)
{
    switch (cell->type) {
    case BSON_TYPE_INT32:
        return row_read_int32(cell->value.start);
    case BSON_TYPE_INT64:
    case BSON_TYPE_DATE_TIME:
        return row_read_int64(cell->value.start);
    case BSON_TYPE_BOOL:
        return cell->value.start[0] != 0;
    case BSON_TYPE_DOUBLE:
        return ABS(cell_double(cell)) < 0x1p63 ? (gint64)cell_double(cell) : 0;
    default:
        return 0;
    }
}

const char *cell_describe(const Cell *cell)
{
    switch (cell->type) {
    case BSON_TYPE_INT32:
    case BSON_TYPE_INT64:
    case BSON_TYPE_DOUBLE:
    case BSON_TYPE_DECIMAL128:
        return "a number";
    case BSON_TYPE_UTF8:
        return "a string";
    case BSON_TYPE_DOCUMENT:
        return "an object";
    case BSON_TYPE_ARRAY:
        return "an array";
    case BSON_TYPE_BINARY:
        return "binary data";
    case BSON_TYPE_OID:
        return "an ObjectId";
    case BSON_TYPE_BOOL:
        return "a boolean";
    case BSON_TYPE_DATE_TIME:
        return "a date";
    default:
        return cell_is_null(cell) ? "null" : "a value of a special BSON type";
    }
}

size_t row_open_document(GString *out, Span key)
{
    row_put_key(out, BSON_TYPE_DOCUMENT, key);
    return row_open(out);
}

size_t row_open_array(GString *out, Span key)
{
    row_put_key(out, BSON_TYPE_ARRAY, key);
    return row_open(out);
}

Span row_index_key(IndexKey *room, size_t index)
{
    return (Span){room->text, scalar_format_integer((gint64)index, room->text)};
}

static inline void put(GString *out, bson_type_t type, Span key, const void *bytes, size_t length)
{
    row_put_key(out, type, key);
    row_append(out, bytes, length);
}

static inline void put_64(GString *out, bson_type_t type, Span key, gint64 bits)
{
    bits = GINT64_TO_LE(bits);
    put(out, type, key, &bits, sizeof bits);
}

static inline void put_32(GString *out, bson_type_t type, Span key, gint32 bits)
{
    bits = GINT32_TO_LE(bits);
    put(out, type, key, &bits, sizeof bits);
}

void row_put_cell(GString *out, Span key, const Cell *cell)
{
    put(out, cell->type, key, cell->value.start, cell->value.length);
}

void row_put_null(GString *out, Span key)
{
    row_put_key(out, BSON_TYPE_NULL, key);
}

void row_put_boolean(GString *out, Span key, bool value)
{
    put(out, BSON_TYPE_BOOL, key, value ? "\1" : "", 1);
}

void row_put_int32(GString *out, Span key, gint32 value)
{
    put_32(out, BSON_TYPE_INT32, key, value);
}

void row_put_int64(GString *out, Span key, gint64 value)
{
    put_64(out, BSON_TYPE_INT64, key, value);
}

void row_put_double(GString *out, Span key, double value)
{
    gint64 bits;
    memcpy(&bits, &value, sizeof bits);
    put_64(out, BSON_TYPE_DOUBLE, key, bits);
}

void row_put_date(GString *out, Span key, gint64 milliseconds)
{
    put_64(out, BSON_TYPE_DATE_TIME, key, milliseconds);
}

void row_put_text(GString *out, Span key, Span text)
{
    put_32(out, BSON_TYPE_UTF8, key, (gint32)text.length + 1);
    if (text.length)
        row_append(out, text.start, text.length);
    row_append(out, "", 1);
}

void row_put_binary(GString *out, Span key, bson_subtype_t subtype, Span bytes)
{
    bool repeats = subtype == BSON_SUBTYPE_BINARY_DEPRECATED;
    char head[5] = {(char)subtype};
    row_write_int32(head + 1, (gint32)bytes.length);
    put_32(out, BSON_TYPE_BINARY, key, (gint32)bytes.length + (repeats ? 4 : 0));
    row_append(out, head, repeats ? 5 : 1);
    if (bytes.length)
        row_append(out, bytes.start, bytes.length);
}

void row_put_document(GString *out, Span key, Span document)
{
    put(out, BSON_TYPE_DOCUMENT, key, document.start, document.length);
}

bool row_put_object_id(GString *out, Span key, Span hex)
{
    guint8 bytes[12] = {0};
    if (hex.length != 2 * sizeof bytes)
        return false;
    for (size_t i = 0; i < hex.length; i++) {
        guint8 digit = (guint8)hex.start[i];
        if (!g_ascii_isxdigit(digit))
            return false;
        bytes[i / 2] = (guint8)(bytes[i / 2] << 4 | ((digit & 15) + (digit >> 6) * 9));
    }
    put(out, BSON_TYPE_OID, key, bytes, sizeof bytes);
    return true;
}

bool row_put_decimal128(GString *out, Span key, Span text)
{
    /* libbson wants a NUL at the end, even when it is given a length. */
    g_autofree char *copy = g_strndup(text.start, text.length);
    bson_decimal128_t decimal;
    if (strlen(copy) != text.length || !bson_decimal128_from_string(copy, &decimal))
        return false;
    guint64 halves[] = {GUINT64_TO_LE(decimal.low), GUINT64_TO_LE(decimal.high)};
    put(out, BSON_TYPE_DECIMAL128, key, halves, sizeof halves);
    return true;
}
