// Runs single ops on small whole numbers, which every chip's number formats hold, and works out the answers in
// integers.
#include "runtime/selftest/checks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "runtime/error.h"
#include "runtime/execution/run.h"

namespace npu::selftest {
namespace {

using Numbers = std::vector<int32_t>;

constexpr int32_t kLargestWeight = 4;
constexpr std::array<uint16_t, kLargestWeight + 1> kHalves = {0x0000, 0x3c00, 0x4000, 0x4200, 0x4400};  // 0 to 4
constexpr uint16_t kHalfSign = 0x8000;

/// One wrong term moves a sum by 1 or more. A quantised input's scale, 1/127 in F16, moves it by less than 0.13.
constexpr float kProductTolerance = 0.25F;

Numbers numbers(size_t count, int32_t largest, uint32_t seed) {
    std::minstd_rand generator(seed);
    Numbers values(count);
    std::ranges::generate(values, [&] { return static_cast<int32_t>(generator() % (2 * largest + 1)) - largest; });
    return values;
}

std::vector<std::byte> encode(Type type, const Numbers& values) {
    std::vector<std::byte> bytes;
    const auto append = [&](auto value) {
        std::ranges::copy(std::as_bytes(std::span(&value, 1)), std::back_inserter(bytes));
    };
    for (size_t i = 0; i < values.size(); ++i) {
        if (type == Type::F32) {
            append(static_cast<float>(values[i]));
        } else if (type == Type::F16) {
            append(static_cast<uint16_t>(kHalves.at(std::abs(values[i])) | (values[i] < 0 ? kHalfSign : 0)));
        } else {
            if (i % traits(type).elements == 0) {
                append(kHalves[1]);  // the block's scale
            }
            append(static_cast<int8_t>(values[i]));
        }
    }
    return bytes;
}

/// Adds a matrix in a buffer of its own, which holds poison.
uint32_t add_matrix(Draft& draft, const std::shared_ptr<Device>& device, Type type, uint32_t width, uint32_t rows) {
    View view = {.buffer = static_cast<uint32_t>(draft.buffers.size()), .type = type, .shape = {width, rows, 1, 1}};
    make_dense(view);
    Buffer& buffer = *draft.buffers.emplace_back(std::make_shared<Buffer>(device, extent_of(view).size()));
    buffer.fill({0, buffer.size()}, kPoison);
    draft.views.push_back(view);
    return view.buffer;
}

uint32_t add_operand(Draft& draft, const std::shared_ptr<Device>& device, Type type, uint32_t width,
                     const Numbers& values) {
    const uint32_t matrix = add_matrix(draft, device, type, width, static_cast<uint32_t>(values.size() / width));
    const std::vector<std::byte> bytes = encode(type, values);
    draft.buffers[matrix]->write({0, bytes.size()}, bytes.data(), 0);
    return matrix;
}

/// It goes around the queues, which would report a failure themselves.
void expect_result(const std::shared_ptr<Device>& device, const Draft& draft, const Numbers& wanted, float tolerance,
                   std::string_view what) {
    run_program(*build_program(device, draft), draft.buffers, 0, Timeline());

    const View& result = draft.views[draft.steps.back().command.destination];
    std::vector<float> got(wanted.size());
    draft.buffers[result.buffer]->read({0, got.size() * sizeof(float)}, reinterpret_cast<std::byte*>(got.data()), 0);
    size_t wrong = 0;
    size_t first = 0;
    for (size_t i = 0; i < got.size(); ++i) {
        const bool is_right = std::abs(got[i] - static_cast<float>(wanted[i])) <= tolerance;
        if (!is_right && wrong++ == 0) {
            first = i;
        }
    }
    if (wrong != 0) {
        throw Error("{} of {} values of {} are wrong; element {} of row {} is {} for {}", wrong, got.size(), what,
                    first % result.shape[0], first / result.shape[0], got[first], wanted[first]);
    }
}

}  // namespace

std::vector<std::byte> pattern(size_t size, uint64_t seed) {
    std::mt19937_64 generator(seed);
    std::vector<std::byte> bytes(size);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(generator()); });
    return bytes;
}

void expect_bytes(ConstBytes got, ConstBytes wanted, std::string_view place, uint64_t offset) {
    const auto first = std::ranges::mismatch(got, wanted);
    if (first.in1 != got.end()) {
        throw Error("byte {:#x} of {} reads as {:#04x}, where {:#04x} was written", offset + (first.in1 - got.begin()),
                    place, std::to_integer<int>(*first.in1), std::to_integer<int>(*first.in2));
    }
}

void check_round_trip(const std::shared_ptr<Device>& device, uint64_t size) {
    Buffer buffer(device, size);
    std::vector<std::byte> wanted = pattern(size, 1);
    buffer.write({0, size}, wanted.data(), 0);

    const uint64_t offset = size / 4 | 1;
    const std::vector<std::byte> part = pattern(size / 2, 2);
    buffer.write({offset, part.size()}, part.data(), 0);
    std::ranges::copy(part, wanted.data() + offset);

    std::vector<std::byte> got(size);
    buffer.read({0, size}, got.data(), 0);
    expect_bytes(got, wanted, "a buffer");
}

bool can_add(const Target& target) {
    View number;
    make_dense(number);
    Command command = {.op = Op::Binary, .destination = 0};
    command.source[0] = command.source[1] = 0;
    command.parameters.arithmetic = Arithmetic::Add;
    return target.supports(command, {&number, 1});
}

void check_addition(const std::shared_ptr<Device>& device, uint32_t width, uint32_t rows) {
    const Numbers left = numbers(size_t{width} * rows, 1000, 1);
    const Numbers right = numbers(left.size(), 1000, 2);
    Numbers sums(left.size());
    std::ranges::transform(left, right, sums.begin(), std::plus());

    Draft draft;
    Command command = {.op = Op::Binary, .destination = add_matrix(draft, device, Type::F32, width, rows)};
    command.source[0] = add_operand(draft, device, Type::F32, width, left);
    command.source[1] = add_operand(draft, device, Type::F32, width, right);
    command.parameters.arithmetic = Arithmetic::Add;
    draft.steps.push_back({.name = "ADD", .command = command, .is_output = true});
    expect_result(device, draft, sums, 0, "a sum");
}

void check_product(const std::shared_ptr<Device>& device, const Product& product) {
    const size_t depth = product.depth;
    const Numbers weights = numbers(depth * product.rows, product.largest_weight, 3);
    const Numbers input = numbers(depth * product.columns, 1, 4);
    Numbers sums(size_t{product.rows} * product.columns);
    for (size_t i = 0; i < sums.size(); ++i) {
        for (size_t k = 0; k < depth; ++k) {
            sums[i] += weights[i % product.rows * depth + k] * input[i / product.rows * depth + k];
        }
    }

    Draft draft;
    Command command = {.op = Op::MatMul,
                       .destination = add_matrix(draft, device, Type::F32, product.rows, product.columns)};
    command.source[matmul_slot::kWeights] = add_operand(draft, device, product.type, product.depth, weights);
    draft.views.back().constant = 1;
    command.source[matmul_slot::kInput] = add_operand(draft, device, Type::F32, product.depth, input);
    draft.steps.push_back({.name = "MUL_MAT", .command = command, .is_output = true});
    expect_result(device, draft, sums, kProductTolerance,
                  fmt::format("a product with {} x {} {} weights", product.rows, depth, traits(product.type).name));
}

}  // namespace npu::selftest
