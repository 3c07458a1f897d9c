/* Embeds the page that page.mk builds. */
__asm__(".pushsection .rodata\n"
        ".globl page_template\n"
        "page_template:\n"
        ".incbin \"page/index.html\"\n"
        ".byte 0\n"
        ".popsection");
