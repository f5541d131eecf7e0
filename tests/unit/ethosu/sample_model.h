// Writes a small .tflite file as Vela would, for the reader's tests and its fuzz target.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <span>
#include <vector>

namespace npu::test {

/// Vela's operator with one input and one output, then a SOFTMAX. The slots are those of TensorFlow Lite's schema.fbs.
struct SampleModel {
    // COP1, the configuration of a U65-256, a filler, and a stream of two words.
    std::vector<uint32_t> actions = {0x31504f43, 0x00100001, 0x10003008, 0x10066001, 5, 0x00020002, 0x12, 0xffff0000};
    std::vector<uint8_t> constants = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    bool has_constants_outside = false;
    int32_t arena_bytes = 96;
    std::vector<int32_t> input_shape = {1, 4, 4, 3};
    int32_t input_type = 9;  // int8
    bool is_input_variable = false;
    std::vector<int32_t> operator_inputs = {0, 1, 2, 3, 4};
    std::vector<int32_t> plan = {0, 1, 7, -1, -1, 0, 0, 16, 64, 80};

    [[nodiscard]] std::vector<std::byte> bytes() const {
        std::vector<std::byte> file = flatbuffer(2);
        if (has_constants_outside) {
            file = flatbuffer(file.size());
            const auto tail = std::as_bytes(std::span(constants));
            file.insert(file.end(), tail.begin(), tail.end());
        }
        return file;
    }

private:
    using Builder = flatbuffers::FlatBufferBuilder;
    using Link = flatbuffers::Offset<void>;
    template <class Value>
    using Slots = std::vector<std::pair<flatbuffers::voffset_t, Value>>;

    template <class Number = int32_t>
    static Link table(Builder& builder, const Slots<Link>& links, const Slots<Number>& numbers = {}) {
        const flatbuffers::uoffset_t start = builder.StartTable();
        for (const auto& [slot, link] : links) {
            builder.AddOffset(flatbuffers::FieldIndexToOffset(slot), link);
        }
        // The first byte of a little-endian number serves as a field of one byte.
        for (const auto& [slot, number] : numbers) {
            builder.AddElement<Number>(flatbuffers::FieldIndexToOffset(slot), number, 0);
        }
        return {builder.EndTable(start)};
    }

    [[nodiscard]] std::vector<std::byte> flatbuffer(uint64_t constants_offset) const {
        constexpr int32_t kUint8 = 3;
        constexpr int32_t kInt8 = 9;
        Builder builder;
        const auto list = [&]<class Element>(const std::vector<Element>& all) {
            return builder.CreateVector(all).Union();
        };
        const auto numbers = [&](const std::vector<int32_t>& all) { return list(all); };
        const auto links = [&](const std::vector<Link>& all) { return list(all); };
        const auto text = [&](const char* letters) { return builder.CreateString(letters).Union(); };
        const auto buffer = [&](const auto& all) {
            const auto* start = reinterpret_cast<const uint8_t*>(all.data());
            return table(builder, {{0, builder.CreateVector(start, std::span(all).size_bytes()).Union()}});
        };
        const Link steps = table(builder, {{2, list(std::vector{0.5F})}, {3, list(std::vector<int64_t>{-3})}});
        const auto tensor = [&](const char* name, const std::vector<int32_t>& shape, int32_t type, int32_t data = 0,
                                bool is_variable = false) {
            return table(builder, {{0, numbers(shape)}, {3, text(name)}, {4, steps}},
                         {{1, type}, {2, data}, {5, is_variable ? 1 : 0}});
        };

        const Link weights = has_constants_outside
                                 ? table<uint64_t>(builder, {}, {{1, constants_offset}, {2, constants.size()}})
                                 : buffer(constants);
        const Link buffers = links({table(builder, {}), buffer(actions), weights, buffer(plan)});
        const Link tensors =
            links({tensor("commands", {static_cast<int32_t>(4 * actions.size())}, kUint8, 1),
                   tensor("constants", {16}, kUint8, 2), tensor("arena", {arena_bytes}, kUint8),
                   tensor("fast", {32}, kUint8), tensor("input", input_shape, input_type, 0, is_input_variable),
                   tensor("logits", {1, 10}, kInt8), tensor("output", {1, 10}, kInt8)});
        const Link codes = links({table(builder, {{1, text("ethos-u")}}, {{0, 32}}), table(builder, {}, {{3, 25}})});
        const Link operators = links({table(builder, {{1, numbers(operator_inputs)}, {2, numbers({5})}}),
                                      table(builder, {{1, numbers({5})}, {2, numbers({6})}}, {{0, 1}})});
        const Link graph = table(builder, {{0, tensors}, {1, numbers({4})}, {2, numbers({6})}, {3, operators}});
        const Link metadata = table(builder, {{0, text("OfflineMemoryAllocation")}}, {{1, 3}});
        builder.Finish(table(builder, {{1, codes}, {2, links({graph})}, {4, buffers}, {6, links({metadata})}}), "TFL3");
        const auto result = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
        return {result.begin(), result.end()};
    }
};

}  // namespace npu::test
