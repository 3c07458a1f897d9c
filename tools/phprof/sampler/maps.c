#include "tools/phprof/sampler/maps.h"

#include <inttypes.h>
#include <stdio.h>

void maps_read(struct maps *maps, pid_t pid) {
    buffer_clear(&maps->text);
    maps->entries.count = 0;
    file_read(path_printf("/proc/%d/maps", pid).text, SIZE_MAX, &maps->text);
    for (char *rest = maps->text.bytes, *line; (line = strsep(&rest, "\n"));) {
        struct mapped_code code;
        char access[5];
        int path_at;
        /* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &code.start,
                   &code.end, access, &code.offset, &code.inode, &path_at) < 5)
            continue;
        code.path = line + path_at;
        int protection = (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) |
                         (access[2] == 'x' ? PROT_EXEC : 0);
        ARRAY_PUSH(maps->entries, (struct maps_entry){code, protection});
    }
}

const struct maps_entry *maps_entry_at(const struct maps *maps, uint64_t address) {
    const struct maps_entry *all = maps->entries.items;
    size_t count = COUNT_UP_TO(all, maps->entries.count, mapped.start, address);
    return count && address < all[count - 1].mapped.end ? &all[count - 1] : NULL;
}

void maps_free(struct maps *maps) {
    buffer_free(&maps->text);
    mem_free(maps->entries.items);
}
