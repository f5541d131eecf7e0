// Adds a trace's events up, by device, op and layer. All times are in seconds.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/profile/layers.h"
#include "cli/profile/reader.h"

namespace npu::cli::profile {

/// What a user gives in place of a device's own limits.
struct GivenLimits {
    double bytes_per_second;
    double multiply_adds_per_second;
};

struct Totals {
    uint64_t calls = 0;
    double seconds = 0;
    double bytes = 0;
    double multiply_adds = 0;
    /// The time at the device's limits: for each call, the longer of that for its bytes and that for its multiply-adds.
    /// Nothing if it is unknown for any.
    std::optional<double> least_seconds = 0;
    bool is_upper_bound = false;  // the last three

    void add(const Totals& more);
};

/// An op's calls are counted apart if they differ in these, which also parts a prompt's products from a token's.
struct OpKind {
    std::string name;
    std::string type;      // of the weights
    std::string bound_by;  // "memory", "arithmetic", or empty if that is unknown

    auto operator<=>(const OpKind&) const = default;
};

/// An op that left its device, for one reason.
struct Departure {
    std::string op;
    bool fell_back = false;  // else it was declined
    std::string reason;

    auto operator<=>(const Departure&) const = default;
};

struct Departures {
    double count = 0;
    double seconds = 0;  // of those that fell back
    // Of one of them.
    std::string tensor;
    std::string operands;
};

struct DeviceProfile {
    std::string name;
    /// The event that describes it. A trace of the first release has none, and leaves all of it empty.
    Event facts;
    std::optional<GivenLimits> given;

    // By the clock that `facts.timing` names.
    Totals total;
    std::map<OpKind, Totals> ops;
    std::map<std::optional<Layer>, Totals> layers;
    /// Of layers that had no names, and were told by their repetition: each stack's ops, and its number.
    std::map<std::string, size_t> stacks;

    /// By this machine's clock, for each category of slice.
    std::map<std::string, Totals> activities;
    uint64_t failed_jobs = 0;
    std::map<Departure, Departures> departures;

    [[nodiscard]] bool has_own_clock() const { return facts.timing == "device" || facts.timing == "model"; }
    /// False if its times are only those of a simulator's run.
    [[nodiscard]] bool is_timed() const { return facts.timing != "none"; }
    [[nodiscard]] double bytes_per_second() const;
    [[nodiscard]] double multiply_adds_per_second(const std::string& type) const;
    [[nodiscard]] std::string limits_from() const { return given ? "given by --limits" : facts.limits_from; }
    /// Nothing unless both the time and the limit mean something.
    [[nodiscard]] std::optional<double> share_of_limit(const Totals& totals) const;
    /// The longest first.
    [[nodiscard]] std::vector<std::pair<OpKind, Totals>> ranked_ops() const;
};

/// The name of a row for submissions whose ops were not timed singly.
inline constexpr std::string_view kWholeSubmissions = "(whole submissions)";

class Profile {
public:
    /// The limits are by the device's name, in upper case.
    explicit Profile(std::map<std::string, GivenLimits> given = {}) : given_(std::move(given)) {}

    void add(const Event& event);
    /// After the last event, which may lie inside a graph.
    void finish();

    /// By their numbers in the trace.
    [[nodiscard]] const std::map<double, DeviceProfile>& devices() const { return devices_; }
    /// From the start of the first graph to the end of the last.
    [[nodiscard]] double seconds() const { return first_graph_ ? last_graph_ - *first_graph_ : 0; }

private:
    /// An op of a graph that has not ended yet.
    struct Pending {
        std::string name;
        Totals work;
        std::optional<Layer> layer;
    };

    static void infer_layers(DeviceProfile& device, std::vector<Pending>& ops);
    static void end_graph(DeviceProfile& device, std::vector<Pending>& ops);
    void add_slice(DeviceProfile& device, const Event& event);
    void add_work(DeviceProfile& device, const Event& event);

    std::map<std::string, GivenLimits> given_;
    std::map<double, DeviceProfile> devices_;
    std::map<std::pair<double, double>, std::vector<Pending>> pending_;  // by device and track
    std::optional<double> first_graph_;
    double last_graph_ = 0;
};

}  // namespace npu::cli::profile
