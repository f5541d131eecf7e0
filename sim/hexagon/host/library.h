// Finds a DSP's shared object by its URI, and checks it, so that the guest has only to place and bind it.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/hexagon/protocol.h"

namespace npu::sim::hexagon {

/// file:///FILE?ENTRY&_dom=DOMAIN&_session=SESSION
struct Uri {
    std::string text, file, entry, domain;
    uint32_t session = 0;
};

Uri parse_uri(std::string_view text);

/// Every offset lies inside the image, and every fixup in its writable part.
struct Library {
    LoadRequest request{};
    std::vector<std::byte> image;
    std::vector<Import> imports;
    std::vector<Fixup> fixups;
    std::map<std::string, uint32_t> functions;
};

/// `architecture` is the newest that the DSP runs.
Library parse_library(std::span<const std::byte> file, uint32_t architecture);

/// Looks in the folders of DSP_LIBRARY_PATH and ADSP_LIBRARY_PATH, which semicolons divide.
Library read_library(const std::string& name, uint32_t architecture);

}  // namespace npu::sim::hexagon
