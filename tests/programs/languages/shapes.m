#include <objc/runtime.h>
__attribute__((objc_root_class)) @interface My_Box { Class isa; } @end
@implementation My_Box
+ (id)make { return class_createInstance(self, 0); }
- (int)grow:(int)x by:(int)y { return x + y; }
- (int)_side_len { return 1; }
@end
@implementation My_Box (Extra)
- (int)area { return 4; }
@end
int main(void) {
    id box = [My_Box make];
    return [box grow:[box area] by:[box _side_len]] != 5;
}
