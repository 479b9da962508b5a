#include "backends/formats/ddl_read.h"

#include "backends/formats/ddl_columns.h"
#include "backends/formats/ddl_storage.h"
#include "backends/model/record.h"
#include "backends/model/skew.h"

#include <string.h>

static json_t *descriptor_of(const DdlTable *table)
{
    return json_ensure_object(table->record, "storageDescriptor");
}

static json_t *serde_of(const DdlTable *table)
{
    return json_ensure_object(descriptor_of(table), "serdeInfo");
}

static json_t *parameters_of(json_t *object)
{
    return json_ensure_object(object, "parameters");
}

static void take_string(DdlTable *table, json_t *object, const char *key)
{
    json_object_set_new(object, key, ddl_json_take(ddl_take_string(&table->scan)));
}

static void read_properties(DdlTable *table, json_t *map)
{
    DdlScan *scan = &table->scan;
    ddl_expect(scan, "(");
    do {
        g_autofree char *key = ddl_take_constant(scan);
        ddl_expect(scan, "=");
        json_object_set_new(map, key, ddl_json_take(ddl_take_constant(scan)));
    } while (ddl_accept(scan, ","));
    ddl_expect(scan, ")");
}

static void read_comment(DdlTable *table)
{
    take_string(table, parameters_of(table->record), "comment");
}

static void read_partitioning(DdlTable *table)
{
    ddl_read_columns(table, json_ensure_array(table->record, "partitionKeys"));
}

static void read_buckets(DdlTable *table)
{
    DdlScan *scan = &table->scan;
    json_t *descriptor = descriptor_of(table);
    json_object_set_new(descriptor, "bucketColumns", ddl_read_names(scan));
    if (ddl_accept(scan, "SORTED BY")) {
        ddl_expect(scan, "(");
        do {
            json_t *name = ddl_json_take(ddl_take_name(scan));
            int order = ddl_accept(scan, "ASC") || !ddl_accept(scan, "DESC");
            ddl_accept(scan, order ? "NULLS FIRST" : "NULLS LAST");
            json_array_append_new(json_ensure_array(descriptor, "sortColumns"),
                                  json_pack("{sosi}", "column", name, "order", order));
        } while (ddl_accept(scan, ","));
        ddl_expect(scan, ")");
    }
    ddl_expect(scan, "INTO");
    g_autofree char *count = ddl_take_constant(scan);
    gint64 number = 0;
    if (!g_ascii_string_to_signed(count, 10, 1, G_MAXINT32, &number, NULL))
        ddl_fail(scan, EINVAL, "'%s' is not a number of buckets", count);
    json_object_set_new(descriptor, "numberOfBuckets", json_integer(number));
    ddl_expect(scan, "BUCKETS");
}

static void read_skew(DdlTable *table)
{
    DdlScan *scan = &table->scan;
    json_t *skew = json_ensure_object(descriptor_of(table), "skewedInfo");
    json_t *names = ddl_read_names(scan);
    json_object_set_new(skew, "skewedColumnNames", names);
    ddl_expect(scan, "ON");
    ddl_expect(scan, "(");
    do {
        g_autoptr(json_t) values = json_array();
        bool nested = ddl_accept(scan, "(");
        do
            json_array_append_new(values, ddl_json_take(ddl_take_constant(scan)));
        while (nested && ddl_accept(scan, ","));
        if (nested)
            ddl_expect(scan, ")");
        if (json_array_size(values) != json_array_size(names))
            ddl_fail(scan, EINVAL, "each skewed value needs one part for each skewed column");
        json_array_append_new(json_ensure_array(skew, "skewedColumnValues"),
                              ddl_json_take(skew_encode(values)));
    } while (ddl_accept(scan, ","));
    ddl_expect(scan, ")");
    if (ddl_accept(scan, "STORED AS DIRECTORIES"))
        json_object_set_new(descriptor_of(table), "storedAsSubDirectories", json_true());
}

static void read_row_format(DdlTable *table)
{
    static const char *const delimiters[][2] = {
        {"FIELDS TERMINATED BY", "field.delim"},
        {"ESCAPED BY", "escape.delim"},
        {"COLLECTION ITEMS TERMINATED BY", "collection.delim"},
        {"MAP KEYS TERMINATED BY", "mapkey.delim"},
        {"LINES TERMINATED BY", "line.delim"},
        {"NULL DEFINED AS", "serialization.null.format"},
    };
    if (ddl_accept(&table->scan, "SERDE")) {
        take_string(table, serde_of(table), "serializationLibrary");
        return;
    }
    if (!ddl_accept(&table->scan, "DELIMITED"))
        ddl_fail_expected(&table->scan, "DELIMITED or SERDE");
    json_t *properties = parameters_of(serde_of(table));
    for (size_t i = 0; i < G_N_ELEMENTS(delimiters);) {
        bool found = ddl_accept(&table->scan, delimiters[i][0]);
        if (found)
            take_string(table, properties, delimiters[i][1]);
        i = found ? 0 : i + 1;
    }
    json_set_text(properties, "serialization.format", json_get_text(properties, "field.delim"));
    const char *line = json_get_text(properties, "line.delim");
    if (line && !g_str_equal(line, "\n") && !g_str_equal(line, "10"))
        ddl_fail(&table->scan, EINVAL, "Hive ends lines only with '\\n'");
}

static void read_serde_properties(DdlTable *table)
{
    read_properties(table, parameters_of(serde_of(table)));
}

/* A serde that the statement names wins over the format's, wherever it stands. */
static void imply_serde(DdlTable *table, const char *serde)
{
    if (!json_get_text(serde_of(table), "serializationLibrary"))
        json_set_text(serde_of(table), "serializationLibrary", serde);
}

static void use_format(DdlTable *table, const DdlFormat *format)
{
    json_set_text(descriptor_of(table), "inputFormat", format->input);
    json_set_text(descriptor_of(table), "outputFormat", format->output);
    imply_serde(table, format->serde);
}

static void read_format(DdlTable *table)
{
    if (ddl_accept(&table->scan, "INPUTFORMAT")) {
        take_string(table, descriptor_of(table), "inputFormat");
        ddl_expect(&table->scan, "OUTPUTFORMAT");
        take_string(table, descriptor_of(table), "outputFormat");
        imply_serde(table, ddl_formats[0].serde);
        return;
    }
    const DdlFormat *format = ddl_formats;
    while (format->name && !ddl_accept(&table->scan, format->name))
        format++;
    if (format->name)
        use_format(table, format);
    else
        ddl_fail_expected(&table->scan,
                          "TEXTFILE, JSONFILE, SEQUENCEFILE, RCFILE, ORC, PARQUET, AVRO or INPUTFORMAT");
}

static void read_handler(DdlTable *table)
{
    g_autofree char *handler =
        ddl_accept(&table->scan, "ICEBERG") ? g_strdup(DDL_ICEBERG_HANDLER) : ddl_take_string(&table->scan);
    json_set_text(parameters_of(table->record), "storage_handler", handler);
    imply_serde(table, ddl_handler_serde(handler));
}

static void read_location(DdlTable *table)
{
    const char *start = table->scan.at;
    take_string(table, descriptor_of(table), "location");
    if (g_strstr_len(start, table->scan.at - start, "${"))
        ddl_fail(&table->scan, EINVAL, "the location has a ${variable} (put its value in)");
}

static void read_table_properties(DdlTable *table)
{
    read_properties(table, parameters_of(table->record));
}

static void read_clauses(DdlTable *table)
{
    static const struct {
        const char *words;
        void (*read)(DdlTable *table);
        const char *refusal;
    } clauses[] = {
        {"COMMENT", read_comment, NULL},
        {"PARTITIONED BY", read_partitioning, NULL},
        {"CLUSTERED BY", read_buckets, NULL},
        {"SKEWED BY", read_skew, NULL},
        {"ROW FORMAT", read_row_format, NULL},
        {"WITH SERDEPROPERTIES", read_serde_properties, NULL},
        {"STORED AS", read_format, NULL},
        {"STORED BY", read_handler, NULL},
        {"LOCATION", read_location, NULL},
        {"TBLPROPERTIES", read_table_properties, NULL},
        {"AS", NULL, "needs an engine to run its query (list the columns, then write the rows)"},
        {"LIKE", NULL, "is not supported (copy the other table's table.json, with a new location)"},
        {"USING", NULL, "is Spark's dialect (run it in Spark, or write STORED AS)"},
    };
    DdlScan *scan = &table->scan;
    bool seen[G_N_ELEMENTS(clauses)] = {0};
    while (ddl_peek(scan) && *scan->at != ';') {
        size_t i = 0;
        while (i < G_N_ELEMENTS(clauses) && !ddl_accept(scan, clauses[i].words))
            i++;
        if (i == G_N_ELEMENTS(clauses))
            ddl_fail_expected(scan, "a clause such as PARTITIONED BY, STORED AS or LOCATION");
        else if (clauses[i].refusal)
            ddl_fail(scan, EINVAL, "CREATE TABLE ... %s %s", clauses[i].words, clauses[i].refusal);
        else if (seen[i])
            ddl_fail(scan, EINVAL, "%s comes twice", clauses[i].words);
        else {
            seen[i] = true;
            clauses[i].read(table);
        }
    }
}

/* Steps over what scripts put around the statement, and that has no bearing on the record. */
static void skip_surroundings(DdlScan *scan, bool before)
{
    for (;;) {
        if (ddl_accept(scan, "USE") || ddl_accept(scan, "SET") || ddl_accept(scan, "ADD JAR") ||
            (before && ddl_accept(scan, "DROP TABLE IF EXISTS"))) {
            const char *end = ddl_find_end(scan->at, "");
            scan->at = end ? end : scan->at;
        } else if (!ddl_accept(scan, ";")) {
            return;
        }
    }
}

static void check_known(DdlTable *table, const json_t *names, const char *role)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *entry = json_array_get(names, i);
        const char *name = json_is_string(entry) ? json_string_value(entry) : json_get_text(entry, "column");
        if (!json_object_get(table->known, name))
            ddl_fail(&table->scan, EINVAL, "%s names '%s', which is not a column", role, name);
    }
}

static void complete(DdlTable *table, bool external)
{
    json_t *descriptor = descriptor_of(table);
    json_t *parameters = parameters_of(table->record);
    bool native = !json_get_text(parameters, "storage_handler");
    if (native && !json_get_text(descriptor, "inputFormat"))
        use_format(table, &ddl_formats[0]);
    if (!json_object_get(descriptor, "columns") && native &&
        g_strcmp0(json_get_text(serde_of(table), "serializationLibrary"), ddl_formats[0].serde) == 0)
        ddl_fail(&table->scan, ddl_peek(&table->scan) ? EINVAL : ENODATA,
                 "the table needs a list of columns, or a serde that knows them");
    if (g_strcmp0(json_get_text(parameters, "storage_handler"), DDL_ICEBERG_HANDLER) == 0 &&
        !json_get_text(parameters, "metadata_location"))
        ddl_fail(&table->scan, EINVAL,
                 "only an engine can write a new Iceberg table's metadata (or name its 'metadata_location')");
    const char *flag = json_get_text(parameters, "EXTERNAL");
    if (external)
        json_set_text(parameters, "EXTERNAL", "TRUE");
    else
        external = flag && g_ascii_strcasecmp(flag, "TRUE") == 0;
    json_set_text(table->record, "tableType", external ? "EXTERNAL_TABLE" : "MANAGED_TABLE");

    check_known(table, json_object_get(descriptor, "bucketColumns"), "CLUSTERED BY");
    check_known(table, json_object_get(descriptor, "sortColumns"), "SORTED BY");
    check_known(table, json_object_get(json_object_get(descriptor, "skewedInfo"), "skewedColumnNames"),
                "SKEWED BY");
    const json_t *constraints = json_object_get(table->record, "constraints");
    for (size_t i = 0; i < json_array_size(constraints); i++)
        check_known(table, json_object_get(json_array_get(constraints, i), "columns"), "a constraint");
}

static void read_statement(DdlTable *table, bool *if_not_exists)
{
    DdlScan *scan = &table->scan;
    skip_surroundings(scan, true);
    if (!ddl_accept(scan, "CREATE"))
        ddl_fail_expected(scan, "CREATE TABLE");
    if (ddl_accept(scan, "VIEW") || ddl_accept(scan, "OR REPLACE VIEW") ||
        ddl_accept(scan, "MATERIALIZED VIEW"))
        ddl_fail(scan, EINVAL,
                 "only an engine can find the types of a view (create it there, or write table.json)");
    if (ddl_accept(scan, "TRANSACTIONAL"))
        json_set_text(parameters_of(table->record), "transactional", "true");
    bool external = !ddl_accept(scan, "MANAGED") && ddl_accept(scan, "EXTERNAL");
    ddl_expect(scan, "TABLE");
    *if_not_exists = ddl_accept(scan, "IF NOT EXISTS");
    table->written_table = ddl_read_table_name(scan, &table->written_database);
    if (ddl_peek(scan) == '(')
        ddl_read_columns(table, json_ensure_array(descriptor_of(table), "columns"));
    read_clauses(table);
    if (!scan->error)
        complete(table, external);
    skip_surroundings(scan, false);
    if (ddl_peek(scan))
        ddl_fail_expected(scan, "the end, as the file holds one CREATE TABLE");
}

bool ddl_check_size(size_t length, GError **error)
{
    return length <= (size_t)DDL_LIMIT_MB << 20 ||
           error_fail(error, EFBIG, "a statement may have at most %d MB (write table.json instead)",
                      DDL_LIMIT_MB);
}

/* A copy without a byte order mark and comments. */
static char *clean(const char *text, size_t length, GError **error)
{
    if (!ddl_check_size(length, error))
        return NULL;
    if (!g_utf8_validate_len(text, length, NULL)) {
        error_set(error, EINVAL, "the statement is not UTF-8 (save it in that encoding)");
        return NULL;
    }
    size_t mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    g_autofree char *copy = g_strndup(text + mark, length - mark);
    if (!ddl_blank_comments(copy, error))
        return NULL;
    if (g_regex_match_simple("\\$\\{(hivevar|hiveconf|env|system):", copy, 0, 0)) {
        error_set(error, EINVAL, "the statement has a ${variable} (put its value in)");
        return NULL;
    }
    return g_steal_pointer(&copy);
}

json_t *ddl_read(const char *text, size_t length, const Name *name, bool *if_not_exists, GError **error)
{
    g_autofree char *statement = clean(text, length, error);
    if (!statement)
        return NULL;
    g_autoptr(json_t) known = json_object();
    g_autoptr(json_t) record = json_pack("{s{sis{s{ss}}}}", "storageDescriptor", "numberOfBuckets", -1,
                                         "serdeInfo", "parameters", "serialization.format", "1");
    DdlTable table = {.scan = {statement, statement, NULL}, .name = name, .record = record, .known = known};
    read_statement(&table, if_not_exists);
    g_free(table.written_database);
    g_free(table.written_table);
    if (!table.scan.error)
        return record_normalize(RECORD_TABLE, record, error);
    g_propagate_error(error, table.scan.error);
    return NULL;
}
