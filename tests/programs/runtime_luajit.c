// Runs the script that it is given. LuaJIT raises errors through the system's unwinder.
#include <luajit-2.1/lauxlib.h>
#include <luajit-2.1/lualib.h>
#include <stdio.h>

__attribute__((noinline)) static int fail_in_c(lua_State *lua) {
    return luaL_error(lua, "from C: %d", (int)luaL_checkinteger(lua, 1));
}

int main(int count, char **arguments) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    lua_register(lua, "fail_in_c", fail_in_c);
    if (count == 2 && luaL_dofile(lua, arguments[1]))
        printf("ended by %s\n", lua_tostring(lua, -1));
    lua_close(lua);
}
