#include "tools/phprof/parameters/types.h"

#include <dwarf.h>
#include <string.h>
#include <sys/param.h>

/* Damaged DWARF can describe a type that contains itself. */
enum { DEEPEST_TYPE = 32, MOST_STEPS = 100000 };

uint64_t die_number(Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute found;
    Dwarf_Word number = 0;
    bool flag = false;
    if (dwarf_attr_integrate(die, attribute, &found) && dwarf_formudata(&found, &number))
        return !dwarf_formflag(&found, &flag) && flag;
    return number;
}

static bool follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target) {
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target);
}

bool type_of(Dwarf_Die *die, Dwarf_Die *type) {
    return follow(die, DW_AT_type, type);
}

/* Without typedefs and qualifiers, and from its type unit if it has one. False for void. */
static bool peel(Dwarf_Die *type, Dwarf_Die *peeled) {
    if (dwarf_peel_type(type, peeled))
        return false;
    Dwarf_Die whole;
    if (follow(peeled, DW_AT_signature, &whole))
        *peeled = whole;
    return true;
}

static bool is_pointer(int tag) {
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_unspecified_type;
}

static bool is_record(int tag) {
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool has_name(Dwarf_Die *die, const char *name) {
    return dwarf_diename(die) && !strcmp(dwarf_diename(die), name);
}

static bool is_reference_to(Dwarf_Die *parameter, Dwarf_Die *class) {
    Dwarf_Die type;
    if (!type_of(parameter, &type) || !peel(&type, &type) ||
        dwarf_tag(&type) == DW_TAG_pointer_type || !is_pointer(dwarf_tag(&type)))
        return false;
    return type_of(&type, &type) && peel(&type, &type) && type.addr == class->addr;
}

static bool is_copy_constructor(Dwarf_Die *method, Dwarf_Die *class) {
    const char *name = dwarf_diename(method), *class_name = dwarf_diename(class);
    if (!name || !class_name || strlen(name) != strcspn(class_name, "<") ||
        strncmp(name, class_name, strlen(name)) != 0)
        return false;
    EACH_CHILD(parameter, method) {
        if (dwarf_tag(&parameter) == DW_TAG_formal_parameter &&
            !die_number(&parameter, DW_AT_artificial))
            return is_reference_to(&parameter, class);
    }
    return false;
}

/* The Itanium C++ ABI's "non-trivial for the purposes of calls", but for the members' part in it.
 * clang says so itself. */
static bool is_never_copied_as_bytes(Dwarf_Die *class) {
    if (dwarf_hasattr(class, DW_AT_calling_convention))
        return die_number(class, DW_AT_calling_convention) == DW_CC_pass_by_reference;
    size_t deleted = 0, kept = 0;
    EACH_CHILD(child, class) {
        if (die_number(&child, DW_AT_virtuality))
            return true;
        if (dwarf_tag(&child) != DW_TAG_subprogram || die_number(&child, DW_AT_artificial))
            continue;
        bool copies = is_copy_constructor(&child, class);
        bool is_deleted = die_number(&child, DW_AT_deleted);
        if ((copies || (dwarf_diename(&child) && *dwarf_diename(&child) == '~')) && !is_deleted &&
            die_number(&child, DW_AT_defaulted) != DW_DEFAULTED_in_class)
            return true;
        deleted += copies && is_deleted;
        kept += copies && !is_deleted;
    }
    return deleted && !kept;
}

struct survey {
    struct shape *shape;
    size_t steps;
};

static void add_leaf(struct shape *shape, struct leaf leaf) {
    if (shape->leaf_count < MOST_LEAVES)
        shape->leaves[shape->leaf_count] = leaf;
    shape->leaf_count++;
    shape->is_packed |= leaf.size && leaf.offset % leaf.size;
    shape->alignment = MAX(shape->alignment, leaf.size);
}

static void add_base(struct shape *shape, Dwarf_Die *type, uint64_t offset, uint64_t size) {
    uint64_t encoding = die_number(type, DW_AT_encoding);
    size_t parts = encoding == DW_ATE_complex_float ? 2 : 1;
    struct leaf leaf = {offset, size / parts, LEAF_INTEGER};
    if (parts == 2 || encoding == DW_ATE_float || encoding == DW_ATE_decimal_float)
        leaf.kind = dwarf_diename(type) && strstr(dwarf_diename(type), "long double")
                        ? LEAF_LONG_DOUBLE
                        : LEAF_FLOAT;
    /* clang calls every complex type just that. */
    if (parts == 2 && leaf.size == 16 && has_name(type, "complex"))
        leaf.kind = LEAF_LONG_DOUBLE;
    for (size_t i = 0; i < parts; i++, leaf.offset += leaf.size)
        add_leaf(shape, leaf);
}

static void add_type(struct survey *survey, Dwarf_Die *named, uint64_t offset, unsigned depth);

static void add_members(struct survey *survey, Dwarf_Die *record, uint64_t offset, unsigned depth) {
    survey->shape->is_by_reference |= is_never_copied_as_bytes(record);
    EACH_CHILD(member, record) {
        Dwarf_Die type;
        int tag = dwarf_tag(&member);
        survey->shape->is_known &= tag != DW_TAG_variant_part;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&member, DW_AT_declaration) || !type_of(&member, &type))
            continue;
        uint64_t at = offset + die_number(&member, DW_AT_data_member_location) +
                      die_number(&member, DW_AT_data_bit_offset) / 8;
        survey->shape->alignment =
            MAX(survey->shape->alignment, die_number(&member, DW_AT_alignment));
        if (dwarf_hasattr(&member, DW_AT_bit_size))
            add_leaf(survey->shape, (struct leaf){at, 1, LEAF_INTEGER});
        else
            add_type(survey, &type, at, depth + 1);
    }
}

static void add_elements(struct survey *survey, Dwarf_Die *array, uint64_t offset, uint64_t size,
                         unsigned depth) {
    Dwarf_Die element;
    Dwarf_Word step;
    if (dwarf_hasattr(array, DW_AT_GNU_vector))
        return add_leaf(survey->shape, (struct leaf){offset, size, LEAF_VECTOR});
    if (!type_of(array, &element) || dwarf_aggregate_size(&element, &step) || !step)
        return;
    for (uint64_t i = 0; i < MIN(size / step, MOST_LEAVES + 1); i++)
        add_type(survey, &element, offset + i * step, depth + 1);
}

/* A pointer to a method is two words. */
static uint64_t size_of(Dwarf_Die *type) {
    Dwarf_Word size;
    Dwarf_Die target;
    if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
        return type_of(type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type ? 16 : 8;
    return is_pointer(dwarf_tag(type)) ? 8 : dwarf_aggregate_size(type, &size) ? 0 : size;
}

static void add_type(struct survey *survey, Dwarf_Die *named, uint64_t offset, unsigned depth) {
    struct shape *shape = survey->shape;
    Dwarf_Die type;
    if (depth > DEEPEST_TYPE || survey->steps++ > MOST_STEPS || !peel(named, &type) ||
        dwarf_hasattr(&type, DW_AT_declaration)) {
        shape->is_known = false;
        return;
    }
    int tag = dwarf_tag(&type);
    uint64_t size = size_of(&type);
    shape->alignment = MAX(shape->alignment, die_number(&type, DW_AT_alignment));
    if (is_record(tag))
        add_members(survey, &type, offset, depth);
    else if (tag == DW_TAG_array_type)
        add_elements(survey, &type, offset, size, depth);
    else if (tag == DW_TAG_base_type)
        add_base(shape, &type, offset, size);
    else if (is_pointer(tag) || tag == DW_TAG_enumeration_type || tag == DW_TAG_ptr_to_member_type)
        for (uint64_t at = 0; at < MIN(size, 16); at += 8)
            add_leaf(shape, (struct leaf){offset + at, MIN(size, 8), LEAF_INTEGER});
    else
        shape->is_known = false;
}

void type_shape(Dwarf_Die *type, struct shape *shape) {
    Dwarf_Die peeled;
    *shape = (struct shape){.is_known = peel(type, &peeled), .alignment = 1};
    if (!shape->is_known)
        return;
    shape->size = size_of(&peeled);
    shape->is_aggregate = is_record(dwarf_tag(&peeled));
    add_type(&(struct survey){.shape = shape}, &peeled, 0, 0);
}

static bool is_size(Dwarf_Die type) {
    for (unsigned depth = 0; depth < DEEPEST_TYPE && !is_pointer(dwarf_tag(&type)); depth++) {
        if (has_name(&type, "size_t"))
            return true;
        if (!type_of(&type, &type))
            break;
    }
    return false;
}

static bool is_string(Dwarf_Die *pointer) {
    Dwarf_Die target;
    return dwarf_tag(pointer) == DW_TAG_pointer_type && type_of(pointer, &target) &&
           peel(&target, &target) && has_name(&target, "char");
}

const char *type_describe(Dwarf_Die *type, struct value_key *key) {
    Dwarf_Die peeled, base;
    struct shape shape;
    type_shape(type, &shape);
    if (!peel(type, &peeled) || is_record(dwarf_tag(&peeled)) || !shape.is_known)
        return "is a structure, not an integer or a pointer";
    if (shape.leaves->kind != LEAF_INTEGER)
        return "is floating-point, not an integer or a pointer";
    if (!shape.size || shape.size > sizeof(uint64_t))
        return "is wider than 64 bits";
    if (dwarf_tag(&peeled) == DW_TAG_enumeration_type && type_of(&peeled, &base))
        peel(&base, &peeled);
    uint64_t encoding = die_number(&peeled, DW_AT_encoding);
    key->bits = (uint8_t)(8 * shape.size);
    key->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    key->form = is_string(&peeled)               ? FORM_TEXT
                : is_pointer(dwarf_tag(&peeled)) ? FORM_ADDRESS
                : is_size(*type)                 ? FORM_SIZE
                                                 : FORM_NUMBER;
    return NULL;
}
