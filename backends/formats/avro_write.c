#include "backends/formats/avro.h"
#include "backends/model/decimal.h"

enum { MAX_LONG_BYTES = 10, NANOSECONDS = 1000000000 };

void avro_write_long(GString *out, gint64 number)
{
    guint64 bits = (guint64)number << 1 ^ (number < 0 ? G_MAXUINT64 : 0);
    char *at = row_reserve(out, MAX_LONG_BYTES);
    for (; bits >= 0x80; bits >>= 7)
        *at++ = (char)(bits | 0x80);
    *at++ = (char)bits;
    out->len = (size_t)(at - out->str);
}

void avro_write_bytes(GString *out, Span bytes)
{
    avro_write_long(out, (gint64)bytes.length);
    row_append(out, bytes.start, bytes.length);
}

static bool write_value(GString *out, const AvroType *type, const Cell *cell, GError **error);

static bool write_number(GString *out, const AvroType *type, const Cell *cell, GError **error)
{
    gint64 number = cell_integer(cell);
    Instant instant;
    if (type->column == HIVE_DATE && cell_instant(cell, &instant))
        number = instant_days(instant);
    if (type->column == HIVE_TIMESTAMP && cell_instant(cell, &instant)) {
        gint64 unit = NANOSECONDS / type->per_second;
        if (instant.nanoseconds % unit)
            return error_fail(error, EINVAL,
                              "the time is finer than the Avro schema's 1/%" G_GINT64_FORMAT
                              " second (round it first)",
                              type->per_second);
        if (__builtin_mul_overflow(instant.seconds, type->per_second, &number) ||
            __builtin_add_overflow(number, instant.nanoseconds / unit, &number))
            return error_fail(error, EINVAL, "the time is out of the Avro schema's range");
    }
    avro_write_long(out, number);
    return true;
}

static bool write_binary(GString *out, const AvroType *type, Span bytes, GError **error)
{
    if (type->kind == AVRO_BYTES)
        avro_write_bytes(out, bytes);
    else if (bytes.length == type->size)
        row_append(out, bytes.start, bytes.length);
    else
        return error_fail(error, EINVAL, "the Avro schema wants exactly %zu bytes", type->size);
    return true;
}

static bool write_decimal(GString *out, const AvroType *type, const Cell *cell, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GByteArray) bytes = cell_append_text(text, cell, NULL, error)
                                      ? decimal_from_text_at(text->str, type->scale, error)
                                      : NULL;
    if (!bytes)
        return false;
    g_string_truncate(text, 0);
    while (text->len + bytes->len < type->size)
        g_string_append_c(text, bytes->data[0] & 0x80 ? '\xff' : 0);
    row_append(text, bytes->data, bytes->len);
    return write_binary(out, type, span_of_string(text), error);
}

static bool write_symbol(GString *out, const AvroType *type, Span text, GError **error)
{
    for (size_t i = 0; i < json_array_size(type->symbols); i++) {
        const char *symbol = json_string_value(json_array_get(type->symbols, i));
        if (symbol && span_equal(text, span_of(symbol))) {
            avro_write_long(out, (gint64)i);
            return true;
        }
    }
    return error_fail(error, EINVAL, "'%.60s' is not among the symbols of the Avro enum", text.start);
}

static bool write_items(GString *out, const AvroType *type, Span items, GError **error)
{
    gint64 count = 0;
    Cell cell;
    for (CellCursor cursor = row_cells(items); cell_next(&cursor, &cell);)
        count++;
    if (count)
        avro_write_long(out, count);
    for (CellCursor cursor = row_cells(items); cell_next(&cursor, &cell);) {
        if (type->kind == AVRO_MAP)
            avro_write_bytes(out, cell.key);
        if (!write_value(out, avro_child(type, 0), &cell, error))
            return false;
    }
    avro_write_long(out, 0);
    return true;
}

static bool write_null(GString *out, const AvroType *type, GError **error)
{
    for (guint i = 0; type->kind == AVRO_UNION && i < type->children->len; i++)
        if (avro_child(type, i)->kind == AVRO_NULL) {
            avro_write_long(out, i);
            return true;
        }
    return type->kind == AVRO_NULL || error_fail(error, EINVAL, "the Avro schema does not allow null here");
}

static bool write_branch(GString *out, const AvroType *type, const Cell *cell, GError **error)
{
    Cell choice = *cell;
    size_t index, tag = 0;
    if (type->column == HIVE_UNION && cell_next((CellCursor[]){row_cells(cell->value)}, &choice))
        tag = g_ascii_strtoull(choice.key.start, NULL, 10);
    const AvroType *branch = avro_branch(type, tag, &index);
    avro_write_long(out, (gint64)index);
    return write_value(out, branch, &choice, error);
}

static void write_float(GString *out, float number)
{
    gint32 bits;
    memcpy(&bits, &number, sizeof bits);
    row_write_int32(row_reserve(out, sizeof bits), bits);
    out->len += sizeof bits;
}

static bool write_value(GString *out, const AvroType *type, const Cell *cell, GError **error)
{
    if (cell_is_null(cell))
        return write_null(out, type, error);
    switch (type->kind) {
    case AVRO_INT:
    case AVRO_LONG:
        return write_number(out, type, cell, error);
    case AVRO_BYTES:
    case AVRO_FIXED:
        return type->column == HIVE_DECIMAL ? write_decimal(out, type, cell, error)
                                            : write_binary(out, type, cell_bytes(cell), error);
    case AVRO_ENUM:
        return write_symbol(out, type, cell_text(cell), error);
    case AVRO_ARRAY:
    case AVRO_MAP:
        return write_items(out, type, cell->value, error);
    case AVRO_RECORD:
        return avro_write_record(out, type, cell->value, error);
    case AVRO_UNION:
        return write_branch(out, type, cell, error);
    case AVRO_STRING:
        avro_write_bytes(out, cell_text(cell));
        return true;
    case AVRO_FLOAT:
        write_float(out, (float)cell_double(cell));
        return true;
    default:
        /* BSON spells booleans and doubles as Avro does. */
        row_append(out, cell->value.start, cell->value.length);
        return true;
    }
}

bool avro_write_record(GString *out, const AvroType *type, Span row, GError **error)
{
    if (type->kind == AVRO_UNION)
        return write_branch(out, type, &(Cell){.type = BSON_TYPE_DOCUMENT, .value = row}, error);
    CellCursor cursor = row_cells(row);
    Cell cell;
    for (guint i = 0; i < type->children->len && cell_next(&cursor, &cell); i++)
        if (!write_value(out, avro_child(type, i), &cell, error))
            return error_prefix(error, "'%s': ", cell.key.start);
    return true;
}
