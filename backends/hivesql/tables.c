#include "backends/hivesql/tables.h"

#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define COLUMNS(...) ((const ColumnSpec[]){__VA_ARGS__, {0}})
#define TABLE(id, ...) [T_##id] = {.name = #id, .columns = __VA_ARGS__}
#define MAP(id, ...)                      \
    {                                     \
        .name = #id, .field = __VA_ARGS__ \
    }
#define OWN(id)                            \
    {                                      \
        .name = #id, .flags = COLUMN_GIVEN \
    }
#define OWN_IF_PRESENT(id)                                   \
    {                                                        \
        .name = #id, .flags = COLUMN_GIVEN | COLUMN_OPTIONAL \
    }

#define PARAMETERS(owner, map)                                             \
    COLUMNS(OWN(owner), MAP(PARAM_KEY, map ".key", .flags = COLUMN_GIVEN), \
            MAP(PARAM_VALUE, map, .flags = COLUMN_GIVEN))

#define GRANT(owner, id, privilege)                                                                          \
    OWN(owner), OWN(id), MAP(PRINCIPAL_NAME, "grant.principal"), MAP(PRINCIPAL_TYPE, "grant.principalType"), \
        MAP(privilege, "grant.privilege"), MAP(GRANT_OPTION, "grant.grantOption", .flags = COLUMN_NUMBER),   \
        MAP(GRANTOR, "grant.grantor"), MAP(GRANTOR_TYPE, "grant.grantorType"),                               \
        MAP(CREATE_TIME, "grant.createTime"), MAP(AUTHORIZER, "grant.authorizer", .flags = COLUMN_OPTIONAL)

#define STATISTIC(id, field, flags_) MAP(id, "columnStatistics." field, .flags = COLUMN_WIDE | (flags_))
#define STATISTICS(owner)                                                                                  \
    OWN(owner), OWN(CS_ID), OWN_IF_PRESENT(CAT_NAME), OWN_IF_PRESENT(DB_NAME), OWN_IF_PRESENT(TABLE_NAME), \
        OWN_IF_PRESENT(PARTITION_NAME), STATISTIC(COLUMN_NAME, "column", COLUMN_FOLDED),                   \
        STATISTIC(ENGINE, "engine", COLUMN_OPTIONAL), STATISTIC(COLUMN_TYPE, "type", 0),                   \
        STATISTIC(LAST_ANALYZED, "lastAnalyzedTime", 0), STATISTIC(NUM_NULLS, "numNulls", 0),              \
        STATISTIC(NUM_DISTINCTS, "numDistinct", 0), STATISTIC(LONG_LOW_VALUE, "longLow", 0),               \
        STATISTIC(LONG_HIGH_VALUE, "longHigh", 0), STATISTIC(DOUBLE_LOW_VALUE, "doubleLow", 0),            \
        STATISTIC(DOUBLE_HIGH_VALUE, "doubleHigh", 0), STATISTIC(BIG_DECIMAL_LOW_VALUE, "decimalLow", 0),  \
        STATISTIC(BIG_DECIMAL_HIGH_VALUE, "decimalHigh", 0), STATISTIC(MAX_COL_LEN, "maxLength", 0),       \
        STATISTIC(AVG_COL_LEN, "averageLength", 0), STATISTIC(NUM_TRUES, "numTrues", 0),                   \
        STATISTIC(NUM_FALSES, "numFalses", 0),                                                             \
        STATISTIC(BIT_VECTOR, "bitVectors", COLUMN_BYTES | COLUMN_OPTIONAL),                               \
        STATISTIC(HISTOGRAM, "histogram", COLUMN_BYTES | COLUMN_OPTIONAL)

const TableSpec sql_tables[T_COUNT] = {
    TABLE(CTLGS, COLUMNS(OWN(CTLG_ID), OWN(NAME), OWN(LOCATION_URI)), .model = "MCatalog", .optional = true),
    TABLE(DBS,
          COLUMNS(OWN(DB_ID), MAP(NAME, "database.name", .flags = COLUMN_GIVEN | COLUMN_FOLDED),
                  OWN_IF_PRESENT(CTLG_NAME), MAP(DESC, "database.description"),
                  MAP(DB_LOCATION_URI, "database.locationUri"),
                  MAP(DB_MANAGED_LOCATION_URI, "database.managedLocationUri", .flags = COLUMN_OPTIONAL),
                  MAP(OWNER_NAME, "database.owner"), MAP(OWNER_TYPE, "database.ownerType"),
                  MAP(CREATE_TIME, "database.createTime", .flags = COLUMN_OPTIONAL),
                  MAP(TYPE, "database.databaseType", .flags = COLUMN_OPTIONAL),
                  MAP(DATACONNECTOR_NAME, "database.connectorName", .flags = COLUMN_OPTIONAL),
                  MAP(REMOTE_DBNAME, "database.remoteDatabase", .flags = COLUMN_OPTIONAL)),
          .model = "MDatabase"),
    TABLE(DATABASE_PARAMS, PARAMETERS(DB_ID, "database.parameters")),
    TABLE(DB_PRIVS, COLUMNS(GRANT(DB_ID, DB_GRANT_ID, DB_PRIV)), .model = "MDBPrivilege",
          .own_id = "DB_GRANT_ID", .optional = true),
    TABLE(FUNCS,
          COLUMNS(OWN(FUNC_ID), MAP(FUNC_NAME, "function.name", .flags = COLUMN_GIVEN | COLUMN_FOLDED),
                  OWN(DB_ID), MAP(CLASS_NAME, "function.className"),
                  {.name = "FUNC_TYPE", .field = "function.functionType", .words = WORDS("JAVA")},
                  MAP(OWNER_NAME, "function.owner"), MAP(OWNER_TYPE, "function.ownerType"),
                  MAP(CREATE_TIME, "function.createTime")),
          .model = "MFunction"),
    TABLE(FUNC_RU, COLUMNS(OWN(FUNC_ID), OWN(INTEGER_IDX), MAP(RESOURCE_URI, "resourceUri.uri"),
                           {.name = "RESOURCE_TYPE",
                            .field = "resourceUri.resourceType",
                            .words = WORDS("JAR", "FILE", "ARCHIVE")})),

    TABLE(CDS, COLUMNS(OWN(CD_ID)), .model = "MColumnDescriptor"),
    TABLE(COLUMNS_V2,
          COLUMNS(OWN(CD_ID), OWN(INTEGER_IDX), MAP(COLUMN_NAME, "column.name", .flags = COLUMN_FOLDED),
                  MAP(TYPE_NAME, "column.type"), MAP(COMMENT, "column.comment"))),
    TABLE(SERDES,
          COLUMNS(OWN(SERDE_ID), MAP(NAME, "serdeInfo.name"), MAP(SLIB, "serdeInfo.serializationLibrary"),
                  MAP(DESCRIPTION, "serdeInfo.description", .flags = COLUMN_OPTIONAL),
                  MAP(SERIALIZER_CLASS, "serdeInfo.serializerClass", .flags = COLUMN_OPTIONAL),
                  MAP(DESERIALIZER_CLASS, "serdeInfo.deserializerClass", .flags = COLUMN_OPTIONAL),
                  MAP(SERDE_TYPE, "serdeInfo.serdeType", .flags = COLUMN_OPTIONAL)),
          .model = "MSerDeInfo"),
    TABLE(SERDE_PARAMS, PARAMETERS(SERDE_ID, "serdeInfo.parameters")),
    TABLE(SDS,
          COLUMNS(OWN(SD_ID), OWN(CD_ID), OWN(SERDE_ID),
                  MAP(LOCATION, "storageDescriptor.location", .flags = COLUMN_GIVEN),
                  MAP(INPUT_FORMAT, "storageDescriptor.inputFormat"),
                  MAP(OUTPUT_FORMAT, "storageDescriptor.outputFormat"),
                  MAP(IS_COMPRESSED, "storageDescriptor.compressed"),
                  MAP(NUM_BUCKETS, "storageDescriptor.numberOfBuckets"),
                  MAP(IS_STOREDASSUBDIRECTORIES, "storageDescriptor.storedAsSubDirectories")),
          .model = "MStorageDescriptor"),
    TABLE(SD_PARAMS, PARAMETERS(SD_ID, "storageDescriptor.parameters")),
    TABLE(BUCKETING_COLS,
          COLUMNS(OWN(SD_ID), OWN(INTEGER_IDX),
                  MAP(BUCKET_COL_NAME, "storageDescriptor.bucketColumns", .flags = COLUMN_GIVEN))),
    TABLE(SORT_COLS,
          COLUMNS(OWN(SD_ID), OWN(INTEGER_IDX), MAP(COLUMN_NAME, "sortColumn.column", .flags = COLUMN_FOLDED),
                  MAP(ORDER, "sortColumn.order"))),
    TABLE(SKEWED_COL_NAMES,
          COLUMNS(OWN(SD_ID), OWN(INTEGER_IDX),
                  MAP(SKEWED_COL_NAME, "skewedInfo.skewedColumnNames", .flags = COLUMN_GIVEN))),
    TABLE(SKEWED_STRING_LIST, COLUMNS(OWN(STRING_LIST_ID)), .model = "MStringList"),
    TABLE(SKEWED_STRING_LIST_VALUES, COLUMNS(OWN(STRING_LIST_ID), OWN(INTEGER_IDX), OWN(STRING_LIST_VALUE))),
    TABLE(SKEWED_VALUES, COLUMNS(OWN(SD_ID_OID), OWN(INTEGER_IDX), OWN(STRING_LIST_ID_EID))),
    TABLE(SKEWED_COL_VALUE_LOC_MAP,
          COLUMNS(OWN(SD_ID), OWN(STRING_LIST_ID_KID),
                  MAP(LOCATION, "skewedInfo.skewedColumnValueLocationMaps", .flags = COLUMN_GIVEN))),

    TABLE(TBLS,
          COLUMNS(OWN(TBL_ID), MAP(TBL_NAME, "table.name", .flags = COLUMN_GIVEN | COLUMN_FOLDED), OWN(DB_ID),
                  OWN(SD_ID), MAP(TBL_TYPE, "table.tableType"), MAP(OWNER, "table.owner"),
                  MAP(OWNER_TYPE, "table.ownerType", .flags = COLUMN_OPTIONAL),
                  MAP(CREATE_TIME, "table.createTime"), MAP(LAST_ACCESS_TIME, "table.lastAccessTime"),
                  MAP(RETENTION, "table.retention"), MAP(VIEW_ORIGINAL_TEXT, "table.viewOriginalText"),
                  MAP(VIEW_EXPANDED_TEXT, "table.viewExpandedText"),
                  MAP(IS_REWRITE_ENABLED, "table.rewriteEnabled", .flags = COLUMN_OPTIONAL)),
          .model = "MTable"),
    TABLE(TABLE_PARAMS, PARAMETERS(TBL_ID, "table.parameters")),
    TABLE(PARTITION_KEYS,
          COLUMNS(OWN(TBL_ID), OWN(INTEGER_IDX), MAP(PKEY_NAME, "partitionKey.name", .flags = COLUMN_FOLDED),
                  MAP(PKEY_TYPE, "partitionKey.type"), MAP(PKEY_COMMENT, "partitionKey.comment"))),
    TABLE(KEY_CONSTRAINTS,
          COLUMNS(OWN(PARENT_TBL_ID), OWN(PARENT_CD_ID), OWN(PARENT_INTEGER_IDX), OWN(CHILD_TBL_ID),
                  OWN(CHILD_CD_ID), OWN(CHILD_INTEGER_IDX), OWN(POSITION), OWN(CONSTRAINT_NAME),
                  OWN(CONSTRAINT_TYPE), OWN(UPDATE_RULE), OWN(DELETE_RULE), OWN(ENABLE_VALIDATE_RELY),
                  OWN_IF_PRESENT(DEFAULT_VALUE)),
          .optional = true),
    TABLE(TAB_COL_STATS, COLUMNS(STATISTICS(TBL_ID)), .model = "MTableColumnStatistics", .own_id = "CS_ID"),
    TABLE(TBL_PRIVS, COLUMNS(GRANT(TBL_ID, TBL_GRANT_ID, TBL_PRIV)), .model = "MTablePrivilege",
          .own_id = "TBL_GRANT_ID", .optional = true),
    TABLE(TBL_COL_PRIVS,
          COLUMNS(GRANT(TBL_ID, TBL_COLUMN_GRANT_ID, TBL_COL_PRIV), MAP(COLUMN_NAME, "grant.column")),
          .model = "MTableColumnPrivilege", .own_id = "TBL_COLUMN_GRANT_ID", .optional = true),

    TABLE(PARTITIONS,
          COLUMNS(OWN(PART_ID), MAP(PART_NAME, "partition.name", .flags = COLUMN_GIVEN), OWN(TBL_ID),
                  OWN(SD_ID), MAP(CREATE_TIME, "partition.creationTime", .flags = COLUMN_GIVEN),
                  MAP(LAST_ACCESS_TIME, "partition.lastAccessTime", .flags = COLUMN_GIVEN)),
          .model = "MPartition"),
    TABLE(PARTITION_KEY_VALS, COLUMNS(OWN(PART_ID), OWN(INTEGER_IDX),
                                      MAP(PART_KEY_VAL, "partition.values", .flags = COLUMN_GIVEN))),
    TABLE(PARTITION_PARAMS, PARAMETERS(PART_ID, "partition.parameters")),
    TABLE(PART_COL_STATS, COLUMNS(STATISTICS(PART_ID)), .model = "MPartitionColumnStatistics",
          .own_id = "CS_ID", .optional = true),
    TABLE(PART_PRIVS, COLUMNS(GRANT(PART_ID, PART_GRANT_ID, PART_PRIV)), .model = "MPartitionPrivilege",
          .own_id = "PART_GRANT_ID", .optional = true),
    TABLE(PART_COL_PRIVS,
          COLUMNS(GRANT(PART_ID, PART_COLUMN_GRANT_ID, PART_COL_PRIV), MAP(COLUMN_NAME, "grant.column")),
          .model = "MPartitionColumnPrivilege", .own_id = "PART_COLUMN_GRANT_ID", .optional = true),

    TABLE(SEQUENCE_TABLE, COLUMNS(OWN(NEXT_VAL)), .optional = true),
    TABLE(NOTIFICATION_LOG, COLUMNS(OWN(EVENT_ID), OWN_IF_PRESENT(CAT_NAME)), .optional = true),
    TABLE(NOTIFICATION_SEQUENCE, COLUMNS(OWN(NEXT_EVENT_ID)), .optional = true),
    TABLE(PARTITION_EVENTS, COLUMNS(OWN(PART_NAME_ID), OWN_IF_PRESENT(CAT_NAME)), .optional = true),
    TABLE(MV_CREATION_METADATA, COLUMNS(OWN(MV_CREATION_METADATA_ID), OWN(CAT_NAME)), .optional = true),
    TABLE(MV_TABLES_USED, COLUMNS(OWN(TBL_ID)), .optional = true),
    TABLE(IDXS, COLUMNS(OWN(INDEX_ID)), .optional = true),
    TABLE(INDEX_PARAMS, COLUMNS(OWN(INDEX_ID)), .optional = true),
};

void sql_schema_init(SqlSchema *schema, const Dialect *dialect)
{
    *schema = (SqlSchema){.dialect = dialect};
    for (SqlTable id = 0; id < T_COUNT; id++) {
        Table *table = &schema->tables[id];
        for (const ColumnSpec *spec = sql_tables[id].columns; spec->name; spec++)
            table->columns[table->count++] =
                (Column){.spec = spec, .field = spec->flags & COLUMN_GIVEN ? NULL : schema_find(spec->field)};
        table->ordered = sql_column_place(id, "INTEGER_IDX") >= 0;
    }
}

void sql_schema_release(SqlSchema *schema)
{
    for (SqlTable id = 0; id < T_COUNT; id++)
        g_free(schema->tables[id].name);
}

SqlTable sql_table_named(const char *name, size_t length)
{
    SqlTable id = 0;
    while (id < T_COUNT &&
           (sql_tables[id].name[0] != g_ascii_toupper(name[0]) ||
            g_ascii_strncasecmp(sql_tables[id].name, name, length) != 0 || sql_tables[id].name[length]))
        id++;
    return id;
}

int sql_column_place(SqlTable table, const char *name)
{
    for (int place = 0; sql_tables[table].columns[place].name; place++)
        if (g_ascii_strcasecmp(sql_tables[table].columns[place].name, name) == 0)
            return place;
    return -1;
}

const Column *sql_column(const SqlSchema *schema, SqlTable table, const char *name)
{
    int place = sql_column_place(table, name);
    g_assert(place >= 0);
    return &schema->tables[table].columns[place];
}

int sql_word_number(const char *const *words, const char *text)
{
    for (int i = 0; text && words[i]; i++)
        if (strcmp(words[i], text) == 0)
            return i + 1;
    return 0;
}
