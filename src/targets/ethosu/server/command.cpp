// `npuctl serve`.
#include <grp.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "runtime/subcommand.h"
#include "runtime/system.h"
#include "runtime/text.h"
#include "targets/ethosu/board/uio_board.h"
#include "targets/ethosu/driver/simulated_board.h"
#include "targets/ethosu/server/server.h"
#include "targets/ethosu/server/session.h"

namespace npu::ethosu::server {
namespace {

constexpr uint32_t kMebibyteShift = 20;
constexpr uint32_t kLongestTimeoutMilliseconds = 600'000;

std::optional<gid_t> chosen_group(const Arguments& arguments) {
    if (!arguments.has("--group")) {
        return std::nullopt;
    }
    const std::string name = arguments.text("--group");
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet
    if (const group* const entry = getgrnam(name.c_str())) {
        return entry->gr_gid;
    }
    if (const std::optional<uint32_t> number = parse_number(name)) {
        return number;
    }
    throw UsageError("there is no group {}; give --group a name or a number from /etc/group", npu::quoted(name));
}

/// A buffer takes a descriptor and a mapping, and every client must be able to have its share of both.
uint32_t buffers_of_a_client(const Limits& limits) {
    constexpr uint64_t kMostMappings = 60'000;  // of the 65530 that vm.max_map_count allows by default
    constexpr uint64_t kOwnDescriptors = 32;
    constexpr uint64_t kSessionDescriptors = kMostWaits + 3;  // the connection, a channel and a buffer on its way
    constexpr uint64_t kFewestBuffers = 16;
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    getrlimit(RLIMIT_NOFILE, &files);
    const uint64_t needed = kOwnDescriptors + limits.clients * (kSessionDescriptors + kFewestBuffers);
    if (files.rlim_cur < needed) {
        throw Error("{} clients need {} file descriptors, and the limit is {}; raise ulimit -Hn, or lower --clients",
                    limits.clients, needed, files.rlim_cur);
    }
    return (std::min<uint64_t>(files.rlim_cur, kMostMappings) - kOwnDescriptors) / limits.clients - kSessionDescriptors;
}

DriverOptions chosen_options(const Arguments& arguments, const Limits& limits) {
    DriverOptions options = arguments.has("--sim") ? simulated_options() : DriverOptions();
    options.shares_buffers = true;
    options.timeout = std::chrono::milliseconds(
        arguments.number("--timeout-ms", options.timeout.count(), 1, kLongestTimeoutMilliseconds));
    options.longest_job = std::max(options.longest_job, options.timeout);
    const uint64_t usual_bytes = std::min(options.most_bytes, memory_sizes().total / 2);
    options.most_bytes = uint64_t{arguments.number("--client-mb", usual_bytes >> kMebibyteShift, 1, UINT32_MAX)}
                         << kMebibyteShift;
    options.most_buffers = buffers_of_a_client(limits);
    return options;
}

int serve(const Arguments& arguments) {
    const bool is_simulated = arguments.has("--sim");
    if (is_simulated && arguments.has("--device-tree")) {
        throw UsageError("--sim needs no --device-tree; give one of the two");
    }
    const Settings settings = settings_from_environment();
    const std::string path = arguments.text("--socket", settings.ethosu_socket);
    Limits limits;
    limits.clients = arguments.number("--clients", limits.clients, 1, 256);
    const DriverOptions options = chosen_options(arguments, limits);
    const std::optional<gid_t> group = chosen_group(arguments);
    if (!group) {  // there is no other user to leave room for
        limits.clients_of_a_user = limits.clients;
    }
    BoardPaths board;
    board.device_tree = arguments.text("--device-tree", board.device_tree.string());

    // Threads inherit the mask, so only `sigwait` sees these.
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, nullptr);
    std::signal(SIGPIPE, SIG_IGN);  // whoever reads our messages may go away

    const Listener listener(path, group);
    const Driver driver(is_simulated ? open_simulated_board(settings) : open_uio_board(board), options);
    const Server server(driver, listener, limits);
    std::cout << fmt::format("Serving {} Ethos-U{}-{} with {} KiB of SRAM on {}\n", is_simulated ? "a simulated" : "an",
                             driver.chip().product() == Product::U65 ? 65 : 85, driver.chip().macs(),
                             driver.sram_bytes() >> 10, path)
              << std::flush;
    int signal = 0;
    sigwait(&endings, &signal);
    // A second signal ends the process at once.
    pthread_sigmask(SIG_UNBLOCK, &endings, nullptr);
    return 0;
}

Subcommand describe() {
    using Kind = Parameter::Kind;
    return {"serve",
            "Run the Ethos-U driver, and share it on a Unix socket",
            {
                {Kind::Option, "--socket", "Where to listen. By default, GGML_NPU_ETHOSU_SOCKET", "FILE"},
                {Kind::Flag, "--sim", "Drive the model that GGML_NPU_ETHOSU_CHIP names, and no board"},
                {Kind::Option, "--device-tree", "Where the NPU is described. By default, /sys/firmware/fdt", "FILE"},
                {Kind::Option, "--timeout-ms", "How long a job may make no progress before the NPU is reset", "N"},
                {Kind::Option, "--group", "Let this group connect. By default, only this user may", "GROUP"},
                {Kind::Option, "--clients", "The most connections at a time. By default, 64", "N"},
                {Kind::Option, "--client-mb", "The most memory for one connection's buffers, in MiB", "N"},
            },
            serve};
}

const SubcommandRegistration kRegistration(describe);

}  // namespace
}  // namespace npu::ethosu::server
