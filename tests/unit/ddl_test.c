#include "backends/formats/ddl_read.h"
#include "backends/formats/ddl_write.h"
#include "backends/model/record.h"

#include <string.h>

static const Name name = {RECORD_TABLE, "shop", "t"};

static json_t *try_read(const char *sql, GError **error)
{
    return ddl_read(sql, strlen(sql), &name, &(bool){0}, error);
}

static json_t *read_sql(const char *sql)
{
    g_autoptr(GError) error = NULL;
    json_t *record = try_read(sql, &error);
    if (!record)
        g_error("%s\n%s", error->message, sql);
    return record;
}

static char *text_of(const json_t *value)
{
    GString *text = g_string_new(NULL);
    json_append(text, value, JSON_COMPACT);
    return g_string_free(text, FALSE);
}

/* In `json`, single quotes stand for double ones. */
static void assert_has(const char *sql, const char *json)
{
    g_autoptr(json_t) record = read_sql(sql);
    g_autofree char *text = g_strdelimit(text_of(record), "\"", '\'');
    if (!strstr(text, json))
        g_error("%s\nlacks %s", text, json);
}

static void assert_same(const json_t *left, const json_t *right)
{
    g_autofree char *left_text = text_of(left);
    g_autofree char *right_text = text_of(right);
    g_assert_cmpstr(left_text, ==, right_text);
}

static void test_reads_as_hive_stores(void)
{
    const char *mongo =
        "ADD JAR /opt/mongo-hadoop.jar;\nDROP TABLE IF EXISTS people;\n"
        "CREATE EXTERNAL TABLE People (Id INT, work STRUCT<title:STRING, -- in full\n hours:INT>)\n"
        "STORED BY \"com.mongodb.hadoop.hive.MongoStorageHandler\"\n"
        "WITH SERDEPROPERTIES('mongo.columns.mapping'='{\"id\":\"_id\"}')\n"
        "TBLPROPERTIES('mongo.uri'='mongodb://localhost/test.people');";
    assert_has(mongo, "[{'name':'id','type':'int'},{'name':'work','type':'struct<title:string,hours:int>'}]");
    assert_has(mongo, "'serializationLibrary':'com.mongodb.hadoop.hive.BSONSerDe'");
    assert_has(mongo, "'parameters':{'EXTERNAL':'TRUE','mongo.uri':'mongodb://localhost/test.people',"
                      "'storage_handler':'com.mongodb.hadoop.hive.MongoStorageHandler'}");
    assert_has("create table t (a int) row format delimited fields terminated by '\\001'",
               "{'field.delim':'\\u0001','serialization.format':'\\u0001'}");
    assert_has("create table t (a int) stored as orc row format serde 'my.Serde'", "Library':'my.Serde'");
    assert_has("create table t (a int comment '\\u00e9\\uD83D\\uDE00 \\% -- \\q')", "'é😀 \\\\% -- q'");
    assert_has("create table t (unique int, `a``b` int)", "{'name':'unique','type':'int'},{'name':'a`b'");
    assert_has("create table t (a int default -1 comment 'x')",
               "{'name':'dc_shop_t_1','type':'DEFAULT','columns':['a'],'expression':'-1','enable':true}");
    assert_has("create table old.u (a int references old.u(a) disable rely)",
               "'columns':['a'],'parentTable':'t','parentColumns':['a'],'rely':true}");
}

static void test_saved_forms_agree(void)
{
    g_autoptr(json_t) clean = read_sql("CREATE TABLE t (a INT COMMENT 'x\ny') STORED AS ORC");
    g_autoptr(json_t) saved =
        read_sql("\xEF\xBB\xBF-- it's a title\r\n\r\n/* ; */create\u00a0table `db`.`T`(\r\n"
                 "\tA integer comment \"x\r\ny\"\r\n)stored as orcfile ; \r\n-- end");
    assert_same(saved, clean);
}

static void test_refusals_name_the_cause(void)
{
    static const struct {
        const char *sql;
        int errnum;
        const char *message;
    } cases[] = {
        {"", ENODATA, "CREATE TABLE"},
        {"create table t (a int,", ENODATA, "a name"},
        {"create table t (a array<", ENODATA, "column 'a'"},
        {"create table t (a int comment 'x", ENODATA, "never closed"},
        {"create table t (a int,\n b strnig)", EINVAL, "line 2: column 'b'"},
        {"create table t (a int) partitioned by (A int)", EINVAL, "'a' comes twice"},
        {"create table t (a int) clustered by (b) into 2 buckets", EINVAL, "'b', which is not a column"},
        {"create table t (a int) clustered by (a) into 0 buckets", EINVAL, "number of buckets"},
        {"create table t (a int) stored as csv", EINVAL, "TEXTFILE"},
        {"create table t (a int) location '${OUT}'", EINVAL, "variable"},
        {"create table t (a int comment '\\0')", EINVAL, "U+0000"},
        {"create table t (a int); create table u (a int)", EINVAL, "one CREATE TABLE"},
        {"create table t as select 1", EINVAL, "engine"},
        {"create table t (a int) using parquet", EINVAL, "Spark"},
        {"create view v as select 1", EINVAL, "view"},
        {"create table t;", EINVAL, "list of columns"},
        {"\xFF\xFE", EINVAL, "UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(try_read(cases[i].sql, &error));
        g_assert_error(error, CATALOGFS_ERROR, cases[i].errnum);
        if (!strstr(error->message, cases[i].message))
            g_error("%s\nlacks %s", error->message, cases[i].message);
    }
    g_autofree char *huge = g_strnfill((DDL_LIMIT_MB << 20) + 1, '(');
    g_autoptr(GError) error = NULL;
    g_assert_null(try_read(huge, &error));
    g_assert_error(error, CATALOGFS_ERROR, EFBIG);
}

static void test_records_cannot_add_statements(void)
{
    static const char *const records[] = {
        "{'storageDescriptor':{'columns':[{'name':'a','type':'int); DROP TABLE x --'}]}}",
        "{'storageDescriptor':{'columns':[{'name':'a;b','type':'int'}]}}",
        "{'storageDescriptor':{'columns':[{'name':'${env:HOME}','type':'int'}]}}",
        "{'tableType':'VIRTUAL_VIEW','viewExpandedText':'SELECT 1; DROP TABLE x'}",
        "{'tableType':'VIRTUAL_VIEW','viewExpandedText':'SELECT 1 /*'}",
        "{'tableType':'VIRTUAL_VIEW','viewOriginalText':'/* Presto View: e30= */'}",
        ("{'storageDescriptor':{'columns':[{'name':'a','type':'int'}]},"
         "'constraints':[{'name':'c','type':'CHECK','expression':'a > 0), b int'}]}"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++) {
        g_autofree char *json = g_strdelimit(g_strdup(records[i]), "'", '"');
        g_autoptr(json_t) record = json_parse(json, strlen(json), NULL);
        g_autoptr(GString) sql = g_string_new(NULL);
        g_autoptr(GError) error = NULL;
        g_assert_false(ddl_append_create(sql, "t", record, &error));
        g_assert_error(error, CATALOGFS_ERROR, EINVAL);
        g_assert_cmpstr(sql->str, ==, "");
    }
}

#define PICK(random, choices) ((choices)[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))])

static json_t *random_text(GRand *random)
{
    static const char *const pieces[] = {"a",  " ",  "'",  "\"", "\\", "`",    ";", "--",  "/*",       "\n",
                                         "\r", "\t", "\1", "%",  "_",  "東京", "0", "u12", "${env:X}", ")"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 1, 7); left > 0; left--)
        g_string_append(text, PICK(random, pieces));
    return json_string(text->str);
}

static json_t *random_columns(GRand *random, const char *prefix, int least)
{
    static const char *const names[] = {"", " x", "`", "'", "--", "é", ",", "("};
    static const char *const types[] = {"int", "decimal(9,2)", "varchar(5)", "uniontype<int,string>",
                                        "map<string,array<struct<Select:date,b:binary>>>"};
    json_t *columns = json_array();
    for (int left = g_rand_int_range(random, least, 4); left > 0; left--)
        json_array_append_new(columns, json_pack("{sossso*}", "name",
                                                 json_sprintf("%s%d%s", prefix, left, PICK(random, names)),
                                                 "type", PICK(random, types), "comment",
                                                 g_rand_boolean(random) ? random_text(random) : NULL));
    return columns;
}

static json_t *random_map(GRand *random, json_t *map)
{
    for (int left = g_rand_int_range(random, 0, 3); left > 0; left--) {
        g_autoptr(json_t) key = random_text(random);
        json_object_set_new(map, json_string_value(key), random_text(random));
    }
    return map;
}

static json_t *random_constraint(GRand *random, json_t *column)
{
    static const char *const types[] = {"PRIMARY_KEY", "FOREIGN_KEY", "UNIQUE",
                                        "NOT_NULL",    "DEFAULT",     "CHECK"};
    static const char *const values[] = {"1.5", "'a;)'", "CURRENT_DATE()", "CAST('1' AS int)",
                                         "DATE '2024-01-01'"};
    const char *type = PICK(random, types);
    json_t *constraint =
        json_pack("{sssssbsbsb}", "name", "c", "type", type, "enable", g_rand_boolean(random), "validate",
                  g_rand_boolean(random), "rely", g_rand_boolean(random));
    if (!g_str_equal(type, "CHECK"))
        json_object_set_new(constraint, "columns", json_pack("[O]", column));
    if (g_str_equal(type, "CHECK") || g_str_equal(type, "DEFAULT"))
        json_set_text(constraint, "expression", PICK(random, values));
    if (g_str_equal(type, "FOREIGN_KEY"))
        json_object_update_new(constraint, json_pack("{sssss[s]}", "parentDatabase", "other", "parentTable",
                                                     "p", "parentColumns", "id"));
    return constraint;
}

static json_t *random_table(GRand *random)
{
    json_t *columns = random_columns(random, "c", 1);
    json_t *first = json_object_get(json_array_get(columns, 0), "name");
    json_t *descriptor =
        json_pack("{sososis{soso}}", "location", random_text(random), "columns", columns, "numberOfBuckets",
                  -1, "serdeInfo", "serializationLibrary", random_text(random), "parameters",
                  random_map(random, json_pack("{ss}", "serialization.format", "1")));
    json_t *parameters = random_map(random, json_pack("{so}", "comment", random_text(random)));
    if (g_rand_boolean(random))
        json_object_set_new(parameters, "storage_handler", random_text(random));
    else
        json_object_update_new(descriptor, json_pack("{soso}", "inputFormat", random_text(random),
                                                     "outputFormat", random_text(random)));
    if (g_rand_boolean(random))
        json_object_update_new(descriptor,
                               json_pack("{sis[O]s[{sOsi}]}", "numberOfBuckets", 8, "bucketColumns", first,
                                         "sortColumns", "column", first, "order", g_rand_boolean(random)));
    if (g_rand_boolean(random))
        json_object_update_new(descriptor,
                               json_pack("{s{s[O]s[[o][o]]}sb}", "skewedInfo", "skewedColumnNames", first,
                                         "skewedColumnValues", random_text(random), random_text(random),
                                         "storedAsSubDirectories", g_rand_boolean(random)));
    bool external = g_rand_boolean(random);
    json_set_text(parameters, "EXTERNAL", external ? "TRUE" : NULL);
    g_autoptr(json_t) table =
        json_pack("{sssososos[o]}", "tableType", external ? "EXTERNAL_TABLE" : "MANAGED_TABLE",
                  "partitionKeys", random_columns(random, "k", 0), "storageDescriptor", descriptor,
                  "parameters", parameters, "constraints", random_constraint(random, first));
    return record_normalize(RECORD_TABLE, table, NULL);
}

static void test_write_then_read(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int i = 0; i < 1000; i++) {
        g_autoptr(json_t) table = random_table(random);
        g_autoptr(GString) sql = g_string_new(NULL);
        g_assert_true(ddl_append_create(sql, "t", table, NULL));
        g_autoptr(json_t) again = read_sql(sql->str);
        assert_same(again, table);
        /* Cut anywhere, it gives a record or an error, and the sanitizers watch. */
        g_autoptr(GError) error = NULL;
        g_string_truncate(sql, (gsize)g_rand_int_range(random, 0, (int)sql->len));
        g_autoptr(json_t) part = try_read(sql->str, &error);
        g_assert_true(!part != !error);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ddl/reads-as-hive-stores", test_reads_as_hive_stores);
    g_test_add_func("/ddl/saved-forms-agree", test_saved_forms_agree);
    g_test_add_func("/ddl/refusals-name-the-cause", test_refusals_name_the_cause);
    g_test_add_func("/ddl/records-cannot-add-statements", test_records_cannot_add_statements);
    g_test_add_func("/ddl/write-then-read", test_write_then_read);
    return g_test_run();
}
