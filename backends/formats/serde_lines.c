#include "backends/formats/serde_lines.h"

#include "backends/formats/row_decoder.h"
#include "backends/model/row_json.h"

/* Hive's own limit on footers is 100 lines. */
enum { MAX_SKIPPED_LINES = 10000 };

typedef struct LineReader {
    SerdeReader base;
    bool started;
    guint64 skipped; /* how many lines are still to be passed over */
    GQueue held;     /* GBytes: the last lines, which may turn out to be the footer */
} LineReader;

void line_put_scalar(GString *out, Span key, const HiveType *type, Span text)
{
    if (type->kind != HIVE_BINARY)
        row_convert_text(type, key, text, CONVERT_STORED_TEXT, out, NULL);
    else if (!row_put_base64(out, key, BSON_SUBTYPE_BINARY, text))
        row_put_binary(out, key, BSON_SUBTYPE_BINARY, text);
}

const HiveType *line_element_type(const HiveType *type, size_t index, const Cell *element)
{
    if (type->kind == HIVE_UNION)
        return type->children[g_ascii_strtoull(element->key.start, NULL, 10)];
    return type->children[type->kind == HIVE_STRUCT ? index : type->count - 1];
}

/* The line that the byte before a range lies in belongs to the range before. */
static void start(SerdeReader *base)
{
    LineReader *reader = (LineReader *)base;
    reader->started = base->range.from > 0;
    reader->skipped = reader->started ? 1 : ((const LineSerde *)base->serde)->header_lines;
    base->position = MAX(base->range.from - 1, 0);
}

static bool parse_line(SerdeReader *reader, Span line, GError **error)
{
    const LineSerde *serde = (const LineSerde *)reader->serde;
    g_autofree char *converted = serde->encoding ? g_convert(line.start, (gssize)line.length, "UTF-8",
                                                             serde->encoding, NULL, &line.length, error)
                                                 : NULL;
    return ((converted || !serde->encoding) &&
            serde->ops->parse(serde, converted ? (Span){converted, line.length} : line, reader, error)) ||
           error_prefix(error, "the line at byte %" G_GINT64_FORMAT ": ", reader->position);
}

static bool take_line(LineReader *reader, Span line, GError **error)
{
    guint64 footer_lines = ((const LineSerde *)reader->base.serde)->footer_lines;
    if (reader->skipped) {
        reader->skipped--;
        return true;
    }
    if (!footer_lines)
        return parse_line(&reader->base, line, error);
    g_queue_push_tail(&reader->held, g_bytes_new(line.start, line.length));
    if (reader->held.length <= footer_lines)
        return true;
    g_autoptr(GBytes) oldest = g_queue_pop_head(&reader->held);
    line.start = g_bytes_get_data(oldest, &line.length);
    return parse_line(&reader->base, line.length ? line : span_of(""), error);
}

static bool check_start(LineReader *reader, Span *input, GError **error)
{
    reader->started = true;
    if (span_starts_with(*input, "\x1f\x8b") || span_starts_with(*input, "\x28\xb5\x2f\xfd"))
        return error_fail(error, EIO,
                          "the file is compressed, but its name lacks the extension that says so");
    if (span_starts_with(*input, "PAR1\x15") || span_starts_with(*input, "Obj\1") ||
        span_starts_with(*input, "SEQ\6"))
        return error_fail(error, EIO,
                          "the file is Parquet, Avro or a SequenceFile, but the table says it is text");
    if (span_starts_with(*input, UTF8_MARK))
        serde_reader_take(&reader->base, input, strlen(UTF8_MARK));
    return true;
}

static const char *find_or_end(const char *at, const char *end, char byte)
{
    const char *found = memchr(at, byte, (size_t)(end - at));
    return found ? found : end;
}

static bool decode(SerdeReader *base, Span *input, bool at_end, GError **error)
{
    LineReader *reader = (LineReader *)base;
    if (!reader->started && input->length < strlen("PAR1\x15") && !at_end)
        return true;
    if (!reader->started && !check_start(reader, input, error))
        return false;
    const char *end = input->start + input->length, *feed = NULL, *carriage = NULL;
    while (!(base->done = base->position >= base->range.to) && input->length) {
        feed = feed && feed >= input->start ? feed : find_or_end(input->start, end, '\n');
        carriage = carriage && carriage >= input->start ? carriage : find_or_end(input->start, end, '\r');
        const char *stop = MIN(feed, carriage);
        if (!at_end && (stop == end || (stop == carriage && stop + 1 == end)))
            break;
        Span line = {input->start, (size_t)(stop - input->start)};
        if (!take_line(reader, line, error) || !serde_reader_flush(base, ROW_BATCH_BYTES, error))
            return false;
        serde_reader_take(base, input, MIN(input->length, line.length + 1 + (feed == stop + 1)));
    }
    return true;
}

static void release_reader(SerdeReader *base)
{
    g_queue_clear_full(&((LineReader *)base)->held, (GDestroyNotify)g_bytes_unref);
}

static void append_blank_lines(GString *out, guint64 count)
{
    for (guint64 i = 0; i < count; i++)
        g_string_append_c(out, '\n');
}

static bool encode_head(const Serde *base, GString *out, GError **error)
{
    (void)error;
    const LineSerde *serde = (const LineSerde *)base;
    for (size_t i = 0; serde->header_lines && serde->separator && i < base->columns->count; i++) {
        g_autofree char *name = g_strdelimit(g_strdup(base->columns->children[i]->name), "\r\n", ' ');
        g_string_append(g_string_append_len(out, &serde->separator, i > 0), name);
    }
    append_blank_lines(out, serde->header_lines);
    return true;
}

static void encode_tail(const Serde *base, GString *out)
{
    append_blank_lines(out, ((const LineSerde *)base)->footer_lines);
}

static bool encode(const Serde *base, Span batch, GString *out, GError **error)
{
    const LineSerde *serde = (const LineSerde *)base;
    size_t start = out->len, length;
    if (!serde->ops->print(serde, batch, out, error))
        return false;
    Span lines = {out->str + start, out->len - start};
    if (span_starts_with(lines, UTF8_MARK))
        return error_fail(error, EINVAL, "a row starts with a byte-order mark, which readers of text drop");
    if (!serde->encoding)
        return true;
    g_autofree char *converted =
        g_convert(lines.start, (gssize)lines.length, serde->encoding, "UTF-8", NULL, &length, NULL);
    if (!converted)
        return error_fail(error, EINVAL, "a value cannot be written in the table's encoding, %s",
                          serde->encoding);
    g_string_append_len(g_string_truncate(out, start), converted, (gssize)length);
    return true;
}

static void release(Serde *base)
{
    LineSerde *serde = (LineSerde *)base;
    if (serde->ops->release)
        serde->ops->release(serde);
    g_free(serde->encoding);
}

static bool read_count(const SerdeSetup *setup, const char *key, guint64 *count, GError **error)
{
    const char *text = json_get_text(setup->properties, key);
    return !text || g_ascii_string_to_unsigned(text, 10, 0, MAX_SKIPPED_LINES, count, NULL) ||
           error_fail(error, EINVAL, "%s must be a number from 0 to %d", key, MAX_SKIPPED_LINES);
}

/* Lines are cut before they are converted, so the encoding must spell a newline as ASCII does. */
static bool read_encoding(LineSerde *serde, const SerdeSetup *setup, GError **error)
{
    const char *key = "serialization.encoding", *name = json_get_text(setup->properties, key);
    if (!name || span_is(span_of(name), "UTF-8") || span_is(span_of(name), "UTF8"))
        return true;
    size_t length = 0;
    g_autofree char *newline =
        strchr(name, '/') ? NULL : g_convert("\n", 1, name, "UTF-8", NULL, &length, NULL);
    serde->encoding = g_strdup(name);
    return (newline && length == 1 && *newline == '\n') || serde_refuse_property(key, error);
}

/* Properties that would make us misread, unless their value is one of those that change nothing. */
static bool check_properties(const SerdeSetup *setup, GError **error)
{
    static const char *const harmless[][2] = {
        {"line.delim", "^(\n|10)$"},
        {"textinputformat.record.delimiter", "^\n$"},
        {"timestamp.formats", "^(yyyy-MM-dd(('T'| )HH:mm(:ss)?[.S]*('Z'|Z+|X+)?)?,?)*$"},
        {"hive.serialization.decode.binary.as.base64", "^(?i)true$"},
        {"json.binary.format", "^(?i)base64$"},
        {"dots.in.keys", "^(?i)false$"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++) {
        const char *value = json_get_text(setup->properties, harmless[i][0]);
        if (value && !g_regex_match_simple(harmless[i][1], value, G_REGEX_DOLLAR_ENDONLY, 0))
            return serde_refuse_property(harmless[i][0], error);
    }
    return true;
}

void *line_serde_new(const LineOps *ops, size_t size, const char *extension, const SerdeSetup *setup,
                     GError **error)
{
    static const SerdeOps line_ops = {.encode_head = encode_head,
                                      .encode_tail = encode_tail,
                                      .encode = encode,
                                      .release = release,
                                      .reader_size = sizeof(LineReader),
                                      .start = start,
                                      .decode = decode,
                                      .release_reader = release_reader};
    g_autoptr(Serde) base = serde_alloc(&line_ops, size, extension, setup);
    LineSerde *serde = (LineSerde *)base;
    serde->ops = ops;
    if (!read_count(setup, "skip.header.line.count", &serde->header_lines, error) ||
        !read_count(setup, "skip.footer.line.count", &serde->footer_lines, error) ||
        !read_encoding(serde, setup, error) || !check_properties(setup, error))
        return NULL;
    base->is_whole = serde->footer_lines > 0;
    return g_steal_pointer(&base);
}
