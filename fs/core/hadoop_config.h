/* Hadoop's XML configuration files: properties, `final`, XInclude and ${...}. Not thread-safe. */
#pragma once

#include "backends/model/error.h"

typedef struct HadoopConfig HadoopConfig;

/* Fails with the errno of opening the file, EFBIG, or EINVAL with the line of bad XML. */
HadoopConfig *hadoop_config_read(const char *path, GError **error);
void hadoop_config_free(HadoopConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HadoopConfig, hadoop_config_free)

/* Stores a property in `*value`, or NULL if it is missing or blank. Blanks around it are gone, and ${KEY},
 * ${env.NAME} and ${env.NAME:-DEFAULT} are replaced; as in Hadoop, one that is not set stays as it is.
 * The caller frees it. Fails with EINVAL if references go in a circle. */
bool hadoop_config_get(const HadoopConfig *config, const char *key, char **value, GError **error);
