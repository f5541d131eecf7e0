// npuctl infer: runs a compiled model on files.
#include <algorithm>
#include <filesystem>
#include <map>
#include <numeric>
#include <set>

#include "frontends/tflite/advice.h"
#include "frontends/tflite/commands/files.h"
#include "frontends/tflite/commands/image.h"
#include "frontends/tflite/runner.h"
#include "runtime/output_files.h"
#include "runtime/subcommand.h"
#include "runtime/text.h"

namespace npu::tflite {
namespace {

constexpr uint32_t kDefaultTop = 5;
constexpr uint32_t kMostTop = 1'000'000;
constexpr uint64_t kLargestLabelFile = uint64_t{16} << 20;  // bytes

/// The tensors that are kept outside the arena, by their indices.
using Values = std::map<int32_t, std::vector<std::byte>>;

void check_whole(const Model& model, const std::vector<Part>& parts) {
    if (const auto names = cpu_operators(model); !names.empty()) {
        throw Error(
            "Vela left these operators to the CPU: {}. npuctl runs only the NPU's; run the model in LiteRT, "
            "with the delegate libnpu-delegate.so",
            join(names));
    }
    if (model.outputs.empty()) {
        fail_as_corrupt("it has no output");
    }
    std::set<int32_t> known(model.inputs.begin(), model.inputs.end());
    const auto need = [&](int32_t index) {
        if (!known.contains(index) && !model.tensor(index).is_variable) {
            fail_as_corrupt("nothing computes tensor {}", describe(model.tensor(index)));
        }
    };
    for (const Part& part : parts) {
        std::ranges::for_each(part.inputs, need, &Placement::tensor);
        for (const Placement& output : part.outputs) {
            known.insert(output.tensor);
        }
    }
    std::ranges::for_each(model.outputs, need);
}

void check_count(const Model& model, const std::vector<int32_t>& tensors, size_t files, std::string_view option) {
    if (files != tensors.size()) {
        std::vector<std::string> names(tensors.size());
        std::ranges::transform(tensors, names.begin(), [&](int32_t index) { return describe(model.tensor(index)); });
        throw UsageError("the model takes {} {} FILE, and {} given. In order: {}", tensors.size(), option,
                         files == 1 ? "1 was" : fmt::format("{} were", files), join(names));
    }
}

std::optional<PixelRule> pixel_rule(const Arguments& arguments) {
    if (!arguments.has("--pixels")) {
        return std::nullopt;
    }
    const std::string name = arguments.text("--pixels");
    if (name != "range" && name != "bytes") {
        throw UsageError("--pixels must be range or bytes, not {}", npu::quoted(name));
    }
    return name == "range" ? PixelRule::Range : PixelRule::Bytes;
}

std::vector<std::byte> read_input(const std::string& path, const Tensor& tensor, std::optional<PixelRule> rule) {
    const ethosu::Mapping mapping = map_file(path);
    const ConstBytes file = mapping.bytes();
    // Raw bytes may start as an image does, and an image may happen to have the tensor's size.
    const std::string ending = to_lower(std::filesystem::path(path).extension().string());
    const bool is_named_as_image = ending == ".bmp" || ending == ".png" || ending == ".jpg" || ending == ".jpeg";
    if (is_named_as_image || (file.size() != tensor.bytes && looks_like_image(file))) {
        if (!rule && is_stored_tensor(file, tensor)) {
            report(fmt::format("{}: its bytes are taken as int8 values. For a photograph, add --pixels range", path));
            rule = PixelRule::Bytes;
        }
        return concerning(path, [&] { return image_as_tensor(file, tensor, rule.value_or(PixelRule::Range)); });
    }
    if (file.size() != tensor.bytes) {
        throw Error("{} has {} bytes, and input {} takes {}. Give that many raw bytes, or a BMP, PNG or JPEG image",
                    path, file.size(), describe(tensor), tensor.bytes);
    }
    return {file.begin(), file.end()};
}

/// A variable starts as LiteRT resets it: an int8 one at its zero point, and any other at 0.
void add_outputs_and_variables(const Model& model, const std::vector<Part>& parts, Values& values) {
    const auto add = [&](int32_t index) {
        const Tensor& tensor = model.tensor(index);
        const int64_t start = tensor.type == ElementType::Int8 ? tensor.zero_point : 0;
        values.try_emplace(index, tensor.bytes, static_cast<std::byte>(start));
    };
    std::ranges::for_each(model.outputs, add);
    for (const Part& part : parts) {
        for (const Placement& input : part.inputs) {
            if (model.tensor(input.tensor).is_variable) {
                add(input.tensor);
            }
        }
    }
}

template <class Number>
std::vector<double> widened(ConstBytes bytes) {
    std::vector<Number> numbers(bytes.size() / sizeof(Number));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(numbers)).begin());
    return {numbers.begin(), numbers.end()};
}

std::vector<double> elements_of(const Tensor& tensor, ConstBytes bytes) {
    switch (tensor.type) {
    case ElementType::Int8: return widened<int8_t>(bytes);
    case ElementType::Int16: return widened<int16_t>(bytes);
    case ElementType::Int32: return widened<int32_t>(bytes);
    case ElementType::Int64: return widened<int64_t>(bytes);
    default: return widened<uint8_t>(bytes);
    }
}

/// One a line. An empty line keeps its place.
std::vector<std::string> read_labels(const std::string& path, const Tensor& tensor) {
    const ethosu::Mapping file = map_file(path);
    if (file.bytes().size() > kLargestLabelFile) {
        throw Error("{} has {} bytes, and labels may have {}. Give one label a line", path, file.bytes().size(),
                    kLargestLabelFile);
    }
    std::vector<std::string> labels;
    std::string_view rest(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
    rest = rest.substr(0, rest.find_last_not_of("\r\n") + 1);
    while (!rest.empty()) {
        const size_t length = std::min(rest.find('\n'), rest.size());
        labels.emplace_back(trim(rest.substr(0, length)));
        rest.remove_prefix(std::min(length + 1, rest.size()));
    }
    const int64_t classes = std::accumulate(tensor.shape.begin(), tensor.shape.end(), int64_t{1}, std::multiplies());
    if (std::ssize(labels) != classes) {
        throw Error("{} has {} labels, and output {} has {} classes. Give one label a line", path, labels.size(),
                    describe(tensor), classes);
    }
    return labels;
}

void print_top(const Tensor& tensor, ConstBytes bytes, const std::vector<std::string>& labels, uint32_t count) {
    const std::vector<double> elements = elements_of(tensor, bytes);
    std::vector<size_t> order(elements.size());
    std::iota(order.begin(), order.end(), 0);
    const auto end = order.begin() + std::min<ptrdiff_t>(std::ssize(order), count);
    std::ranges::partial_sort(order, end, {}, [&](size_t index) { return std::pair(-elements[index], index); });
    order.erase(end, order.end());
    for (const size_t index : order) {
        const double score =
            (elements[index] - static_cast<double>(tensor.zero_point)) * (tensor.scale > 0 ? tensor.scale : 1);
        fmt::print("{:5}  {:.4f}{}\n", index, score, labels.empty() ? "" : "  " + labels[index]);
    }
}

int infer(const Arguments& arguments) {
    const std::string path = arguments.text("MODEL");
    const std::vector<std::string> inputs = arguments.all("--input");
    const std::vector<std::string> outputs = arguments.all("--output");
    const bool shows_top = arguments.has("--labels") || arguments.has("--top");
    const uint32_t top = arguments.number("--top", kDefaultTop, 1, kMostTop);
    const std::optional<PixelRule> rule = pixel_rule(arguments);

    const ethosu::Mapping file = map_file(path);
    const Model model = concerning(path, [&] { return read_model(file.bytes()); });
    const auto accelerator = std::make_shared<Accelerator>(arguments.text("--device"));
    Runner runner = concerning(path, [&] { return Runner(accelerator, model, path); });
    concerning(path, [&] { check_whole(model, runner.parts()); });

    check_count(model, model.inputs, inputs.size(), "--input");
    if (!outputs.empty() || !shows_top) {
        check_count(model, model.outputs, outputs.size(), "--output");
    }
    std::vector<std::string> read_paths = inputs;
    read_paths.insert(read_paths.end(), {path, arguments.text("--labels")});
    check_outputs(outputs, read_paths);
    std::vector<std::string> labels;
    if (arguments.has("--labels")) {
        labels = read_labels(arguments.text("--labels"), model.tensor(model.outputs.front()));
    }
    Values values;
    for (size_t index = 0; index < inputs.size(); ++index) {
        values[model.inputs[index]] = read_input(inputs[index], model.tensor(model.inputs[index]), rule);
    }
    add_outputs_and_variables(model, runner.parts(), values);

    for (size_t index = 0; index < runner.parts().size(); ++index) {
        runner.run(index, [&](int32_t tensor) { return values.contains(tensor) ? Bytes(values[tensor]) : Bytes(); });
    }
    accelerator->write_stats();

    std::vector<ConstBytes> results(model.outputs.size());
    std::ranges::transform(model.outputs, results.begin(), [&](int32_t index) { return ConstBytes(values[index]); });
    write_files(outputs, results);
    fmt::print("Ran on {}, an ethos-{}\n", accelerator->client().name(), chip_name(accelerator->client().chip()));
    if (shows_top) {
        print_top(model.tensor(model.outputs.front()), results.front(), labels, top);
    }
    return std::fflush(stdout) == 0 ? 0 : 1;
}

Subcommand describe_infer() {
    using Kind = Parameter::Kind;
    return {"infer",
            "Run a model that Vela has compiled on an Ethos-U",
            {{Kind::Positional, "MODEL", "A compiled .tflite file"},
             {Kind::Option, "--device", "Such as ETHOSU0, ETHOSU0@server or ETHOSU0@sim", "DEVICE"},
             {Kind::Repeated, "--input", "Raw bytes, or a BMP, PNG or JPEG image; once for each input", "FILE"},
             {Kind::Repeated, "--output", "Gets raw bytes; once for each output", "FILE"},
             {Kind::Option, "--labels", "The first output's classes, one a line; shows the top ones", "FILE"},
             {Kind::Option, "--top", "How many classes to show; 5 by default", "N"},
             {Kind::Option, "--pixels", "range spreads an image over the input's type; bytes copies it", "RULE"}},
            infer};
}

const SubcommandRegistration kRegistration(describe_infer);

}  // namespace
}  // namespace npu::tflite
