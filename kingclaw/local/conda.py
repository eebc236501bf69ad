"""Installs conda-forge packages: `conda.py BUILD_FOLDER FINAL_FOLDER SPEC...`.

A program of its own, so that the solver's memory and threads end with it.
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(build: Path, final: Path, specs: list[str]) -> None:
    downloads = build.with_name("downloads")
    client = rattler.Client.default_client(timeout=600)
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        build,
        alternative_target_prefix=final,
        cache_dir=downloads,
        client=client,
        show_progress=False,
    )


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:
        sys.exit(str(error))
