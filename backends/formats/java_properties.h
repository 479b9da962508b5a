/* Files as java.util.Properties reads them. GKeyFile wants groups, and has other escapes. */
#pragma once

#include <glib.h>

/* A new table of keys to values. Any text is valid. */
GHashTable *java_properties_parse(const char *text);
