#include "backends/model/envelope.h"

#include "backends/model/aws_dialect.h"

json_t *envelope_open(RecordKind kind, json_t *input, GError **error)
{
    json_t *item = json_object_get(input, "item");
    if (!item) {
        item = json_get_any_case(input, kind == RECORD_FUNCTION ? "UserDefinedFunction" : name_kind(kind));
        return json_is_object(item) ? item : input;
    }
    const char *type = json_get_text(input, "type");
    if (type && g_ascii_strcasecmp(type, name_kind(kind)) != 0) {
        error_set(error, EINVAL, "this is a %.40s record, but the file takes a %s", type, name_kind(kind));
        return NULL;
    }
    if (!json_object_get(input, ENVELOPE_MARK))
        aws_dialect_unescape_table(item);
    return item;
}
