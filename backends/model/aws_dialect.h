/* AWS's Hive export puts a backslash before each of \ | " { } and : in the values of table, partition and
 * serde parameters. Its Glue export does not, and nothing marks a file as one or the other but the spelling
 * of its dates, which the Hive export writes on every table and partition. */
#pragma once

#include "backends/model/json.h"

/* Whether a date is spelled as in the Hive export: "Apr 04, 2017 08:58:43 AM". */
bool aws_dialect_is_hive_date(const char *text);

/* Undoes the escapes of one value, in place. */
void aws_dialect_unescape(char *value);

/* Undoes the escapes of the serde parameters in a storage descriptor, in place. */
void aws_dialect_unescape_descriptor(json_t *descriptor);

/* Undoes the escapes of a staged table or partition, in place, if it is from the Hive export. */
void aws_dialect_unescape_table(json_t *item);
