module solver
  interface
    module subroutine relax(x)
      real :: x
    end subroutine
  end interface
contains
  subroutine step(x)
    real :: x
    call inner()
  contains
    subroutine inner()
      x = sqrt(x + 1)
    end subroutine
  end subroutine
end module
submodule (solver) details
contains
  module subroutine relax(x)
    real :: x
    call helper(x)
  end subroutine
  subroutine helper(x)
    real :: x
    x = x / 2
  end subroutine
end submodule
program app
  use solver
  real :: x = 1
  call step(x)
  call relax(x)
end program
