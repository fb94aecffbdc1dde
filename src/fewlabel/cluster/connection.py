"""Reaching a Dask scheduler."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from fewlabel.extras import require
from fewlabel.messages import report

_PATIENCE_SECONDS = 10


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Run the block's Dask work on the scheduler at `address`, such as "tcp://10.0.0.5:8786".

    With None, the work goes where Dask sends it: to the current `Client`, or to local threads.
    """
    if address is None:
        yield
        return
    distributed = require("distributed", extra="dask")
    remedy = "Pass the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."
    if not address.rpartition(":")[2].isdigit():
        raise ValueError(f"{address!r} is no scheduler's address, as it has no port. {remedy}")
    try:
        client = distributed.Client(address, timeout=_PATIENCE_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at {address}. {remedy}") from error
    with client:
        if not client.nthreads():
            report("The scheduler has no workers yet, so its tasks will wait for one")
        try:
            yield
        except distributed.KilledWorker as error:
            raise MemoryError(
                "Workers died several times on the same part of the table. Give each more memory "
                "or fewer threads, and check that they have the same fewlabel as this machine."
            ) from error
        except CancelledError as error:
            raise ConnectionError(
                f"The scheduler at {address} went away or dropped the work. Run the command again."
            ) from error
