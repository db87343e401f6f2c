"""`on_cluster`: sends the fits to a Dask cluster that is already running."""

from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config


@contextmanager
def on_cluster(address: str, *, timeout: float = 10) -> Iterator[None]:
    """Within this block, fits run on the workers of the Dask scheduler at `address`.

    Parameters
    ----------
    address : str
        Such as "tcp://127.0.0.1:8786".
    timeout : float, default 10
        Seconds to wait for the scheduler, and then for its first worker.
    """
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            'A cluster needs Dask. Install it with: pip install "ensemblage[dask]"'
        ) from None
    if not isinstance(address, str) or not address.strip():  # or Dask would start a cluster
        raise ValueError(f"A scheduler's address is like tcp://127.0.0.1:8786, not {address!r}.")
    try:
        client = Client(address, timeout=timeout, set_as_default=False)
    except ValueError as error:
        raise ValueError(
            f"A scheduler's address is like tcp://127.0.0.1:8786, not {address!r}."
        ) from error
    except OSError as error:
        raise ConnectionError(
            f"No Dask scheduler answered at {address} within {timeout:g} seconds. "
            "Check the address, and that `dask scheduler` is running there."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=timeout)
        except TimeoutError:
            raise ConnectionError(
                f"The Dask scheduler at {address} has no workers. Start one with: "
                f"dask worker {address}"
            ) from None
        with parallel_config(backend="dask", client=client):
            yield
