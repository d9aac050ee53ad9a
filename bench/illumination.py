"""Each normaliser's rank-1 rate on Yale B.

python bench/illumination.py YALE_B_FOLDER
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from crosspose.illumination import METHODS
from yale_b import rank_one

if __name__ == "__main__":
    for name in METHODS:
        print(f"{name:5}{rank_one(Path(sys.argv[1]), name):6.1f}")
