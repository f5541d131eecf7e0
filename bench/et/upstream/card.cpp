// The card's memory map, and ggml's formats as far as the references need them.
#include "bench/et/upstream/card.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace npu::bench::upstream {
namespace {

// The stacks and the entry point are the firmware's defaults, and upstream links its kernels for that address.
constexpr uint64_t stack_base = 0x80'0580'0000;
constexpr uint64_t stack_bytes = 4160;
constexpr uint64_t entry = 0x80'0580'1000;
constexpr uint64_t first_free = 0x80'1000'0000;
constexpr uint64_t all_stacks = stack_bytes * sim::et::Chip::shires * sim::et::Chip::harts_per_shire;

template <class T>
T read(const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof(T));
    return value;
}

/// Only for normal numbers.
double read_half(const std::byte* from) {
    const auto half = read<uint16_t>(from);
    return std::ldexp((half & 0x8000) != 0 ? -1 : 1, (half >> 10 & 31) - 25) * (1024 + (half & 1023));
}

/// Of an element, or of a block.
uint64_t unit_bytes(Type type) {
    return row_bytes(type, type <= Type::F16 ? 1 : block);
}

}  // namespace

double Matrix::at(uint64_t row, uint64_t column) const {
    const std::byte* start = &bytes[row * row_bytes(type, columns)];
    const std::byte* scale = start + row_bytes(type, column / block * block);
    switch (type) {
    case Type::F32: return read<float>(start + 4 * column);
    case Type::F16: return read_half(start + 2 * column);
    case Type::Q8_0: return read_half(scale) * read<int8_t>(scale + 2 + column % block);
    default: return read_half(scale) * ((read<uint8_t>(scale + 2 + column % 16) >> (column % block / 16 * 4) & 15) - 8);
    }
}

ggml_tensor Matrix::view(const std::array<uint64_t, 3>& shape) const {
    constexpr ggml_type types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0};
    return tensor_at(address, types[static_cast<size_t>(type)], unit_bytes(type), row_bytes(type, shape[0]), shape);
}

ggml_tensor tensor_at(uint64_t address, ggml_type type, uint64_t unit_bytes, uint64_t row_bytes,
                      const std::array<uint64_t, 3>& shape) {
    ggml_tensor tensor{};
    tensor.type = type;
    std::ranges::copy(shape, tensor.ne);
    tensor.ne[3] = 1;
    std::ranges::copy(std::array{unit_bytes, row_bytes, row_bytes * shape[1], row_bytes * shape[1] * shape[2]},
                      tensor.nb);
    std::memcpy(static_cast<void*>(&tensor.data), &address, sizeof(address));
    return tensor;
}

Card::Card() : warm_{{stack_base - all_stacks, all_stacks}}, free_(first_free) {}

uint64_t Card::allocate(uint64_t bytes, Start start) {
    const uint64_t address = free_;
    free_ += (bytes + 4095) / 4096 * 4096;
    if (start == Start::InL3) {
        warm_.push_back({address, bytes});
    }
    return address;
}

Matrix Card::matrix(Type type, uint64_t columns, uint64_t rows, Start start) {
    const uint64_t size = rows * row_bytes(type, columns);
    const uint64_t address = allocate(size, start);
    const std::span<std::byte> bytes = dram_.bytes(address, size);
    for (size_t i = 0; i < size; i += 8) {
        const uint64_t word = random_();
        std::memcpy(&bytes[i], &word, std::min<size_t>(8, size - i));
    }
    const bool single = type == Type::F32;
    const uint64_t step = unit_bytes(type);
    for (size_t i = single ? 3 : 1; i < size; i += step) {
        bytes[i] =
            single ? (bytes[i] & std::byte{0x81}) | std::byte{0x3e} : (bytes[i] & std::byte{0x8f}) | std::byte{0x30};
    }
    return {address, type, columns, rows, bytes};
}

uint64_t Card::upload(std::span<const std::byte> bytes) {
    const uint64_t address = allocate(bytes.size(), Start::InL3);
    std::ranges::copy(bytes, dram_.bytes(address, bytes.size()).begin());
    return address;
}

sim::et::LaunchResult Card::launch(Image image, uint64_t arguments, const sim::et::ChipOptions& options) {
    const uint64_t version_and_shires[] = {0, UINT32_MAX};
    const uint64_t environment = upload(std::as_bytes(std::span(version_and_shires)));
    std::ranges::copy(std::as_bytes(image), dram_.bytes(entry, image.size()).begin());
    const std::atomic<bool> abort = false;
    return sim::et::Chip(dram_, options)
        .run({entry, arguments, environment, UINT32_MAX, stack_base, stack_bytes, warm_}, abort);
}

}  // namespace npu::bench::upstream
