// What the rules of the ops are written with. Each view has passed `check_view`, so no extent is 0.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "program/command.h"
#include "program/view.h"

namespace npu::rules {

/// Keeps the sums of a rope's sections, and the coordinates of a patch, far from overflow.
inline constexpr uint32_t kMaxSmallParameter = 1U << 24;

inline bool has_shape(const View& view, const std::array<uint64_t, kDimensions>& shape) {
    return std::ranges::equal(view.shape, shape);
}

inline bool same_shape(const View& a, const View& b) {
    return std::ranges::equal(a.shape, b.shape);
}

inline bool same_rows(const View& a, const View& b) {
    return has_shape(a, {a.shape[0], b.shape[1], b.shape[2], b.shape[3]});
}

inline bool divides(uint32_t part, uint32_t whole) {
    return whole % part == 0;
}

inline bool has_dense_rows(const View& view, Type type) {
    return view.type == type && view.stride[0] == traits(type).bytes;
}

inline bool is_index(const View& view) {
    return view.type == Type::I32 || view.type == Type::I64;
}

/// A command's views by slot, and the first rule that they broke.
class Operands {
public:
    Operands(const Command& command, std::span<const View> views) : command_(command), views_(views) {}

    [[nodiscard]] const Parameters& parameters() const { return command_.parameters; }
    [[nodiscard]] const View& out() const { return views_[command_.destination]; }
    [[nodiscard]] bool has(uint32_t slot) const { return npu::has(command_, slot); }
    const View& operator[](uint32_t slot) const { return views_[command_.source[slot]]; }
    [[nodiscard]] const char* complaint() const { return complaint_; }

    void require(bool holds, const char* complaint) {
        complaint_ = holds || complaint_ != nullptr ? complaint_ : complaint;
    }

    /// A source of floats with the destination's shape.
    void require_like_out(uint32_t slot) {
        require(is_float((*this)[slot].type) && is_float(out().type), "it takes floats");
        require(same_shape((*this)[slot], out()), "a source differs in shape from the result");
    }

    /// An optional source of floats that repeats to the destination's shape.
    void require_repeating(uint32_t slot) {
        if (has(slot)) {
            require(is_float((*this)[slot].type), "it takes floats");
            require(std::ranges::equal((*this)[slot].shape, out().shape, divides),
                    "a source does not repeat to the result's shape");
        }
    }

    /// An optional F32 vector.
    void require_vector(uint32_t slot, uint32_t length) {
        require(!has(slot) || ((*this)[slot].type == Type::F32 && (*this)[slot].shape[0] >= length),
                "a vector is not F32, or is too short");
    }

    /// An optional mask of floats.
    void require_mask(uint32_t slot, uint32_t columns, uint32_t queries) {
        require(!has(slot) || (is_float((*this)[slot].type) && (*this)[slot].shape[0] >= columns &&
                               (*this)[slot].shape[1] >= queries),
                "the mask is too small, or not of floats");
    }

    /// For the kernels that read and write floats where they lie.
    void require_all_dense_f32(uint32_t slots) {
        const auto is_plain = [](const View& view) {
            return view.type == Type::F32 && (view.shape[0] == 1 || view.stride[0] == sizeof(float));
        };
        for (uint32_t slot = 0; slot < slots; ++slot) {
            require(is_plain((*this)[slot]), "a source's rows are not dense F32");
        }
        require(is_plain(out()), "the result's rows are not dense F32");
    }

    void require_known(Activation activation) {
        require(static_cast<uint32_t>(activation) < kActivationCount, "unknown activation");
    }

private:
    const Command& command_;
    std::span<const View> views_;
    const char* complaint_ = nullptr;
};

}  // namespace npu::rules
