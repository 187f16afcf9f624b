! Two ranks. Rank 0 has three times the work in `fluid`, and rank 1 in `solid`. -DF08 uses mpi_f08.
module phys
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  implicit none
contains
  subroutine work(units)
    integer, intent(in) :: units
    real :: start, now
    integer, volatile :: i
    call cpu_time(start)
    now = start
    do while (now - start < 0.002 * units)
      i = 0
      do while (i < 20000)
        i = i + 1
      end do
      call cpu_time(now)
    end do
  end subroutine

  subroutine fluid(rank)
    integer, intent(in) :: rank
    integer :: most, error
    call work(3 - 2 * rank)
    call MPI_Allreduce(rank, most, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, error)
  end subroutine

  subroutine solid(rank)
    integer, intent(in) :: rank
    integer :: least, error
    call work(1 + 2 * rank)
    call MPI_Allreduce(rank, least, 1, MPI_INTEGER, MPI_MIN, MPI_COMM_WORLD, error)
  end subroutine
end module

program phases
  use phys
  implicit none
  integer :: rank, step, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, 100
    call fluid(rank)
    call solid(rank)
  end do
  call MPI_Finalize(error)
end program
