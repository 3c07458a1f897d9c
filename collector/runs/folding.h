/* Folding bounds the size of a folder of profiles. Ended processes past this host's first thousand
 * are merged into one file, which is replaced in one step and lists the processes added last. Their
 * own files are removed only afterwards, so a kill at any point neither loses nor doubles one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define FOLDED_PREFIX "folded-"

/* Folds sooner if the first files take more than `bytes_kept`. Does nothing if the folder is
 * locked, by another fold or by a reader. */
void fold_folder(const char *folder, uint64_t bytes_kept, mode_t mode);

/* Changes with every fold in the folder. */
uint64_t fold_version(const char *folder);
