"""The `btjax` process. Imports stand inside `main`, so that Ctrl-C is answered during each."""

import atexit
import gc
import os
import signal


def main() -> None:
    """Runs the command line, and exits."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # There is nothing to tidy yet.

    gc.set_threshold(200_000)  # Importing, tracing and naming make many objects, and few cycles.
    # On Intel processors, jaxlib 0.10.0 logs a false alarm for each program that it finds cached.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

    from btjax.cli import failures, stopping, streams

    with failures.reported(Exception):
        stopping.watch()
        streams.reopen()

        from btjax.cli.main import app

        gc.freeze()
        atexit.register(gc.freeze)  # Or Python would search them all once more as it ends.
        app(prog_name="btjax")


if __name__ == "__main__":
    main()
