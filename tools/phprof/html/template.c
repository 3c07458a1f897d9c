#include "tools/phprof/html/sections.h"

__asm__(".pushsection .rodata\n"
        "page_template:\n"
        ".incbin \"page/index.html\"\n"
        ".byte 0\n"
        ".popsection");

extern const char page_template[] __attribute__((visibility("hidden")));

void page_add_template(struct page *page) {
    buffer_add_text(&page->html, page_template);
}
