/* mongo-hadoop's BSONSerDe: documents back to back, whose fields mongo.columns.mapping places. */
#include "backends/formats/column_mapping.h"
#include "backends/formats/serde.h"

typedef struct BsonSerde {
    Serde base;
    ColumnMapping *mapping;
} BsonSerde;

/* Whether a document is a row of another table with our columns, in which the mapping would find nothing. */
static bool needs_mapping(const BsonSerde *serde, Span document)
{
    const HiveType *columns = serde->base.columns;
    CellCursor cursor = row_cells(document);
    bool misses = false;
    Cell cell;
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = columns->children[i]->name, *path = column_mapping_path(serde->mapping, i);
        if (!cell_next(&cursor, &cell) || strcmp(cell.key.start, name) != 0)
            return false;
        misses |= strcmp(path, name) != 0 && row_find_path(document, path).type == BSON_TYPE_EOD;
    }
    return misses && !cell_next(&cursor, &cell);
}

static bool write_mapped(const BsonSerde *serde, Span rows, GString *out, GError **error)
{
    if (!column_mapping_check_writable(serde->mapping, error))
        return false;
    column_mapping_write(serde->mapping, rows, out);
    return true;
}

static bool encode(const Serde *base, Span batch, GString *out, GError **error)
{
    const BsonSerde *serde = (const BsonSerde *)base;
    if (!base->documents)
        return write_mapped(serde, batch, out, error);
    g_autoptr(GString) typed = g_string_new(NULL);
    for (Span document; row_next(&batch, &document); typed->len = 0)
        if (!needs_mapping(serde, document))
            row_append(out, document.start, document.length);
        else if (!row_convert(base->columns, document, CONVERT_INPUT, typed, error) ||
                 !write_mapped(serde, span_of_string(typed), out, error))
            return false;
    return true;
}

/* Nothing marks the start of a document, so a range is found by walking from one that is known. */
static void start(SerdeReader *reader)
{
    reader->position = reader->range.known;
}

static bool decode(SerdeReader *reader, Span *input, bool at_end, GError **error)
{
    (void)at_end;
    const BsonSerde *serde = (const BsonSerde *)reader->serde;
    while (!(reader->done = reader->position >= reader->range.to) && input->length >= 4) {
        gint32 length = row_read_int32(input->start);
        Span document = {input->start, (size_t)length};
        bool plausible = length >= ROW_EMPTY_BYTES && length <= ROW_MAX_BYTES;
        bool wanted = reader->position >= reader->range.from;
        if (plausible && document.length > input->length)
            break;
        if (!plausible || (wanted && !row_validate(document, NULL)))
            return error_fail(error, EIO, "byte %" G_GINT64_FORMAT " does not start a sound BSON document",
                              reader->position);
        if (wanted && serde->base.documents)
            row_append(reader->batch, document.start, document.length);
        else if (wanted)
            column_mapping_read(serde->mapping, document, reader->batch);
        serde_reader_take(reader, input, document.length);
        if (!serde_reader_flush(reader, ROW_BATCH_BYTES, error))
            return false;
    }
    return true;
}

static void release(Serde *base)
{
    column_mapping_free(((BsonSerde *)base)->mapping);
}

Serde *serde_bson_new(const SerdeSetup *setup, GError **error)
{
    static const SerdeOps ops = {.encode = encode,
                                 .release = release,
                                 .reader_size = sizeof(SerdeReader),
                                 .start = start,
                                 .decode = decode};
    g_autoptr(Serde) base = serde_alloc(&ops, sizeof(BsonSerde), ".bson", setup);
    BsonSerde *serde = (BsonSerde *)base;
    base->documents = setup->raw;
    serde->mapping =
        column_mapping_new(base->columns, json_get_text(setup->properties, COLUMN_MAPPING_KEY), error);
    return serde->mapping ? g_steal_pointer(&base) : NULL;
}
