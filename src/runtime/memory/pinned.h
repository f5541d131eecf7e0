// Memory of the host that stays resident, so that transfers can use it where it lies.
#pragma once

#include <cstddef>
#include <memory>

namespace npu {

/// Aligned to a page. Each page is pinned when it is first touched, as far as the system's limit allows.
/// Throws if there is no room.
std::shared_ptr<std::byte> allocate_pinned(size_t size);

/// A share in the pinned allocation that holds this address, or null.
std::shared_ptr<std::byte> find_pinned(const void* address);

}  // namespace npu
