/* The file of a process image's profile. It is made empty when the image starts and filled in
 * place, so a program that walks its working folder sees no file vanish. That is safe because the
 * tables, or a spooled copy, are removed only once it is whole. */
#pragma once

#include "collector/profile/profile.h"
#include "collector/tables/tables_header.h"

#include <sys/stat.h>

enum { IMAGE_MODE = 0644 };

bool image_announce(const char *path);

/* Appends the file's contents. An idle child, one that recorded nothing, gets one line of text. */
void image_encode(const struct tables_header *tables, const struct profile *profile,
                  struct buffer *bytes);
bool image_is_idle(const struct buffer *bytes);

/* Fills the file, or makes it. Follows no link, and overwrites only an earlier attempt. */
bool image_write(const char *path, const struct buffer *bytes, mode_t mode);

/* For a file that has no tables behind it. Readers see the old one or the new one. */
bool image_replace(const char *path, const struct buffer *bytes);

/* Replaces `bytes` with the file's. If it is large and not ours, only its start is read. */
bool image_read(const char *path, struct buffer *bytes);

/* True if the file was an idle child's. */
bool image_remove_if_idle(const char *path, const struct stat *status);
void images_remove_idle(const char *folder);
