// Makes tensors and their data.
#include "support/workbench.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "support/devices.h"

#include "runtime/block_scales.h"

namespace npu::test {
namespace {

/// Rounds towards zero, and takes no subnormal value.
uint16_t to_half(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t sign = (bits >> 16) & 0x8000;
    if (std::isnan(value) || std::isinf(value)) {
        return static_cast<uint16_t>(sign | (std::isnan(value) ? 0x7e00 : 0x7c00));
    }
    return static_cast<uint16_t>(std::abs(value) < 0x1p-14F ? sign
                                                            : sign | (((bits & 0x7fffffff) >> 13) - (112 << 10)));
}

template <class T>
void put(std::vector<std::byte>& bytes, size_t offset, T value) {
    std::memcpy(&bytes.at(offset), &value, sizeof(T));
}

}  // namespace

Workbench::Workbench(std::shared_ptr<Device> device, uint32_t seed)
    : device(std::move(device)), queue(this->device), generator(seed) {
    queue.set_threads(3);  // shares out unevenly
}

TensorId Workbench::add_view(const View& view) {
    draft.views.push_back(view);
    return static_cast<TensorId>(draft.views.size() - 1);
}

TensorId Workbench::empty(Type type, Shape shape) {
    View view = {.buffer = static_cast<uint32_t>(draft.buffers.size()), .type = type};
    std::ranges::transform(shape, view.shape, [](uint32_t extent) { return std::max(extent, 1U); });
    make_dense(view);
    const auto buffer = std::make_shared<Buffer>(device, extent_of(view).size());
    buffer->fill({0, buffer->size()}, std::byte{0});
    draft.buffers.push_back(buffer);
    return add_view(view);
}

void Workbench::write(TensorId tensor, const std::vector<float>& values) {
    const Type type = view(tensor).type;
    std::vector<std::byte> bytes(values.size() * traits(type).bytes);
    for (size_t i = 0; i < values.size(); ++i) {
        if (type == Type::F32) {
            put(bytes, 4 * i, values[i]);
        } else {
            put(bytes, 2 * i,
                type == Type::F16 ? to_half(values[i])
                                  : static_cast<uint16_t>(std::bit_cast<uint32_t>(values[i]) >> 16));
        }
    }
    const Region region = {view(tensor).offset, bytes.size()};
    buffer_of(tensor)->wait_to_write(region);
    buffer_of(tensor)->write(region, bytes.data(), 0);
}

TensorId Workbench::floats(Type type, Shape shape, const std::vector<float>& values) {
    const TensorId tensor = empty(type, shape);
    write(tensor, values);
    return tensor;
}

TensorId Workbench::random(Type type, Shape shape) {
    const TensorId tensor = empty(type, shape);
    const auto uniform = [&] { return static_cast<float>(generator() >> 8) * 0x1p-23F - 1; };
    std::vector<std::byte> bytes(buffer_of(tensor)->size());
    if (is_float(type)) {
        std::vector<float> values(bytes.size() / traits(type).bytes);
        std::ranges::generate(values, uniform);
        write(tensor, values);
        return tensor;
    }
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(generator()); });
    const std::vector<size_t> scales = places_of_halves(type);
    for (size_t block = 0; is_quantised(type) && block < bytes.size(); block += traits(type).bytes) {
        for (const size_t offset : scales) {
            put(bytes, block + offset, to_half(uniform() * (traits(type).elements == 32 ? 0.02F : 0.001F)));
        }
        if (type == Type::MXFP4) {
            bytes[block] = static_cast<std::byte>(122 + generator() % 4);
        } else if (type == Type::IQ1_M) {
            bytes[block + 55] = (bytes[block + 55] & std::byte{0x8f}) | std::byte{0x10};  // the top of its exponent
        } else if (type == Type::F8_E4M3) {
            bytes[block] &= std::byte{0xbf};  // no NaN
        }
    }
    buffer_of(tensor)->write({0, bytes.size()}, bytes.data(), 0);
    return tensor;
}

TensorId Workbench::weights(Type type, Shape shape) {
    const TensorId tensor = random(type, shape);
    view(tensor).constant = 1;
    return tensor;
}

TensorId Workbench::integers(Shape shape, const std::vector<int32_t>& values) {
    const TensorId tensor = empty(Type::I32, shape);
    buffer_of(tensor)->write({0, values.size() * 4}, reinterpret_cast<const std::byte*>(values.data()), 0);
    return tensor;
}

Step& Workbench::step(Op op, TensorId destination, const std::vector<TensorId>& sources, const Parameters& parameters) {
    Command command = {.op = op, .destination = destination, .parameters = parameters};
    std::ranges::copy(sources, command.source);
    return draft.steps.emplace_back(Step{.name = "OP", .command = command, .is_output = true});
}

void Workbench::read_only_by_last(size_t step) {
    draft.steps.at(step).sole_reader = static_cast<uint32_t>(draft.steps.size() - 1);
    draft.steps.at(step).is_output = false;
}

FenceState Workbench::run() {
    return queue.submit(build()).wait();
}

std::vector<std::byte> Workbench::bytes(TensorId tensor) {
    std::vector<std::byte> bytes(extent_of(view(tensor)).size());
    const Region region = {view(tensor).offset, bytes.size()};
    buffer_of(tensor)->wait_to_read(region);
    buffer_of(tensor)->read(region, bytes.data(), 0);
    return bytes;
}

std::vector<float> Workbench::read(TensorId tensor) {
    std::vector<std::byte> raw = bytes(tensor);
    if (const View& from = view(tensor); is_real(from.type) && from.type != Type::F32) {
        Workbench host(reference_device());
        const Shape shape = std::to_array(from.shape);
        const TensorId copy = host.empty(from.type, shape);
        host.buffer_of(copy)->write({0, raw.size()}, raw.data(), 0);
        host.step(Op::Copy, host.empty(Type::F32, shape), {copy});
        host.run();
        raw = host.bytes(host.draft.steps[0].command.destination);
    }
    std::vector<float> values(raw.size() / sizeof(float));
    std::memcpy(values.data(), raw.data(), values.size() * sizeof(float));
    return values;
}

Parameters arithmetic(Arithmetic which) {
    Parameters parameters = {};
    parameters.arithmetic = which;
    return parameters;
}

Parameters activation(Activation which) {
    Parameters parameters = {};
    parameters.activation = which;
    return parameters;
}

Parameters scaling(float factor, float bias) {
    Parameters parameters = {};
    parameters.scale = {factor, bias};
    return parameters;
}

Parameters logits(float scale, float max_bias, float softcap) {
    Parameters parameters = {};
    parameters.logits = {scale, max_bias, softcap};
    return parameters;
}

double normalised_error(const std::vector<float>& values, const std::vector<float>& reference) {
    double error = 0;
    double energy = 0;
    for (size_t i = 0; i < reference.size(); ++i) {
        if (std::isinf(reference[i]) && values.at(i) == reference[i]) {
            continue;
        }
        error += std::pow(double{values.at(i)} - reference[i], 2);
        energy += std::pow(double{reference[i]}, 2);
    }
    return error / energy;
}

}  // namespace npu::test
