/* The metastore's SQL tables as data: which column holds which field of a record.
 *
 * Selecting, inserting and the store's Limits all follow from these lists and from what a probe of the
 * database found, so no code asks for a schema's version. */
#pragma once

#include "backends/hivesql/dialect.h"
#include "backends/model/limits.h"

/* A table comes after those that its foreign keys point at. */
typedef enum SqlTable {
    T_CTLGS,
    T_DBS,
    T_DATABASE_PARAMS,
    T_DB_PRIVS,
    T_FUNCS,
    T_FUNC_RU,
    T_CDS,
    T_COLUMNS_V2,
    T_SERDES,
    T_SERDE_PARAMS,
    T_SDS,
    T_SD_PARAMS,
    T_BUCKETING_COLS,
    T_SORT_COLS,
    T_SKEWED_COL_NAMES,
    T_SKEWED_STRING_LIST,
    T_SKEWED_STRING_LIST_VALUES,
    T_SKEWED_VALUES,
    T_SKEWED_COL_VALUE_LOC_MAP,
    T_TBLS,
    T_TABLE_PARAMS,
    T_PARTITION_KEYS,
    T_KEY_CONSTRAINTS,
    T_TAB_COL_STATS,
    T_TBL_PRIVS,
    T_TBL_COL_PRIVS,
    T_PARTITIONS,
    T_PARTITION_KEY_VALS,
    T_PARTITION_PARAMS,
    T_PART_COL_STATS,
    T_PART_PRIVS,
    T_PART_COL_PRIVS,
    T_SEQUENCE_TABLE,
    T_NOTIFICATION_LOG,
    T_NOTIFICATION_SEQUENCE,
    T_PARTITION_EVENTS,
    T_MV_CREATION_METADATA,
    T_MV_TABLES_USED,
    T_IDXS,
    T_INDEX_PARAMS,
    T_COUNT,
} SqlTable;

typedef enum ColumnFlags {
    COLUMN_GIVEN = 1 << 0,    /* the code reads and writes it by position, though it has a field's limit */
    COLUMN_FOLDED = 1 << 1,   /* Hive keeps it in lower case */
    COLUMN_BYTES = 1 << 2,    /* base64 in a record */
    COLUMN_NUMBER = 1 << 3,   /* a flag that is stored as 0 or 1 */
    COLUMN_WIDE = 1 << 4,     /* 64 bits; Hive's other numbers and times have 32 */
    COLUMN_OPTIONAL = 1 << 5, /* some versions lack it */
} ColumnFlags;

typedef struct ColumnSpec {
    const char *name;
    const char *field; /* an id as limits_set takes it. Without one, the column is COLUMN_GIVEN */
    unsigned flags;
    const char *const *words; /* the texts that the numbers from 1 stand for; NULL-terminated */
} ColumnSpec;

typedef struct TableSpec {
    const char *name;
    /* The first is the row's id or, for a part of an object, that object's. Ends with an empty entry. */
    const ColumnSpec *columns;
    const char *model;  /* Hive's class, which names the sequence of its ids; or NULL */
    const char *own_id; /* the column for those ids, if it is not the first */
    bool optional;
} TableSpec;

extern const TableSpec sql_tables[T_COUNT];

typedef struct Column {
    const ColumnSpec *spec;
    const Field *field; /* NULL if it is COLUMN_GIVEN */
    bool present;
    bool nullable;
    int decimals; /* to which the server rounds a real number; 0 for none */
    Limit limit;
} Column;

typedef struct Table {
    char *name; /* as the server spells it; NULL if it lacks the table */
    Column columns[SQL_MAX_COLUMNS];
    size_t count;
    bool ordered; /* it has INTEGER_IDX */
} Table;

/* What one database has. Read-only once the store is open. */
typedef struct SqlSchema {
    const Dialect *dialect;
    Table tables[T_COUNT];
} SqlSchema;

/* Lists every table and column as missing. */
void sql_schema_init(SqlSchema *schema, const Dialect *dialect);
void sql_schema_release(SqlSchema *schema);

/* The table that some spelling of `name` means, or T_COUNT. */
SqlTable sql_table_named(const char *name, size_t length);

/* The place of a column, in any letter case, in its table's list; -1 if it is not listed. */
int sql_column_place(SqlTable table, const char *name);

/* A listed column. */
const Column *sql_column(const SqlSchema *schema, SqlTable table, const char *name);

/* Of a text among NULL-terminated `words`, counted from 1; 0 if it is not there. */
int sql_word_number(const char *const *words, const char *text);
