"""Runs a function on a module once something imports it, without importing it."""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

Action = Callable[[ModuleType], None]


class _Loader(Loader):
    def __init__(self, spec: ModuleSpec, loader: Loader, action: Action) -> None:
        self._spec, self._loader, self._action = spec, loader, action

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._action(module)


class _Finder(MetaPathFinder):
    def __init__(self, name: str, action: Action) -> None:
        self._name, self._action = name, action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                if spec.loader:
                    spec.loader = _Loader(spec, spec.loader, self._action)
                return spec
        return None


def after_import(name: str, action: Action) -> None:
    if module := sys.modules.get(name):
        action(module)
    else:
        sys.meta_path.insert(0, _Finder(name, action))
