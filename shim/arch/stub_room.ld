/* The room for more return stubs gets a segment of its own, by the gap before it. It is not
 * writable, so no garbage collector or leak checker scans it, and ulimit -d does not count it. */
SECTIONS {
    .stub_room ALIGN(CONSTANT(MAXPAGESIZE)) + 2 * CONSTANT(MAXPAGESIZE) : { *(.stub_room) }
} INSERT AFTER .bss;
