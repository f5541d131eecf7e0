// Puts the DSP library where FastRPC finds it, since the DSP loads only files.
#pragma once

#include <span>
#include <string>

namespace npu::hexagon {

/// The bytes of a DSP library.
using Module = std::span<const unsigned char>;

/// The build that the simulator tests, which the plugin embeds.
Module tested_module();

/// Writes the module into a private folder, unless it is there, and adds that folder to FastRPC's search path.
/// Returns the file's path. Its name holds a hash of its content, so releases don't disturb each other.
std::string install_module(Module module);

}  // namespace npu::hexagon
