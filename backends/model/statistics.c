#include "backends/model/statistics.h"

#include "backends/model/json_scan.h"

#include <string.h>

const char *statistics_kind(const char *type, int hive_major)
{
    static const char *const kinds[][2] = {
        {"boolean", "boolean"}, {"tinyint", "long"},   {"smallint", "long"}, {"int", "long"},
        {"bigint", "long"},     {"float", "double"},   {"double", "double"}, {"string", "string"},
        {"char", "string"},     {"varchar", "string"}, {"binary", "binary"}, {"decimal", "decimal"},
        {"date", "date"},
    };
    Span word = {type, strcspn(type, "(")};

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (span_is(word, kinds[i][0]))
            return kinds[i][1];
    return !span_is(word, "timestamp") ? NULL : hive_major >= 4 ? "timestamp" : "long";
}
