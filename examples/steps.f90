! Two threads mark their steps through libcprof.so. The second has more to do.
!
!   gfortran -O2 -fno-inline -fopenmp examples/steps.f90 -Lbuild -lcprof -o steps
!   sudo build/cprof-bpf -- env LD_LIBRARY_PATH=build ./steps
program steps
  use, intrinsic :: iso_c_binding, only: c_int64_t
  implicit none

  interface
    subroutine cprof_step(number) bind(c)
      import :: c_int64_t
      integer(c_int64_t), value :: number
    end subroutine
    subroutine cprof_arrive() bind(c)
    end subroutine
  end interface

  integer(c_int64_t) :: step
  integer :: part

  do step = 1, 200
    !$omp parallel do num_threads(2)
    do part = 1, 2
      call cprof_step(step)
      call relax()
      if (part == 2) call refine()
      call cprof_arrive()
    end do
  end do
end program

subroutine relax()
  real, volatile :: heat
  heat = 0
  do while (heat < 5e5)
    heat = heat + 1
  end do
end subroutine

subroutine refine()
  real, volatile :: heat
  heat = 0
  do while (heat < 2e6)
    heat = heat + 1
  end do
end subroutine
