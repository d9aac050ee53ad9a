"""The program that `download` runs: its arguments are a repository, a file and a cache folder.

It prints a line for each step: ``started``, the bytes received so far, or ``failed`` and the cause.
"""

import sys
from typing import Any

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from tqdm import tqdm


class _Progress(tqdm):  # type: ignore[misc]
    def __init__(self, *, initial: int = 0, **_: Any) -> None:
        super().__init__(disable=True, initial=initial)

    def update(self, n: int = 1) -> None:
        self.n += n
        print(self.n, flush=True)


def main(repository: str, file: str, cache: str) -> None:
    print("started", flush=True)
    constants.DOWNLOAD_CHUNK_SIZE = 1 << 14  # by default the whole file would be one step
    try:
        get_hf_file_metadata(hf_hub_url(repository, file))  # unlike the download, it never retries
        print(0, flush=True)
        hf_hub_download(
            repository, file, cache_dir=cache, force_download=True, tqdm_class=_Progress
        )
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the hub answered {status}" if status else " ".join(str(error).split())[:200]
        print("failed", cause or type(error).__name__, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
