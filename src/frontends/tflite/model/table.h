// Reads the tables of a FlatBuffer that nobody vouches for. Each access is verified as it is made.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <string>
#include <vector>

#include "frontends/tflite/model/model.h"

namespace npu::tflite {

/// A field's place in its table's declaration, and its name for messages.
struct Field {
    flatbuffers::voffset_t slot;
    const char* name;

    [[nodiscard]] flatbuffers::voffset_t offset() const { return flatbuffers::FieldIndexToOffset(slot); }
};

using Table = const flatbuffers::Table*;

class TableReader {
public:
    /// `file` is aligned to 8 bytes.
    explicit TableReader(ConstBytes file)
        : start_(reinterpret_cast<const uint8_t*>(file.data())),
          verifier_(start_, std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)),
          allowance_(kReadsPerByte * file.size()) {}

    Table root() { return table_at(start_, {0, "root"}); }

    template <class Number>
    Number number(Table table, Field field) {
        require(table->VerifyField<Number>(verifier_, field.offset(), sizeof(Number)), field);
        return table->GetField<Number>(field.offset(), 0);
    }

    /// A vector's elements where they lie, or none if it is absent.
    template <class Element = uint8_t>
    ConstBytes bytes(Table table, Field field) {
        require(table->VerifyOffset(verifier_, field.offset()), field);
        const auto* vector = table->GetPointer<const uint8_t*>(field.offset());
        if (vector == nullptr) {
            return {};
        }
        require(verifier_.VerifyVectorOrString(vector, sizeof(Element)), field);
        const size_t count = flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector);
        return std::as_bytes(std::span(vector + sizeof(flatbuffers::uoffset_t), count * sizeof(Element)));
    }

    template <class Number>
    std::vector<Number> numbers(Table table, Field field) {
        const ConstBytes source = charged(bytes<Number>(table, field), field);
        std::vector<Number> result(source.size() / sizeof(Number));
        std::ranges::copy(source, std::as_writable_bytes(std::span(result)).begin());
        return result;
    }

    std::string text(Table table, Field field) {
        const std::vector<char> letters = numbers<char>(table, field);
        return {letters.begin(), letters.end()};
    }

    /// Null if it is absent.
    Table child(Table table, Field field) {
        const uint8_t* link = table->GetAddressOf(field.offset());
        return link == nullptr ? nullptr : table_at(link, field);
    }

    std::vector<Table> children(Table table, Field field) {
        const ConstBytes links = charged(bytes<flatbuffers::uoffset_t>(table, field), field);
        std::vector<Table> result;
        for (size_t at = 0; at < links.size(); at += sizeof(flatbuffers::uoffset_t)) {
            result.push_back(table_at(reinterpret_cast<const uint8_t*>(&links[at]), field));
        }
        return result;
    }

private:
    /// Tables may share a vector, so a small file could otherwise ask for any amount of copying.
    static constexpr uint64_t kReadsPerByte = 4;

    static void require(bool is_sound, Field field) {
        if (!is_sound) {
            fail_as_corrupt("its field '{}' does not fit in the file", field.name);
        }
    }

    ConstBytes charged(ConstBytes source, Field field) {
        require(source.size() <= allowance_, field);
        allowance_ -= source.size();
        return source;
    }

    Table table_at(const uint8_t* link, Field field) {
        const flatbuffers::uoffset_t distance = verifier_.VerifyOffset(static_cast<size_t>(link - start_));
        require(distance != 0 && verifier_.VerifyTableStart(link + distance) && verifier_.EndTable(), field);
        return reinterpret_cast<Table>(link + distance);
    }

    const uint8_t* start_;
    flatbuffers::Verifier verifier_;
    uint64_t allowance_;  // bytes that may still be copied
};

}  // namespace npu::tflite
