"""check_recipes.py BUILD VERSION: the recipes name this version, and only options that exist."""

import re
import sys
from pathlib import Path

packaging = Path(__file__).resolve().parents[2] / "packaging"
conda = (packaging / "conda/recipe.yaml").read_text()
spack = (packaging / "spack/packages/farside/package.py").read_text()
cache = Path(sys.argv[1], "CMakeCache.txt").read_text()

compile(spack, "package.py", "exec")
assert f"version: {sys.argv[2]}\n" in conda, "the conda recipe has another version"
for option in re.findall(r"FARSIDE_\w+", conda + spack):
    assert f"\n{option}:" in cache, f"there is no option {option}"
for variant in re.findall(r'"\+(\w+)"', spack):
    assert f'variant("{variant}"' in spack, f"there is no variant {variant}"
