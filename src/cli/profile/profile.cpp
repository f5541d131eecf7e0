// Holds each op against its device's limits as it comes. A trace gives those before the device's first op.
#include "cli/profile/profile.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::cli::profile {
namespace {

void add_departure(DeviceProfile& device, const Event& event) {
    const bool fell_back = event.category == "fallback";
    Departures& alike = device.departures[{event.name, fell_back, event.reason}];
    alike.count += fell_back ? 1 : event.count;
    alike.seconds += event.microseconds / 1e6;
    if (alike.tensor.empty()) {
        alike.tensor = event.tensor;
        alike.operands = event.operands;
    }
}

/// Nothing if a rate is unknown.
std::optional<double> seconds_to_multiply(const DeviceProfile& device, const ByType& multiply_adds) {
    double seconds = 0;
    for (const auto& [type, count] : multiply_adds) {
        const double rate = device.multiply_adds_per_second(type);
        if (rate < 1) {
            return std::nullopt;
        }
        seconds += count / rate;
    }
    return seconds;
}

}  // namespace

void Totals::add(const Totals& more) {
    calls += more.calls;
    seconds += more.seconds;
    bytes += more.bytes;
    multiply_adds += more.multiply_adds;
    least_seconds =
        least_seconds && more.least_seconds ? std::optional(*least_seconds + *more.least_seconds) : std::nullopt;
    is_upper_bound = is_upper_bound || more.is_upper_bound;
}

double DeviceProfile::bytes_per_second() const {
    return given ? given->bytes_per_second : facts.bytes_per_second;
}

double DeviceProfile::multiply_adds_per_second(const std::string& type) const {
    const auto own = facts.multiply_adds_per_second.find(type);
    const double rate = own != facts.multiply_adds_per_second.end() ? own->second : 0;
    return given ? given->multiply_adds_per_second : rate;
}

std::optional<double> DeviceProfile::share_of_limit(const Totals& totals) const {
    if (!is_timed() || !totals.least_seconds || totals.seconds < 1e-9) {
        return std::nullopt;
    }
    return *totals.least_seconds / totals.seconds;
}

std::vector<std::pair<OpKind, Totals>> DeviceProfile::ranked_ops() const {
    std::vector<std::pair<OpKind, Totals>> ranked(ops.begin(), ops.end());
    std::ranges::sort(ranked, {}, [&](const auto& op) {
        const Totals& work = op.second;
        return std::pair(is_timed() ? -work.seconds : -work.least_seconds.value_or(work.seconds), op.first);
    });
    return ranked;
}

void Profile::add(const Event& event) {
    const auto [entry, is_new] = devices_.try_emplace(event.device);
    DeviceProfile& device = entry->second;
    if (is_new) {
        device.name = fmt::format("device {}", event.device);
    }
    if (event.phase == "X") {
        add_slice(device, event);
    } else if (event.phase == "M" && event.name == "process_name") {
        device.name = event.title;
        if (const auto given = given_.find(to_upper(device.name)); given != given_.end()) {
            device.given = given->second;
        }
    } else if (event.category == "device") {
        device.facts = event;
    } else if (event.category == "declined") {
        add_departure(device, event);
    }
}

void Profile::add_slice(DeviceProfile& device, const Event& event) {
    const double begin = event.microseconds_at / 1e6;
    const double seconds = event.microseconds / 1e6;
    device.activities[event.category].add({1, seconds, event.bytes});
    device.failed_jobs += event.name == "failed" ? 1 : 0;
    if (event.category == "op" || event.category == "submission") {
        add_work(device, event);
    } else if (event.category == "fallback") {
        add_departure(device, event);
    } else if (event.category == "graph") {
        first_graph_ = std::min(first_graph_.value_or(begin), begin);
        last_graph_ = std::max(last_graph_, begin + seconds);
        end_graph(device, pending_[{event.device, event.track}]);
    }
}

void Profile::add_work(DeviceProfile& device, const Event& event) {
    const bool is_one_op = event.category == "op";
    Totals work = {
        .calls = 1,
        .seconds = device.has_own_clock() ? event.device_nanoseconds.value_or(0) / 1e9 : event.microseconds / 1e6,
        .bytes = event.bytes,
        .least_seconds = std::nullopt,
        .is_upper_bound = event.is_upper_bound};
    OpKind kind = {is_one_op ? event.name : std::string(kWholeSubmissions), "", ""};
    for (const auto& [type, count] : event.multiply_adds) {
        work.multiply_adds += count;
        kind.type = is_one_op ? type : "";
    }
    const std::optional<double> arithmetic = seconds_to_multiply(device, event.multiply_adds);
    if (arithmetic && device.bytes_per_second() >= 1 && event.bytes > 0) {
        const double memory = event.bytes / device.bytes_per_second();
        work.least_seconds = std::max(memory, *arithmetic);
        kind.bound_by = memory >= *arithmetic ? "memory" : "arithmetic";
    }
    device.total.add(work);
    device.ops[kind].add(work);
    if (is_one_op) {
        // No real graph is this long.
        constexpr size_t kMostPending = 1 << 16;
        std::vector<Pending>& ops = pending_[{event.device, event.track}];
        ops.push_back(
            {event.name, work, layer_of(event.tensor, event.weights, ops.empty() ? std::nullopt : ops.back().layer)});
        if (ops.size() == kMostPending) {
            end_graph(device, ops);
        }
    }
}

// Only the products are compared, since the first layer also prepares what all of them share, such as a mask.
void Profile::infer_layers(DeviceProfile& device, std::vector<Pending>& ops) {
    std::vector<size_t> products;
    std::vector<size_t> likenesses;
    for (size_t i = 0; i < ops.size(); ++i) {
        if (const double multiply_adds = ops[i].work.multiply_adds; multiply_adds > 0) {
            products.push_back(i);
            likenesses.push_back(std::hash<std::string>()(ops[i].name) ^ std::hash<double>()(multiply_adds));
        }
    }
    const std::optional<Repetition> found = find_repetition(likenesses);
    if (!found) {
        return;
    }
    std::string names;
    for (const size_t product : std::span(products).subspan(found->first, found->period)) {
        names.append(ops[product].name).append(" ");
    }
    const size_t stack = device.stacks.try_emplace(names, device.stacks.size() + 1).first->second;
    // A layer starts with its first product, or with a norm just before that.
    const auto start_of = [&](size_t layer) {
        const size_t product = found->first + layer * found->period;
        const size_t op = product < products.size() ? products[product] : ops.size();
        return op > 0 && ops[op - 1].name.find("NORM") != std::string::npos ? op - 1 : op;
    };
    for (uint32_t layer = 0; layer < found->count; ++layer) {
        for (size_t op = start_of(layer); op < start_of(layer + 1); ++op) {
            ops[op].layer = {fmt::format("stack {}:", stack), layer};
        }
    }
}

void Profile::end_graph(DeviceProfile& device, std::vector<Pending>& ops) {
    if (std::ranges::none_of(ops, [](const Pending& op) { return op.layer.has_value(); })) {
        infer_layers(device, ops);
    }
    for (const Pending& op : ops) {
        device.layers[op.layer].add(op.work);
    }
    ops.clear();
}

void Profile::finish() {
    for (auto& [place, ops] : pending_) {
        end_graph(devices_.at(place.first), ops);
    }
}

}  // namespace npu::cli::profile
