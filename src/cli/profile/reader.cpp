// Follows the JSON parser's calls, and keeps no more than one event. Unknown fields are skipped.
#include "cli/profile/reader.h"

#include <fcntl.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/profile/wording.h"
#include "runtime/descriptor.h"
#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::cli::profile {
namespace {

constexpr double kVersion = 1;
constexpr std::string_view kOpening = R"({"version":1,"traceEvents":[)";
constexpr size_t kLongestText = 400;
constexpr double kLargestNumber = 1e18;

/// The bytes, as the parser takes them.
class Source : public std::streambuf {
public:
    explicit Source(const Chunks& chunks) : chunks_(chunks) {}

    [[nodiscard]] bool has_ended() const { return has_ended_; }
    /// As many of the first bytes as a trace's opening has.
    [[nodiscard]] const std::string& opening() const { return opening_; }

protected:
    int_type underflow() override {
        chunk_ = chunks_();
        has_ended_ = chunk_.empty();
        opening_.append(chunk_, 0, kOpening.size() - opening_.size());
        setg(chunk_.data(), chunk_.data(), chunk_.data() + chunk_.size());
        return has_ended_ ? traits_type::eof() : traits_type::to_int_type(chunk_.front());
    }

private:
    const Chunks& chunks_;
    std::string chunk_;
    std::string opening_;
    bool has_ended_ = false;
};

template <class Value>
struct Field {
    uint32_t depth;
    std::string_view key;
    Value Event::* member;
};

// How many objects and arrays are open around a value.
constexpr uint32_t kInDocument = 1;
constexpr uint32_t kInList = 2;
constexpr uint32_t kInEvent = 3;
constexpr uint32_t kInArguments = 4;
constexpr uint32_t kInTypes = 5;

constexpr auto kTexts = std::to_array<Field<std::string>>({
    {kInEvent, "ph", &Event::phase},
    {kInEvent, "cat", &Event::category},
    {kInEvent, "name", &Event::name},
    {kInArguments, "name", &Event::title},
    {kInArguments, "tensor", &Event::tensor},
    {kInArguments, "weights", &Event::weights},
    {kInArguments, "reason", &Event::reason},
    {kInArguments, "operands", &Event::operands},
    {kInArguments, "runs_on", &Event::runs_on},
    {kInArguments, "description", &Event::description},
    {kInArguments, "timing", &Event::timing},
    {kInArguments, "timing_setting", &Event::timing_setting},
    {kInArguments, "limits_from", &Event::limits_from},
});

constexpr auto kNumbers = std::to_array<Field<double>>({
    {kInEvent, "pid", &Event::device},
    {kInEvent, "tid", &Event::track},
    {kInEvent, "ts", &Event::microseconds_at},
    {kInEvent, "dur", &Event::microseconds},
    {kInArguments, "bytes", &Event::bytes},
    {kInArguments, "count", &Event::count},
    {kInArguments, "bytes_per_second", &Event::bytes_per_second},
});

constexpr auto kSwitches = std::to_array<Field<bool>>({
    {kInArguments, "upper_bound", &Event::is_upper_bound},
    {kInArguments, "per_op", &Event::is_per_op},
});

/// Each call returns whether the parser is to go on.
class Handler final : public nlohmann::json_sax<nlohmann::json> {
public:
    explicit Handler(const std::function<void(const Event&)>& take) : take_(take) {}

    std::optional<double> version;
    bool has_list = false;
    uint64_t events = 0;
    size_t stopped_at = 0;

    bool null() override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
    bool boolean(bool value) override { return set(kSwitches, value); }
    bool number_integer(number_integer_t value) override { return number(static_cast<double>(value)); }
    bool number_unsigned(number_unsigned_t value) override { return number(static_cast<double>(value)); }
    bool number_float(number_float_t value, const string_t& /*text*/) override { return number(value); }
    bool string(string_t& value) override { return set(kTexts, std::string_view(value).substr(0, kLongestText)); }

    bool key(string_t& key) override {
        if (depth_ < keys_.size()) {
            keys_[depth_].assign(key, 0, kLongestText);
        }
        return true;
    }

    bool start_object(size_t /*size*/) override {
        if (is_in_list_ && depth_ == kInList) {
            event_ = {};
        }
        return enter();
    }

    bool end_object() override {
        if (--depth_ == kInList && is_in_list_) {
            ++events;
            take_(event_);
        }
        return true;
    }

    bool start_array(size_t /*size*/) override {
        if (depth_ == kInDocument && keys_[kInDocument] == "traceEvents") {
            has_list = is_in_list_ = true;
        }
        return depth_ != 0 && enter();
    }

    bool end_array() override {
        is_in_list_ = --depth_ != kInDocument && is_in_list_;
        return true;
    }

    bool parse_error(size_t position, const std::string& /*token*/,
                     const nlohmann::json::exception& /*error*/) override {
        stopped_at = position;
        return false;
    }

private:
    bool enter() {
        if (++depth_ < keys_.size()) {
            keys_[depth_].clear();
        }
        return true;
    }

    [[nodiscard]] bool is_at(uint32_t depth, std::string_view key) const {
        return is_in_list_ && depth_ >= depth && keys_[depth] == key &&
               (depth == kInEvent || keys_[kInEvent] == "args");
    }

    bool set(const auto& fields, const auto& value) {
        for (const auto& field : fields) {
            if (field.depth == depth_ && is_at(depth_, field.key)) {
                event_.*field.member = value;
            }
        }
        return true;
    }

    bool number(double value) {
        value = std::clamp(value, 0.0, kLargestNumber);
        if (depth_ == kInDocument && keys_[kInDocument] == "version") {
            version = value;
            return value == kVersion;
        }
        if (depth_ == kInArguments && is_at(kInArguments, "device_ns")) {
            event_.device_nanoseconds = value;
        } else if (depth_ == kInTypes && is_at(kInArguments, "multiply_adds")) {
            event_.multiply_adds[keys_[kInTypes]] = value;
        } else if (depth_ == kInTypes && is_at(kInArguments, "multiply_adds_per_second")) {
            event_.multiply_adds_per_second[keys_[kInTypes]] = value;
        }
        return set(kNumbers, value);
    }

    const std::function<void(const Event&)>& take_;
    uint64_t depth_ = 0;
    std::array<std::string, kInTypes + 1> keys_;  // the last one at each depth
    bool is_in_list_ = false;
    Event event_;
};

}  // namespace

std::string read_trace(const Chunks& chunks, const std::string& name, const std::function<void(const Event&)>& take) {
    Source source(chunks);
    std::istream stream(&source);
    Handler handler(take);
    const bool is_whole = nlohmann::json::sax_parse(stream, &handler);
    if (source.opening().empty()) {
        throw Error("{} is empty. A host writes a trace when it runs with GGML_NPU_TRACE=FILE", name);
    }
    if (handler.version && handler.version != kVersion) {
        throw Error("{} has version {}, and this npuctl reads traces of version {}", name, *handler.version, kVersion);
    }
    if (!(handler.version && handler.has_list) && !kOpening.starts_with(source.opening())) {
        throw Error("{} is not a trace of ggml-npu: {}. Name the file that GGML_NPU_TRACE named", name,
                    is_whole ? "it lacks a version or a list of traceEvents" : "it does not start as one");
    }
    if (is_whole) {
        return "";
    }
    const std::string events = fmt::format("{} event{}", handler.events, handler.events == 1 ? "" : "s");
    return source.has_ended()
               ? fmt::format(
                     "is cut short after {}, and was read that far. Its host may still be running, or "
                     "was killed, or the disk was full",
                     events)
               : fmt::format("is damaged at byte {}, after {}, and was read that far", handler.stopped_at, events);
}

std::string read_trace_file(const std::string& path, const std::function<void(const Event&)>& take) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const auto failure = [&] { return Error("cannot read {}: {}", in_quotes(path), last_system_error()); };
    if (!file.is_open()) {
        throw failure();
    }
    std::string buffer(size_t{1} << 16, '\0');
    const auto next_chunk = [&] {
        const ssize_t size = TEMP_FAILURE_RETRY(read(file.number(), buffer.data(), buffer.size()));
        if (size < 0) {
            throw failure();
        }
        return std::string_view(buffer).substr(0, static_cast<size_t>(size));
    };
    return read_trace(next_chunk, in_quotes(path), take);
}

}  // namespace npu::cli::profile
