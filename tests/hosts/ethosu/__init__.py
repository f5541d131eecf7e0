"""What the Ethos-U tests share: Vela, LiteRT's reference kernels, the networks, and our runners."""

import pkgutil

# Vela's own modules are in a namespace package of this name, which this one would hide.
__path__ = pkgutil.extend_path(__path__, __name__)
