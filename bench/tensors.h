// Operands for the programs that time products.
#pragma once

#include "runtime/compiler/draft.h"

namespace npu {

/// Repeated, a small and normal number in every float type.
inline constexpr std::byte kFiller{0x31};

inline View add_view(Draft& draft, const std::shared_ptr<Device>& device, Type type, uint32_t inner, uint32_t outer) {
    View view = {.buffer = static_cast<uint32_t>(draft.buffers.size()), .type = type, .shape = {inner, outer, 1, 1}};
    make_dense(view);
    const auto buffer = std::make_shared<Buffer>(device, extent_of(view).size());
    buffer->fill({0, buffer->size()}, kFiller);
    draft.buffers.push_back(buffer);
    draft.views.push_back(view);
    return view;
}

}  // namespace npu
