// Sizes in whole units. The callers' sizes are far from overflow.
#pragma once

#include <type_traits>

namespace npu::sim::ethosu {

template <typename Size>
constexpr Size divide_up(Size size, std::type_identity_t<Size> unit) {
    return (size + unit - 1) / unit;
}

template <typename Size>
constexpr Size round_up(Size size, std::type_identity_t<Size> unit) {
    return divide_up(size, unit) * unit;
}

}  // namespace npu::sim::ethosu
