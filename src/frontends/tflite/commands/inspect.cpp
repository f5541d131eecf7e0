// npuctl inspect: lists a compiled model's commands, and what the validator finds.
#include <algorithm>

#include "frontends/tflite/advice.h"
#include "frontends/tflite/commands/files.h"
#include "frontends/tflite/model/container.h"
#include "runtime/subcommand.h"
#include "runtime/text.h"
#include "targets/ethosu/stream/listing.h"

namespace npu::tflite {
namespace {

constexpr int kJsonVersion = 1;

struct Finding {
    Part part;
    ethosu::Chip chip;  // whose rules it was held to
    ethosu::Footprint footprint = {};
    std::optional<std::string> refusal = {};

    [[nodiscard]] std::vector<uint32_t> used_regions() const {
        std::vector<uint32_t> regions;
        for (uint32_t region = 0; region < ethosu::kRegions; ++region) {
            if (footprint[region].bytes > 0) {
                regions.push_back(region);
            }
        }
        return regions;
    }
};

Finding examine(const Part& part, const std::string& path) {
    const std::optional<ethosu::Chip> chip = chip_that_runs(part.chip);
    if (!chip) {
        ask_to_recompile(fmt::format("the model was compiled for an ethos-{}, whose streams no U65 or U85 runs",
                                     chip_name(part.chip)),
                         path, kCommonDestination);
    }
    Finding finding{.part = part, .chip = *chip};
    try {
        finding.footprint = ethosu::validate(part.stream, *chip);
        finding.refusal = find_misfit(part, finding.footprint);
    } catch (const ethosu::Refusal& refusal) {
        finding.refusal = refusal.what();
    }
    return finding;
}

std::string_view role_of(uint32_t region) {
    constexpr std::array<std::string_view, 3> kRoles = {"constants", "arena", "sram"};
    return region < kRoles.size() ? kRoles[region] : "none";
}

void print_text(const Model& model, const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
        const Part& part = finding.part;
        fmt::print("Operator {}: {} bytes of commands for an ethos-{}\n", part.position, part.stream.size(),
                   chip_name(part.chip));
        for (const ethosu::ListedCommand& command : ethosu::list_commands(part.stream, finding.chip)) {
            fmt::print("  {:#08x}  {:<26}{:#06x}{}\n", command.offset, command.name, command.parameter,
                       command.payload ? fmt::format("  {:#010x}", *command.payload) : "");
        }
        for (const uint32_t region : finding.used_regions()) {
            fmt::print("  Region {} ({}): {} bytes of the model's {}, {}\n", region, role_of(region),
                       finding.footprint[region].bytes, part.region_bytes[region],
                       finding.footprint[region].is_written ? "written" : "only read");
        }
        fmt::print("  {}{}\n", finding.refusal ? "Refused: " : "", finding.refusal.value_or("Accepted"));
    }
    for (const int32_t index : model.inputs) {
        fmt::print("Input {}\n", describe(model.tensor(index)));
    }
    for (const int32_t index : model.outputs) {
        fmt::print("Output {}\n", describe(model.tensor(index)));
    }
    const std::vector<std::string> names = cpu_operators(model);
    fmt::print("Left to the CPU: {}\n", names.empty() ? "nothing" : join(names));
}

/// A model's names may hold any bytes.
std::string json_string(std::string_view text) {
    std::string result = "\"";
    for (const char letter : text) {
        const bool is_plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
        result += is_plain ? std::string(1, letter) : fmt::format("\\u{:04x}", static_cast<uint8_t>(letter));
    }
    return result + '"';
}

/// As it goes, since a stream may have millions of commands.
void print_json_stream(const Finding& finding) {
    const Part& part = finding.part;
    std::vector<std::string> regions;
    for (const uint32_t region : finding.used_regions()) {
        regions.push_back(fmt::format(
            R"({{"region": {}, "role": "{}", "bytes": {}, "written": {}, "model_bytes": {}}})", region, role_of(region),
            finding.footprint[region].bytes, finding.footprint[region].is_written, part.region_bytes[region]));
    }
    fmt::print(R"(  {{"operator": {}, "bytes": {}, "refusal": {}, "regions": [{}], "commands": [)", part.position,
               part.stream.size(), finding.refusal ? json_string(*finding.refusal) : "null", join(regions));
    std::string_view separator = "\n";
    for (const ethosu::ListedCommand& command : ethosu::list_commands(part.stream, finding.chip)) {
        fmt::print(R"({}    {{"offset": {}, "name": "{}", "parameter": {}, "payload": {}}})",
                   std::exchange(separator, ",\n"), command.offset, command.name, command.parameter,
                   command.payload ? std::to_string(*command.payload) : "null");
    }
    fmt::print("]}}");
}

void print_json(const Model& model, const std::vector<Finding>& findings) {
    std::vector<std::string> names = cpu_operators(model);
    std::ranges::transform(names, names.begin(), json_string);
    fmt::print(R"({{"version": {}, "chip": {}, "cpu_operators": [{}], "streams": [)", kJsonVersion,
               findings.empty() ? "null" : json_string(chip_name(findings.front().part.chip)), join(names));
    std::string_view separator = "\n";
    for (const Finding& finding : findings) {
        fmt::print("{}", std::exchange(separator, ",\n"));
        print_json_stream(finding);
    }
    fmt::print("]}}\n");
}

int inspect(const Arguments& arguments) {
    const std::string path = arguments.text("MODEL");
    const ethosu::Mapping file = map_file(path);
    Model model;
    std::vector<Finding> findings;
    concerning(path, [&] {
        model = read_model(file.bytes());
        if (!is_compiled(model)) {
            ask_to_compile(path, kCommonDestination);
        }
        for (const Part& part : unpack_parts(model)) {
            findings.push_back(examine(part, path));
        }
    });

    (arguments.has("--json") ? print_json : print_text)(model, findings);
    int status = std::fflush(stdout) == 0 ? 0 : 1;
    for (const Finding& finding : findings) {
        if (finding.refusal) {
            report(fmt::format("{}: operator {}: {}", path, finding.part.position, *finding.refusal));
            status = 1;
        }
    }
    return status;
}

Subcommand describe_inspect() {
    return {"inspect",
            "List a compiled model's Ethos-U commands, and validate them",
            {{Parameter::Kind::Positional, "MODEL", "A .tflite file that Vela has compiled"},
             {Parameter::Kind::Flag, "--json", "Print JSON"}},
            inspect};
}

const SubcommandRegistration kRegistration(describe_inspect);

}  // namespace
}  // namespace npu::tflite
