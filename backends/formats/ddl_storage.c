#include "backends/formats/ddl_storage.h"

#include <glib.h>

#define IO "org.apache.hadoop.hive.ql.io."
#define SERDE "org.apache.hadoop.hive.serde2."
#define MAPRED "org.apache.hadoop.mapred."
#define PARQUET                                                                 \
    IO "parquet.serde.ParquetHiveSerDe", IO "parquet.MapredParquetInputFormat", \
        IO "parquet.MapredParquetOutputFormat"
#define ORC IO "orc.OrcSerde", IO "orc.OrcInputFormat", IO "orc.OrcOutputFormat"
#define AVRO SERDE "avro.AvroSerDe", IO "avro.AvroContainerInputFormat", IO "avro.AvroContainerOutputFormat"

const DdlFormat ddl_formats[] = {
    {"TEXTFILE", SERDE "lazy.LazySimpleSerDe", MAPRED "TextInputFormat", IO "HiveIgnoreKeyTextOutputFormat"},
    {"JSONFILE", SERDE "JsonSerDe", MAPRED "TextInputFormat", IO "HiveIgnoreKeyTextOutputFormat"},
    {"SEQUENCEFILE", SERDE "lazy.LazySimpleSerDe", MAPRED "SequenceFileInputFormat",
     IO "HiveSequenceFileOutputFormat"},
    {"RCFILE", SERDE "columnar.LazyBinaryColumnarSerDe", IO "RCFileInputFormat", IO "RCFileOutputFormat"},
    {"ORC", ORC},
    {"ORCFILE", ORC},
    {"PARQUET", PARQUET},
    {"PARQUETFILE", PARQUET},
    {"AVRO", AVRO},
    {"AVROFILE", AVRO},
    {0},
};

const char *ddl_handler_serde(const char *handler)
{
    static const char *const known[][2] = {
        {"com.mongodb.hadoop.hive.MongoStorageHandler", "com.mongodb.hadoop.hive.BSONSerDe"},
        {"org.apache.hadoop.hive.hbase.HBaseStorageHandler", "org.apache.hadoop.hive.hbase.HBaseSerDe"},
        {"org.apache.phoenix.hive.PhoenixStorageHandler", "org.apache.phoenix.hive.PhoenixSerDe"},
        {"org.kiji.hive.KijiTableStorageHandler", "org.kiji.hive.KijiTableSerDe"},
        {"org.apache.hive.storage.jdbc.JdbcStorageHandler", "org.apache.hive.storage.jdbc.JdbcSerDe"},
        {DDL_ICEBERG_HANDLER, "org.apache.iceberg.mr.hive.HiveIcebergSerDe"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_equal(known[i][0], handler))
            return known[i][1];
    return NULL;
}
