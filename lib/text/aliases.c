/* An ELF file does not mark aliases, so this knows them by the usual ways of making one. */
#include "lib/text/aliases.h"

#include "lib/base/strings.h"
#include "lib/text/demangle.h"

struct stem {
    const char *text;
    size_t size;
};

/* Without the underscores around it, a compiler's suffix, or that of large files. */
static struct stem stem_of(const char *symbol) {
    symbol += strspn(symbol, "_");
    size_t size = strcspn(symbol, ".");
    while (size && symbol[size - 1] == '_')
        size--;
    return (struct stem){symbol,
                         size > 2 && starts_with(symbol + size - 2, "64") ? size - 2 : size};
}

/* Such as malloc and __libc_malloc, or MPI_SEND and mpi_send_. */
static bool are_c_aliases(const struct elf_function *one, const struct elf_function *other) {
    struct stem first = stem_of(one->name), second = stem_of(other->name);
    return one->binding == STB_WEAK || other->binding == STB_WEAK ||
           starts_with(one->name, "__") != starts_with(other->name, "__") ||
           (first.size == second.size && !strncasecmp(first.text, second.text, first.size));
}

static bool add_name(struct buffer *name, const char *symbol) {
    bool is_mangled = demangle(name, symbol, NAME_FULL);
    const char *clone = strstr(buffer_text(name), " [clone ");
    if (clone)
        buffer_truncate(name, clone - name->bytes);
    return is_mangled;
}

/* The variants of a C++ constructor or destructor have the same demangled name. */
static bool read_the_same(const struct elf_function *one, const struct elf_function *other) {
    struct buffer first = {0}, second = {0};
    bool same = add_name(&first, one->name) && add_name(&second, other->name) &&
                !strcmp(first.bytes, second.bytes);
    buffer_free(&first);
    buffer_free(&second);
    return same;
}

static bool is_mangled(const struct elf_function *function) {
    return starts_with(function->name, "_Z") || starts_with(function->name, "_R");
}

static bool are_aliases(const struct elf_function *one, const struct elf_function *other) {
    if (one->versioned || other->versioned || one->indirect || other->indirect)
        return true;
    return is_mangled(one) || is_mangled(other) ? read_the_same(one, other)
                                                : are_c_aliases(one, other);
}

static const struct elf_function *find(const struct elf_function *first, const char *symbol) {
    while (first && strcmp(first->name, symbol) != 0)
        first = first->next_here;
    return first;
}

void list_twins(struct buffer *out, struct elf_file *names, uint64_t address, const char *symbol) {
    const struct elf_function *first = elf_file_function_at(names, address);
    const struct elf_function *own = find(first, symbol), *last = NULL;
    for (const struct elf_function *other = first; own && other; other = other->next_here)
        if (other != own && !are_aliases(own, other) && !(last && read_the_same(last, other))) {
            buffer_printf(out, "%s\n", other->name);
            last = other;
        }
}
