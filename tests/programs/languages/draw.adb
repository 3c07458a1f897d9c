with Shapes;
procedure Draw is
   S : Shapes.Size := 1;
   procedure Once is begin S := Shapes.Grow_By (S); end Once;
begin
   Once;
end Draw;
