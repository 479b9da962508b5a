/* The layer that notes each change in the user's state folder before the store sees it, so that
 * `catalogfs undo` can take it back. What a change destroys is on disk first, or the change fails. */
#pragma once

#include "fs/core/source.h"

extern const OptionSpec undo_options[];

/* Takes `below`, also when it fails. Copies what it keeps of `source`, whose label must open the same store
 * from any folder. Touches no file until something is written. */
Catalog *undo_wrap(Catalog *below, const Source *source, GError **error);
