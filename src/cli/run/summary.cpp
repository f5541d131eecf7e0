// Reads the stats, and words them.
#include "cli/run/summary.h"

#include <algorithm>

#include "cli/json.h"
#include "runtime/text.h"

namespace npu::cli {
namespace {

std::string with_commas(uint64_t number) {
    std::string text = std::to_string(number);
    for (size_t place = text.size(); place > 3; place -= 3) {
        text.insert(place - 3, 1, ',');
    }
    return text;
}

struct Ops {
    explicit Ops(const Json& counts) {
        std::multimap<uint64_t, std::string, std::greater<>> ranked;
        for (const auto& [name, count] : counts.get<std::map<std::string, uint64_t>>()) {
            ranked.emplace(count, name);
            total += count;
        }
        for (const auto& [count, name] : ranked) {
            items.push_back(fmt::format("{} {}", name, with_commas(count)));
        }
    }

    uint64_t total = 0;
    Words items;  // the most frequent first
};

std::string indented(const Words& items) {
    constexpr size_t kWidth = 96;
    Words lines;
    for (const std::string& item : items) {
        if (lines.empty() || lines.back().size() + item.size() + 3 > kWidth) {
            lines.push_back("  " + item);
        } else {
            lines.back() += ", " + item;
        }
    }
    return lines.empty() ? "" : join(lines, ",\n") + '\n';
}

std::string summarise_devices(const Json& devices, const std::string& program) {
    std::string text;
    Words flaws;
    uint64_t faults = 0;
    bool did_work = false;
    for (const Json& device : devices) {
        const std::string name = device.at("name");
        const uint64_t submissions = device.at("submissions");
        const Ops ran(device.at("ops"));
        text += fmt::format("{} (runs on: {}) ran {} ops in {} submissions\n{}", name,
                            device.at("runs_on").get<std::string>(), with_commas(ran.total), with_commas(submissions),
                            indented(ran.items));
        did_work = did_work || (submissions != 0 && ran.total != 0);
        faults += device.value("faults", uint64_t{0});
        if (const Ops ops(device.at("fallback_ops")); ops.total != 0) {
            flaws.push_back(fmt::format("{} fell back to the CPU for {}", name, join(ops.items)));
        }
        if (const Ops ops(device.at("refused_ops")); ops.total != 0) {
            flaws.push_back(fmt::format("{} refused {}", name, join(ops.items)));
        }
    }
    if (faults != 0) {
        text += fmt::format("Jobs that failed: {}. The messages above say why.\n", with_commas(faults));
    }
    if (!did_work) {
        flaws.insert(flaws.begin(), fmt::format("{} loaded it, but ran no graph on its devices", program));
        return text + fmt::format("The plugin did no work: {}.\n", join(flaws, "; ")) +
               "If the program ran a model, look at its own options, such as --device, -ngl and --no-gpu.\n";
    }
    return text + (flaws.empty() ? "The model ran whole: no op fell back or was refused.\n"
                                 : fmt::format("The model did not run whole: {}.\n", join(flaws, "; ")));
}

}  // namespace

std::string summarise(std::string_view stats, const std::string& program, const Ending& ending) {
    if (stats.empty() && ending.status == 0) {
        return fmt::format(
            "The plugin did no work: {} did not load it, or ended without its exit handlers.\n"
            "'npuctl doctor PROGRAM' says whether a program can load it.\n",
            program);
    }
    if (stats.empty()) {
        return fmt::format("Not known: {} ended with {}, and the plugin, if it was loaded, wrote no stats.\n", program,
                           ending.text());
    }
    try {
        const Json whole = Json::parse(stats);
        if (whole.at("version") != 1) {
            return "Not known: the plugin's stats are of another version than this npuctl reads.\n";
        }
        return summarise_devices(whole.at("devices"), program);
    } catch (const Json::exception&) {
        return "Not known: the plugin's stats are cut short or damaged. Is the disk full?\n";
    }
}

}  // namespace npu::cli
