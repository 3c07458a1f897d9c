module shapes;
struct Box { int side; int area() const { return side * side; } }
T twice(T)(T x) { return x + x; }
int grow(int x) { int inner(int y) { return x + y; } return inner(twice(x)); }
void main() { grow(Box(2).area()); }
