// Shows both halves of the weight codec to Python's ctypes, so that Vela's codec can judge them.
#include <exception>

#include "runtime/error.h"
#include "sim/ethosu/weights/order.h"
#include "targets/ethosu/weights/layout.h"

namespace {

using Receiver = void (*)(const void* bytes, size_t size);

/// Hands each of the vectors that `make` returns to the receiver, or reports why there are none.
template <class Make>
bool deliver(Receiver receive, Make make) {
    try {
        for (const auto& part : make()) {
            receive(part.data(), std::span(part).size_bytes());
        }
        return true;
    } catch (const std::exception& error) {
        npu::report(error.what());
        return false;
    }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

bool encode(Receiver receive, const int16_t* weights, uint32_t count) {
    return deliver(receive, [&] { return std::vector(1, npu::ethosu::encode_weights({weights, count})); });
}

bool encode_matrix(Receiver receive, const int8_t* matrix, uint32_t count, uint32_t depth, uint32_t block_depth,
                   uint32_t cores) {
    return deliver(receive, [&] { return npu::ethosu::encode_matrix({matrix, count}, depth, block_depth, cores); });
}

bool pack_scales(Receiver receive, const npu::ethosu::ChannelScale* scales, uint32_t count, uint32_t cores) {
    return deliver(receive, [&] { return npu::ethosu::pack_scales({scales, count}, cores); });
}

bool decode(Receiver receive, const std::byte* stream, uint32_t size) {
    return deliver(receive,
                   [&] { return std::vector(1, npu::sim::ethosu::decode_weights({stream, size}, UINT32_MAX)); });
}

/// The other core's channels are zeros.
bool read_weights(Receiver receive, const npu::sim::ethosu::WeightShape* shape, uint32_t core, const std::byte* stream,
                  uint32_t size) {
    return deliver(receive, [&] {
        std::vector dense(1, std::vector<int16_t>(shape->dense_count()));
        npu::sim::ethosu::read_weights(*shape, core, {stream, size}, dense.front());
        return dense;
    });
}
}
#pragma GCC visibility pop
