/* One walk serves all addresses: dwarf_getscopes would start from the top for each. libdwfl is not
 * used, since it asks debuginfod servers for what it lacks. */
#include "tools/phprof/common/source_lines.h"

#include "lib/base/strings.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { DEEPEST_SCOPE = 200 };

#define INLINED_UNKNOWN "shows the lines of inlined functions under their callers' names: "

static size_t count_below(const struct places *places, uint64_t address) {
    return address ? COUNT_UP_TO(places->items, places->count, address, address - 1) : 0;
}

struct places places_within(const struct places *places, uint64_t start, uint64_t end) {
    size_t first = count_below(places, start), last = count_below(places, end);
    return (struct places){places->items + first, last > first ? last - first : 0,
                           places->are_entries};
}

/* Calls `visit`, if given, on the places in the code of `die`. Returns whether there are any. */
static bool each_place_in(Dwarf_Die *die, const struct places *places,
                          void (*visit)(struct place *, Dwarf_Die *)) {
    bool any = false;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        /* The linker leaves code that it discarded at address 0. */
        struct places inside = places_within(places, start, start ? end : 0);
        any |= inside.count > 0;
        for (size_t i = 0; i < inside.count && visit; i++)
            visit(&inside.items[i], die);
    }
    return any;
}

static const char *symbol_of(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    return symbol ? symbol : dwarf_diename(die);
}

/* Code that only passes a call on: phprof.h's marks, and glibc's fortified functions. */
static bool is_wrapper(Dwarf_Die *die) {
    const char *name = dwarf_diename(die);
    return (name && starts_with(name, "phprof_")) ||
           (dwarf_hasattr_integrate(die, DW_AT_artificial) &&
            !dwarf_hasattr_integrate(die, DW_AT_object_pointer));
}

/* Not dwarf_decl_file, which fails on split units before elfutils 0.191. */
static const char *file_named_by(Dwarf_Attribute *attribute, Dwarf_Die *unit) {
    Dwarf_Word index;
    Dwarf_Files *files;
    return dwarf_formudata(attribute, &index) || dwarf_getsrcfiles(unit, &files, NULL)
               ? NULL
               : dwarf_filesrc(files, index, NULL, NULL);
}

static const char *declaring_file(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    if (!dwarf_attr_integrate(die, DW_AT_decl_file, &attribute) ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    return file_named_by(&attribute, &unit);
}

static bool is_cxx_library(Dwarf_Die *die) {
    const char *file = declaring_file(die);
    return file && strstr(file, "/include/c++/");
}

static void take_definition(struct place *place, Dwarf_Die *function) {
    const char *file = declaring_file(function);
    int line;
    if (!place->frames.count && file && !dwarf_decl_line(function, &line) && line > 0)
        ARRAY_PUSH(place->frames, (struct source_frame){.file = file, .line = (uint32_t)line});
}

static void enter_inlined(struct place *place, Dwarf_Die *die) {
    ARRAY_PUSH(place->inlined, *die);
}

static void walk(Dwarf_Die *parent, const struct places *places, unsigned depth) {
    Dwarf_Die die;
    if (depth > DEEPEST_SCOPE || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        bool descend = tag == DW_TAG_namespace || tag == DW_TAG_module ||
                       tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
                       tag == DW_TAG_lexical_block;
        if (tag == DW_TAG_subprogram && places->are_entries)
            each_place_in(&die, places, take_definition);
        if (tag == DW_TAG_subprogram) /* also for those nested in it, whose code lies elsewhere */
            descend = !dwarf_hasattr(&die, DW_AT_declaration);
        else if (tag == DW_TAG_inlined_subroutine && !places->are_entries)
            descend = each_place_in(&die, places, enter_inlined) && !is_wrapper(&die);
        if (descend)
            walk(&die, places, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void take_inlining_line(struct source_frame *frame, Dwarf_Die *inlined, Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    Dwarf_Word line;
    if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line)) {
        frame->file = file_named_by(dwarf_attr(inlined, DW_AT_call_file, &attribute), unit);
        frame->line = (uint32_t)line;
    }
}

/* An address can have several rows, of which dwarf_getsrc_die gives the last. They are in order. */
static Dwarf_Line *first_row_at(Dwarf_Die *unit, uint64_t address) {
    Dwarf_Lines *rows;
    size_t count, low = 0;
    Dwarf_Addr at;
    bool is_end;
    if (dwarf_getsrclines(unit, &rows, &count))
        return NULL;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (!dwarf_lineaddr(dwarf_onesrcline(rows, middle), &at) && at < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (Dwarf_Line *row; !dwarf_lineaddr(row = dwarf_onesrcline(rows, low), &at) && at == address;
         low++)
        if (!dwarf_lineendsequence(row, &is_end) && !is_end)
            return row;
    return dwarf_getsrc_die(unit, address);
}

static void take_line(struct source_frame *frame, Dwarf_Line *row) {
    int line;
    if (row && !dwarf_lineno(row, &line)) {
        frame->file = dwarf_linesrc(row, NULL, NULL);
        frame->line = (uint32_t)line;
    }
}

/* How many of the inlined calls lead to the caller. Those in the C++ library are left out: all
 * containers allocate on the same line there, so the line that used the container tells more. */
static size_t depth_of_caller(const struct place *place) {
    size_t depth = place->inlined.count;
    if (depth && (place->callee_is_inlined || is_wrapper(&place->inlined.items[depth - 1])))
        depth--;
    while (depth && !place->callee_is_inlined && is_cxx_library(&place->inlined.items[depth - 1]))
        depth--;
    return depth;
}

static void resolve(struct place *place, Dwarf_Die *unit) {
    /* Several units can claim a function of which the linker kept one copy. */
    if (place->frames.count)
        return;
    Dwarf_Die *inlined = place->inlined.items;
    for (size_t depth = depth_of_caller(place) + 1; depth--;) {
        struct source_frame frame = {.symbol = depth ? symbol_of(&inlined[depth - 1]) : NULL};
        frame.symbol = frame.symbol ? frame.symbol : place->symbol;
        if (depth < place->inlined.count)
            take_inlining_line(&frame, &inlined[depth], unit);
        else
            take_line(&frame, dwarf_getsrc_die(unit, place->address));
        ARRAY_PUSH(place->frames, frame);
    }
}

static void resolve_entry(struct place *place, Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    if (!place->frames.count) {
        ARRAY_PUSH(place->frames, (struct source_frame){0});
        take_line(place->frames.items, first_row_at(unit, place->address));
    }
    if (!place->frames.items->folder)
        place->frames.items->folder =
            dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
}

bool source_lines_are_in(const struct elf_file *elf) {
    return elf_file_section(elf, ".debug_info") || elf_file_section(elf, ".zdebug_info");
}

/* With -gsplit-dwarf, a skeleton has the lines, and its split unit the functions. */
static void read_units(struct source_lines *lines, const struct places *places) {
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *at = NULL; !dwarf_get_units(lines->dwarf, at, &at, NULL, &type, &unit, NULL);) {
        if (!each_place_in(&unit, places, NULL))
            continue;
        if (type != DW_UT_skeleton)
            walk(&unit, places, 0);
        else if (!dwarf_cu_info(at, NULL, NULL, NULL, &split, NULL, NULL, NULL) && split.addr)
            walk(&split, places, 0);
        else
            lines->gap = INLINED_UNKNOWN
                "a .dwo file is missing, or is in a .dwp, which needs elfutils 0.191";
        each_place_in(&unit, places, places->are_entries ? resolve_entry : resolve);
    }
}

/* dwz moves what several files have in common into a file of its own. */
static bool lacks_shared_part(const struct elf_file *elf, Dwarf *dwarf) {
    return (elf_file_section(elf, ".gnu_debugaltlink") || elf_file_section(elf, ".debug_sup")) &&
           !dwarf_getalt(dwarf);
}

static bool has_units(Dwarf *dwarf) {
    Dwarf_CU *first;
    return dwarf && !dwarf_get_units(dwarf, NULL, &first, NULL, NULL, NULL, NULL);
}

struct source_lines source_lines_find(const struct elf_file *elf, const struct places *places) {
    struct source_lines lines = {.fd = -1};
    if (source_lines_are_in(elf))
        lines.fd = open(elf_file_path(elf), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (lines.fd < 0)
        return lines;
    lines.dwarf = dwarf_begin(lines.fd, DWARF_C_READ);
    if (!has_units(lines.dwarf)) {
        lines.gap =
            "has no lines: its DWARF is damaged, or compressed with zstd, which needs elfutils 0.189";
        return lines;
    }
    if (lacks_shared_part(elf, lines.dwarf))
        lines.gap = INLINED_UNKNOWN "the file that dwz split off cannot be found or read";
    read_units(&lines, places);
    return lines;
}

void source_lines_close(struct source_lines *lines) {
    dwarf_end(lines->dwarf);
    if (lines->fd >= 0)
        close(lines->fd);
}
