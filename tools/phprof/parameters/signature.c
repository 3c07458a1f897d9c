/* Optimized code says in which register a parameter arrives, also where the compiler has changed
 * the parameters. Other code only says where it is kept later, so the ABI's rules decide. */
#include "tools/phprof/parameters/signature.h"

#include "lib/text/demangle.h"
#include "tools/phprof/parameters/convention.h"

#include <dwarf.h>

struct parameter {
    Dwarf_Die declared;
    int usual_word; /* by the ABI */
};

struct parameters {
    ARRAY(struct parameter) list;
};

static Dwarf_Die origin_of(Dwarf_Die die) {
    enum { LONGEST_CHAIN = 8 };
    Dwarf_Attribute attribute;
    for (int i = 0; i < LONGEST_CHAIN && dwarf_attr(&die, DW_AT_abstract_origin, &attribute); i++)
        dwarf_formref_die(&attribute, &die);
    return die;
}

static void add_parameters(struct parameters *parameters, Dwarf_Die *parent) {
    EACH_CHILD(child, parent) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            ARRAY_PUSH(parameters->list, (struct parameter){child, NO_WORD});
        else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            add_parameters(parameters, &child);
    }
}

static bool is_like_c(Dwarf_Die *function) {
    static const int languages[] = {DW_LANG_C89,
                                    DW_LANG_C,
                                    DW_LANG_C99,
                                    DW_LANG_C11,
                                    DW_LANG_C_plus_plus,
                                    DW_LANG_C_plus_plus_03,
                                    DW_LANG_C_plus_plus_11,
                                    DW_LANG_C_plus_plus_14,
                                    DW_LANG_ObjC,
                                    DW_LANG_ObjC_plus_plus,
                                    0x2a /* C++17 */,
                                    0x2b /* C++20 */,
                                    0x2c /* C17 */};
    Dwarf_Die unit;
    int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (language == languages[i])
            return true;
    return false;
}

/* A copy that the compiler made for itself may take anything. */
static bool keeps_convention(struct described_function *function) {
    const char *suffix = clone_suffix(function->symbol);
    return die_number(&function->die, DW_AT_calling_convention) <= DW_CC_normal &&
           (!*suffix || !strncmp(suffix, ".lto_priv", strlen(".lto_priv")) ||
            !strncmp(suffix, ".llvm.", strlen(".llvm.")));
}

/* gcc declares __in_chrg and __vtt_parm for constructors whose code does not take them. */
static bool is_passed(Dwarf_Die *declared, const struct parameters *concrete) {
    const char *name = dwarf_diename(declared);
    if (!name || (strcmp(name, "__in_chrg") != 0 && strcmp(name, "__vtt_parm") != 0))
        return true;
    ARRAY_EACH (parameter, concrete->list)
        if (origin_of(parameter->declared).addr == declared->addr)
            return true;
    return false;
}

static struct parameters declared_parameters(struct described_function *function,
                                             const struct parameters *concrete) {
    Dwarf_Die origin = origin_of(function->die), type;
    struct parameters parameters = {0};
    struct shape shape;
    add_parameters(&parameters, &origin);
    bool has_result = type_of(&function->die, &type);
    if (has_result)
        type_shape(&type, &shape);
    struct passing passing = passing_begin(function->is_arm, has_result ? &shape : NULL);
    passing.is_lost |= !is_like_c(&origin) && !is_like_c(&function->die);
    ARRAY_EACH (parameter, parameters.list) {
        if (!is_passed(&parameter->declared, concrete))
            continue;
        passing.is_lost |= !type_of(&parameter->declared, &type);
        if (!passing.is_lost)
            type_shape(&type, &shape);
        parameter->usual_word = passing.is_lost ? NO_WORD : passing_next(&passing, &shape);
    }
    return parameters;
}

static int register_at_entry(const struct described_function *function, Dwarf_Attribute *location) {
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation_addr(location, function->entry, &operations, &count, 1) != 1 || !count)
        return NO_WORD;
    if (count > 1 && operations[1].atom != DW_OP_GNU_uninit)
        return NO_WORD;
    if (operations->atom >= DW_OP_reg0 && operations->atom <= DW_OP_reg31)
        return passing_register(function->is_arm, operations->atom - DW_OP_reg0);
    return NO_WORD;
}

/* A caller may pass anything for a parameter that has no location. */
static const char *find_word(struct described_function *function, const struct parameters *concrete,
                             const struct parameter *wanted, struct value_key *key) {
    Dwarf_Attribute attribute, *location = NULL;
    ARRAY_EACH (parameter, concrete->list)
        if (!location && origin_of(parameter->declared).addr == wanted->declared.addr)
            location = dwarf_attr(&parameter->declared, DW_AT_location, &attribute);
    if (!location)
        return "has been optimized away";
    int word = register_at_entry(function, location);
    if (word == NO_WORD && keeps_convention(function))
        word = wanted->usual_word;
    key->word = (uint8_t)word;
    return word == NO_WORD ? "is in no known place at the function's entry" : NULL;
}

static bool is_wanted(struct parameter *parameter, const char *name) {
    struct value_key key = {0};
    Dwarf_Die type;
    const char *own = dwarf_diename(&parameter->declared);
    if (key_is_fixed(name, &key))
        return parameter->usual_word == key.word;
    if (*name)
        return own && !strcmp(own, name);
    return own && !die_number(&parameter->declared, DW_AT_artificial) &&
           type_of(&parameter->declared, &type) && !type_describe(&type, &key);
}

static void explain_absence(struct buffer *reason, const struct parameters *parameters,
                            const char *name) {
    if (!*name)
        return buffer_add_text(reason, "has no integer or pointer parameter; write =result");
    buffer_printf(reason, "has no parameter '%s'", name);
    const char *before = ", only ";
    ARRAY_EACH (parameter, parameters->list) {
        if (!dwarf_diename(&parameter->declared))
            continue;
        buffer_printf(reason, "%s%s", before, dwarf_diename(&parameter->declared));
        before = ", ";
    }
}

/* Text is read only for a parameter that was asked for by its name. */
static bool locate_parameter(struct described_function *function, const struct parameters *concrete,
                             struct parameter *parameter, struct named_key *named,
                             struct buffer *reason) {
    Dwarf_Die type;
    struct value_key fixed;
    const char *name = dwarf_diename(&parameter->declared);
    bool by_position = key_is_fixed(named->name, &fixed), by_name = *named->name && !by_position;
    const char *fault =
        type_of(&parameter->declared, &type) ? type_describe(&type, &named->key) : "has no type";
    if (fault && by_position)
        return false;
    fault = fault ? fault : find_word(function, concrete, parameter, &named->key);
    if (fault && by_position && keeps_convention(function)) {
        named->key.word = fixed.word;
    } else if (fault) {
        buffer_printf(reason, "has a parameter '%s', but it %s", name ? name : named->name, fault);
        return false;
    }
    if (named->key.form == FORM_TEXT && !by_name)
        named->key.form = FORM_ADDRESS;
    named->name = *named->name ? named->name : name;
    return true;
}

static bool locate_result(struct described_function *function, struct value_key *key,
                          struct buffer *reason) {
    Dwarf_Die type;
    const char *fault = type_of(&function->die, &type) ? type_describe(&type, key) : "is void";
    if (!fault && die_number(&function->die, DW_AT_calling_convention) == DW_CC_nocall)
        fault = "may have been optimized away";
    if (!fault && key->source == FROM_ERRNO && key->bits < 32)
        fault = "tells no failure by -1 or NULL";
    if (fault)
        buffer_printf(reason, "has a result that %s", fault);
    if (key->form == FORM_TEXT)
        key->form = FORM_ADDRESS;
    return !fault;
}

bool signature_locate(struct described_function *function, const char *key, struct named_key *named,
                      struct buffer *reason) {
    *named = (struct named_key){.name = key};
    bool is_fixed = key_is_fixed(key, &named->key), found = false;
    if (named->key.source != FROM_ARGUMENT)
        return locate_result(function, &named->key, reason);
    struct parameters concrete = {0};
    add_parameters(&concrete, &function->die);
    struct parameters declared = declared_parameters(function, &concrete);
    size_t at = 0;
    while (at < declared.list.count && !is_wanted(&declared.list.items[at], key))
        at++;
    if (at < declared.list.count)
        found = locate_parameter(function, &concrete, &declared.list.items[at], named, reason);
    else if (!is_fixed)
        explain_absence(reason, &declared, key);
    mem_free(concrete.list.items);
    mem_free(declared.list.items);
    return found;
}
