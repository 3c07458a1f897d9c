#include <sqlite3.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static char script[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    int failed = !file || !fread(script, 1, sizeof script - 1, file);
    for (int round = 0; round < 3 && !failed; round++) {
        sqlite3 *database;
        failed = sqlite3_open(":memory:", &database) ||
                 sqlite3_exec(database, script, NULL, NULL, NULL) || sqlite3_close(database);
    }
    return failed;
}
