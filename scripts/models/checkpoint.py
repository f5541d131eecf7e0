"""Reads a publisher's files from huggingface.co."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (importing it teaches numpy the BF16 of safetensors files)
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

Weights = NDArray[np.float32]


class DownloadError(Exception):
    """A file could not be fetched."""


@dataclass(frozen=True)
class Checkpoint:
    """One revision of a model repository. A file is downloaded when it is first read."""

    repository: str
    revision: str
    downloads: Path | None

    def json(self, name: str) -> Any:
        return json.loads(self._fetch(name).read_text(encoding="utf-8"))

    def weights(self) -> dict[str, Weights]:
        tensors = load_file(self._fetch("model.safetensors"))
        return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}

    def _fetch(self, name: str) -> Path:
        try:
            path = hf_hub_download(
                self.repository, name, revision=self.revision, cache_dir=self.downloads
            )
        except Exception as error:  # The client's errors share no narrower base class.
            raise DownloadError(
                f"could not download {name} of {self.repository} from huggingface.co; "
                f"check the network and run again ({error})"
            ) from error
        return Path(path)
