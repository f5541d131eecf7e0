// Keeps the file as text, so that what a later release added to it survives a rewrite.
#include "targets/host/tuning/file.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "runtime/error.h"
#include "runtime/output_files.h"
#include "runtime/system.h"
#include "runtime/text.h"

namespace npu::host {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr uint32_t kVersion = 1;
constexpr uint64_t kLargestFile = 1 << 20;
constexpr int kDeepest = 16;

/// Leaves `value` as it is if the object has no such field.
void read_number(const Json& object, const char* name, uint32_t step, uint32_t most, uint32_t& value) {
    const auto field = object.find(name);
    if (field == object.end()) {
        return;
    }
    const uint64_t number = field->is_number_unsigned() ? field->get<uint64_t>() : 0;
    if (number == 0 || number > most || number % step != 0) {
        throw Error("{} is {}, not a {} from {} to {}", name, field->dump().substr(0, 40),
                    step == 1 ? "whole number" : fmt::format("multiple of {}", step), step, most);
    }
    value = static_cast<uint32_t>(number);
}

Tuning apply(const Json& entry, Tuning tuning) {
    if (!entry.is_object() || !entry.value("processor", Json()).is_string() ||
        !entry.value("instruction_set", Json()).is_string()) {
        throw Error("an entry does not name its processor and its instruction_set");
    }
    read_number(entry, "job_rows", kLeastJobRows, kMostJobRows, tuning.job_rows);
    read_number(entry, "integer_depth", kLeastIntegerDepth, kMostIntegerDepth, tuning.integer_depth);
    const Json adds_first = entry.value("adds_first", Json(tuning.adds_first));
    const Json crossovers = entry.value("crossovers", Json::object());
    if (!adds_first.is_boolean() || !crossovers.is_object()) {
        throw Error("{}", crossovers.is_object() ? "adds_first is not true or false" : "crossovers is not an object");
    }
    tuning.adds_first = adds_first.get<bool>();
    for (uint32_t type = 0; type < kTypeCount; ++type) {
        // As ggml spells it, or in lower case.
        read_number(crossovers, kTypeTraits[type].name, 1, kMaxExtent, tuning.crossover[type]);
        read_number(crossovers, to_lower(kTypeTraits[type].name).c_str(), 1, kMaxExtent, tuning.crossover[type]);
    }
    return tuning;
}

Json parse(const std::string& text) {
    if (trim(text).empty()) {
        return {{"version", kVersion}, {"entries", Json::array()}};
    }
    try {
        return Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
            return depth <= kDeepest ? true : throw Error("it is nested too deeply");
        });
    } catch (const Json::parse_error& error) {
        throw Error("it is not JSON, at byte {}", error.byte);
    } catch (const Json::out_of_range&) {
        throw Error("it has a number that is too large");
    }
}

std::string text_of(const Json& whole) {
    return whole.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

bool is_for(const Json& entry, std::string_view processor, const InstructionSet& set) {
    return entry.at("processor").get<std::string>() == processor &&
           entry.at("instruction_set").get<std::string>() == set.name;
}

}  // namespace

fs::path TuningFile::path_for(const Settings& settings) {
    if (!settings.tuning_file.empty()) {
        return to_lower(settings.tuning_file) == "off" ? "" : settings.tuning_file;
    }
    const fs::path folder = user_folder("XDG_CONFIG_HOME", ".config");
    return folder.empty() ? folder : folder / "tuning.json";
}

TuningFile TuningFile::read(const fs::path& path) try {
    std::error_code error;
    if (!fs::exists(path, error)) {
        return TuningFile();
    }
    if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > kLargestFile) {
        throw Error("it is not a plain file of at most 1 MiB");
    }
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        throw Error("{}", last_system_error());
    }
    return TuningFile({std::istreambuf_iterator<char>(file), {}});
} catch (const Error& error) {
    throw Error("cannot use the tuning file {}: {}. Mend or delete it, and run npuctl tune", path.string(),
                error.what());
}

TuningFile::TuningFile(std::string text) : text_(std::move(text)) {
    const Json whole = parse(text_);
    uint32_t version = 0;
    read_number(whole, "version", 1, kMaxExtent, version);
    if (version > kVersion) {
        throw Error("its version is {}, which takes a newer ggml-npu", version);
    }
    if (version == 0 || !whole.value("entries", Json()).is_array()) {
        throw Error("it lacks a version, or a list of entries");
    }
    for (const Json& entry : whole.at("entries")) {
        apply(entry, {});
    }
}

Tuning TuningFile::tuning_for(std::string_view processor, const InstructionSet& set) const {
    const Json whole = parse(text_);
    for (const Json& entry : whole.at("entries")) {
        if (is_for(entry, processor, set)) {
            return apply(entry, set.tuning);
        }
    }
    return set.tuning;
}

void TuningFile::put(std::string_view processor, const InstructionSet& set, const std::vector<Type>& measured) {
    Json whole = parse(text_);
    auto& entries = whole.at("entries").get_ref<Json::array_t&>();
    auto ours = std::ranges::find_if(entries, [&](const Json& entry) { return is_for(entry, processor, set); });
    if (ours == entries.end()) {
        ours = entries.insert(ours, Json{{"processor", processor}, {"instruction_set", set.name}});
    }
    (*ours)["job_rows"] = set.tuning.job_rows;
    (*ours)["integer_depth"] = set.tuning.integer_depth;
    (*ours)["adds_first"] = set.tuning.adds_first;
    for (const Type type : measured) {
        (*ours)["crossovers"][to_lower(traits(type).name)] = set.tuning.crossover[static_cast<uint32_t>(type)];
    }
    text_ = text_of(whole);
}

void TuningFile::write(const fs::path& path) const {
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    replace_file(path, trim(text_).empty() ? text_of(parse(text_)) : text_);
}

InstructionSet tuned_instruction_set(const Settings& settings) {
    InstructionSet set = choose_instruction_set(settings.host_isa);
    const fs::path path = TuningFile::path_for(settings);
    try {
        if (std::error_code error; !settings.tuning_file.empty() && !path.empty() && !fs::exists(path, error)) {
            throw Error("GGML_NPU_TUNING names {}, which npuctl tune has not written", path.string());
        }
        set.tuning = TuningFile::read(path).tuning_for(processor_model(), set);
    } catch (const Error& error) {
        report(fmt::format("{}; carrying on with the default tuning", error.what()));
    }
    return set;
}

}  // namespace npu::host
