"""The command's entry point. It imports nothing slow before it can answer Ctrl-C."""

import gc
import os
import signal
import sys

_INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        # Not an exception: a library that is loading may turn one into an ImportError.
        signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
    gc.disable()  # imports leave no garbage, but each collection would walk all that they make
    from crosspose import cli

    gc.freeze()
    gc.enable()
    try:
        signal.signal(signal.SIGINT, handler)
        cli.main()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


if __name__ == "__main__":
    main()
