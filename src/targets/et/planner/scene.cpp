// Turns views into what the hot kernels take.
#include "targets/et/planner/scene.h"

#include <algorithm>

namespace npu::et {
namespace {

/// Stands for every place of a scene that has none. It is aligned as an allocation is, and 0 would mean absent.
constexpr Address kSomewhere = 128;

/// A gather's offsets are signed words.
constexpr uint64_t kLongestStep = (uint64_t{1} << 31) / 8;

uint64_t stride_of(const View& view, uint32_t dimension) {
    return view.shape[dimension] == 1 ? 0 : view.stride[dimension];
}

}  // namespace

Address Scene::plain(const View& view) const {
    return (places.empty() ? kSomewhere : places[view.buffer].plain) + view.offset;
}

Address Scene::packed(const View& view) const {
    return places.empty() ? kSomewhere : places[view.buffer].packed;
}

std::optional<Operand> Scene::operand(const View& view) const {
    const uint64_t step = view.shape[0] == 1 ? traits(view.type).bytes : view.stride[0];
    if ((view.type != Type::F32 && view.type != Type::F16) || step > kLongestStep) {
        return std::nullopt;
    }
    return Operand{plain(view),
                   {stride_of(view, 1), stride_of(view, 2), stride_of(view, 3)},
                   static_cast<uint32_t>(step),
                   view.type == Type::F16 ? 1U : 0U};
}

bool Scene::repeating(const Command& command, uint32_t slot, Operand& operand) const {
    if (!has(command, slot)) {
        return true;
    }
    const View& view = source(command, slot);
    const View& whole = views[command.destination];
    const std::optional<Operand> found = this->operand(view);
    if (!found ||
        !std::ranges::equal(view.shape, whole.shape, [](uint32_t a, uint32_t b) { return a == b || a == 1; })) {
        return false;
    }
    operand = *found;
    operand.step = view.shape[0] == whole.shape[0] ? operand.step : 0;
    return true;
}

Indices Scene::indices(const View& view, uint32_t limit) const {
    return {plain(view), {stride_of(view, 0), stride_of(view, 1)}, view.type == Type::I64 ? 1U : 0U, limit};
}

Crew Scene::crew_of(uint64_t workers) const {
    const uint64_t used = std::clamp<uint64_t>(divide_up<uint64_t>(workers, kMinions), 1, shires);
    return {static_cast<uint8_t>(used),
            static_cast<uint8_t>(std::clamp<uint64_t>(divide_up<uint64_t>(workers, used), 1, kHarts))};
}

}  // namespace npu::et
