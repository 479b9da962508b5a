/* Moves the lines of part files, byte for byte, into the files of their records.
 *
 * All lines are copied before the first part file is removed, and a line that is there twice counts once, so
 * readers and a second run get the same records at every point. */
#pragma once

#include "backends/staging/area.h"

/* Fails with ENOENT or ESTALE if another mount got further meanwhile; look again and repeat it then. */
bool adopt_parts(Area *area, const Call *call, const Parts *parts, GError **error);

/* Whether the part files are still there, so that nobody has changed a record since they were read. */
bool adopt_is_pending(Area *area, const Call *call, const Parts *parts, GError **error);
