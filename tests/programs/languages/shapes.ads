package Shapes is
   type Size is new Integer;
   function Grow_By (S : Size) return Size;
   function Grow_By (S, Step : Size) return Size;
   function "+" (A, B : Size) return Size;
end Shapes;
