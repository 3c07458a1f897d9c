/* Which file a module came from, whatever the loader or the kernel calls it. */
#pragma once

#include "lib/base/buffer.h"
#include "shim/modules/module.h"

/* Appends the file's absolute path. `loaded_as` is the loader's name for it. Returns whether the
 * file has left that path already, or never had one. */
bool origin_add_path(struct buffer *path, const struct loaded_module *module,
                     const char *loaded_as);

/* Opens the file that is mapped, also one that was deleted. NULL if there is no way to it. */
struct elf_file *origin_open(const struct loaded_module *module);
