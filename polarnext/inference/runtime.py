"""The device and precision that networks run in."""

from dataclasses import dataclass
from typing import Self

import torch

from polarnext.networks.model import Network


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    bfloat16: bool

    @classmethod
    def best(cls) -> Self:
        """A GPU if there is one. Emulated bfloat16 is slower than float32, so it is never used."""
        if torch.cuda.is_available():
            return cls(
                torch.device("cuda"), torch.cuda.is_bf16_supported(including_emulation=False)
            )
        if torch.backends.mps.is_available():
            return cls(torch.device("mps"), bfloat16=False)
        features = torch.cpu.get_capabilities()
        in_hardware = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
        # oneDNN does the work, and ONEDNN_MAX_CPU_ISA may forbid it those instructions.
        return cls(
            torch.device("cpu"), in_hardware and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )

    @property
    def precision(self) -> torch.dtype:
        return torch.bfloat16 if self.bfloat16 else torch.float32

    def place(self, model: Network) -> Network:
        model.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if model.frozen:
            model.encoder.to(self.precision)
        return model

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def __str__(self) -> str:
        return f"{self.device.type} in {'bfloat16' if self.bfloat16 else 'float32'}"
