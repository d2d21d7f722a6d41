"""What the library needs of an `mpi4py` communicator."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Link:
    """Every rank of `comm` makes one at the same time. None stands for all that were started."""

    def __init__(self, comm: Any = None) -> None:
        try:
            from mpi4py import MPI
        except ImportError as error:
            advice = "pip install 'harmonium[mpi]', and mpich unless the machine has an MPI"
            raise ImportError(f"running on several ranks needs mpi4py\n  {advice}") from error
        self._comm = MPI.COMM_WORLD if comm is None else comm
        if not isinstance(self._comm, MPI.Intracomm):
            raise ValueError(f"comm must be a communicator of mpi4py, not {comm!r}")
        self.rank, self.size = self._comm.rank, self._comm.size
        neighbours = self._comm.Split_type(MPI.COMM_TYPE_SHARED)
        self.threads = max(1, (os.cpu_count() or 1) // neighbours.size)
        neighbours.Free()
        self._in_place, self._buffer = MPI.IN_PLACE, np.empty(0, np.float32)

    def buffer(self, length: int) -> NDArray[np.float32]:
        """The same memory each time, since fresh pages cost more than the sum does."""
        if len(self._buffer) < length:
            self._buffer = np.empty(length, np.float32)
        return self._buffer[:length]

    def sum(self, values: NDArray[np.float32]) -> None:
        self._comm.Allreduce(self._in_place, values)

    def gather(self, message: bytes) -> list[bytes]:
        return self._comm.allgather(message)
