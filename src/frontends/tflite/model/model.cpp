// Reads a .tflite file, and checks every index, size and offset that it takes from it.
#include "frontends/tflite/model/model.h"

#include <array>

#include "frontends/tflite/model/table.h"
#include "runtime/text.h"

namespace npu::tflite {
namespace {

// From TensorFlow Lite's schema.fbs.
constexpr const char* kIdentifier = "TFL3";
constexpr int32_t kCustomCode = 32;
constexpr Field kModelCodes{1, "operator_codes"}, kModelSubgraphs{2, "subgraphs"}, kModelBuffers{4, "buffers"},
    kModelMetadata{6, "metadata"};
constexpr Field kCodeOldBuiltin{0, "deprecated_builtin_code"}, kCodeCustom{1, "custom_code"},
    kCodeBuiltin{3, "builtin_code"};
constexpr Field kGraphTensors{0, "tensors"}, kGraphInputs{1, "inputs"}, kGraphOutputs{2, "outputs"},
    kGraphOperators{3, "operators"};
constexpr Field kTensorShape{0, "shape"}, kTensorType{1, "type"}, kTensorBuffer{2, "buffer"}, kTensorName{3, "name"},
    kTensorQuantization{4, "quantization"}, kTensorIsVariable{5, "is_variable"};
constexpr Field kQuantizationScale{2, "scale"}, kQuantizationZeroPoint{3, "zero_point"};
constexpr Field kOperatorCode{0, "opcode_index"}, kOperatorInputs{1, "inputs"}, kOperatorOutputs{2, "outputs"};
constexpr Field kBufferData{0, "data"}, kBufferOffset{1, "offset"}, kBufferSize{2, "size"};
constexpr Field kMetadataName{0, "name"}, kMetadataBuffer{1, "buffer"};

constexpr size_t kMostDimensions = 16;

struct TypeTraits {
    ElementType type;
    std::string_view name;
    uint32_t bytes;
};

TypeTraits traits_of(ElementType type) {
    constexpr std::array<TypeTraits, 6> kTypes = {{{ElementType::Int8, "int8", 1},
                                                   {ElementType::Uint8, "uint8", 1},
                                                   {ElementType::Bool, "bool", 1},
                                                   {ElementType::Int16, "int16", 2},
                                                   {ElementType::Int32, "int32", 4},
                                                   {ElementType::Int64, "int64", 8}}};
    const auto* found = std::ranges::find(kTypes, type, &TypeTraits::type);
    return found != kTypes.end() ? *found : TypeTraits{type, "no integer type", 0};
}

uint64_t size_of(const Tensor& tensor) {
    if (tensor.shape.size() > kMostDimensions) {
        fail_as_corrupt("tensor {} has {} dimensions", npu::quoted(tensor.name), tensor.shape.size());
    }
    // An element of any other type counts as one byte here, so that no tensor's count of elements can overflow.
    const uint32_t element_bytes = traits_of(tensor.type).bytes;
    uint64_t bytes = std::max(element_bytes, 1U);
    for (const int32_t length : tensor.shape) {
        bytes *= static_cast<uint32_t>(length);  // 30 bits by 32
        if (length < 0 || bytes > kLargestTensor) {
            fail_as_corrupt("tensor {} is not of 0 to {} MiB", describe(tensor), kLargestTensor >> 20);
        }
    }
    return element_bytes != 0 ? bytes : 0;
}

class ModelReader {
public:
    explicit ModelReader(ConstBytes file) : file_(file), reader_(file) {}

    Model read() {
        const Table root = reader_.root();
        for (const Table buffer : reader_.children(root, kModelBuffers)) {
            buffers_.push_back(read_buffer(buffer));
        }
        codes_ = reader_.children(root, kModelCodes);
        const Table graph = element(reader_.children(root, kModelSubgraphs), 0, "subgraph");
        for (const Table tensor : reader_.children(graph, kGraphTensors)) {
            model_.tensors.push_back(read_tensor(tensor));
        }
        for (const Table entry : reader_.children(graph, kGraphOperators)) {
            model_.operators.push_back(read_operator(entry));
        }
        model_.inputs = read_indices(graph, kGraphInputs, 0);
        model_.outputs = read_indices(graph, kGraphOutputs, 0);
        for (const Table entry : reader_.children(root, kModelMetadata)) {
            if (reader_.text(entry, kMetadataName) == kMemoryPlan) {
                model_.memory_plan = element(buffers_, reader_.number<uint32_t>(entry, kMetadataBuffer), "buffer");
            }
        }
        return std::move(model_);
    }

private:
    template <class Element>
    static Element element(const std::vector<Element>& list, uint32_t index, std::string_view kind) {
        if (index >= list.size()) {
            fail_as_corrupt("it names {} {}, and has {}", kind, index, list.size());
        }
        return list[index];
    }

    /// A large model keeps its buffers after the FlatBuffer. Offsets of 0 and 1 mean that this one is not there.
    ConstBytes read_buffer(Table buffer) {
        const auto offset = reader_.number<uint64_t>(buffer, kBufferOffset);
        if (offset <= 1) {
            return reader_.bytes(buffer, kBufferData);
        }
        const auto size = reader_.number<uint64_t>(buffer, kBufferSize);
        if (offset > file_.size() || size > file_.size() - offset) {
            fail_as_corrupt("a buffer of {} bytes starts at byte {} of {}", size, offset, file_.size());
        }
        return file_.subspan(offset, size);
    }

    Tensor read_tensor(Table table) {
        Tensor tensor;
        tensor.name = reader_.text(table, kTensorName);
        tensor.type = static_cast<ElementType>(reader_.number<uint8_t>(table, kTensorType));
        tensor.shape = reader_.numbers<int32_t>(table, kTensorShape);
        tensor.bytes = size_of(tensor);
        tensor.data = element(buffers_, reader_.number<uint32_t>(table, kTensorBuffer), "buffer");
        tensor.is_variable = reader_.number<uint8_t>(table, kTensorIsVariable) != 0;
        if (const Table quantization = reader_.child(table, kTensorQuantization)) {
            const auto scales = reader_.numbers<float>(quantization, kQuantizationScale);
            const auto zero_points = reader_.numbers<int64_t>(quantization, kQuantizationZeroPoint);
            tensor.scale = scales.empty() ? 0 : scales.front();
            tensor.zero_point = zero_points.empty() ? 0 : zero_points.front();
        }
        return tensor;
    }

    Operator read_operator(Table table) {
        const Table code = element(codes_, reader_.number<uint32_t>(table, kOperatorCode), "operator code");
        // Old files have only the narrow field, and new ones put at most 127 in it.
        const int32_t builtin = std::max<int32_t>(reader_.number<uint8_t>(code, kCodeOldBuiltin),
                                                  reader_.number<int32_t>(code, kCodeBuiltin));
        return {.name = builtin == kCustomCode ? reader_.text(code, kCodeCustom) : builtin_operator_name(builtin),
                .inputs = read_indices(table, kOperatorInputs, kNoTensor),
                .outputs = read_indices(table, kOperatorOutputs, 0)};
    }

    std::vector<int32_t> read_indices(Table table, Field field, int32_t least) {
        std::vector<int32_t> indices = reader_.numbers<int32_t>(table, field);
        for (const int32_t index : indices) {
            if (index < least || index >= std::ssize(model_.tensors)) {
                fail_as_corrupt("it names tensor {}, and has {}", index, model_.tensors.size());
            }
        }
        return indices;
    }

    ConstBytes file_;
    TableReader reader_;
    std::vector<ConstBytes> buffers_;
    std::vector<Table> codes_;
    Model model_;
};

}  // namespace

Model read_model(ConstBytes file) {
    if (file.size() < 2 * sizeof(uint32_t) || !flatbuffers::BufferHasIdentifier(file.data(), kIdentifier)) {
        throw Error("it is not a TensorFlow Lite model, whose bytes 4 to 7 are {}. Give a .tflite file", kIdentifier);
    }
    return ModelReader(file).read();
}

std::string describe(const Tensor& tensor) {
    std::vector<std::string> lengths;
    lengths.reserve(tensor.shape.size());
    for (const int32_t length : tensor.shape) {
        lengths.push_back(std::to_string(length));
    }
    return fmt::format("{} ({}, {})", npu::quoted(tensor.name), traits_of(tensor.type).name,
                       lengths.empty() ? "a scalar" : join(lengths, "x"));
}

}  // namespace npu::tflite
