#include "backends/model/aws_dialect.h"

#include <string.h>

bool aws_dialect_is_hive_date(const char *text)
{
    return text && g_ascii_isalpha(text[0]);
}

void aws_dialect_unescape(char *value)
{
    char *out = value;
    for (const char *at = value; *at; at++) {
        at += at[0] == '\\' && at[1] && strchr("\\|\"{}:", at[1]);
        *out++ = *at;
    }
    *out = '\0';
}

static void unescape_parameters(json_t *owner)
{
    json_t *parameters = json_object_get(owner, "parameters");
    const char *key;
    json_t *value;
    json_object_foreach (parameters, key, value) {
        g_autofree char *text = g_strdup(json_string_value(value));
        if (text) {
            aws_dialect_unescape(text);
            json_set_text(parameters, key, text);
        }
    }
}

void aws_dialect_unescape_descriptor(json_t *descriptor)
{
    unescape_parameters(json_object_get(descriptor, "serdeInfo"));
}

void aws_dialect_unescape_table(json_t *item)
{
    if (!aws_dialect_is_hive_date(json_get_text(item, "createTime")) &&
        !aws_dialect_is_hive_date(json_get_text(item, "creationTime")) &&
        !aws_dialect_is_hive_date(json_get_text(item, "lastAccessTime")))
        return;
    unescape_parameters(item);
    aws_dialect_unescape_descriptor(json_object_get(item, "storageDescriptor"));
}
