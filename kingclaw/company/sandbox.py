"""The `[sandbox]` table of company.toml. `docs/operator/sandbox.md` explains the keys."""

from typing import Annotated

import msgspec

from kingclaw.company.connections import Variable
from kingclaw.platform.settings import is_ours
from proto.base import Strict, Text

HostPath = Annotated[str, msgspec.Meta(pattern=r"^~?/[^\x00\n]+\Z")]
Mebibytes = Annotated[int, msgspec.Meta(ge=16, le=2**20)]


class SandboxConfig(Strict, frozen=True):
    enabled: bool = True
    toolchain: tuple[HostPath, ...] = ()
    # These two are only for a command that has the network.
    network_variables: tuple[Variable, ...] = ()
    network_files: tuple[HostPath, ...] = ()

    memory_mib: Mebibytes = 2048
    disk_mib: Mebibytes = 4096
    tmp_mib: Mebibytes = 512
    processes: Annotated[int, msgspec.Meta(ge=16, le=32_768)] = 512  # threads count

    container: tuple[Text, ...] = ()  # such as ["docker"], in place of bubblewrap
    image: Annotated[str, msgspec.Meta(pattern=r"^\w\S*\Z")] | None = None
    options: tuple[Text, ...] = ()  # further ones of its `run`

    def __post_init__(self) -> None:
        if bool(self.container) != bool(self.image) or (self.options and not self.container):
            raise ValueError("`container` and `image` go together, and `options` needs both")
        if self.container and self.toolchain:
            raise ValueError("a container's toolchain is its image, so `toolchain` cannot go with it")
        if ours := [name for name in self.network_variables if is_ours(name)]:
            raise ValueError(f"{ours[0]} is one of the company's own variables, which no command may have")
