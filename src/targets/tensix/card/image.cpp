// Hands out the embedded images.
#include "targets/tensix/card/image.h"

#include <cstring>
#include <span>

namespace npu::tensix {

// device/CMakeLists.txt generates these.
std::span<const unsigned char> blackhole_image();
std::span<const unsigned char> blackhole_waits();
std::span<const unsigned char> wormhole_image();
std::span<const unsigned char> wormhole_waits();

std::vector<std::byte> device_image(Chip chip, std::optional<Wait> without) {
    constexpr uint32_t kNoOperation = 0x00000013;  // addi zero, zero, 0
    const auto bytes = std::as_bytes(chip == Chip::Blackhole ? blackhole_image() : wormhole_image());
    std::vector<std::byte> image(bytes.begin(), bytes.end());
    for (const WaitMark& mark : wait_marks(chip)) {
        if (mark.kind == without) {
            std::memcpy(&image.at(mark.address), &kNoOperation, sizeof(kNoOperation));
        }
    }
    return image;
}

std::vector<WaitMark> wait_marks(Chip chip) {
    const std::span<const unsigned char> table = chip == Chip::Blackhole ? blackhole_waits() : wormhole_waits();
    std::vector<WaitMark> marks(table.size() / sizeof(WaitMark));
    std::memcpy(marks.data(), table.data(), marks.size() * sizeof(WaitMark));
    // The linker gives this address to the marks of a function that it left out.
    std::erase_if(marks, [](const WaitMark& mark) { return mark.address == 0; });
    return marks;
}

}  // namespace npu::tensix
