#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>

int main(int argc, char **argv) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    return argc < 2 || luaL_dofile(state, argv[1]);
}
