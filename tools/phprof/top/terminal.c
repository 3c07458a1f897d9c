#include "tools/phprof/top/terminal.h"

#include "tools/phprof/common/command.h"

#include <curses.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { ESCAPE = 27, DELETE = 127, ESCAPE_DELAY_MS = 50 };

static SCREEN *terminal;

void terminal_require(void) {
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        fail("top needs a terminal, or --batch");
}

void terminal_open(void) {
    setlocale(LC_CTYPE, "");
    /* curses would believe these over the terminal, and garble the screen. */
    unsetenv("COLUMNS");
    unsetenv("LINES");
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        fail("top cannot drive the terminal that TERM names: '%s'", getenv("TERM") ?: "");
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
}

void terminal_close(void) {
    endwin();
    delscreen(terminal);
}

static void drop_last_character(struct buffer *text) {
    size_t size = text->size;
    while (size && (text->bytes[--size] & 0xc0) == 0x80)
        ;
    buffer_truncate(text, size);
}

static void edit_filter(struct screen *screen, int key) {
    if (key == ESCAPE)
        buffer_clear(&screen->filter);
    if (key == ESCAPE || key == '\n' || key == KEY_ENTER)
        screen->typing = false;
    else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
        drop_last_character(&screen->filter);
    else if (key >= ' ' && key <= UCHAR_MAX)
        buffer_add(&screen->filter, &(char){(char)key}, 1);
    screen->first_row = 0;
}

static void scroll_rows(struct screen *screen, int key) {
    if (key == KEY_DOWN || key == KEY_UP)
        screen->first_row += key == KEY_DOWN ? 1 : -1;
    else if (key == KEY_NPAGE || key == KEY_PPAGE)
        screen->first_row += key == KEY_NPAGE ? screen_page_rows() : -screen_page_rows();
    else if (key == KEY_HOME || key == KEY_END)
        screen->first_row = key == KEY_HOME ? 0 : INT_MAX;
}

static void obey(struct screen *screen, int key) {
    switch (key) {
    case 's':
    case '>':
    case KEY_RIGHT:
        screen_step_sort(screen, 1);
        break;
    case '<':
    case KEY_LEFT:
        screen_step_sort(screen, -1);
        break;
    case '/':
    case 'f':
    case ESCAPE:
        buffer_clear(&screen->filter);
        screen->typing = key != ESCAPE;
        break;
    case 'p':
    case ' ':
        screen->paused = !screen->paused;
        break;
    case 'c':
        screen->cumulative = !screen->cumulative;
        break;
    default:
        scroll_rows(screen, key);
    }
}

bool terminal_take_key(struct screen *screen, double seconds) {
    timeout((int)ceil(1000 * fmax(seconds, 0)));
    int key = getch();
    if (key == ERR)
        return isatty(STDIN_FILENO); /* not after a hangup */
    if (screen->typing)
        edit_filter(screen, key);
    else if (key == 'q' || key == 'Q')
        return false;
    else
        obey(screen, key);
    return true;
}
