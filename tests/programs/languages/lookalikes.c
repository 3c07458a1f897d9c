// C functions whose symbols have the shape of other languages'. With MODULA it also calls that.
int uv__run(int x) {
    return x + 1;
}

int Other_Grow(int x) {
    return x + 2;
}

int _i_Box__area(int x) {
    return x + 3;
}

#ifdef MODULA
// From gm2 13 on, a module announces itself to its runtime.
void m2pim_M2RTS_RegisterModule(void) {
}

void m2pim_M2RTS_RequestDependant(void) {
}
#endif

int main(void) {
#ifdef MODULA
    int Shapes_Grow(int);
    Shapes_Grow(1);
#endif
    return uv__run(Other_Grow(_i_Box__area(-6)));
}
