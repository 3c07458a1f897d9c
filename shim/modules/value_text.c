#include "shim/modules/value_text.h"

#include "lib/text/demangle.h"
#include "shim/runtime/gate.h"
#include "shim/runtime/peek.h"

#include <inttypes.h>
#include <sys/param.h>

/* Ends the text before the character that `length` is in. */
static void cut(char *text, size_t length) {
    enum { LONGEST_CHARACTER = 4 };
    for (int i = 1; i < LONGEST_CHARACTER && length && (text[length] & 0xc0) == 0x80; i++)
        length--;
    memcpy(text + length, CUT_MARK, sizeof CUT_MARK);
}

void value_copy_text(const char *from, char text[VALUE_TEXT_SIZE]) {
    size_t length = strnlen(from ? from : (from = NULL_VALUE), LONGEST_VALUE + 1);
    *(char *)mempcpy(text, from, length) = 0;
    if (length > LONGEST_VALUE)
        cut(text, LONGEST_VALUE);
}

/* No page is smaller, so such a piece is either all readable or not at all. */
enum { PIECE = 4096 };

void value_read_text(uintptr_t address, char text[VALUE_TEXT_SIZE]) {
    if (!address)
        return value_copy_text(NULL, text);
    size_t length = 0;
    for (size_t size; length <= LONGEST_VALUE; length += size) {
        size = MIN(LONGEST_VALUE + 1 - length, PIECE - (address + length) % PIECE);
        if (!peek(text + length, address + length, size))
            break;
        if (memchr(text + length, 0, size))
            return;
    }
    text[length] = 0;
    if (length)
        cut(text, MIN(length, LONGEST_VALUE));
    else
        value_copy_text(gate_is_closed() ? "(unread in a sandbox)" : "(unreadable)", text);
}

const struct accessor *accessor_named(const char *name, const struct loaded_module *module) {
    size_t count = 0;
    const struct elf_function *functions =
        module_elf(module) ? elf_file_functions(elf_file_names(module_elf(module)), &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (!strcmp(functions[i].name, name))
            return mem_copy(&(struct accessor){module->file, functions[i].address},
                            sizeof(struct accessor));
    return NULL;
}

/* A plugin may have been loaded again, elsewhere. */
uintptr_t accessor_call(const struct accessor *accessor, uintptr_t object) {
    for (const struct loaded_module *module = loaded_modules; module; module = module->next)
        if (module->file == accessor->file)
            return ((uintptr_t(*)(uintptr_t))(module->bias + accessor->offset))(object);
    return 0;
}

static bool holds(const Elf64_Sym *symbol, uint64_t offset) {
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return offset - symbol->st_value < symbol->st_size && symbol->st_shndx != SHN_UNDEF &&
           (type == STT_OBJECT || type == STT_FUNC);
}

static const char *symbol_around(const struct loaded_module *module, uint64_t offset,
                                 Elf64_Sym *found) {
    struct elf_file *names = module_elf(module) ? elf_file_names(module_elf(module)) : NULL;
    if (!names)
        return NULL;
    struct elf_symbols symbols =
        elf_file_symbols(names, elf_file_is_stripped(names) ? SHT_DYNSYM : SHT_SYMTAB);
    for (const Elf64_Sym *symbol = symbols.items; symbol < symbols.items + symbols.count;
         symbol++) {
        if (holds(symbol, offset)) {
            *found = *symbol;
            return elf_string(symbols.names, symbol->st_name);
        }
    }
    return NULL;
}

/* Addresses in one large array would each search the whole table, so the last answer is kept. */
static struct last_symbol {
    const struct module_file *file;
    Elf64_Sym symbol; /* zeros if there was none */
    struct buffer name;
} last;

static void find_symbol(const struct loaded_module *module, uint64_t offset) {
    last.file = module->file;
    last.symbol = (Elf64_Sym){0};
    buffer_clear(&last.name);
    const char *symbol = symbol_around(module, offset, &last.symbol);
    if (!symbol)
        buffer_add_text(&last.name, module->file->name);
    else if (!demangle(&last.name, symbol, NAME_FULL))
        buffer_add(&last.name, symbol, strcspn(symbol, "@"));
}

void value_name_address(uintptr_t address, char text[VALUE_TEXT_SIZE]) {
    const struct loaded_module *module = module_at(address);
    *text = 0;
    if (!module || module->is_ours)
        return;
    uint64_t offset = address - module->bias;
    if (last.file != module->file || !holds(&last.symbol, offset))
        find_symbol(module, offset);
    struct buffer name = {0};
    buffer_add_text(&name, buffer_text(&last.name));
    if (offset != last.symbol.st_value || !last.symbol.st_size)
        buffer_printf(&name, "+0x%" PRIx64, offset - last.symbol.st_value);
    value_copy_text(buffer_text(&name), text);
    buffer_free(&name);
}
