#include "backends/model/row_scalar.h"

#include "backends/model/row_json.h"
#include "backends/model/spelling.h"

#include <math.h>

/* One value on its way into a column. Each put_ function gives NULL, or else why the value does not fit. */
typedef struct Target {
    const HiveType *type;
    Span key;
    bool exact;
    GString *out;
} Target;

static const char wrong_type[] = "";
static const char out_of_range[] = ": it is out of range";

static const char *put_integer(const Target *target, gint64 number)
{
    HiveKind kind = target->type->kind;
    gint64 max = kind == HIVE_TINYINT ? G_MAXINT8 : kind == HIVE_SMALLINT ? G_MAXINT16 : G_MAXINT32;
    if (kind == HIVE_BIGINT)
        row_put_int64(target->out, target->key, number);
    else if (number > max || number < -max - 1)
        return out_of_range;
    else
        row_put_int32(target->out, target->key, (gint32)number);
    return NULL;
}

static const char *put_real(const Target *target, double number)
{
    if (target->type->kind == HIVE_FLOAT && isfinite(number) && isinf((float)number))
        return out_of_range;
    row_put_double(target->out, target->key,
                   target->type->kind == HIVE_FLOAT ? scalar_widen_float((float)number) : number);
    return NULL;
}

static const char *put_integer_text(const Target *target, Span text)
{
    gint64 number;
    if (scalar_parse_integer(text, &number))
        return put_integer(target, number);
    char digits[SCALAR_SIZE];
    DecimalFit fit = scalar_fit_decimal(text, 38, 19, digits);
    if (fit == DECIMAL_MALFORMED)
        return wrong_type;
    if (fit == DECIMAL_TOO_LARGE || !scalar_parse_integer((Span){digits, strcspn(digits, ".")}, &number))
        return out_of_range;
    if (target->exact && (fit == DECIMAL_ROUNDED || strpbrk(strchr(digits, '.'), "123456789")))
        return ": it has a fraction";
    return put_integer(target, number);
}

static const char *put_decimal_text(const Target *target, Span text)
{
    char digits[SCALAR_SIZE];
    DecimalFit fit = scalar_fit_decimal(text, target->type->precision, target->type->scale, digits);
    if (fit == DECIMAL_MALFORMED || fit == DECIMAL_TOO_LARGE)
        return fit == DECIMAL_MALFORMED ? wrong_type : out_of_range;
    if (fit == DECIMAL_ROUNDED && target->exact)
        return ": it has too many digits after the point (round it first)";
    if (strlen(digits + strspn(digits, "-0.")) > 34 ||
        !row_put_decimal128(target->out, target->key, span_of(digits)))
        row_put_text(target->out, target->key, span_of(digits));
    return NULL;
}

static const char *put_instant(const Target *target, Instant instant)
{
    Instant midnight = {instant_days(instant) * SECONDS_PER_DAY, 0};
    bool is_date = target->type->kind == HIVE_DATE;
    if (!instant_is_printable(instant))
        return out_of_range;
    if (is_date && target->exact && (instant.seconds != midnight.seconds || instant.nanoseconds))
        return ": it has a time of day";
    row_put_instant(target->out, target->key, is_date ? midnight : instant);
    return NULL;
}

static const char *put_string(const Target *target, Span text)
{
    if (!span_is_utf8(text)) {
        if (target->exact)
            return ": it is not UTF-8 (save the file as UTF-8)";
        g_autofree char *valid = g_utf8_make_valid(text.start, (gssize)text.length);
        return put_string(target, span_of(valid));
    }
    if (target->type->kind != HIVE_STRING) {
        size_t length = 0;
        for (int count = 0; count < target->type->precision && length < text.length; count++)
            length += (size_t)g_utf8_skip[(guint8)text.start[length]];
        if (length < text.length && target->exact)
            return ": it is too long";
        text.length = length;
    }
    row_put_text(target->out, target->key, text);
    return NULL;
}

static bool is_string(HiveKind kind)
{
    return kind == HIVE_STRING || kind == HIVE_VARCHAR || kind == HIVE_CHAR;
}

static bool is_integer(HiveKind kind)
{
    return kind >= HIVE_TINYINT && kind <= HIVE_BIGINT;
}

static bool is_real(HiveKind kind)
{
    return kind == HIVE_FLOAT || kind == HIVE_DOUBLE;
}

static bool is_time(HiveKind kind)
{
    return kind == HIVE_DATE || kind == HIVE_TIMESTAMP || kind == HIVE_TIMESTAMP_LOCAL;
}

static const char *put_plain_text(const Target *target, Span text)
{
    HiveKind kind = target->type->kind;
    double real;
    Instant instant;
    if (is_integer(kind))
        return put_integer_text(target, text);
    if (kind == HIVE_DECIMAL)
        return put_decimal_text(target, text);
    if (is_real(kind) && scalar_parse_double(text, &real))
        return put_real(target, real);
    if (is_time(kind) && scalar_parse_instant(text, &instant))
        return put_instant(target, instant);
    if (kind == HIVE_BINARY && row_put_base64(target->out, target->key, BSON_SUBTYPE_BINARY, text))
        return NULL;
    if (kind != HIVE_BOOLEAN || !(span_is(text, "true") || span_is(text, "false")))
        return wrong_type;
    row_put_boolean(target->out, target->key, span_is(text, "true"));
    return NULL;
}

static const char *put_text(const Target *target, Span text)
{
    HiveKind kind = target->type->kind;
    if (is_string(kind))
        return put_string(target, text);
    const char *why = put_plain_text(target, span_trim(text));
    if (why != wrong_type || !target->exact)
        return why;
    if (kind == HIVE_BINARY)
        return " (write it as base64)";
    if (spelling_is_null(text)) {
        row_put_null(target->out, target->key);
        return NULL;
    }
    g_autofree char *plain = kind == HIVE_BOOLEAN ? spelling_of_boolean(text, &why)
                             : is_time(kind)      ? spelling_of_time(text, &why)
                                                  : spelling_of_number(text, is_integer(kind), &why);
    return plain ? put_plain_text(target, span_of(plain)) : why;
}

/* By way of the cell's own text, which every type reads. */
static const char *put_through_text(const Target *target, const Cell *cell)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!cell_append_text(text, cell, NULL, NULL))
        return wrong_type;
    return is_string(target->type->kind) ? put_string(target, span_of_string(text))
                                         : put_plain_text(target, span_of_string(text));
}

static const char *put_cell(const Target *target, const Cell *cell, Conversion conversion)
{
    HiveKind kind = target->type->kind;
    bool whole = cell->type == BSON_TYPE_INT32 || cell->type == BSON_TYPE_INT64;
    bool number = whole || cell->type == BSON_TYPE_DOUBLE || cell->type == BSON_TYPE_DECIMAL128;
    Instant instant;
    if (cell->type == BSON_TYPE_UTF8 || cell->type == BSON_TYPE_SYMBOL) {
        bool readable =
            conversion != CONVERT_STORED || is_string(kind) || is_time(kind) || kind == HIVE_DECIMAL;
        return readable ? put_text(target, cell_text(cell)) : wrong_type;
    }
    if (is_integer(kind) && whole)
        return put_integer(target, cell_integer(cell));
    if (is_real(kind) && (whole || cell->type == BSON_TYPE_DOUBLE))
        return put_real(target, whole ? (double)cell_integer(cell) : cell_double(cell));
    if (is_string(kind) || (number && (is_integer(kind) || is_real(kind) || kind == HIVE_DECIMAL)))
        return put_through_text(target, cell);
    if (is_time(kind) && cell_instant(cell, &instant))
        return put_instant(target, instant);
    bool bit = target->exact && whole && (guint64)cell_integer(cell) <= 1;
    if (kind == HIVE_BOOLEAN && (cell->type == BSON_TYPE_BOOL || bit))
        row_put_boolean(target->out, target->key, cell_integer(cell));
    else if (kind == HIVE_BINARY && cell->type == BSON_TYPE_BINARY)
        row_put_binary(target->out, target->key, BSON_SUBTYPE_BINARY, cell_bytes(cell));
    else
        return wrong_type;
    return NULL;
}

static bool refuse(const Target *target, const char *what, Span text, const char *why, GError **error)
{
    if (!target->exact) {
        row_put_null(target->out, target->key);
        return true;
    }
    g_autofree char *type = hive_type_text(target->type);
    g_autofree char *shown = g_utf8_make_valid(text.start, (gssize)MIN(text.length, 60));
    return error_fail(error, EINVAL, "%s '%s' does not fit the type %.100s%s", what, shown, type, why);
}

bool row_scalar_refuse(const HiveType *type, Span key, const Cell *cell, const char *why,
                       Conversion conversion, GString *out, GError **error)
{
    Target target = {type, key, conversion == CONVERT_INPUT, out};
    g_autoptr(GString) text = g_string_new(NULL);
    if (target.exact)
        cell_append_text(text, cell, NULL, NULL);
    return refuse(&target, cell_describe(cell), span_of_string(text), why, error);
}

bool row_scalar_convert(const HiveType *type, Span key, const Cell *cell, Conversion conversion, GString *out,
                        GError **error)
{
    const char *why = put_cell(&(Target){type, key, conversion == CONVERT_INPUT, out}, cell, conversion);
    return !why || row_scalar_refuse(type, key, cell, why, conversion, out, error);
}

bool row_scalar_convert_text(const HiveType *type, Span key, Span text, Conversion conversion, GString *out,
                             GError **error)
{
    Target target = {type, key, conversion == CONVERT_INPUT, out};
    const char *why = put_text(&target, text);
    return !why || refuse(&target, "the text", text, why, error);
}

bool cell_instant(const Cell *cell, Instant *instant)
{
    if (cell->type == BSON_TYPE_DATE_TIME)
        *instant = instant_from_milliseconds(cell_integer(cell));
    else if (cell->type == BSON_TYPE_TIMESTAMP)
        *instant = (Instant){(guint32)row_read_int32(cell->value.start + 4), 0};
    else
        return cell->type == BSON_TYPE_UTF8 && scalar_parse_instant(cell_text(cell), instant);
    return true;
}

void row_put_instant(GString *out, Span key, Instant instant)
{
    char text[SCALAR_SIZE];
    if (instant.nanoseconds % 1000000)
        row_put_text(out, key, (Span){text, scalar_format_instant(instant, ' ', text)});
    else
        row_put_date(out, key, instant_milliseconds(instant));
}

static void append_time(GString *out, Instant instant, const HiveType *type)
{
    char *place = row_reserve(out, SCALAR_SIZE);
    if (type && type->kind == HIVE_DATE)
        out->len += scalar_format_date(instant, place);
    else
        out->len += scalar_format_instant(instant, type ? ' ' : 'T', place);
    if (!type)
        row_append(out, "Z", 1);
}

/* Decimal128 prints small numbers with an exponent, which Hive does not. */
static void drop_exponent(GString *out, size_t start, const HiveType *type)
{
    char digits[SCALAR_SIZE];
    Span text = {out->str + start, out->len - start};
    if (memchr(text.start, 'E', text.length) &&
        scalar_fit_decimal(text, type->precision, type->scale, digits) == DECIMAL_EXACT)
        g_string_append(g_string_truncate(out, start), digits);
}

bool cell_append_text(GString *out, const Cell *cell, const HiveType *type, GError **error)
{
    size_t start = out->len;
    Instant instant;
    if (cell->type == BSON_TYPE_UTF8 || cell->type == BSON_TYPE_SYMBOL)
        row_append(out, cell_text(cell).start, cell_text(cell).length);
    else if (cell->type == BSON_TYPE_DATE_TIME && cell_instant(cell, &instant) &&
             instant_is_printable(instant))
        append_time(out, instant, type);
    else if (!cell_is_null(cell) && !cell_append_plain(out, cell))
        return row_json_append_cell(out, cell, type ? ROW_JSON_TYPED : ROW_JSON_DOCUMENT, error);
    else if (type && type->kind == HIVE_DECIMAL)
        drop_exponent(out, start, type);
    out->str[out->len] = 0;
    return true;
}
