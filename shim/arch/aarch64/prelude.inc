/* How each assembly file here starts. */
#include "shim/arch/assembly.inc"

/* Says that every indirect branch here has a landing pad.
 * The linker drops a property of the whole library if one object lacks it. */
    .pushsection .note.gnu.property, "a"
    .balign 8
    .long 4, 16, 5                  /* the sizes of name and contents; NT_GNU_PROPERTY_TYPE_0 */
    .asciz "GNU"
    .long 0xc0000000, 4, 1, 0       /* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI */
    .popsection
