package main
type Box struct{ side int }
func (b *Box) Area() int { return b.side * b.side }
func grow_by(x int) int { f := func() int { return x }; return f() + größe() }
func größe() int { return 1 }
func main() { b := Box{2}; grow_by(b.Area()) }
