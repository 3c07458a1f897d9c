package body Shapes is
   function Grow_By (S : Size) return Size is (Grow_By (S, 1));
   function Grow_By (S, Step : Size) return Size is
      function Inner return Size is (S + Step);
   begin
      return Inner;
   end Grow_By;
   function "+" (A, B : Size) return Size is (Size (Integer (A) + Integer (B)));
end Shapes;
