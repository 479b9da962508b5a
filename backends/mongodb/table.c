#include "backends/mongodb/table.h"

static void release(RowTable *base)
{
    MongoTable *table = (MongoTable *)base;
    g_free((char *)table->collection.database);
    g_free((char *)table->collection.name);
    g_string_free(table->filter, TRUE);
    g_string_free(table->keys, TRUE);
    column_mapping_free(table->reading);
    column_mapping_free(table->writing);
    hive_type_free(table->written_columns);
}

static bool remove_rows(RowTable *base, const Call *call, GError **error)
{
    MongoTable *table = (MongoTable *)base;
    if (table->read_only)
        return error_fail(error, EPERM, "%s", table->read_only);
    if (table->has_query)
        return error_fail(error, EPERM,
                          "the table shows only a part of its collection, which " MONGO_QUERY_KEY " picks");
    if (table->filter->len)
        return collection_delete(&table->collection, call, span_of_string(table->filter), error);
    if (!table->owned)
        return collection_drop(&table->collection, call, error);
    g_autoptr(RowWriter) writer = mongo_table_begin(base, call, ROWS_OVERWRITE, NULL, error);
    return writer && writer->commit(writer, call, error);
}

bool mongo_parse_query(const char *query, GString *filter, GError **error)
{
    size_t start = filter->len;
    if (query && span_trim(span_of(query)).length && !column_mapping_parse_json(query, filter, error))
        return error_prefix(error, MONGO_QUERY_KEY ": ");
    if (filter->len == start + ROW_EMPTY_BYTES)
        filter->len = start;
    return true;
}

/* Appends the condition that picks the documents whose field reads as `value`. */
static void put_condition(GString *out, const char *path, const HiveType *type, const Cell *value)
{
    size_t start = row_open_document(out, span_of(path));
    if (cell_is_null(value)) {
        /* Hive sends the empty string to the default partition too. */
        size_t list = row_open_array(out, span_of("$in"));
        row_put_null(out, span_of("0"));
        row_put_text(out, span_of("1"), span_of(""));
        row_close(out, list);
    } else if (type->kind == HIVE_DATE) {
        row_put_cell(out, span_of("$gte"), value);
        row_put_date(out, span_of("$lt"), cell_integer(value) + SECONDS_PER_DAY * 1000);
    } else {
        row_put_cell(out, span_of("$eq"), value);
    }
    row_close(out, start);
}

static bool narrow_to_partition(MongoTable *table, const Partition *partition, GError **error)
{
    g_autoptr(GString) query = g_steal_pointer(&table->filter);
    GString *filter = table->filter = g_string_new(NULL);
    size_t start = row_open(filter);
    for (size_t i = 0; i < partition->value_count; i++) {
        size_t column = table->base.columns->count + i, before = table->keys->len;
        const HiveType *type = table->written_columns->children[column];
        if (!row_put_partition_value(table->keys, type, partition->values[i], CONVERT_INPUT, error))
            return error_prefix(error, "the partition's '%s': ", type->name);
        Cell value;
        cell_next(&(CellCursor){table->keys->str + before, table->keys->str + table->keys->len, false},
                  &value);
        put_condition(filter, column_mapping_path(table->writing, column), type, &value);
    }
    if (query->len) {
        size_t list = row_open_array(filter, span_of("$and"));
        row_put_document(filter, span_of("0"), span_of_string(query));
        row_close(filter, list);
    }
    row_close(filter, start);
    return true;
}

MongoTable *mongo_table_new(const Collection *collection, const RowRequest *request, bool documents,
                            const char *query, const char *mapping, GError **error)
{
    static const RowTableOps ops = {.parts = mongo_table_parts,
                                    .scan = mongo_table_scan,
                                    .begin = mongo_table_begin,
                                    .remove = remove_rows,
                                    .release = release};
    g_autoptr(RowTable) base = row_table_new(&ops, sizeof(MongoTable));
    MongoTable *table = (MongoTable *)base;
    table->collection =
        (Collection){collection->link, g_strdup(collection->database), g_strdup(collection->name)};
    table->filter = g_string_new(NULL);
    table->keys = g_string_new(NULL);
    base->documents = documents;
    base->has_ranges = base->stages_early = true;
    base->address = mongo_link_locate(collection->link, collection->database, collection->name);
    if (!mongo_parse_query(query, table->filter, error) ||
        !(base->columns = row_request_columns(request, !request->partition, error)))
        return NULL;
    table->has_query = table->filter->len > 0;
    if (!documents && (!(table->reading = column_mapping_new(base->columns, mapping, error)) ||
                       !(table->written_columns = row_request_columns(request, true, error)) ||
                       !(table->writing = column_mapping_new(table->written_columns, mapping, error))))
        return NULL;
    if (request->partition && !narrow_to_partition(table, request->partition, error))
        return NULL;
    return (MongoTable *)g_steal_pointer(&base);
}
