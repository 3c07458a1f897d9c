#include "collector/runs/elsewhere.h"

#include "collector/runs/run_folder.h"
#include "lib/base/map.h"

#include <string.h>

static void list_roots(struct paths *roots) {
    struct paths names = {0};
    struct buffer path = {0};
    struct map seen = {0};
    uint64_t ours = file_identity(TMPFS_FOLDER);
    folder_list("/proc", &names);
    ARRAY_EACH (name, names.list) {
        buffer_clear(&path);
        buffer_printf(&path, "/proc/%s/root" TMPFS_FOLDER, *name);
        uint64_t identity = file_identity(path.bytes);
        if (!identity || identity == ours || map_get(&seen, identity))
            continue;
        map_put(&seen, identity, true);
        buffer_truncate(&path, path.size - strlen(TMPFS_FOLDER));
        paths_add(roots, path.bytes);
    }
    map_free(&seen);
    buffer_free(&path);
    paths_free(&names);
}

bool elsewhere_find(struct elsewhere *elsewhere, const char *stem, struct buffer *path) {
    if (!elsewhere->is_listed)
        list_roots(&elsewhere->roots);
    elsewhere->is_listed = true;
    struct image_paths paths = image_paths_of("", stem);
    bool found = false;
    for (size_t i = 0; i < elsewhere->roots.list.count && !found; i++) {
        buffer_clear(path);
        buffer_printf(path, "%s%s", elsewhere->roots.list.items[i], paths.tmpfs.bytes);
        found = file_identity(path->bytes);
    }
    image_paths_free(&paths);
    return found;
}

void elsewhere_free(struct elsewhere *elsewhere) {
    paths_free(&elsewhere->roots);
}
